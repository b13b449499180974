"""Servers that answer, but are set up wrongly. None of them may give the model a score."""

import json

import pytest

import vpt
from tests.query.test_hosted import ask, in_turn
from tests.server import BatchServer, Fault, Say, Server, completion, messages, submit, think
from vpt.answers.tool_markup import is_thought, without_thought
from vpt.cli import main
from vpt.query.tool_loop import MAX_TURNS

THOUGHT = "To me it is on the LEFT. The answer is LEFT unless they are turned; then I call submit(answer)."
MARKUPS = {
    "qwen": "<tool_call>\n<function=NAME>\n<parameter=KEY>\nTEXT\n</parameter>\n</function>\n</tool_call>",
    "glm": "<tool_call>NAME\n<arg_key>KEY</arg_key>\n<arg_value>TEXT</arg_value>\n</tool_call>",
    "gemma": '<|tool_call>call:NAME{KEY:<|"|>TEXT<|"|>}<tool_call|>',
    "gemma, stripped": "call:NAME{KEY:TEXT}",
    "hermes": '<tool_call>\n{"name": "NAME", "arguments": {"KEY": "TEXT"}}\n</tool_call>',
    "llama": '<function=NAME>{"KEY": "TEXT"}</function>',
    "mistral": '[TOOL_CALLS]NAME[ARGS]{"KEY": "TEXT"}',
    "deepseek": '<｜tool▁call▁begin｜>NAME<｜tool▁sep｜>{"KEY": "TEXT"}<｜tool▁call▁end｜>',
    "kimi": '<|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>{"KEY": "TEXT"}',
    "minimax": '<invoke name="NAME"><parameter name="KEY">TEXT</parameter></invoke>',
    "python": 'NAME(KEY="TEXT")',
    "label": "NAME: TEXT",
    "bold label": "**NAME**: TEXT",
    "arguments alone": '{"KEY": "TEXT"}',
}


def written(family, name="think", key="thought", text=THOUGHT):
    return MARKUPS[family].replace("NAME", name).replace("KEY", key).replace("TEXT", text)


def run(server, folder, model="m", **options):
    options = {"task": "rotating", "limit": 100, "base_url": server.url, "concurrency": 1} | options
    return vpt.run(model, results=folder, **options)


def chat(body, message=None, **fields):
    response = completion("/chat/completions", body, Say("")) | fields
    response["choices"][0]["message"] |= message or {}
    return Fault(200, response)


@pytest.mark.parametrize("family", MARKUPS)
def test_a_thought_is_told_from_the_answer_that_follows_it(family):
    answer = written(family, "submit", "answer", "RIGHT")
    assert is_thought(f"Let me see.\n{written(family)}")
    assert without_thought(answer) == answer
    kept = without_thought(f"{written(family)}\n{answer}\n{written(family)}")
    assert ("RIGHT" in kept, "LEFT" in kept) == (True, False)


def test_a_call_that_a_thought_quotes_is_not_made():
    thought = """think(thought="If it were mine I would submit(answer='LEFT').")"""
    assert is_thought(thought)
    assert without_thought(f'{thought}\nSo I hand in: submit("RIGHT")') == 'submit("RIGHT")'


@pytest.mark.parametrize("text", ["I think: LEFT", "I think (for them) LEFT.", "<think>Hm.</think>LEFT"])
def test_prose_about_thinking_is_no_call(text):
    assert without_thought(text) == text


@pytest.mark.parametrize("family", ["qwen", "glm", "gemma", "label"])
def test_the_loop_goes_on_after_thoughts_left_as_text(family, tmp_path):
    with Server(in_turn(Say(written(family)), Say(written(family)), Say("RIGHT"))) as server:
        summary, row = ask(server, tmp_path)
    assert (row.reply, row.answer) == ("RIGHT", "RIGHT")
    assert THOUGHT in row.reasoning
    assert "--tool-call-parser" in str(summary)


@pytest.mark.parametrize(
    ("later", "calls"), [(Say(written("glm")), MAX_TURNS), (Say("Let me look at this."), 3)]
)
def test_a_thought_does_not_stand_in_for_an_answer_that_never_comes(later, calls, tmp_path):
    with Server(in_turn(Say(written("glm")), later)) as server:
        _, row = ask(server, tmp_path)
    assert (row.status, "LEFT" in row.reply, len(server.calls)) == ("invalid", False, 2 * calls)


@pytest.mark.parametrize(
    ("counts", "is_ollama"),
    [
        ([(1300, 50), (420, 5)], False),
        ([(1300, 1500), (2900, 1500), (2000, 5)], False),
        ([(1300, 3500), (3900, 5)], True),  # it has grown, but by less than the thought
    ],
)
def test_a_picture_dropped_from_a_full_context_stops_the_run(counts, is_ollama, tmp_path):
    def respond(body):
        turn = sum(message["role"] == "assistant" for message in messages(body))
        said = think("Hm.") if turn < len(counts) - 1 else submit("6")
        said.usage = counts[turn]
        fingerprint = {"system_fingerprint": "fp_ollama"} if is_ollama else {}
        return Fault(200, completion("/chat/completions", body, said) | fingerprint)

    with Server(respond) as server:
        with pytest.raises(vpt.VptError, match="OLLAMA_CONTEXT_LENGTH"):
            run(server, tmp_path, price="0,1000")
        assert (len(server.calls), len(vpt.load_results(tmp_path))) == (len(counts), 0)
        paid = sum(written for _, written in counts)
        counts[-1] = (sum(counts[-2]) + 20, 5)
        summary = run(server, tmp_path, limit=1, price="0,1000")
    assert (summary.complete, len(server.calls)) == (True, len(counts) + 1)
    assert summary.cost == pytest.approx((paid + 5) / 1000)


def test_a_template_that_leaves_out_old_reasoning_has_dropped_no_picture(tmp_path):
    counts = [(1000, 2000), (3050, 10), (1100, 5)]
    said = [{"tool_calls": [{"id": "1", "function": {"name": "think"}}]}, {"content": "Let me see."}]
    said = [said[0] | {"reasoning": "Hm."}, said[1], {"content": "6"}]

    def respond(body):
        read, wrote = counts[len(server.calls) - 1]
        return chat(
            body, said[len(server.calls) - 1], usage={"prompt_tokens": read, "completion_tokens": wrote}
        )

    with Server(respond) as server:
        assert run(server, tmp_path, limit=1).complete


@pytest.mark.parametrize(
    ("respond", "cause"),
    [
        (lambda body: Say("!" * 300, finish="length"), "one character, repeated"),
        (lambda body: Say("", usage=(400, 1)), "was empty"),
    ],
)
def test_a_run_of_blank_replies_stops_early_and_is_asked_again(respond, cause, tmp_path):
    with Server(respond) as server:
        with pytest.raises(vpt.VptError, match=cause) as stop:
            run(server, tmp_path, protocol="direct")
        assert len(server.calls) == 8
        assert "--max-tokens" not in f"{stop.value} {getattr(stop.value, '__notes__', '')}"
        assert set(vpt.load_results(tmp_path).status) == {"failed"}
        server.respond = lambda body: "LEFT"
        assert run(server, tmp_path, protocol="direct", limit=10).complete
    assert set(vpt.load_results(tmp_path).reply) == {"LEFT"}


def test_a_server_that_breaks_in_mid_run_loses_none_of_its_good_replies(tmp_path, capsys):
    with Server(lambda body: Say("!" * 50) if len(server.calls) > 20 else "LEFT") as server:
        command = f"run --model m --task avatar --concurrency 1 --base-url {server.url} --results {tmp_path}"
        assert main(command.split()) == 1
    assert "was one character" in capsys.readouterr().err
    assert list(vpt.load_results(tmp_path).query("status != 'failed'").reply) == ["LEFT"] * 20


def filed_as_thought(body):
    usage = {"prompt_tokens": 400, "completion_tokens": 10}
    return chat(body, {"reasoning_content": "Answer: LEFT"}, usage=usage)


@pytest.mark.parametrize("protocol", ["direct", "tools"])
@pytest.mark.parametrize(
    ("respond", "cause"),
    [
        (filed_as_thought, "text only in its reasoning"),
        (lambda body: Say("\n"), "was empty"),
        (lambda body: Say("!" * 50), "was one character"),
    ],
)
def test_the_blank_replies_of_a_pilot_are_paid_for_and_asked_again(respond, cause, protocol, tmp_path):
    options = {"protocol": protocol, "price": "0,1000"}
    with Server(respond) as server:
        summary = run(server, tmp_path, limit=3, **options)
        assert cause in str(summary)
        assert (summary.replies, summary.cost) == (0, pytest.approx(0.01 * len(server.calls)))
        assert list(vpt.load_results(tmp_path).status) == ["failed"] * 3
        server.respond = lambda body: "LEFT"
        summary = run(server, tmp_path, limit=5, **options)
    assert summary.cost == pytest.approx(0.01 * len(server.calls))
    assert list(vpt.load_results(tmp_path).reply) == ["LEFT"] * 5


def test_a_reply_filed_as_thought_fails_however_many_others_are_good(tmp_path):
    with Server(lambda body: "LEFT" if len(server.calls) % 2 else filed_as_thought(body)) as server:
        assert "6 failed and are not scored" in str(run(server, tmp_path, protocol="direct", limit=12))
        server.respond = filed_as_thought
        with pytest.raises(vpt.VptError, match=r"8 trials in a row failed.*reasoning parser"):
            run(server, tmp_path, protocol="direct")
    table = vpt.load_results(tmp_path)
    assert list(table.query("status != 'failed'").reply) == ["LEFT"] * 6


def test_an_empty_answer_that_the_model_submits_is_its_own(tmp_path):
    with Server(lambda body: submit("") if len(server.calls) % 2 else "LEFT") as server:
        assert run(server, tmp_path, limit=4).complete


def test_a_function_has_its_blank_replies_scored(tmp_path):
    assert vpt.run(lambda question: "", name="m", task="rotating", limit=12, results=tmp_path).complete
    assert set(vpt.load_results(tmp_path).status) == {"invalid"}


@pytest.mark.parametrize(("written", "cause"), [(1, "was empty")])
def test_a_batch_of_blank_replies_is_not_scored(written, cause, tmp_path):
    options = {"protocol": "direct", "limit": 10, "batch": True, "price": "0,2000"}
    with BatchServer(lambda body: Say("", usage=(400, written))) as server:
        with pytest.raises(vpt.VptError, match=cause):
            run(server, tmp_path, **options)
        assert (set(vpt.load_results(tmp_path).status), len(server.submitted)) == ({"failed"}, 10)
        server.respond = lambda body: "LEFT"
        summary = run(server, tmp_path, **options)
    assert (summary.complete, summary.cost) == (True, pytest.approx(0.01 * written + 0.1))


def test_a_cost_without_token_counts_is_called_an_estimate(tmp_path):
    with Server() as server:
        assert "estimate" not in str(run(server, tmp_path, limit=1, price="1,1"))
        server.respond = lambda body: Say("LEFT", usage=None)
        assert "The bill may be far higher" in str(run(server, tmp_path, limit=2, price="1,1"))
        assert "are an estimate" in str(run(server, tmp_path, limit=2, price="1,1"))


@pytest.mark.parametrize("max_tokens", [100, 900])
def test_after_an_overrun_a_lower_token_limit_is_not_advised(max_tokens, tmp_path):
    options = {"price": "0,1000", "max_cost": 0.5, "task": "director", "questions": "ascii"}
    with Server(lambda body: Say("6", usage=(400, 900))) as server:
        with pytest.raises(vpt.VptError, match="or lower --max-tokens"):
            run(server, tmp_path, max_tokens=4000, **options)
        with pytest.raises(vpt.VptError, match="Raise --max-tokens"):
            run(server, tmp_path, max_tokens=100, **options)
        with pytest.raises(vpt.VptError, match=r"Raise --max-cost to go on\."):
            run(server, tmp_path, max_tokens=max_tokens, **options)


@pytest.mark.parametrize(
    "chunk",
    [
        {"type": "thinking", "thinking": [{"type": "text", "text": "LEFT, to me."}]},
        {"type": "thinking", "thinking": "LEFT, to me."},
        {"type": "reasoning", "text": "LEFT, to me."},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "LEFT, to me."}]},
    ],
)
def test_thinking_that_comes_as_content_chunks_is_kept_as_reasoning(chunk, tmp_path):
    with Server(lambda body: chat(body, {"content": [chunk, {"type": "text", "text": "RIGHT"}]})) as server:
        _, row = ask(server, tmp_path)
    assert (row.reply, row.reasoning) == ("RIGHT", "LEFT, to me.")


def test_a_server_that_ignores_the_token_limit_stops_a_capped_run_only(tmp_path):
    with Server(lambda body: Say("6", usage=(400, 900))) as server:
        with pytest.raises(vpt.VptError, match=r"ignores the limit of 100 tokens.*--max-cost cannot hold"):
            run(server, tmp_path, max_tokens=100, price="1,1", max_cost=5, concurrency=8)
        assert len(server.calls) == len(vpt.load_results(tmp_path)) == 1
        assert "ignores the limit" in str(run(server, tmp_path, max_tokens=100, limit=2))


def test_a_rejected_setting_stops_the_run_though_other_tasks_succeed(tmp_path):
    def respond(body):
        rejection = Fault(400, {"error": {"message": "`top_p` is deprecated for this model."}})
        return rejection if "top_p" in body else "6"

    options = {"task": ["rotating", "avatar"], "limit": 4}
    with Server(respond) as server:
        run(server, tmp_path, limit=4)
        with pytest.raises(vpt.VptError, match=r"""--extra-body '{"top_p": null}'"""):
            run(server, tmp_path, **options)
        server.calls.clear()
        assert run(server, tmp_path, **options, extra_body={"top_p": None}).complete
    table = vpt.load_results(tmp_path)
    avatar = table[table.task == "avatar"]
    assert len(server.calls) == len(avatar) > 0
    assert set(table.model) == {"m"}
    assert "top_p" not in json.loads(avatar.settings.iloc[0])

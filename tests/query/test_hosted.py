"""What goes to a service, and what is made of its replies, against a real server on loopback."""

import base64
import json

import pytest
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

import vpt
from tests.server import Fault, Say, Server, completion, error, is_first_turn, messages, submit, think
from vpt import tasks
from vpt.query.tool_loop import MAX_TURNS

both_apis = pytest.mark.parametrize("api", ["chat", "responses"])
SPATIAL = "rotating-v1-test_2-s0-00000-spatial"


def ask(server, folder, model="m", **options):
    """Asks Test 2's first two trials, and gives the row of the LEFT or RIGHT question."""
    options = {"task": "rotating", "sets": "test_2", "limit": 2, "base_url": server.url} | options
    summary = vpt.run(model, results=folder, concurrency=1, **options)
    return summary, vpt.load_results(folder).set_index("trial_id").loc[SPATIAL]


def in_turn(*replies):
    def respond(body):
        spoken = [
            m for m in messages(body) if m.get("role") == "assistant" or m.get("type") == "function_call"
        ]
        return replies[min(len(spoken), len(replies) - 1)]

    return respond


def test_the_server_speaks_as_the_sdk_expects():
    said = Say("text", [("think", {"thought": "t"})], finish="length")
    ChatCompletion.model_validate(completion("/chat/completions", {"model": "m"}, said))
    Response.model_validate(completion("/responses", {"model": "m"}, said))


@both_apis
def test_the_loop_keeps_thoughts_and_the_submitted_answer(api, tmp_path):
    with Server(in_turn(think("They face up."), submit("**Left**"))) as server:
        summary, row = ask(server, tmp_path, api=api)
    assert summary.complete
    assert (row.reply, row.answer, row.reasoning) == ("**Left**", "LEFT", "They face up.")
    assert (row.input_tokens, row.output_tokens, row.source) == (800, 20, "measured")
    call, result = messages(server.calls[-1])[-2:]
    if api == "chat":
        assert result["tool_call_id"] == call["tool_calls"][0]["id"]
    else:
        assert (result["type"], result["call_id"]) == ("function_call_output", call["call_id"])


@both_apis
def test_a_direct_question_carries_the_prompt_and_the_picture_and_no_tools(api, tmp_path):
    with Server() as server:
        ask(server, tmp_path, api=api, protocol="direct")
    trial, body = tasks.make_trial(SPATIAL), server.calls[-1]
    system, user = messages(body)
    text, image = user["content"]
    url = image["image_url"]["url"] if api == "chat" else image["image_url"]
    assert (system["content"], text["text"]) == (trial.system, trial.prompt)
    assert base64.b64decode(url.removeprefix("data:image/png;base64,")) == tasks.picture(trial)
    assert "tools" not in body


@both_apis
@pytest.mark.parametrize(
    ("replies", "calls", "reply", "answer"),
    [
        (
            [Say("It is on their left."), Say("Please send the next image.")],
            1,
            "It is on their left.",
            "LEFT",
        ),
        ([Say("I think (for them) LEFT."), submit("RIGHT")], 1, "I think (for them) LEFT.", "LEFT"),
        ([Say("E"), submit("LEFT")], 1, "E", None),
        ([Say("Let me look at this."), submit("RIGHT")], 2, "RIGHT", "RIGHT"),
        ([Say("I am unable to tell."), Say("Please send the next image.")], 2, "I am unable to tell.", None),
        ([Say('submit(answer="LEFT")')], 1, 'submit(answer="LEFT")', "LEFT"),
        ([Say('think(thought="It looks left to me")'), submit("RIGHT")], 2, "RIGHT", "RIGHT"),
        ([Say(calls=[("submit", "LEFT")])], 1, "LEFT", "LEFT"),
        ([Say(calls=[("submit", {"answer": 6})])], 1, "6", None),
        ([Say(calls=[("crop", {})]), submit("LEFT")], 2, "LEFT", "LEFT"),
        ([Say(calls=submit("LEFT").calls + submit("RIGHT").calls)], 1, "LEFT or RIGHT", None),
        ([think("Left, perhaps.")], MAX_TURNS, "", None),
    ],
)
def test_the_loop_ends_and_never_talks_over_an_answer(api, replies, calls, reply, answer, tmp_path):
    with Server(in_turn(*replies)) as server:
        _, row = ask(server, tmp_path, api=api)
    assert sum("LEFT or RIGHT" in json.dumps(call) for call in server.calls) == calls
    assert (row.reply, row.status) == (reply, "answered" if answer else "invalid")
    assert not answer or row.answer == answer


def test_a_tool_calls_signature_is_sent_back(tmp_path):
    signature = {"google": {"thought_signature": "abc"}}

    def respond(body):
        response = completion("/chat/completions", body, think("Hm."))
        response["choices"][0]["message"]["tool_calls"][0]["extra_content"] = signature
        return Fault(200, response) if is_first_turn(body) else "LEFT"

    with Server(respond) as server:
        ask(server, tmp_path)
    assert server.calls[-1]["messages"][-2]["tool_calls"][0]["extra_content"] == signature


@pytest.mark.parametrize(
    ("name", "sent", "absent"),
    [
        ("gpt-4o", {"model": "gpt-4o-2024-11-20", "temperature": 1, "top_p": 1}, "reasoning"),
        ("gpt-4o-mini", {"model": "gpt-4o-mini-2024-07-18", "temperature": 1}, "reasoning"),
        ("o3", {"model": "o3-2025-04-16", "reasoning": {"effort": "medium"}}, "temperature"),
        ("o4-mini", {"model": "o4-mini-2025-04-16", "max_output_tokens": 25_000}, "top_p"),
        ("gpt-6-sol", {"model": "gpt-6-sol", "max_output_tokens": 25_000}, "temperature"),
    ],
)
def test_openai_is_asked_through_responses_with_the_papers_settings(
    name, sent, absent, tmp_path, monkeypatch
):
    with Server() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        _, row = ask(server, tmp_path, name, base_url=None)
    assert set(server.paths) == {"/v1/responses"}
    assert server.calls[0].items() >= sent.items()
    assert absent not in server.calls[0]
    assert (row.model, row.model_version) == (name, sent["model"])


@pytest.mark.parametrize(("name", "top_p"), [("gpt-4o", 0.5), ("m", 0.5), ("gpt-6-sol", None)])
def test_avatar_repeats_are_separate_calls_at_the_papers_top_p(name, top_p, tmp_path):
    with Server() as server:
        vpt.run(name, task="avatar", sets="m_w", limit=32, base_url=server.url, results=tmp_path)
    assert len(server.calls) == 32
    assert len({json.dumps(call) for call in server.calls}) == 16
    assert {(call.get("top_p"), "tools" in call) for call in server.calls} == {(top_p, False)}


def test_a_server_that_wants_the_newer_token_limit_gets_it(tmp_path):
    complaint = error(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens'.")
    with Server(lambda body: complaint if "max_tokens" in body else "LEFT") as server:
        assert ask(server, tmp_path)[0].complete


@both_apis
@pytest.mark.parametrize(
    "refusal",
    [
        Say(refusal="I can't say who is on the left."),
        Say("Left", finish="content_filter"),
    ],
)
def test_refusals_are_counted_apart_and_not_asked_again(api, refusal, tmp_path):
    with Server(lambda body: refusal) as server:
        ask(server, tmp_path, api=api)
        summary, row = ask(server, tmp_path, api=api)
    assert (row.status, row.ending, len(server.calls)) == ("invalid", "refused", 2)
    assert "2 refused" in str(summary)


@both_apis
def test_only_a_higher_limit_asks_a_truncated_reply_again(api, tmp_path):
    def respond(body):
        cut = (
            "LEFT or RIGHT" in json.dumps(body) and body.get("max_tokens", body.get("max_output_tokens")) < 99
        )
        return Say("The camera sees it on the left. So for", finish="length") if cut else "RIGHT"

    with Server(respond) as server:
        ask(server, tmp_path, api=api, max_tokens=20)
        summary, row = ask(server, tmp_path, api=api, max_tokens=20)
        assert (row.status, row.ending, len(server.calls)) == ("invalid", "truncated", 2)
        assert "1 truncated" in str(summary)
        assert "--max-tokens" in str(summary)
        _, row = ask(server, tmp_path, api=api, max_tokens=99)
    assert (row.answer, row.model, len(server.calls)) == ("RIGHT", "m", 3)


def test_any_text_is_stored(tmp_path):
    with Server(lambda body: Say("left \0 \ud83d 🙂", usage=None)) as server:
        _, row = ask(server, tmp_path, price="1,1")
    assert row.reply == "left \0 \\ud83d 🙂"
    assert row.cost > 0  # estimated, since the server gave no usage


def test_thoughts_that_only_the_total_counts_are_billed(tmp_path):
    def respond(body):
        response = completion("/chat/completions", body, "LEFT")
        response["usage"]["total_tokens"] = 3400
        return Fault(200, response)

    with Server(respond) as server:
        _, row = ask(server, tmp_path, price="0,1000")
    assert (row.output_tokens, row.cost) == (3000, 3)


def test_extra_fields_add_to_the_settings_and_cannot_lift_the_cap(tmp_path):
    with Server() as server:
        ask(server, tmp_path, "o3", api="responses", extra_body={"reasoning": {"summary": "auto"}})
        with pytest.raises(vpt.VptError, match="Use --max-tokens"):
            ask(server, tmp_path, "o3", max_cost=5, extra_body={"max_completion_tokens": None})
    assert server.calls[0]["reasoning"] == {"effort": "medium", "summary": "auto"}


def test_the_cost_includes_replies_since_replaced_or_stored_without_a_price(tmp_path):
    with Server(lambda body: Say("Well", finish="length") if body["max_tokens"] < 99 else "6") as server:
        for limit, paid in ((20, 0.02), (99, 0.04), (99, 0.04)):
            assert ask(server, tmp_path, max_tokens=limit, price="0,1000")[0].cost == pytest.approx(paid)
        ask(server, tmp_path / "unpriced")
        assert ask(server, tmp_path / "unpriced", price="0,1000")[0].cost == pytest.approx(0.02)

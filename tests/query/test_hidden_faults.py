"""What a server may hide: a dropped picture, a cut-off, commentary, another model, an endless reply."""

import json

import pytest

import vpt
from tests.server import (
    LIMITS,
    BatchServer,
    Fault,
    Say,
    Server,
    colour_in,
    completion,
    error,
    is_first_turn,
    picture_in,
    submit,
    think,
)

THOUGHT = "<think>They face down, so I turn the scene."


def run(server, folder, **options):
    options = {"task": "rotating", "limit": 6, "base_url": server.url} | options
    return vpt.run("m", results=folder, **options)


def limit_of(body):
    return next((body[name] for name in LIMITS if name in body), None)


def scored(folder):
    return vpt.load_results(folder).query("status != 'failed'")


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("usage", [(400, 10), None])
@pytest.mark.parametrize("reply", ["LEFT", "Red", "Red or blue, I cannot see it."])
def test_a_model_that_never_gets_the_picture_is_not_scored(api, usage, reply, tmp_path):
    blind = Server(lambda body: Say(reply, usage=usage), answers_checks=False)
    with blind as server, pytest.raises(vpt.VptError, match="picture does not reach the model"):
        run(server, tmp_path, api=api, protocol="direct", limit=100)
    assert scored(tmp_path).empty
    assert len(server.calls) <= 8 + 3


def test_a_server_whose_tokens_rise_is_checked_once_and_a_finished_run_not_at_all(tmp_path):
    def respond(body):
        return Say("LEFT", usage=(200 + 64 * bool(picture_in(body)), 10))

    with Server(respond, answers_checks=False) as server:
        for _ in range(2):
            summary = run(server, tmp_path, protocol="direct", limit=20, price="0,1000")
            assert (summary.complete, len(server.calls)) == (True, 21)
            assert summary.cost == pytest.approx(0.21)


@pytest.mark.parametrize("usage", [(400, 10), None])
def test_a_server_that_counts_no_tokens_for_a_picture_passes_by_naming_a_colour(usage, tmp_path):
    with Server(lambda body: Say(colour_in(body) or "LEFT", usage=usage), answers_checks=False) as server:
        assert run(server, tmp_path, protocol="direct").complete
    assert set(scored(tmp_path).reply) == {"LEFT"}


@pytest.mark.parametrize("drops_picture", [True, False])
def test_a_long_thought_does_not_hide_a_dropped_picture(drops_picture, tmp_path):
    """The second turn reads 800 tokens either way: the thought or the picture is left out."""

    def respond(body):
        first = is_first_turn(body)
        lacking = 0 if picture_in(body) or (drops_picture and not first) else 500
        said = think("Hm.") if first else submit("6")
        said.usage = (701 - lacking, 600) if first else (800 - lacking, 5)
        response = completion("/chat/completions", body, said) | {"system_fingerprint": "fp_ollama"}
        response["choices"][0]["message"]["reasoning"] = "Let me see."
        return Fault(200, response)

    with Server(respond, answers_checks=False) as server:
        if drops_picture:
            with pytest.raises(vpt.VptError, match="OLLAMA_CONTEXT_LENGTH"):
                run(server, tmp_path)
            assert scored(tmp_path).empty
        else:
            assert run(server, tmp_path).complete
            assert len(server.calls) == 2 * 6 + 2


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize(
    "cut", [Say("To me it is LEFT, so", usage=(400, 50)), Say(calls=[("submit", '{"ans')], usage=(400, 50))]
)
def test_a_reply_that_used_the_whole_limit_is_truncated_whatever_the_server_says(cut, batch, tmp_path):
    with BatchServer(lambda body: cut if limit_of(body) == 50 else "RIGHT") as server:
        run(server, tmp_path, max_tokens=50, batch=batch)
        table = vpt.load_results(tmp_path)
        assert (set(table.ending), set(table.status)) == ({"truncated"}, {"invalid"})
        run(server, tmp_path, max_tokens=99, batch=batch)
    assert set(vpt.load_results(tmp_path).reply) == {"RIGHT"}


def thinks_long(body):
    limit = limit_of(body) or 8000
    return Say(THOUGHT, finish="length", usage=(400, limit)) if limit < 6000 else Say("6", usage=(400, 6000))


@pytest.mark.parametrize(("batch", "cut_calls"), [(False, 1), (True, 6)])
def test_a_thought_that_our_own_limit_cuts_off_is_given_room(batch, cut_calls, tmp_path):
    options = {"protocol": "direct", "concurrency": 1, "batch": batch, "price": "0,1"}
    with BatchServer(thinks_long) as server:
        summary = run(server, tmp_path, **options)
    assert set(vpt.load_results(tmp_path).reply) == {"6"}
    assert summary.cost == pytest.approx((cut_calls * 4096 + 6 * 6000) / 1e6 / (1 + batch))


def test_the_users_own_limit_stands_and_so_does_ours_on_a_model_that_repeats_itself(tmp_path):
    with Server(thinks_long) as server:
        run(server, tmp_path / "own", protocol="direct", max_tokens=4096)
        server.respond = lambda body: Say("It is a shelf. " * 900, finish="length", usage=(400, 4096))
        for _ in range(2):
            run(server, tmp_path / "loop", protocol="direct")
    assert [limit_of(call) for call in server.calls] == [4096] * 12


def test_more_room_stays_within_the_cap_and_the_cut_thought_is_not_scored(tmp_path):
    with Server(thinks_long) as server, pytest.raises(vpt.VptError, match="--max-cost"):
        run(server, tmp_path, protocol="direct", price="0,100", max_cost=1)
    assert (len(server.calls), len(scored(tmp_path))) == (1, 0)


def test_a_resumed_run_does_not_pay_for_the_cut_thought_again(tmp_path):
    options = {"protocol": "direct", "price": "0,100", "limit": 2}
    with Server(thinks_long) as server:
        with pytest.raises(vpt.VptError, match="--max-cost"):
            run(server, tmp_path, max_cost=1, **options)
        assert "raised to 32,768" in str(run(server, tmp_path, max_cost=9, **options))
    assert [limit_of(call) for call in server.calls] == [4096, 32768, 32768]


def test_a_batch_stops_where_the_server_has_dropped_the_picture(tmp_path):
    def respond(body):
        said = think("Hm.") if is_first_turn(body) else submit("6")
        said.usage = (700 if is_first_turn(body) else 300, 10)
        return said

    with BatchServer(respond) as server, pytest.raises(vpt.VptError, match="context is full"):
        run(server, tmp_path, batch=True)
    assert scored(tmp_path).empty


def test_a_server_with_a_short_context_gives_the_thought_all_of_it(tmp_path):
    refusal = error(400, "'max_tokens' is too large. This model's maximum context length is 8400 tokens.")
    with Server(lambda body: refusal if (limit_of(body) or 0) > 8000 else thinks_long(body)) as server:
        run(server, tmp_path, protocol="direct")
    assert list(vpt.load_results(tmp_path).reply) == ["6"] * 6


@pytest.mark.parametrize("protocol", ["direct", "tools"])
@pytest.mark.parametrize("final", ["RIGHT", None])
def test_commentary_is_not_the_answer(protocol, final, tmp_path):
    def respond(body):
        said = [("commentary", "LEFT"), ("final_answer", final if is_first_turn(body) else "RIGHT")]
        output = [
            completion("/responses", body, Say(text))["output"][0] | {"phase": phase}
            for phase, text in said
            if text
        ]
        return Fault(200, completion("/responses", body, Say("")) | {"output": output})

    with Server(respond) as server:
        run(server, tmp_path, api="responses", protocol=protocol, limit=1)
    table = vpt.load_results(tmp_path)
    assert list(scored(tmp_path).reply) == (["RIGHT"] if final or protocol == "tools" else [])
    assert "LEFT" in table.reasoning[0]


def test_the_summary_says_if_another_model_answered(tmp_path):
    with Server() as server:
        assert "The server says" not in str(run(server, tmp_path / "same"))
        server.respond = lambda body: Say("LEFT", version="m-tiny")
        assert "says that 'm-tiny' answered" in str(run(server, tmp_path / "other"))


def test_the_summary_shows_the_commonest_of_many_invalid_replies(tmp_path):
    def share_invalid(every):
        return lambda question: "\x1b[1mNo idea" if next(count) % every == 0 else question.options[0]

    for every, is_shown in ((5, False), (4, True)):
        count = iter(range(20))
        summary = vpt.run(share_invalid(every), name=f"m{every}", task="rotating", limit=20, results=tmp_path)
        assert ("The commonest (5) is: '\\x1b[1mNo idea'" in str(summary)) == is_shown
        assert ("commonest" in str(summary)) == is_shown


@pytest.mark.parametrize("characters", [1_000_001, 20_000_000])
def test_an_endless_reply_is_refused_with_the_limit(characters, tmp_path):
    with Server(lambda body: Say("ab" * (characters // 2 + 1))) as server:
        served = run(server, tmp_path, limit=1, protocol="direct")
    own = vpt.run(lambda question: "a" * characters, name="f", task="rotating", limit=1, results=tmp_path)
    assert all("limit of 1,000,000 characters" in str(summary) for summary in (served, own))
    assert (len(server.calls), len(scored(tmp_path))) == (1, 0)
    assert (tmp_path / "results.sqlite").stat().st_size < 200_000


@pytest.mark.parametrize(
    "usage",
    [{"cost": 0.25}, {"cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}],
)
@pytest.mark.parametrize("price", [None, "1,1"])
def test_the_cost_is_what_openrouter_says_that_it_charged(usage, price, tmp_path):
    def respond(body):
        response = completion("/chat/completions", body, "LEFT")
        return Fault(200, json.dumps(response | {"usage": response["usage"] | usage}))

    with Server(respond) as server:
        assert run(server, tmp_path, price=price).cost == pytest.approx(1.5)

"""Faults that pass are retried, those that don't stop the run, and neither ever becomes a wrong answer."""

import asyncio
import itertools
import socket
import time

import pytest

import vpt
from tests.server import Fault, Server, error, is_first_turn, think
from vpt.cli import main
from vpt.query import conversation
from vpt.query.budget import Budget
from vpt.query.faults import classify

KEY = "sk-test-0123456789abcdefghij"
PASSING = {
    "rate limit": error(429, "Rate limit reached for gpt-4o.", "rate_limit_exceeded", retry_after_ms="5"),
    "500": error(500, "The server had an error."),
    "busy model": error(503, "The model is not found on any warm replica."),
    "gateway": Fault(502, "<html>Bad gateway</html>"),
    "dropped": Fault(None),
    "time-out": Fault(None, delay=3),
    "error in a 200": Fault(200, {"error": {"message": "Provider returned error", "code": 502}}),
    "no choices": Fault(200, {"choices": [], "output": []}),
    "null choices": Fault(200, {"choices": None}),
    "aborted": Fault(200, {"choices": [{"message": {"content": "RIGHT of"}, "finish_reason": "abort"}]}),
    "nothing": Fault(200, {"choices": [{"message": {"content": ""}, "finish_reason": None}]}),
    "credit held for calls in flight": error(402, "This would exceed your credits.", 402, retry_after="0"),
    "html": Fault(200, "<html>Please wait</html>"),
    "broken json": Fault(200, '{"choices": [{"mess'),
}


def routed(status, message="Provider returned error", **metadata):
    """One of OpenRouter's errors."""
    return Fault(status, {"error": {"code": status, "message": message, "metadata": metadata}})


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(conversation, "FIRST_WAIT", 0.001)


def run(server, folder, model="m", **options):
    return vpt.run(model, task="rotating", base_url=server.url, results=folder, **{"limit": 3} | options)


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("fault", PASSING)
def test_what_passes_is_retried(fault, api, tmp_path):
    replies = itertools.chain([PASSING[fault]], itertools.repeat("LEFT"))
    with Server(lambda body: next(replies)) as server:
        summary = run(server, tmp_path, api=api, limit=1, timeout=2)
    assert summary.complete
    assert list(vpt.load_results(tmp_path).reply) == ["LEFT"]


def test_a_failed_call_is_not_scored_and_is_asked_again(tmp_path, capsys):
    with Server(lambda body: PASSING["500"] if "LEFT or RIGHT" in str(body) else "6") as server:
        command = f"run --model m --task rotating --limit 3 --base-url {server.url} --results {tmp_path}"
        assert main(command.split()) == 1
        assert "2 of 3 trials have a reply" in capsys.readouterr().out
        failed = vpt.load_results(tmp_path).query("status == 'failed'")
        assert (len(failed), failed.correct.isna().all(), failed.reply.isna().all()) == (1, True, True)
        server.respond, server.calls = lambda body: "LEFT", []
        assert main(command.split()) == 0
    assert len(server.calls) == 1
    assert "failed" not in set(vpt.load_results(tmp_path).status)


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (error(401, "Incorrect API key provided.", "invalid_api_key"), "--api-key-env"),
        (Fault(400, [{"error": {"code": 400, "message": "API key not valid."}}]), "--api-key-env"),
        (error(429, "You exceeded your quota.", kind="insufficient_quota"), "Add credit"),
        (error(429, "No balance.", "credit_balance_exhausted"), "Add credit"),
        (error(429, "Over the limit.", "project_spend_limit_exceeded"), "Add credit"),
        (Fault(200, {"error": {"code": 402, "message": "Insufficient credits"}}), "Add credit"),
        (error(400, "Your credit balance is too low to access the Anthropic API."), "Add credit"),
        (routed(402, "Insufficient credits.", limit_source="openrouter_credits"), "Add credit"),
        (routed(403, "Key limit exceeded.", limit_source="openrouter_key_limit"), "Add credit"),
        (routed(400, provider_name="Acme", raw='{"error": {"message": "Too wide."}}'), "Acme said: Too wide"),
        (routed(400, raw='{"error": {"message": "This model does not support images."}}'), "no images"),
        (error(404, "The model `m` does not exist.", "model_not_found"), "unknown or retired"),
        (error(400, "The model `m` has been deprecated."), "unknown or retired"),
        (error(400, "Invalid content type. image_url is only supported by certain models."), "no images"),
        (error(500, "image input is not supported - hint: provide the mmproj"), "no images"),
        (error(404, "No endpoints found that support image input"), "no images"),
        (error(400, '"auto" tool choice requires --enable-auto-tool-choice'), "--protocol direct"),
        (error(400, "Function tools with reasoning_effort are not supported here."), "--api responses"),
        (error(400, "llama3.2-vision:latest does not support tools"), "--protocol direct"),
        (error(400, "Invalid Responses API request", "invalid_prompt"), "rejected the request"),
        (error(400, "Unsupported parameter: 'top_p'."), "--extra-body"),
        (error(429, "Daily limit reached.", retry_after="7200"), "120 minutes"),
        (Fault(404, "<html>Not found</html>"), "--base-url"),
    ],
)
def test_what_does_not_pass_stops_the_run_at_once(fault, fix, tmp_path):
    with Server(lambda body: fault) as server, pytest.raises(vpt.VptError, match=fix):
        run(server, tmp_path, limit=100, concurrency=2)
    assert len(server.calls) <= 2
    assert vpt.load_results(tmp_path).empty


def test_a_retired_model_is_said_to_be(tmp_path):
    gone = error(404, "The model does not exist.", "model_not_found")
    with (
        Server(lambda body: gone) as server,
        pytest.raises(vpt.VptError, match="retired o4-mini on 2026-10-23"),
    ):
        run(server, tmp_path, "o4-mini")


def test_a_server_that_is_not_there(tmp_path):
    with socket.socket() as bound:  # ours, and not listening
        bound.bind(("127.0.0.1", 0))
        with pytest.raises(vpt.VptError, match="Check that the server is running"):
            vpt.run("m", limit=5, base_url=f"http://127.0.0.1:{bound.getsockname()[1]}/v1", results=tmp_path)


def test_a_service_that_stays_down_stops_the_run(tmp_path):
    with Server(lambda body: PASSING["500"]) as server, pytest.raises(vpt.VptError, match="in a row failed"):
        run(server, tmp_path, limit=500, concurrency=1)
    assert len(server.calls) == 8 * conversation.ATTEMPTS


def test_retry_after_is_obeyed(tmp_path):
    arrivals = []

    def respond(body):
        arrivals.append(time.monotonic())
        return error(429, "Slow down.", retry_after="1") if len(arrivals) == 1 else "LEFT"

    with Server(respond) as server:
        run(server, tmp_path, limit=1)
    assert arrivals[1] - arrivals[0] >= 1


def test_retry_after_may_be_a_date():
    in_a_minute = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 60))
    assert 30 < classify(429, {}, {"retry-after": in_a_minute}).wait <= 60


def test_rate_limits_halve_the_calls_in_flight_and_successes_restore_them():
    async def calls_that_fit(budget):
        calls = [asyncio.create_task(budget.reserve(0, opens_trial=True, is_check=False)) for _ in range(9)]
        await asyncio.sleep(0)
        started = [call for call in calls if not call.cancel()]
        for _ in started:
            budget.release(0, 0, success=True)
        return len(started)

    budget = Budget(concurrency=8)
    budget.slow_down(0)
    assert [asyncio.run(calls_that_fit(budget)) for _ in range(4)] == [4, 5, 7, 8]


def test_no_key_reaches_the_store_or_the_output(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "sk-admin-not-for-this")
    replies = itertools.chain(
        [f"LEFT {KEY}", error(400, f"Bad request from {KEY}")], itertools.repeat(error(401, f"Bad key {KEY}"))
    )
    with Server(lambda body: next(replies)) as server:
        url = f"{server.url}?api-key=url-secret"
        command = f"run --model m --task rotating --concurrency 1 --base-url {url} --results {tmp_path}"
        assert main([*command.split(), "--api-key-env", "OPENAI_API_KEY"]) == 1
    assert {headers["authorization"] for headers in server.headers} == {f"Bearer {KEY}"}
    assert set(server.paths) == {"/v1/chat/completions?api-key=url-secret"}
    assert len(vpt.load_results(tmp_path)) == 2
    seen = str(capsys.readouterr()).encode() + b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert KEY.encode() not in seen
    assert b"url-secret" not in seen


def test_trials_that_are_always_rejected_hold_up_no_others(tmp_path):
    with Server(lambda body: error(400, "Too long.") if "CAN SEE" in str(body) else "6") as server:
        run(server, tmp_path, limit=90, concurrency=1)
        with pytest.raises(vpt.VptError, match="in a row failed"):
            run(server, tmp_path, limit=94, concurrency=1)
    assert (vpt.load_results(tmp_path).status != "failed").sum() == 84


def test_a_stand_in_key_is_not_cut_out_of_replies(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "anything")
    with Server(lambda body: "Not anything like a-sk-0123456789") as server:
        run(server, tmp_path, limit=1, api_key_env="OPENAI_API_KEY")
    assert vpt.load_results(tmp_path).reply[0] == "Not anything like a-sk-0123456789"


def test_a_turn_that_the_service_will_not_take_back_is_not_replayed_for_ever(tmp_path):
    with Server(lambda body: think("Hm") if is_first_turn(body) else error(400, "Bad history.")) as server:
        assert not run(server, tmp_path).complete
        server.respond = lambda body: "6" if is_first_turn(body) else error(400, "Bad history.")
        assert run(server, tmp_path).complete


def test_calls_that_time_out_count_in_full_against_the_cap(tmp_path):
    with Server(lambda body: PASSING["time-out"]) as server, pytest.raises(vpt.VptError, match="--max-cost"):
        run(server, tmp_path, price="0,10", max_tokens=4000, max_cost=0.1, timeout=0.5)
    assert len(server.calls) == 2


def test_openrouters_budget_for_calls_in_flight_passes_without_a_wait_too(tmp_path):
    busy = routed(402, "Retry later.", limit_source="openrouter_in_flight_budget")
    with Server(lambda body: busy if len(server.calls) == 1 else "LEFT") as server:
        assert run(server, tmp_path, limit=1).complete


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        (error(400, "Your prompt was flagged.", "invalid_prompt"), "was flagged"),
        (error(400, "Not allowed by our safety system.", "content_policy_violation"), "safety system"),
        (routed(403, "Your input was flagged by moderation.", reasons=["violence"]), "violence"),
        (routed(400, raw='{"error": {"message": "No.", "code": "invalid_prompt"}}'), "said: No."),
        (Fault(200, {"error": {"code": "content_filter", "message": "Filtered."}}), "Filtered"),
    ],
)
def test_a_block_is_a_failed_call_whose_streak_stops_the_run(block, cause, tmp_path):
    with Server(lambda body: block) as server:
        with pytest.raises(vpt.VptError, match=f"in a row failed.*content filter.*{cause}"):
            run(server, tmp_path, limit=100, concurrency=1)
        assert len(server.calls) == 8
        assert set(vpt.load_results(tmp_path).status) == {"failed"}
        server.respond = lambda body: "LEFT"
        assert run(server, tmp_path, limit=8).complete


def test_geminis_block_with_no_message_is_a_failed_call(tmp_path):
    block = Fault(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT", "index": 0}]})
    with Server(lambda body: block) as server:
        assert "content filter" in str(run(server, tmp_path, limit=1))
    assert list(vpt.load_results(tmp_path).status) == ["failed"]


@pytest.mark.parametrize(("status", "part"), [(200, "body"), (500, "body"), (200, "headers")])
def test_the_time_out_bounds_a_call_whose_bytes_drip(status, part, tmp_path):
    with Server(lambda body: Fault(status, drip=part) if len(server.calls) == 1 else "LEFT") as server:
        summary = run(server, tmp_path, limit=1, timeout=0.5, price="1,1")
        assert server.hung_up.wait(30)
    assert summary.complete
    assert "may have cost" in str(summary)

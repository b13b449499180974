"""The cost that a run reports is what the server billed, and its cap buys finished trials."""

import pytest

import vpt
from tests.server import BatchServer, Fault, Say, Server, completion, error, is_first_turn, submit, think

CENT_A_CALL = {"price": "0,1000", "max_tokens": 11}  # the server writes ten tokens


def run(server, folder, **options):
    options = {"task": "rotating", "limit": 100, "base_url": server.url, **CENT_A_CALL} | options
    return vpt.run("m", results=folder, **options)


def thinks_thrice(body):
    return submit("6") if len(body["messages"]) > 6 else think("Hm.")


def stopped(server, folder, **options):
    with pytest.raises(vpt.VptError, match="--max-cost") as stop:
        run(server, folder, **options)
    return "\n".join(getattr(stop.value, "__notes__", []))


def test_a_cap_is_spent_on_finished_trials(tmp_path):
    with Server(thinks_thrice) as server:
        said = stopped(server, tmp_path, max_cost=0.435, concurrency=16)
    assert (len(server.calls), len(vpt.load_results(tmp_path))) == (40, 10)
    assert "Cost: $0.4000" in said


def test_a_batch_under_a_cap_finishes_what_it_begins(tmp_path):
    with BatchServer(lambda body: think("Hm.") if is_first_turn(body) else "6") as server:
        stopped(server, tmp_path, max_cost=0.052, batch=True)
    assert (len(server.submitted), len(vpt.load_results(tmp_path))) == (10, 5)


def test_unfinished_turns_are_counted_and_finished_first(tmp_path):
    with Server(lambda body: "6" if len(server.calls) == 1 else thinks_thrice(body)) as server:
        assert "Cost: $0.0300" in stopped(server, tmp_path, max_cost=0.035, limit=2, sets="test_2")
        assert "Cost: $0.0500" in stopped(server, tmp_path, max_cost=0.065)  # which has other trials first
    assert (len(server.calls), len(vpt.load_results(tmp_path))) == (5, 2)


def test_turns_that_were_thrown_away_are_still_paid_for(tmp_path):
    with Server(lambda body: think("Hm.") if is_first_turn(body) else error(400, "Bad history.")) as server:
        assert run(server, tmp_path, limit=2).cost == pytest.approx(0.02)
        server.respond = lambda body: "6"
        assert run(server, tmp_path, limit=2).cost == pytest.approx(0.04)
    assert vpt.load_results(tmp_path).cost.sum() == pytest.approx(0.04)


@pytest.mark.parametrize(
    ("price", "cost"), [("1000,100,0", 0.1 + 0.01 + 0.25), ("1000,100,2000,0", 0.1 + 0.01 + 0.4)]
)
@pytest.mark.parametrize(("api", "field"), [("chat", "prompt"), ("responses", "input")])
def test_cache_writes_are_priced(api, field, price, cost, tmp_path):
    def respond(body):
        response = completion(server.paths[-1], body, Say("6", usage=(400, 10)))
        response["usage"][f"{field}_tokens_details"] = {"cached_tokens": 100, "cache_write_tokens": 200}
        return Fault(200, response)

    with Server(respond) as server:
        assert run(server, tmp_path, limit=1, api=api, price=price).cost == pytest.approx(cost)


def test_one_cap_covers_all_the_rounds_of_an_adaptive_run(tmp_path):
    with Server() as server:
        for _ in range(2):
            stopped(server, tmp_path, preset="adaptive", limit=None, sets="test_2", max_cost=0.205)
    assert len(server.calls) == 20


@pytest.mark.parametrize(
    "lost",
    [
        Fault(None),
        Fault(200, "{}", {"content-length": "many"}),
        Fault(200, "{}", {"content-encoding": "gzip"}),
    ],
    ids=["dropped", "not HTTP", "not gzip"],
)
def test_a_call_that_was_sent_is_counted_though_its_answer_is_lost(lost, tmp_path):
    with Server(lambda body: lost if len(server.calls) == 2 else "6") as server:
        summary = run(server, tmp_path, limit=2, concurrency=1)
    assert summary.complete and summary.cost == pytest.approx(0.03)


def test_calls_go_through_the_users_proxy(tmp_path, monkeypatch):
    with Server() as server, Server() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert run(server, tmp_path, limit=1).complete
    assert (proxy.paths, server.paths) == ([f"{server.url}/chat/completions"], [])

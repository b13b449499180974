"""Faults of a service, met by a real Inspect eval against a loopback server, and then imported."""

import json
from importlib.util import find_spec

import pytest

from tests.query.test_servers import written
from tests.server import Say, Server, error
from vpt import load_results
from vpt.results.importers import import_files

pytestmark = pytest.mark.skipif(not find_spec("inspect_ai"), reason="needs the inspect extra")


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    import inspect_ai

    from vpt.query import inspect_task

    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))

    def evaluated(server, task="avatar", limit=1, model="openai-api/loopback/m", **options):
        options |= {"model_base_url": server.url, "model_args": {"api_key": "none"}, "max_samples": 1}
        options |= {"log_dir": str(tmp_path), "log_format": "json", "display": "none", "max_retries": 0}
        [log] = inspect_ai.eval(getattr(inspect_task, task)(limit=limit), model=model, **options)
        import_files([log.location], tmp_path / "results")
        return log, load_results(tmp_path / "results")

    return evaluated


def test_rejected_blocked_and_aborted_calls_fail_their_samples_alone(evaluate):
    faults = [error(400, "Too wide."), error(400, "Flagged.", "invalid_prompt"), Say("left", finish="abort")]
    with Server(lambda body: faults.pop() if faults else "left") as server:
        log, table = evaluate(server, limit=5)
    assert log.status == "success"
    assert list(table.status).count("failed") == 3
    assert sum(bool(sample.scores) for sample in log.samples) == 2


def test_logs_that_differ_in_extra_body_are_two_runs(evaluate):
    with Server() as server:
        evaluate(server, extra_body={"enable_thinking": True})
        _, table = evaluate(server, extra_body={"enable_thinking": False})
    assert table.model.nunique() == 2


def test_a_reply_cut_off_by_the_servers_own_limit_can_be_replaced(evaluate):
    with Server(lambda body: "left" if "max_tokens" in body else Say("So", finish="length")) as server:
        assert list(evaluate(server)[1].ending) == ["truncated"]
        assert list(evaluate(server, max_tokens=999)[1].reply) == ["left"]


def test_top_p_is_recorded_only_where_it_was_sent(evaluate):
    with Server() as server:
        evaluate(server, model="openai/gpt-4o")
        _, table = evaluate(server, model="openai/o3")
    recorded = [json.loads(settings).get("top_p") for settings in table.settings]
    sent = [call.get("top_p") for call in (server.calls[0], server.calls[-1])]
    assert recorded == sent == [0.5, None]


def test_what_an_earlier_solver_kept_is_not_scored_if_it_was_no_reply(evaluate, tmp_path):
    with Server(lambda body: Say(written("qwen")) if len(server.calls) == 1 else "6") as server:
        log, table = evaluate(server, "rotating", limit=4)
    assert list(table.reply) == ["6"] * 4
    with open(log.location) as file:
        earlier = json.load(file)
    thought, aborted, blocked, _ = earlier["samples"]
    thought["store"]["vpt"]["text"] = written("qwen")
    thought["output"]["choices"][0]["message"]["tool_calls"] = None
    aborted["output"]["choices"][0]["stop_reason"] = "unknown"
    blocked["output"]["choices"][0]["stop_reason"], blocked["output"]["usage"] = "content_filter", None
    (tmp_path / "earlier.json").write_text(json.dumps(earlier))
    import_files([tmp_path / "earlier.json"], tmp_path / "earlier")
    assert list(load_results(tmp_path / "earlier").status == "failed") == [True, True, True, False]


def test_an_invalidated_sample_is_not_scored_and_gives_way_to_its_rerun(evaluate, tmp_path):
    from inspect_ai.log import ProvenanceData, invalidate_samples, write_eval_log

    def replies_after(*logs):
        folder = tmp_path / "-".join(logs)
        for name in logs:
            import_files([tmp_path / f"{name}.eval"], folder)
        return load_results(folder).reply.fillna("").tolist()

    with Server(lambda body: "left") as server:
        first, _ = evaluate(server, limit=2)
    with Server(lambda body: "right") as server:
        rerun, _ = evaluate(server, limit=2)
    first.samples[0].working_time, rerun.samples[0].working_time = 1.234, 1.235  # loopback calls may tie
    write_eval_log(first, tmp_path / "first.eval")
    write_eval_log(rerun, tmp_path / "rerun.eval")
    marked = invalidate_samples(first, [first.samples[0].uuid], ProvenanceData(author="me"))
    write_eval_log(marked, tmp_path / "marked.eval")
    assert sorted(replies_after("marked")) == sorted(replies_after("first", "marked")) == ["", "left"]
    assert sorted(replies_after("marked", "rerun")) == ["left", "right"]
    assert sorted(replies_after("first", "marked", "rerun", "marked")) == ["left", "right"]
    assert replies_after("rerun", "marked") == ["right", "right"]

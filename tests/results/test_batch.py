"""The Batch API, on a loopback server that follows the SDK's types, and request files for vLLM."""

import json
import threading

import pytest

import vpt
from tests.results.test_run import question, start, wait_until
from tests.server import BatchServer, Fault, error, is_first_turn, think
from vpt.query import batch, batch_files, conversation
from vpt.results import importers


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(conversation, "FIRST_WAIT", 0.001)


def run(server, folder, model="m", **options):
    options = {"task": "rotating", "limit": 12, "batch": True, "base_url": server.url} | options
    return vpt.run(model, results=folder, **options)


def echo(body):
    """Thinks first where it can, then gives a reply that only this trial could have had."""
    return think("Hm.") if body.get("tools") and is_first_turn(body) else question(body)[0]


def import_files(files, folder):
    return importers.import_files(files, folder, take_batch=batch_files.import_output)


def replies(folder):
    return vpt.load_results(folder).set_index("trial_id").reply.to_dict()


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_shuffled_output_gives_what_live_calls_give_at_half_price(api, tmp_path):
    with BatchServer(echo) as server:
        batched = run(server, tmp_path / "batch", "gpt-4o", api=api)
        assert (len(server.batches), len(server.submitted), server.calls) == (2, 24, [])
        live = run(server, tmp_path / "live", "gpt-4o", api=api, batch=False)
        assert run(server, tmp_path / "live", "gpt-4o", api=api).complete
    assert len(server.batches) == 2
    assert replies(tmp_path / "batch") == replies(tmp_path / "live")
    assert batched.cost == pytest.approx(live.cost / 2)


def test_expired_and_failed_requests_alone_are_asked_again(tmp_path):
    troubles = [None, None, error(500, "Oops."), Fault(200, {"choices": []})]
    with BatchServer(lambda body: troubles.pop() if troubles else echo(body)) as server:
        assert run(server, tmp_path, protocol="direct").complete
    assert [made["status"] for made in server.batches.values()] == ["expired", "completed"]
    assert len(server.submitted) == 12 + 4


def test_a_request_that_always_fails_is_reported_and_not_scored(tmp_path):
    with BatchServer(lambda body: error(500, "Oops.") if "CAN SEE" in str(body) else "6") as server:
        summary = run(server, tmp_path)
    assert (summary.complete, "1 failed" in str(summary)) == (False, True)
    assert vpt.load_results(tmp_path).correct.isna().sum() == 1


def test_blocked_requests_are_not_scored_and_are_asked_again(tmp_path):
    with BatchServer(lambda body: error(400, "Flagged.", "invalid_prompt")) as server:
        with pytest.raises(vpt.VptError, match="content filter blocked"):
            run(server, tmp_path, limit=2)
        assert set(vpt.load_results(tmp_path).status) == {"failed"}
        server.respond = lambda body: "6"
        assert run(server, tmp_path, limit=2).complete


def test_a_fault_that_does_not_pass_stops_after_one_batch(tmp_path):
    with BatchServer(lambda body: error(404, "No such model.", "model_not_found")) as server:  # noqa: SIM117
        with pytest.raises(vpt.VptError, match="unknown or retired"):
            run(server, tmp_path)
    assert len(server.batches) == 1


@pytest.mark.parametrize(("limit", "value"), [("MAX_REQUESTS", 5), ("MAX_BYTES", 150_000)])
def test_files_are_split_by_the_limits(limit, value, tmp_path, monkeypatch):
    monkeypatch.setattr(batch_files if limit == "MAX_BYTES" else batch, limit, value)
    with BatchServer() as server:
        assert run(server, tmp_path).complete
    uploads = [server.files[made["input_file_id"]] for made in server.batches.values()]
    assert len(uploads) >= 3
    assert max(len(text) if limit == "MAX_BYTES" else text.count("\n") for text in uploads) <= value


@pytest.mark.parametrize("azure", [False, True])
def test_batches_shrink_to_the_accounts_queue(azure, tmp_path):
    with BatchServer(queue_limit=1, azure=azure) as server:
        assert run(server, tmp_path).complete
    assert len(server.submitted) == 12


def test_the_cap_holds(tmp_path):
    with BatchServer() as server, pytest.raises(vpt.VptError, match="--max-cost"):
        run(server, tmp_path, "gpt-4o", limit=100, max_cost=0.01, max_tokens=50)
    assert 0.007 < vpt.load_results(tmp_path).cost.sum() <= 0.01


def test_a_lost_answer_to_create_submits_nothing_twice(tmp_path):
    with BatchServer(after=lambda step: Fault(None) if step == "create" else None) as server:
        assert run(server, tmp_path).complete
    assert len(server.batches) == 1


@pytest.mark.parametrize("moment", ["upload", "create", "waiting"])
def test_a_kill_at_any_step_submits_nothing_twice(moment, tmp_path):
    reached, killed = threading.Event(), threading.Event()

    def after(step):
        if step == moment:
            reached.set()
            killed.wait(120)

    with BatchServer(after=after) as server:
        server.paused = True
        process = start(server, tmp_path, "--limit", "12", "--batch")
        if moment == "waiting":
            assert "safe to stop" in process.stderr.readline()
        else:
            wait_until(reached.is_set, process)
        process.kill()
        process.finish()
        killed.set()
        server.paused = False
        if moment != "upload":
            assert "12 trials are in a batch" in str(run(server, tmp_path, batch=False))
        assert run(server, tmp_path).complete
    assert (len(server.submitted), server.calls) == (12, [])


def test_request_files_are_written_for_vllm_and_their_output_imported(tmp_path):
    results, output = tmp_path / "results", tmp_path / "output.jsonl"
    with BatchServer(echo) as server:
        for round_number in (1, 2):
            vpt.run("m", task="rotating", limit=12, results=results, write_requests=tmp_path)
            requests = (tmp_path / f"requests-00{round_number}.jsonl").read_text().splitlines()
            assert {json.loads(line)["url"] for line in requests} == {"/v1/chat/completions"}
            output.write_text("".join(json.dumps(server.output_for(json.loads(r))) + "\n" for r in requests))
            import_files([output], results)
            assert "12 already stored" in import_files([output], results)
        run(server, tmp_path / "live", batch=False)
    assert replies(results) == replies(tmp_path / "live")
    with pytest.raises(vpt.VptError, match=r"line 1: .* not requested from this results folder"):
        import_files([output], tmp_path / "live")
    with pytest.raises(vpt.VptError, match="it is a request"):
        import_files([tmp_path / "requests-001.jsonl"], results)


def test_polling_survives_html_and_names_a_batch_that_has_gone(tmp_path):
    polls = [error(404, "No batch found."), Fault(200, "<html>Wait</html>")]

    class Forgetful(BatchServer):
        def route(self, method, path, *rest):
            return polls.pop() if "/batches/" in path and polls else super().route(method, path, *rest)

    with Forgetful() as server:
        with pytest.raises(vpt.VptError, match="does not know batch batch_0"):
            run(server, tmp_path)
        assert run(server, tmp_path).complete
    assert len(server.batches) == 1

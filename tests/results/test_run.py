"""Runs that are resumed, capped, sharded, shared, interrupted and killed."""

import asyncio
import hashlib
import json
import os
import random
import re
import signal
import threading
import time
from collections import Counter

import pytest

import vpt
from tests.process import Command
from tests.query.test_faults import PASSING
from tests.server import Say, Server, is_first_turn, messages, think
from vpt import tasks
from vpt.query.probes import ask_again
from vpt.results.importers import import_files
from vpt.results.run import Run
from vpt.results.store import Store
from vpt.tasks.rotating import turn_figure


def run(server, folder, model="m", **options):
    options = {"task": "rotating", "limit": 18, "base_url": server.url} | options
    return vpt.run(model, results=folder, **options)


def start(server, folder, *flags, before=""):
    command = f"run --model m --task rotating --base-url {server.url} --results {folder}".split()
    return Command(*command, *flags, before=before)


def wait_until(condition, process):
    while not condition():
        assert process.is_alive(), process.finish()
        time.sleep(0.01)


def question(body):
    """Tells one trial's turn from every other."""
    asked = next(message for message in messages(body) if message.get("role") == "user")
    return hashlib.sha256(json.dumps(asked).encode()).hexdigest(), is_first_turn(body)


def test_running_again_asks_only_what_is_missing(tmp_path):
    with Server() as server:
        first = run(server, tmp_path, preset="smoke")
        again = run(server, tmp_path, preset="smoke")
        assert len(server.calls) == 18
        assert str(again).splitlines()[1:] == str(first).splitlines()[1:]
        run(server, tmp_path, preset="paper", limit=27)
    assert len(server.calls) == 27 == len(vpt.load_results(tmp_path))


def test_other_models_settings_and_prompts_are_neither_reused_nor_mixed(tmp_path):
    (wording := tmp_path / "prompts.toml").write_text('rotating.system = "Be brief."')
    with Server() as server:
        run(server, tmp_path, limit=2)
        run(server, tmp_path, "other", limit=2)
        run(server, tmp_path, limit=2, protocol="direct")
        run(server, tmp_path, limit=2, prompts=wording)
    assert len(server.calls) == 8
    assert server.calls[-1]["messages"][0]["content"].startswith("Be brief.")
    table = vpt.load_results(tmp_path)
    assert list(table.groupby("model").size()) == [2, 2, 2, 2]
    assert "m (protocol=direct)" in set(table.model)


def test_a_model_that_changes_under_its_name_is_kept_apart(tmp_path):
    with Server(lambda body: Say("6", version=f"m-{len(server.calls) > 2}")) as server:
        assert "Several versions" in str(run(server, tmp_path, limit=4, concurrency=1))
    assert set(vpt.load_results(tmp_path).model) == {"m", "m (version=m-True)"}


def test_it_runs_inside_an_event_loop(tmp_path):
    async def cell():
        return run(server, tmp_path)

    with Server() as server:
        assert asyncio.run(cell()).complete


def test_calls_are_concurrent(tmp_path):
    together = threading.Barrier(6, timeout=60)
    with Server(lambda body: str(together.wait())) as server:
        assert run(server, tmp_path, concurrency=6, protocol="direct").complete


def test_the_summary_gives_accuracy_its_interval_counts_and_cost(tmp_path):
    with Server() as server:
        said = str(run(server, tmp_path, "gpt-4o", limit=72))
    table = vpt.load_results(tmp_path)
    tests = vpt.accuracy(table[~table.is_control]).iloc[0]
    row = said.splitlines()[3].split()
    assert row[:6] == f"rotating {tests.accuracy:.3f} {tests.lower:.3f} to {tests.upper:.3f} 40".split()
    assert row[-2:] == [f"{table[table.is_control].correct.mean():.3f}", f"{tests.invalid:.3f}"]
    assert f"Cost: ${72 * (400 * 2.5 + 10 * 10) / 1e6:.4f}" in said


@pytest.mark.parametrize(("name", "output"), [("left_right", "150"), ("left_right_cot", "1,650")])
def test_a_dry_run_allows_for_thinking_aloud_where_the_prompt_asks_for_it(name, output, tmp_path):
    said = str(vpt.run("gpt-4o", dry_run=True, task="avatar", sets=name, limit=10, results=tmp_path))
    assert f" {output} output." in said


@pytest.mark.parametrize(("model", "per_image"), [("gpt-4o", 255), ("gpt-4o-mini", 8500), ("o4-mini", 441)])
def test_a_dry_run_prices_images_and_needs_no_key_or_folder(model, per_image, tmp_path):
    options = {"task": "rotating", "limit": 100, "protocol": "direct", "results": tmp_path / "new"}
    said = str(vpt.run(model, dry_run=True, **options))
    assert "100 to ask" in said
    assert f"({100 * per_image:,} of them for images)" in said
    assert not list(tmp_path.iterdir())


def test_a_dry_run_calls_nothing_and_leaves_out_what_is_stored(tmp_path):
    with Server() as server:
        run(server, tmp_path)
        said = str(run(server, tmp_path, limit=30, dry_run=True, price="1000,1000"))
    assert len(server.calls) == 18
    assert "18 already stored, 12 to ask" in said
    given, made = (int(n.replace(",", "")) for n in re.findall(r"([\d,]+) (?:input|output)", said))
    assert f"${(given + made) / 1000:,.2f}" in said


@pytest.mark.parametrize("usage", [(500, 100), (50_000, 100)])
def test_the_cap_holds_with_calls_in_flight_and_across_resumes(usage, tmp_path):
    each = (usage[0] * 2.5 + usage[1] * 10) / 1e6
    with Server(lambda body: time.sleep(0.02) or Say("6", usage=usage)) as server:
        for _ in range(2):
            with pytest.raises(vpt.VptError, match="Raise --max-cost"):
                run(
                    server,
                    tmp_path,
                    "gpt-4o",
                    limit=200,
                    max_cost=20.5 * each,
                    max_tokens=100,
                    concurrency=16,
                )
    assert 18 <= len(server.calls) <= 20
    assert len(vpt.load_results(tmp_path)) == len(server.calls)


def test_the_cap_needs_a_price(tmp_path):
    with Server() as server:
        with pytest.raises(vpt.VptError, match="--price"):
            run(server, tmp_path, max_cost=1)
        assert not server.calls
        assert run(server, tmp_path, max_cost=1, price="1,2").cost == pytest.approx(18 * 420e-6)


@pytest.mark.parametrize("numbers", [(0, 1, 2), (1, 2, 3)])
def test_shards_cover_every_trial_once_and_merge(numbers, tmp_path):
    for number in numbers:
        with Server() as server:
            run(server, tmp_path / str(number), limit=20, shard=f"{number}/3", server_name="cluster")
        assert len(server.calls) in (6, 7)
    import_files([tmp_path / str(number) for number in numbers], tmp_path / "all")
    table = vpt.load_results(tmp_path / "all")
    assert sorted(table.trial_id) == sorted(map(str, tasks.select("rotating", limit=20)))
    assert set(table.model) == {"m"}


@pytest.mark.parametrize("preset", ["smoke", "screen", "adaptive"])
def test_rows_stored_as_screen_keep_their_mark_until_a_balanced_run_reaches_them(preset, tmp_path):
    chosen = {"task": "rotating", "sets": "test_2", "protocol": "direct", "results": tmp_path}
    with Server() as server:
        vpt.run("m", base_url=server.url, limit=12, **chosen)
        with Store(tmp_path) as store:
            store.execute("UPDATE results SET screen = 1")  # as 0.1.0 stored that preset
        assert vpt.run("m", base_url=server.url, preset=preset, limit=8, **chosen).already_stored == 8
    table = vpt.load_results(tmp_path)
    assert len(server.calls) == len(table) == 12
    assert set(table.trial_id[~table.screen]) == set(
        map(str, tasks.select("rotating", "quick", 0, 8, "test_2"))
    )


def test_a_probe_is_paid_for_once(tmp_path):
    trial = tasks.make_trial("rotating-v1-test_2-s0-00000-spatial")
    with Server() as server:
        asked = Run("m", "measured", {"api": "chat", "protocol": "direct", "base_url": server.url})
        replies = [ask_again(turn_figure(trial, angle), asked, tmp_path) for angle in (10, 20, 10)]
    assert [reply.text for reply in replies] == ["LEFT"] * 3
    assert len(server.calls) == 2


def test_three_kills_among_faults_lose_nothing_and_repeat_only_calls_in_flight(tmp_path):
    chance, lock, paid = random.Random(1), threading.Lock(), Counter()
    faults = list(PASSING.values())

    def respond(body):
        with lock:
            if chance.random() < 0.15:
                faults.append(faults.pop(0))
                return faults[0]
            paid[question(body)] += 1
        time.sleep(0.01)
        return think("Hm.") if is_first_turn(body) else question(body)[0]

    flags = ("--limit", "180", "--concurrency", "4", "--timeout", "2.5")
    short_waits = "from vpt.query import conversation; conversation.FIRST_WAIT = 0.01"
    with Server(respond, remember=False) as server:
        for calls in (50, 140, 250):
            process = start(server, tmp_path, *flags, before=short_waits)
            wait_until(lambda calls=calls: paid.total() >= calls, process)
            process.kill()
            process.finish()
        status, _, complaint = start(server, tmp_path, *flags, before=short_waits).finish()
        assert status == 0, complaint
    table = vpt.load_results(tmp_path)
    assert sorted(table.trial_id) == sorted(map(str, tasks.select("rotating", limit=180)))
    assert sorted(table.reply) == sorted(digest for digest, first in paid if first)
    assert 2 * 180 <= paid.total() <= 2 * 180 + 3 * 4


def test_ctrl_c_stores_the_calls_in_flight(tmp_path):
    with Server(lambda body: time.sleep(0.2) or "LEFT") as server:
        process = start(server, tmp_path)
        wait_until(lambda: len(server.calls) > 10, process)
        os.kill(process.pid, signal.SIGINT)
        status, said, complaint = process.finish()
    assert (status, "Traceback" in complaint, "run again" in complaint) == (130, False, True)
    assert len(vpt.load_results(tmp_path)) == len(server.calls) < 864
    assert f"{len(server.calls)} of 864 trials" in said


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_waits_for_slow_calls_and_a_second_abandons_them_but_keeps_their_cost(presses, tmp_path):
    answer = threading.Event()
    with Server(lambda body: answer.wait(60) and "LEFT") as server:
        flags = ("--limit", "4", "--price", "0,1000", "--max-tokens", "20")
        process = start(server, tmp_path, *flags)
        wait_until(lambda: len(server.calls) == 4, process)
        os.kill(process.pid, signal.SIGINT)
        assert "Waiting for the calls in flight" in process.stderr.readline()
        if presses == 2:
            os.kill(process.pid, signal.SIGINT)
            process.join()
        answer.set()
        assert process.finish()[0] == 130
        summary = run(server, tmp_path, limit=4, price="0,1000")
    assert ("$0.0800 that calls whose answers never came" in str(summary)) == (presses == 2)
    abandoned = 4 * (presses - 1)
    assert (len(server.calls), summary.cost) == (4 + abandoned, pytest.approx(0.04 + 0.02 * abandoned))


def test_a_full_disk_stops_the_run_and_loses_nothing_stored(tmp_path):
    full_at_100_kb = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    with Server() as server:
        process = start(server, tmp_path, "--limit", "90", "--concurrency", "2", before=full_at_100_kb)
        status, _, complaint = process.finish()
        assert (status, "Traceback" in complaint, "disk may be full" in complaint) == (1, False, True)
        assert 0 < len(server.calls) - 2 <= len(vpt.load_results(tmp_path)) < 90
        assert run(server, tmp_path, limit=90).complete
    assert len(server.calls) <= 92


def test_two_runs_share_a_folder_and_pay_once(tmp_path):
    with Server(lambda body: time.sleep(0.1) or "LEFT") as server:
        processes = [start(server, tmp_path, "--limit", "60", "--concurrency", "2") for _ in range(2)]
        assert [process.finish()[0] for process in processes] == [0, 0]
    assert len(server.calls) == 60 == len(vpt.load_results(tmp_path))


def test_two_runs_at_once_share_one_cap(tmp_path):
    flags = ("--price", "0,1000", "--max-tokens", "11", "--max-cost", "0.205", "--concurrency", "1")
    with Server(lambda body: time.sleep(0.1) or "LEFT") as server:
        processes = [start(server, tmp_path, *flags) for _ in range(2)]
        assert [process.finish()[0] for process in processes] == [1, 1]
    assert len(server.calls) == 20

import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest

import vpt
from vpt import tasks
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store

RUN = Run("m", "measured", {"protocol": "direct"})
TRIAL = tasks.make_trial("rotating-v1-test_2-s0-00000-spatial")


def add(folder, *replies, trial=TRIAL):
    with Store(folder, create=True) as store:
        return store.add(Result(RUN, trial, reply) for reply in replies)


def test_a_result_comes_back_whole(tmp_path):
    reply = Reply(" None\n", "because", "", "", "v1", 10, 2, 3, 99, 0.25, 1.5, "[]")
    add(tmp_path, reply)
    with Store(tmp_path) as store:
        ((run, *rest),) = store.results()
    assert (run.name, run.settings, rest) == ("m", RUN.settings, [TRIAL, reply, False, False])


def test_a_reply_replaces_a_failure_and_nothing_replaces_a_reply(tmp_path):
    failure = Reply(None, ending="error", error="HTTP 500")
    counts = add(tmp_path, failure, Reply("LEFT"), failure, Reply("LEFT"), Reply("RIGHT"), Reply("RIGHT"))
    assert counts == {"added": 2, "unchanged": 2, "differing": 2}
    assert list(vpt.load_results(tmp_path).reply) == ["LEFT"]
    with Store(tmp_path) as store:
        assert store.execute("SELECT text FROM set_aside") == [("RIGHT",)]


def test_a_changed_trial_cannot_take_an_old_id_and_the_rest_of_its_lot_is_not_added(tmp_path):
    add(tmp_path, Reply("LEFT"))
    other = tasks.make_trial("rotating-v1-test_2-s0-00001-spatial")
    lot = [Result(RUN, trial, Reply("LEFT")) for trial in (other, replace(TRIAL, prompt="Which?"))]
    with Store(tmp_path) as store, pytest.raises(vpt.VptError, match="new trial_id"):
        store.add(lot)
    assert len(vpt.load_results(tmp_path)) == 1


def test_scoring_is_done_afresh_by_either_rule(tmp_path):
    add(tmp_path, Reply(f"**{TRIAL.target.title()}**."))
    careful, exact = (vpt.load_results(tmp_path, scoring).iloc[0] for scoring in ("careful", "exact"))
    assert (careful.status, careful.correct, exact.status, exact.correct) == (
        "answered",
        True,
        "invalid",
        False,
    )


def test_a_store_from_a_newer_release_is_refused_untouched(tmp_path):
    add(tmp_path, Reply("LEFT"))
    file = tmp_path / "results.sqlite"
    sqlite3.connect(file).execute("PRAGMA user_version = 3").connection.close()
    before = file.read_bytes()
    for use in (lambda: vpt.load_results(tmp_path), lambda: vpt.run("strategy:guess", results=tmp_path)):
        with pytest.raises(vpt.VptError, match="newer vpt"):
            use()
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (before, [file])


def test_someone_elses_database_is_refused_untouched(tmp_path):
    file = tmp_path / "results.sqlite"
    sqlite3.connect(file).execute("CREATE TABLE notes (text)").connection.close()
    before = file.read_bytes()
    with pytest.raises(vpt.VptError, match="not a vpt store"):
        add(tmp_path, Reply("LEFT"))
    assert file.read_bytes() == before


def test_a_store_of_format_1_opens_whole_and_is_not_asked_again(tmp_path):
    """Never make this file again: it stands for what users have stored."""
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path, dirs_exist_ok=True)
    table = vpt.load_results(tmp_path)
    assert table.task.value_counts().to_dict() == {"rotating": 4, "director": 4, "avatar": 4}
    assert (set(table.status), table.scene.str.len().min() > 50) == ({"answered"}, True)
    assert vpt.run("strategy:egocentric", preset="smoke", limit=12, results=tmp_path).already_stored == 12


def test_a_trial_that_was_rolled_back_is_written_again(tmp_path):
    result = Result(RUN, TRIAL, Reply("LEFT"))
    with Store(tmp_path, create=True) as store:
        with pytest.raises(vpt.VptError, match="new trial_id"):
            store.add([result, result._replace(trial=replace(TRIAL, prompt="Which?"))])
        store.add([result])
        assert [one[1:] for one in store.results()] == [result[1:]]

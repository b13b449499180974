"""Format 1 opens whole. Never make release_*/ again: each was made by its release, as users' files were."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import vpt
from tests.query.test_servers import written
from tests.server import Server, completion
from vpt.cli import main

RELEASED = Path(__file__).with_name("release_ab35b41")
AS_RELEASED = pd.read_csv(RELEASED / "export.csv.gz", dtype=str, keep_default_na=False)
FIRST, SECOND = (json.loads(text)["base_url"] for text in AS_RELEASED.settings[[0, 2]])
WITHOUT_ADDRESS = {
    f"m (base_url={FIRST})": "m",
    f"m (base_url={SECOND})": "m (server 2)",
    f"m (base_url={SECOND}, steps=on)": "m (server 2, steps=on)",
    f"m (base_url={FIRST}, turned=on)": "m (turned=on)",
    "/models/served": "served",
}
COMMANDS = [
    {"model": "m"},
    {"model": "m", "base_url": SECOND},
    {"model": "m", "base_url": SECOND, "variant": "steps=on"},
    {"model": "m", "protocol": "direct"},
    {"model": "m", "protocol": "direct", "label": "base", "variant": "steps=on"},
    {"model": "t", "temperature": 0},
    {"model": "t", "task": "avatar", "extra_body": {"top_p": None}},
    {"model": "v"},
    {"model": lambda question: 1 / 0, "name": "step-1", "base_url": None},
    {"model": "strategy:guess", "task": "director", "base_url": None},
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "results").mkdir()
    shutil.copy(RELEASED / "results.sqlite", tmp_path / "results")
    return tmp_path / "results"


def sql(folder, query, *values):
    with closing(sqlite3.connect(folder / "results.sqlite", isolation_level=None)) as db:
        return db.execute(query, values).fetchall()


def assert_whole(path):
    table = vpt.load_results(path)
    assert list(table.model) == list(AS_RELEASED.model.replace(WITHOUT_ADDRESS))
    same = ["trial_id", "prompt", "scene", "target", "reply", "status", "model_name", "model_version"]
    assert table[same].values.tolist() == AS_RELEASED[same].values.tolist()
    assert table.cost.sum() == pytest.approx(pd.to_numeric(AS_RELEASED.cost).sum())
    assert list(table.copied) == list((AS_RELEASED.cost == "0.0") & (AS_RELEASED.source == "measured"))
    assert table.set_index("model").plain_model.dropna().to_dict() == {
        "m (server 2, steps=on)": "m (server 2)",
        "m (turned=on)": "m",
        "base (steps=on)": "base",
    }


def test_a_store_and_its_export_are_read_whole_and_unchanged(folder, tmp_path):
    for path in (folder, RELEASED / "export.csv.gz"):
        assert_whole(path)
        assert main(["import", str(path), "--results", str(tmp_path / path.name / "new")]) == 0
        assert_whole(tmp_path / path.name / "new")
    assert (folder / "results.sqlite").read_bytes() == (RELEASED / "results.sqlite").read_bytes()


def test_a_finished_run_is_not_asked_again(folder):
    usual = {"task": "rotating", "limit": 2, "base_url": FIRST, "results": folder}
    for command in COMMANDS:  # a dry run first, so that nothing is ever sent to the stored addresses
        assert vpt.run(**usual | command, dry_run=True).already_stored == 2
        assert vpt.run(**usual | command).already_stored == 2
    assert sql(folder, "PRAGMA user_version") == [(2,)]
    assert main(["import", str(RELEASED / "export.csv.gz"), "--results", str(folder)]) == 0
    assert_whole(folder)


def test_turns_and_requests_that_were_under_way_go_on(folder, tmp_path):
    ids = sql(folder, "SELECT run, trial_id FROM pending WHERE turns = '[]'")
    response = {"status_code": 200, "body": completion("/chat/completions", {"model": "offline"}, "6")}
    lines = [json.dumps({"custom_id": f"{run}:0:4096:{trial}", "response": response}) for run, trial in ids]
    (tmp_path / "output.jsonl").write_text("\n".join(lines))
    with Server() as server:
        moved = "UPDATE runs SET settings = replace(settings, ?, ?) WHERE model = 'unfinished'"
        sql(folder, moved, FIRST, server.url)
        assert main(["import", str(tmp_path / "output.jsonl"), "--results", str(folder)]) == 0
        vpt.run("unfinished", task="rotating", limit=1, base_url=server.url, results=folder)
    replies = vpt.load_results(folder).groupby("model").reasoning.agg(list)
    assert (replies["offline"], replies["unfinished"], len(server.calls)) == (["", ""], ["Hm."], 1)


def test_a_kill_halfway_loses_nothing_and_the_copy_lasts_until_it_has_succeeded(folder):
    program = """if True:
        import os, sys, vpt
        from vpt.cli import main
        from vpt.results.database import Database
        execute = Database.execute

        def until_halfway(self, query, *values):
            return os.kill(os.getpid(), 9) if "CREATE TABLE runs" in query else execute(self, query, *values)

        Database.execute = until_halfway
        main(["run", "--model", "strategy:guess", "--limit", "1", "--results", sys.argv[1]])
    """
    assert subprocess.run([sys.executable, "-c", program, folder]).returncode == -9
    assert (folder / "results.sqlite-journal").exists()
    assert_whole(folder / "results.format-1.sqlite")
    assert_whole(folder)
    vpt.run(**COMMANDS[-1], limit=2, results=folder)
    assert_whole(folder)
    assert not (folder / "results.format-1.sqlite").exists()


@pytest.mark.parametrize(
    ("stored", "outcome"),
    [
        (
            {
                "text": "",
                "reasoning": "Flagged.",
                "ending": "refused",
                "model_version": "",
                "input_tokens": 0,
            },
            "error",
        ),
        ({"text": written("qwen"), "transcript": ""}, "error"),
        ({"text": "", "reasoning": "Answer: LEFT", "transcript": ""}, "error"),
        ({"text": "To me it is a 6, so", "output_tokens": 4096, "transcript": ""}, "truncated"),
        ({"text": "", "ending": "refused"}, "refused"),
        ({"text": "I think 6", "transcript": ""}, ""),
        ({"text": "", "transcript": ""}, ""),
    ],
)
def test_what_was_never_the_models_answer_is_kept_and_asked_again(stored, outcome, folder):
    stored = {"transcript": ""} | stored
    sql(
        folder,
        f"UPDATE results SET {', '.join(f'{name} = ?' for name in stored)} WHERE rowid = 1",
        *stored.values(),
    )
    assert vpt.load_results(folder).ending[0] == outcome
    with Server() as server:
        sql(folder, "UPDATE runs SET settings = replace(settings, ?, ?)", FIRST, server.url)
        summary = vpt.run("m", task="rotating", limit=2, base_url=server.url, results=folder, price="0,1000")
    is_asked = outcome in ("error", "truncated")
    assert (len(server.calls), summary.cost) == (is_asked, pytest.approx(0.02 + 0.01 * is_asked))
    assert sql(folder, "SELECT text FROM set_aside") == [(stored["text"],)] * is_asked

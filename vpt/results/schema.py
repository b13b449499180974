"""The store's tables, and the migration of format 1's. docs/results.md describes the format."""

import json
import sys
from dataclasses import astuple, fields, replace
from typing import Any

from vpt.results.database import Database
from vpt.results.migrate import as_sent, upgrade
from vpt.results.names import Runs
from vpt.results.reply import Reply
from vpt.results.run import Result, Run
from vpt.tasks.trial import Trial

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"vptR")
REPLY_COLUMNS = ", ".join(field.name for field in fields(Reply))

_RESULT = """
    run TEXT NOT NULL, trial_id TEXT NOT NULL, trial TEXT NOT NULL REFERENCES trials,
    digest TEXT NOT NULL, screen INTEGER NOT NULL,
    text TEXT, reasoning TEXT, ending TEXT, error TEXT, model_version TEXT,
    input_tokens INTEGER, cached_tokens INTEGER, output_tokens INTEGER, max_tokens INTEGER,
    cost REAL, seconds REAL, transcript TEXT, copied INTEGER, run_key INTEGER"""
_RUNS = """CREATE TABLE runs (
    key INTEGER PRIMARY KEY, id TEXT NOT NULL, name TEXT NOT NULL, task TEXT NOT NULL, task_version INTEGER,
    model_version TEXT NOT NULL, model TEXT NOT NULL, source TEXT NOT NULL, settings TEXT NOT NULL)"""
_TABLES = [
    _RUNS,
    "CREATE TABLE trials (id TEXT PRIMARY KEY, task TEXT NOT NULL, row TEXT NOT NULL)",
    f"CREATE TABLE results ({_RESULT}, PRIMARY KEY (run, trial_id))",
    f"CREATE TABLE set_aside ({_RESULT})",
    "CREATE INDEX set_aside_by_trial ON set_aside (run, trial_id)",
    """CREATE TABLE pending (
        run TEXT NOT NULL, trial_id TEXT NOT NULL, trial TEXT NOT NULL REFERENCES trials,
        screen INTEGER NOT NULL, turns TEXT NOT NULL, max_tokens INTEGER, batch TEXT,
        PRIMARY KEY (run, trial_id))""",
    "CREATE TABLE batches (token TEXT PRIMARY KEY, state TEXT NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]


def create(db: Database) -> None:
    for statement in _TABLES:
        db.execute(statement)


def read_runs(db: Database) -> Runs:
    runs = []
    for key, run_id, name, task, task_version, version, model, source, packed in db.execute(
        "SELECT * FROM runs"
    ):
        stored = {"id": run_id, "name": name, "task": task, "task_version": task_version}
        runs.append(
            (key, Run.from_settings(model, source, json.loads(packed), model_version=version, **stored))
        )
    return Runs(runs)


def write_run(db: Database, key: int, run: Run) -> None:
    stored = run.id, run.name, run.task, run.task_version, run.model_version
    db.insert("OR REPLACE INTO runs", key, *stored, run.model, run.source, run.settings_json)


def migrate(db: Database) -> None:
    """Takes format 1 to 2, inside the caller's transaction. Run ids stay, since batches name them."""
    query = "SELECT id, model, source, settings FROM runs"
    old_runs = {
        run_id: Run.from_settings(model, source, json.loads(packed), id=run_id)
        for run_id, model, source, packed in db.execute(query)
    }
    trials = {key: _without_scene(packed) for _, key, packed in db.in_pages("id, row FROM trials")}
    rows = db.execute(f"SELECT rowid, run, trial, {REPLY_COLUMNS} FROM results ORDER BY rowid")
    old = [Result(old_runs[run], trials[trial], Reply(*reply)) for _, run, trial, *reply in rows]
    new = upgrade(old)
    for table in ("results", "set_aside"):
        db.execute(f"ALTER TABLE {table} ADD COLUMN copied INTEGER")
        db.execute(f"ALTER TABLE {table} ADD COLUMN run_key INTEGER")
    runs = Runs(enumerate({id(result.run): result.run for result in new}.values(), 1))
    keys = {id(run): key for key, run in runs.by_key.items()}
    for (rowid, *_), before, (run, _, reply, _, copied) in zip(rows, old, new, strict=True):
        if reply.text != before.reply.text:  # the original is kept, with its cost
            db.execute("INSERT INTO set_aside SELECT * FROM results WHERE rowid = ?", rowid)
            reply = replace(reply, cost=None, input_tokens=None, cached_tokens=None, output_tokens=None)
        values = *astuple(reply), copied, keys[id(run)]
        update = f"SET ({REPLY_COLUMNS}, copied, run_key) = ({', '.join('?' * len(values))})"
        db.execute(f"UPDATE results {update} WHERE rowid = ?", *values, rowid)
    # A run that was labelled left its unfinished trials behind, as copies.
    db.execute(
        """DELETE FROM pending WHERE turns != '[]' AND run NOT IN (SELECT run FROM results)
        AND EXISTS (SELECT 1 FROM pending AS later WHERE (later.trial_id, later.turns) = (pending.trial_id,
        pending.turns) AND later.rowid > pending.rowid)"""
    )
    for run, trial in db.execute("SELECT run, trial FROM pending ORDER BY rowid"):
        runs.place(Result(as_sent(old_runs[run]), trials[trial], Reply(None)))
    db.execute("DROP TABLE runs")
    db.execute(_RUNS)
    for key, run in runs.by_key.items():
        write_run(db, key, run)
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _without_scene(packed: str) -> Trial:
    """As much of a stored trial as the migration reads, in little memory."""
    row: dict[str, Any] = json.loads(packed) | {"scene": "{}"}
    return Trial.from_row({name: sys.intern(cell) for name, cell in row.items() if isinstance(cell, str)})

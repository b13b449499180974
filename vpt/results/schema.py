"""The store's tables. docs/reference.md describes the format."""

import json
from dataclasses import fields

from vpt.results.database import Database
from vpt.results.names import Runs
from vpt.results.reply import Reply
from vpt.results.run import Run

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"vptR")
REPLY_COLUMNS = ", ".join(field.name for field in fields(Reply))

_RESULT = """
    run TEXT NOT NULL, trial_id TEXT NOT NULL, trial TEXT NOT NULL REFERENCES trials,
    digest TEXT NOT NULL, screen INTEGER NOT NULL,
    text TEXT, reasoning TEXT, ending TEXT, error TEXT, model_version TEXT,
    input_tokens INTEGER, cached_tokens INTEGER, output_tokens INTEGER, max_tokens INTEGER,
    cost REAL, seconds REAL, transcript TEXT, copied INTEGER, run_key INTEGER"""
RUNS_TABLE = """CREATE TABLE runs (
    key INTEGER PRIMARY KEY, id TEXT NOT NULL, name TEXT NOT NULL, task TEXT NOT NULL, task_version INTEGER,
    model_version TEXT NOT NULL, model TEXT NOT NULL, source TEXT NOT NULL, settings TEXT NOT NULL)"""
_TABLES = [
    RUNS_TABLE,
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
    runs = Runs()
    rows = db.execute("SELECT * FROM runs")
    for key, run_id, name, task, task_version, version, model, source, packed in rows:
        stored = {"id": run_id, "name": name, "task": task, "task_version": task_version}
        settings = json.loads(packed)
        runs.by_key[key] = Run.from_settings(model, source, settings, model_version=version, **stored)
    return runs


def write_run(db: Database, key: int, run: Run) -> None:
    stored = run.id, run.name, run.task, run.task_version, run.model_version
    db.insert("OR REPLACE INTO runs", key, *stored, run.model, run.source, run.settings_json)

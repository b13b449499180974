"""The results folder: one SQLite file, in which each reply is safe from the moment it is added.

It uses a rollback journal, not a write-ahead log, so that the one file is always the whole store and can be
copied, shared between runs, or read from a read-only disk.
"""

import json
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any, NamedTuple, Self

from vpt.errors import VptError
from vpt.results import schema
from vpt.results.database import Database, storable
from vpt.results.migrate import migrate
from vpt.results.names import Runs, is_same_run
from vpt.results.reply import Reply
from vpt.results.run import Result, Run, short_hash
from vpt.results.schema import REPLY_COLUMNS
from vpt.tasks.trial import Trial, version_in

FILE_NAME = "results.sqlite"
BACKUP_NAME = "results.format-1.sqlite"  # lasts only while a migration is under way
_TRIAL_FIELDS = {field.name for field in fields(Trial)}
_ONE = "WHERE run = ? AND trial_id = ?"


class Pending(NamedTuple):
    """A trial that has been started: turns of the loop are paid for, or its request is in a batch."""

    run: Run
    trial: Trial
    turns: list[Any]
    max_tokens: int | None
    screen: bool = False
    batch: str | None = None


class Store(Database):
    """Safe to share between threads and between processes.

    `create` opens it for writing, and makes or migrates it if need be. Otherwise the file is never changed.
    A `folder` of None is a temporary store.
    """

    def __init__(self, folder: str | Path | None, *, create: bool = False) -> None:
        file = None if folder is None else _file_in(Path(folder), create)
        self._runs = Runs()
        self._runs_as_of: tuple[int, int] | None = None
        super().__init__(file)
        try:
            self._check_format(create or file is None)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def runs(self) -> dict[int, Run]:
        """By their keys, in the order stored."""
        with self.transaction("DEFERRED"), self.reading():
            self.execute("SELECT 1 FROM runs LIMIT 1")  # so that no other process writes from here on
            if (state := (self.pragma("data_version"), self.rollbacks)) != self._runs_as_of:
                self._runs, self._runs_as_of = schema.read_runs(self), state
            return self._runs.by_key

    def add(self, results: Iterable[Result]) -> Counter[str]:
        """Adds all of them or none, and counts them as `added`, `unchanged` or `differing`.

        A trial keeps its first reply. A second, different one is set aside: it is kept, but not scored.
        """
        with self.transaction():
            return Counter(map(self.add_one, results))

    def add_one(self, result: Result) -> str:
        """`add`, inside a transaction of the caller's."""
        _, trial, new, screen, copied = result
        run = self.placed(result._replace(reply=Reply(None)))[1]
        one, old = (run.id, trial.trial_id), self.reply(run, trial)
        values = [storable(getattr(new, field.name)) for field in fields(new)]
        improves = new.text is not None and worth_asking(old, new.max_tokens)
        keeps_old = old is not None and old.text is not None and not improves
        if old and (old == Reply(*values) or (keeps_old and values[0] in (None, old.text))):
            if not screen:
                self.count_as_balanced(run, trial)
            return "unchanged"
        row = *one, self._add_trial(trial), trial.digest(), screen, *values, copied
        if keeps_old:
            if not self.execute(f"SELECT 1 FROM set_aside {_ONE} AND text = ?", *one, new.text):
                self.insert("INTO set_aside", *row, None)
            return "differing"
        if old and old.text is not None:
            self.execute(f"INSERT INTO set_aside SELECT * FROM results {_ONE}", *one)
        self.insert("OR REPLACE INTO results", *row, self.placed(result)[0])
        if new.text is not None:
            self.execute(f"DELETE FROM pending {_ONE}", *one)
        return "added"

    def placed(self, result: Result) -> tuple[int, Run]:
        """The key and the run that a result is stored under. A new run is named, and written."""
        before = dict(self.runs)
        key = self._runs.place(result)
        if before.get(key) is not (run := self._runs.by_key[key]) and before.get(key) != run:
            schema.write_run(self, key, run)
        return key, run

    def update_run(self, key: int, run: Run) -> None:
        schema.write_run(self, key, run)
        self._runs_as_of = None

    def remove_run(self, key: int, *, keep_bills: bool = False) -> None:
        """Removes a run with its replies. `keep_bills` leaves what its unfinished trials have cost."""
        run = self.runs[key]
        self.execute("DELETE FROM results WHERE run_key = ?", key)
        self.execute("DELETE FROM runs WHERE key = ?", key)
        self._runs_as_of = None
        if not keep_bills and not any(is_same_run(run, other) for other in self.runs.values()):
            for table in ("set_aside", "pending"):
                for trial_id, *_ in self.rows_of(run, table, "trial_id"):
                    self.execute(f"DELETE FROM {table} {_ONE}", run.id, trial_id)

    def has_begun(self, key: int) -> bool:
        """Whether a run has a reply, or a trial under way, and not only failed calls."""
        if self.execute("SELECT 1 FROM results WHERE run_key = ? AND text NOT NULL LIMIT 1", key):
            return True
        with self.reading():
            for _, packed, batch in self.rows_of(self.runs[key], "pending", "turns, batch"):
                if batch or packed == "[]" or not all(turn.get("dropped") for turn in json.loads(packed)):
                    return True
        return False

    def rows_of(self, run: Run, table: str, columns: str) -> list[Any]:
        """A run's rows in one table: `trial_id`, and then these columns."""
        query = f"SELECT trial_id, {columns} FROM {table} JOIN trials ON id = trial"
        rows = self.execute(f"{query} WHERE run = ? AND task = ?", run.id, run.task)
        return [row for row in rows if version_in(row[0]) == run.task_version]

    def reply(self, run: Run, trial: Trial) -> Reply | None:
        query = f"SELECT digest, {REPLY_COLUMNS} FROM results {_ONE}"
        for digest, *reply in self.execute(query, run.id, trial.trial_id):
            if digest == trial.digest():
                return Reply(*reply)
            if reply[0] is not None:
                raise VptError(
                    f"{run.name} has already answered {trial.trial_id} with another picture, prompt or "
                    "answer key. Give the changed trial a new trial_id, or an edited task a higher version, "
                    "or use a new results folder."
                )
        return None

    def results(self, run_ids: Collection[str] | None = None) -> Iterator[Result]:
        """Every result, or those of some runs, a few at a time in the order stored."""
        columns = f"""run_key, trial, row, screen, copied, {REPLY_COLUMNS}
            FROM results LEFT JOIN trials ON id = trial"""
        wanted = "TRUE" if run_ids is None else f"run IN ({', '.join('?' * len(run_ids))})"
        runs = self.runs
        for _, key, trial, packed, screen, copied, *reply in self.in_pages(
            columns, "results.rowid", wanted, *(run_ids or ())
        ):
            with self.reading():
                run = runs.get(key) or self.runs[key]
                yield Result(run, self._trial(trial, packed), Reply(*reply), bool(screen), bool(copied))

    def replies(self, task: str | None) -> list[tuple[str, Run, Reply, bool, bool]]:
        """The results at one moment, with each trial's key in place of the trial."""
        with self.transaction("DEFERRED"), self.reading():
            runs = self.runs
            query = f"""SELECT trial, run_key, screen, copied, {REPLY_COLUMNS} FROM results
                WHERE run_key NOT IN (SELECT key FROM runs WHERE task != ?) ORDER BY rowid"""
            return [
                (sys.intern(trial), runs[key], Reply(*reply), bool(screen), bool(copied))
                for trial, key, screen, copied, *reply in self.execute(query, task)
            ]

    def trials(self, keys: Collection[str]) -> Iterator[tuple[str, Trial]]:
        for _, key, packed in self.in_pages("id, row FROM trials"):
            if key in keys:
                yield key, self._trial(key, packed)

    def count_as_balanced(self, run: Run, trial: Trial) -> None:
        """A balanced preset has reached a trial that `screen` asked first."""
        for table in ("results", "pending"):
            if self.execute(f"SELECT 1 FROM {table} {_ONE} AND screen", run.id, trial.trial_id):
                self.execute(f"UPDATE {table} SET screen = 0 {_ONE}", run.id, trial.trial_id)

    def keep_pending(self, pending: Pending) -> None:
        run, trial, turns, max_tokens, screen, batch = pending
        with self.transaction():
            run_id = self.placed(Result(run, trial, Reply(None)))[1].id
            row = run_id, trial.trial_id, self._add_trial(trial), screen, json.dumps(turns), max_tokens, batch
            self.insert("OR REPLACE INTO pending", *row)

    def add_lost_call(self, pending: Pending, cost: float) -> None:
        """Keeps what a call whose answer never came may have cost."""
        run, trial = pending.run, pending.trial
        with self.transaction():
            row = run.id, trial.trial_id, self._add_trial(trial), trial.digest(), pending.screen
            self.insert("INTO set_aside", *row, *astuple(Reply(None, ending="lost", cost=cost)), False, None)

    def pending(self, run_id: str, trial_id: str) -> Pending | None:
        query = f"""SELECT trial, row, turns, max_tokens, screen, batch
            FROM pending JOIN trials ON id = trial {_ONE}"""
        for key, packed, turns, max_tokens, screen, batch in self.execute(query, run_id, trial_id):
            trial = self._trial(key, packed)
            wanted = Run("", "", id=run_id, task=trial.task, task_version=version_in(trial_id))
            run = next((run for run in self.runs.values() if is_same_run(run, wanted)), wanted)
            with self.reading():
                return Pending(run, trial, json.loads(turns), max_tokens, bool(screen), batch)
        return None

    def _add_trial(self, trial: Trial) -> str:
        row = json.dumps(trial.row() | {"scene": trial.scene}, separators=(",", ":"))
        self.insert("OR IGNORE INTO trials", key := short_hash(row), trial.task, row)
        return key

    def _trial(self, key: str, packed: Any) -> Trial:
        # So even a changed answer key is noticed.
        if not isinstance(packed, str) or short_hash(packed) != key:
            raise self.damaged("a trial has been changed")
        row = json.loads(packed)
        own = {name: row.pop(name) for name in _TRIAL_FIELDS & set(row)}
        own["options"] = tuple(own["options"].split("|"))
        return Trial(**own, conditions=row)

    def _check_format(self, create: bool) -> None:
        if create:
            with self.transaction():
                if not self.execute("SELECT 1 FROM sqlite_master") and not self.pragma("user_version"):
                    schema.create(self)
        if (version := self.pragma("user_version")) > schema.FORMAT_VERSION:
            raise VptError(
                f"{self.file} was written by a newer vpt (format {version}; this release reads up to "
                f"{schema.FORMAT_VERSION}). Upgrade vpt. The store was not changed."
            )
        if self.pragma("application_id") != schema.APPLICATION_ID:
            raise VptError(f"{self.file} is not a vpt store. Choose another results folder.")
        if version == 1:
            self._migrate(in_place=create)
        if create and self.file.name == FILE_NAME:
            self.file.with_name(BACKUP_NAME).unlink(missing_ok=True)

    def _migrate(self, in_place: bool) -> None:
        if not in_place:
            self.work_on_a_copy()
        with self.transaction(), self.reading():
            if self.pragma("user_version") == 1:  # another process may just have done it
                if in_place:
                    self.copy_to(self.file.with_name(BACKUP_NAME))
                migrate(self)


def worth_asking(stored: Reply | None, max_tokens: int | None) -> bool:
    """No reply yet, or one cut off by a lower token limit than today's. No limit counts as the highest."""
    if stored is None or stored.text is None:
        return True
    if stored.ending != "truncated" or stored.max_tokens is None:
        return False
    return max_tokens is None or max_tokens > stored.max_tokens


def _file_in(path: Path, create: bool) -> Path:
    if path.is_file() and path.suffix == ".sqlite":
        return path
    if path.exists() and not path.is_dir():
        raise VptError(f"{path} is a file, not a results folder. Give a folder.")
    if not create and not (path / FILE_NAME).exists():
        raise VptError(
            f"{path} is not a results folder: it has no {FILE_NAME}. "
            "Give the folder that `vpt run` or `vpt import` wrote to."
        )
    return path / FILE_NAME

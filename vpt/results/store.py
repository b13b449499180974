"""The results folder: one SQLite file, in which each reply is safe from the moment it is added.

It uses a rollback journal, not a write-ahead log, so that the one file is always the whole store and can be
copied, shared between runs, or read from a read-only disk. docs/results.md describes the format.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from vpt.errors import VptError
from vpt.results.claims import Claims
from vpt.results.database import Database, storable
from vpt.results.reply import Reply
from vpt.tasks.trial import Trial

FILE_NAME = "results.sqlite"
FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"vptR")
_REPLY_FIELDS = [field.name for field in fields(Reply)]
_REPLY_TYPES = [field.type for field in fields(Reply)]
_REPLY_COLUMNS = ", ".join(_REPLY_FIELDS)

_RESULT = """
    run TEXT NOT NULL REFERENCES runs, trial_id TEXT NOT NULL, trial TEXT NOT NULL REFERENCES trials,
    digest TEXT NOT NULL, screen INTEGER NOT NULL,
    text TEXT, reasoning TEXT, ending TEXT, error TEXT, model_version TEXT,
    input_tokens INTEGER, cached_tokens INTEGER, output_tokens INTEGER, max_tokens INTEGER,
    cost REAL, seconds REAL, transcript TEXT"""
_SCHEMA = [
    """CREATE TABLE runs (
        id TEXT PRIMARY KEY, model TEXT NOT NULL, source TEXT NOT NULL, settings TEXT NOT NULL)""",
    "CREATE TABLE trials (id TEXT PRIMARY KEY, task TEXT NOT NULL, row TEXT NOT NULL)",
    f"CREATE TABLE results ({_RESULT}, PRIMARY KEY (run, trial_id))",
    f"CREATE TABLE set_aside ({_RESULT})",
    "CREATE INDEX set_aside_by_trial ON set_aside (run, trial_id)",
    """CREATE TABLE pending (
        run TEXT NOT NULL REFERENCES runs, trial_id TEXT NOT NULL, trial TEXT NOT NULL REFERENCES trials,
        screen INTEGER NOT NULL, turns TEXT NOT NULL, max_tokens INTEGER, batch TEXT,
        PRIMARY KEY (run, trial_id))""",
    "CREATE TABLE batches (token TEXT PRIMARY KEY, state TEXT NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]


@dataclass(frozen=True)
class Run:
    """Who answered, and every setting that could change an answer."""

    model: str
    source: str  # measured, simulated or human
    settings: dict[str, Any]

    @cached_property
    def settings_json(self) -> str:
        return json.dumps(self.settings, sort_keys=True)

    @cached_property
    def id(self) -> str:
        return _hash(json.dumps([self.model, self.source, self.settings_json]))[:12]

    @property
    def label(self) -> str | None:
        label = self.settings.get("label")
        return str(label) if label else None

    def with_label(self, label: str | None) -> "Run":
        settings = {name: value for name, value in self.settings.items() if name != "label"}
        return Run(self.model, self.source, settings | ({"label": label} if label else {}))


class Result(NamedTuple):
    run: Run
    trial: Trial
    reply: Reply
    screen: bool = False  # asked only by the `screen` preset


class Pending(NamedTuple):
    """A trial that has been started: turns of the loop are paid for, or its request is in a batch."""

    run: Run
    trial: Trial
    turns: list[Any]
    max_tokens: int | None
    screen: bool = False
    batch: str | None = None


class Store(Database):
    """Safe to share between threads and between processes."""

    def __init__(self, folder: str | Path, *, create: bool = False) -> None:
        path = Path(folder)
        file = path if path.is_file() and path.suffix == ".sqlite" else path / FILE_NAME
        self.claims = Claims(file.parent)
        self._registered: dict[int, tuple[Trial, str, str]] = {}  # in the transaction under way
        if path.exists() and not path.is_dir() and path != file:
            raise VptError(f"{path} is a file, not a results folder. Give a folder.")
        if not create and not file.exists():
            raise VptError(
                f"{path} is not a results folder: it has no {FILE_NAME}. "
                "Give the folder that `vpt run` or `vpt import` wrote to."
            )
        super().__init__(file)
        try:
            self._check_format(create)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self.claims.close()

    def add(self, results: Iterable[Result]) -> Counter[str]:
        """Adds all of them or none, and counts them as `added`, `unchanged` or `differing`.

        A trial keeps its first reply. A second, different one is set aside: it is kept, but not scored.
        """
        with self.transaction():
            return Counter(map(self.add_one, results))

    def add_one(self, result: Result) -> str:
        """`add`, inside a transaction of the caller's."""
        run, trial, new, screen = result
        key, where = (run.id, trial.trial_id), "WHERE run = ? AND trial_id = ?"
        old = self.reply(run, trial)
        values = [storable(getattr(new, name)) for name in _REPLY_FIELDS]
        improves = new.text is not None and worth_asking(old, new.max_tokens)
        keeps_old = old is not None and old.text is not None and not improves
        if old and (old == Reply(*values) or (keeps_old and values[0] in (None, old.text))):
            if not screen:
                self.count_as_balanced(run, trial)
            return "unchanged"
        row = (*key, *self._register(run, trial), screen, *values)
        if keeps_old:
            if not self.execute(f"SELECT 1 FROM set_aside {where} AND text = ?", *key, new.text):
                self._insert("INTO set_aside", row)
            return "differing"
        if old and old.text is not None:
            self.execute(f"INSERT INTO set_aside SELECT * FROM results {where}", *key)
        self._insert("OR REPLACE INTO results", row)
        if new.text is not None:
            self.execute(f"DELETE FROM pending {where}", *key)
        return "added"

    def reply(self, run: Run, trial: Trial) -> Reply | None:
        query = f"SELECT digest, {_REPLY_COLUMNS} FROM results WHERE run = ? AND trial_id = ?"
        for digest, *reply in self.execute(query, run.id, trial.trial_id):
            if digest == trial.digest():
                return self._reply(reply, run.id, trial.trial_id)
            if reply[0] is not None:
                raise VptError(
                    f"{run.model} has already answered {trial.trial_id} with another picture, prompt or "
                    "answer key. Give the changed trial a new trial_id, or use a new results folder."
                )
        return None

    def results(self, task: str | None = None) -> Iterator[Result]:
        others = "SELECT id FROM trials WHERE task != ?1"
        with self.transaction("DEFERRED"):  # one snapshot, released before the slow part
            runs = self.all_runs()
            query = f"SELECT run, trial_id, trial, screen, {_REPLY_COLUMNS} FROM results"
            rows = self.execute(f"{query} WHERE trial NOT IN ({others}) ORDER BY rowid", task)
            packed = dict(self.execute("SELECT id, row FROM trials WHERE ?1 IS NULL OR task = ?1", task))
        trials: dict[str, Trial] = {}
        for run, trial_id, key, screen, *reply in rows:
            if run not in runs or (key not in trials and key not in packed):
                raise self._damaged("results", run=run, trial_id=trial_id)
            if key not in trials:
                trials[key] = self._trial(key, packed.pop(key))
            yield Result(runs[run], trials[key], self._reply(reply, run, trial_id), bool(screen))

    def all_runs(self) -> dict[str, Run]:
        return {
            row[0]: self._run(*row) for row in self.execute("SELECT id, model, source, settings FROM runs")
        }

    def add_run(self, run: Run) -> None:
        self._insert("OR IGNORE INTO runs", (run.id, run.model, run.source, run.settings_json))

    def runs(self, model: str, task: str) -> list[Run]:
        query = "SELECT 1 FROM results JOIN trials ON id = trial WHERE run = ? AND task = ? LIMIT 1"
        runs = self.all_runs().items()
        return [run for key, run in runs if run.model == model and self.execute(query, key, task)]

    def has_reply(self, run_id: str, task: str) -> bool:
        query = "SELECT 1 FROM results JOIN trials ON id = trial WHERE run = ? AND task = ? AND text NOT NULL"
        return bool(self.execute(f"{query} LIMIT 1", run_id, task))

    def first_trial(self, run: Run, task: str) -> str | None:
        """The id of the first of a task's trials that the run answered, or else started.

        Failing that, the same for its settings under another label or none.
        """
        bare = run.with_label(None).id
        namesakes = [key for key, other in self.all_runs().items() if other.with_label(None).id == bare]
        for key in (run.id, *namesakes):
            for table, begun in (("results", "text IS NOT NULL"), ("pending", "TRUE")):
                query = f"""SELECT trial_id FROM {table} JOIN trials ON id = trial
                    WHERE run = ? AND task = ? AND {begun} ORDER BY {table}.rowid LIMIT 1"""
                if found := self.execute(query, key, task):
                    return found[0][0]
        return None

    def screen_flags(self, run: Run) -> dict[str, int]:
        """The trials that the run has a result for, and whether only `screen` asked each."""
        return dict(self.execute("SELECT trial_id, screen FROM results WHERE run = ?", run.id))

    def pending_costs(self, run: Run) -> dict[str, float]:
        costs = {}
        for trial_id, packed in self.execute("SELECT trial_id, turns FROM pending WHERE run = ?", run.id):
            if turns := self._turns(packed, run.id, trial_id):
                costs[trial_id] = sum(turn.get("cost") or 0 for turn in turns)
        return costs

    def set_aside_costs(self, run: Run) -> dict[str, float]:
        query = "SELECT trial_id, total(cost) FROM set_aside WHERE run = ? GROUP BY trial_id"
        return dict(self.execute(query, run.id))

    def count_as_balanced(self, run: Run, trial: Trial) -> None:
        """A balanced preset has reached a trial that `screen` asked first."""
        where = "WHERE run = ? AND trial_id = ? AND screen"
        for table in ("results", "pending"):
            if self.execute(f"SELECT 1 FROM {table} {where}", run.id, trial.trial_id):
                self.execute(f"UPDATE {table} SET screen = 0 {where}", run.id, trial.trial_id)

    def keep_pending(self, pending: Pending) -> None:
        run, trial, turns, max_tokens, screen, batch = pending
        with self.transaction():
            trial_key, _ = self._register(run, trial)
            row = (run.id, trial.trial_id, trial_key, screen, json.dumps(turns), max_tokens, batch)
            self._insert("OR REPLACE INTO pending", row)

    def pending(self, run_id: str, trial_id: str) -> Pending | None:
        query = """SELECT model, source, settings, trial, row, turns, max_tokens, screen, batch FROM pending
            JOIN runs ON runs.id = run JOIN trials ON trials.id = trial WHERE run = ? AND trial_id = ?"""
        if not (found := self.execute(query, run_id, trial_id)):
            return None
        model, source, settings, key, row, packed, limit, screen, batch = found[0]
        run, turns = self._run(run_id, model, source, settings), self._turns(packed, run_id, trial_id)
        return Pending(run, self._trial(key, row), turns, limit, bool(screen), batch)

    def _after_transaction(self) -> None:
        self._registered.clear()

    def _register(self, run: Run, trial: Trial) -> tuple[str, str]:
        """The trial's key and digest. In an import many runs share each trial, so it is written out once."""
        self.add_run(run)
        if id(trial) not in self._registered:
            row = json.dumps(trial.row() | {"scene": trial.scene}, separators=(",", ":"))
            self._insert("OR IGNORE INTO trials", (key := _hash(row), trial.task, row))
            self._registered[id(trial)] = (
                trial,
                key,
                trial.digest(),
            )  # held, so that its id is not reused
        return self._registered[id(trial)][1:]

    def _insert(self, where: str, values: Sequence[Any]) -> None:
        self.execute(f"INSERT {where} VALUES ({', '.join('?' * len(values))})", *values)

    def _run(self, key: str, model: Any, source: Any, packed: Any) -> Run:
        settings = _parsed(packed)
        if not (isinstance(model, str) and isinstance(source, str) and isinstance(settings, dict)):
            raise self._damaged("runs", id=key)
        return Run(model, source, settings)

    def _trial(self, key: str, packed: Any) -> Trial:
        """Its key is a hash of it, so even a changed answer key is noticed."""
        if not isinstance(packed, str) or _hash(packed) != key:
            raise self._damaged("trials", id=key)
        return _unpack(packed)

    def _reply(self, values: list[Any], run_id: str, trial_id: str) -> Reply:
        if not all(map(isinstance, values, _REPLY_TYPES)):  # type: ignore[arg-type]
            raise self._damaged("results", run=run_id, trial_id=trial_id)
        return Reply(*values)

    def _turns(self, packed: Any, run_id: str, trial_id: str) -> list[Any]:
        def is_turn(turn: Any) -> bool:
            return isinstance(turn, dict) and isinstance(turn.get("cost"), int | float | None)

        turns = _parsed(packed)
        if not isinstance(turns, list) or not all(map(is_turn, turns)):
            raise self._damaged("pending", run=run_id, trial_id=trial_id)
        return turns

    def _damaged(self, table: str, **key: Any) -> VptError:
        where = " AND ".join(f"{column} = {_quoted(value)}" for column, value in key.items())
        removal = f"DELETE FROM {table} WHERE {where};"
        if column := {"runs": "run", "trials": "trial"}.get(table):
            for dependent in ("results", "pending"):
                removal += f" DELETE FROM {dependent} WHERE {column} = {_quoted(key['id'])};"
        return VptError(
            f"{self.file} has a damaged row in its table `{table}`. Restore a copy. Or, to give up just the "
            f"replies that need that row, back the file up and run this on it with sqlite3: {removal}"
        )

    def _check_format(self, create: bool) -> None:
        def is_blank() -> bool:
            return not self.execute("SELECT 1 FROM sqlite_master") and self._pragma("user_version") == 0

        if create and is_blank():
            with self.transaction():
                for statement in _SCHEMA if is_blank() else []:  # another run may just have made it
                    self.execute(statement)
        if (version := self._pragma("user_version")) > FORMAT_VERSION:
            raise VptError(
                f"{self.file} was written by a newer vpt (format {version}; this release reads up to "
                f"{FORMAT_VERSION}). Upgrade vpt. The store was not changed."
            )
        if self._pragma("application_id") != _APPLICATION_ID:
            raise VptError(f"{self.file} is not a vpt store. Choose another results folder.")

    def _pragma(self, name: str) -> int:
        return self.execute(f"PRAGMA {name}")[0][0]


def worth_asking(stored: Reply | None, max_tokens: int | None) -> bool:
    """No reply yet, or one cut off by a lower token limit than today's. No limit counts as the highest."""
    if stored is None or stored.text is None:
        return True
    if stored.ending != "truncated" or stored.max_tokens is None:
        return False
    return max_tokens is None or max_tokens > stored.max_tokens


def _unpack(packed: str) -> Trial:
    row = json.loads(packed)
    own = {field.name: row.pop(field.name) for field in fields(Trial) if field.name in row}
    own["options"] = tuple(own["options"].split("|"))
    return Trial(**own, conditions=row)


def _parsed(packed: Any) -> Any:
    try:
        return json.loads(packed)
    except (ValueError, TypeError, RecursionError):
        return None


def _quoted(value: Any) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]

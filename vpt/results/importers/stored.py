"""Results that vpt itself kept: another store, or an export of one."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from functools import cache
from itertools import islice, tee
from pathlib import Path
from typing import Any

from vpt.errors import VptError
from vpt.results import cells, probabilities
from vpt.results.cells import Record
from vpt.results.csv_io import restore
from vpt.results.migrate import upgrade
from vpt.results.reply import Reply
from vpt.results.run import Result, Run, without_path
from vpt.results.store import Store
from vpt.results.table import CONDITIONS, DERIVED_COLUMNS
from vpt.tasks.trial import Trial

SOURCES = {name: name for name in ("measured", "simulated", "human")}
LAYOUT = ("trial_id", "settings", "scene", "reply")
_DESIGN = ("task", "set", "question")
_TRIAL = ("trial_id", *_DESIGN, "system", "prompt", "options", "target", "file_name", "scene")
_TEXT = [field.name for field in fields(Reply) if field.type is str]
_COUNTS = ("input_tokens", "cached_tokens", "output_tokens", "max_tokens")
VERBATIM = {*_TRIAL, *_TEXT, "reply", "model_name"} - set(_DESIGN)
_NOT_CONDITIONS = {*_DESIGN, *VERBATIM, *_COUNTS, *LAYOUT, "cost", "seconds", "model", "source", "answer"}
_NOT_CONDITIONS |= {"status", "correct", "stimuli", "screen", "conditions", "picture_file"}


def read_store(path: Path) -> Iterator[Result]:
    with Store(path) as store:
        yield from _without_ids(store.results())


def read_export(path: Path, rows: Iterable[tuple[int, Record]]) -> Iterator[Result]:
    """An export of format 1, which lacks the column `plain_model`, is migrated as its store would be."""
    rows, peeked = tee(rows)
    is_old = any("plain_model" not in row for _, row in islice(peeked, 1))
    del peeked  # or it would keep every row
    results = _exported(path, rows, is_old)
    return _without_ids(upgrade(list(results)) if is_old else results)


def _without_ids(results: Iterable[Result]) -> Iterator[Result]:
    """An id holds only in its own store."""
    return (result._replace(run=replace(result.run, id="")) for result in results)


def _exported(path: Path, rows: Iterable[tuple[int, Record]], is_old: bool) -> Iterator[Result]:
    @cache
    def run_of(name: str, model: str, source: str, settings: str) -> Run:
        run = Run.from_settings(model, source, cells.json_object({"settings": settings}, "settings"))
        is_its_name = name.startswith(run.label or without_path(model))  # `model_name` may have been edited
        return replace(run, id=run.first_id(), name=name if is_its_name else "")

    trials: dict[int, Trial] = {}  # a migration holds every row, and models share trials
    for line, row in rows:
        with cells.at(path, f"line {line}"):
            screen = cells.truth(row, "screen")  # first, since it shows that the row is whole
            conditions = row.get(CONDITIONS) or json.dumps(_conditions_in_columns(_restored(row), is_old))
            key = hash((*(row[name] for name in _TRIAL), conditions))
            trial = trials.get(key) or trial_in(_restored(row) | {"conditions": conditions})
            if is_old:
                trials[key] = trial
            name, model = restore(row.get("model", "")), restore(cells.filled(row, "model_name"))
            run = run_of(name, model, cells.choice(row, "source", SOURCES), row["settings"])
            result = Result(run, trial, _reply(row), screen, not is_old and cells.truth(row, "copied"))
        yield result


def trial_in(row: Record) -> Trial:
    """The trial in a row of the trial table whose further columns are JSON, under `conditions`."""
    for name in ("trial_id", "task", "options", "target"):
        cells.filled(row, name)
    if row["target"] not in row["options"].split("|"):
        raise VptError(f"the target {row['target'][:80]!r} is not among the options. Use the original file.")
    cells.json_object(row, "scene")
    conditions = cells.json_object(row, "conditions")
    for name, value in conditions.items():
        allowed = float | int | None if name in ("angle", "disparity") else str | float | int | None
        if name in _TRIAL or not isinstance(value, allowed):
            raise VptError(f"the condition {name} cannot be {str(value)[:80]!r}. Use the original file.")
    return Trial.from_row({**row, **conditions}, list(conditions))


def _restored(row: Record) -> dict[str, Any]:
    return {name: restore(cell) for name, cell in row.items()}


def _conditions_in_columns(row: Record, is_old: bool) -> dict[str, Any]:
    """For a results table that pandas saved, which lacks the export's exact copy of them."""

    def typed(name: str) -> Any:
        if row[name] in ("True", "False"):
            return row[name] == "True"
        try:
            return cells.number(row, name)
        except VptError:
            return row[name]

    if all(name in row for name in DERIVED_COLUMNS):  # a table from before these has only a user's own
        row = {**row, **{name: row.get(f"stimulus_{name}", "") for name in DERIVED_COLUMNS}}
        row |= {f"stimulus_{name}": "" for name in DERIVED_COLUMNS}
    ours = _NOT_CONDITIONS if is_old else _NOT_CONDITIONS | {"copied", "plain_model", *probabilities.COLUMNS}
    return {name: typed(name) for name in row if row[name] and name not in ours}


def _reply(row: Record) -> Reply:
    failed = cells.choice(row, "status", {"answered": False, "invalid": False, "failed": True})
    details: dict[str, Any] = {name: restore(row.get(name, "")) for name in _TEXT}
    details |= {name: cells.count(row, name) for name in _COUNTS if cells.text(row, name)}
    details |= {name: cells.number(row, name) for name in ("cost", "seconds") if cells.text(row, name)}
    return Reply(None if failed and not row["reply"] else restore(row["reply"]), **details)

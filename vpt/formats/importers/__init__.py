"""Results from anywhere. A file's format is told from its content, and only raw replies are taken from it."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vpt.errors import VptError
from vpt.formats.importers import batch_output, cells, inspect_logs, participant, prunty, replies, stored
from vpt.results.store import FILE_NAME, Result, Store
from vpt.textfiles import column_name, line_error, open_table, open_text, read_text

__all__ = ["import_files", "read_results"]

_LAYOUTS = [stored.LAYOUT, replies.LAYOUT, prunty.ROTATING, prunty.DIRECTOR, prunty.DIRECTOR_EXPORTED]
_VERBATIM = {*stored.VERBATIM, "model_answer", "output"}
_OUTCOMES = {
    "unchanged": "already there",
    "differing": "set aside, because the trial already has another reply from that model",
    "failed": "without a reply, and so not scored",
    "corrected": "with a Control 1 answer key that was inverted, now corrected",
}


def import_files(paths: Sequence[str | Path], folder: str | Path, model: str | None = None) -> str:
    """Adds the files' results to a results folder, all or none, and says what happened to them.

    `model` names the model for rows that name none.
    """
    files = [(file, _kind(file)) for path in paths for file in _files(Path(path))]
    with Store(folder, create=True) as store, store.transaction():
        try:
            return "\n".join(f"{file}: {_import(file, kind, store, model)}" for file, kind in files)
        except VptError as error:
            raise VptError(f"{error} Nothing was imported.") from None


def read_results(path: str | Path, model: str | None = None) -> Iterator[Result]:
    """The results in a file or folder. As in a store, a trial that is there twice keeps its first reply."""
    results: dict[tuple[str, str], Result] = {}
    for file in _files(Path(path)):
        for result in _read(file, _kind(file), model):
            key = result.run.id, result.trial.trial_id
            if key not in results or results[key].reply.text is None:
                results[key] = result
    return iter(results.values())


def _import(path: Path, kind: str, store: Store, model: str | None) -> str:
    if kind == "batch":
        return batch_output.import_output(path, store)
    if kind == "store" and path.samefile(store.file):
        return "this is the results folder itself, so there is nothing to add."
    counts, models = Counter[str](), set()
    for result in _read(path, kind, model):
        with cells.at(path, result.trial.trial_id):
            counts[_held_in_another_form(store, result) or next(iter(store.add([result])))] += 1
        counts["failed"] += result.reply.text is None
        counts["corrected"] += "key_corrected" in result.trial.conditions
        models.add(result.run.model)
    if not models:
        if kind == "store":
            return "it holds no results."
        raise VptError(f"{path} holds no results. Check that it is the right file, and that it is whole.")
    named = ", ".join(sorted(models)) if len(models) <= 6 else f"{len(models)} models"
    notes = [f"{counts[name]:,} {words}" for name, words in _OUTCOMES.items() if counts[name]]
    return "; ".join([f"{counts['added']:,} added ({named})", *notes]) + "."


def _held_in_another_form(store: Store, result: Result) -> str | None:
    """Prunty et al.'s CSVs lack the prompts and commas of their logs, but are the same results."""
    run, trial, reply, _ = result
    if run.settings != prunty.SETTINGS:
        return None
    query = "SELECT text FROM results WHERE run = ? AND trial_id = ? AND digest != ? AND text IS NOT NULL"
    for (held,) in store.execute(query, run.id, trial.trial_id, trial.digest()):
        same = held.replace(",", " ").split() == (reply.text or held).replace(",", " ").split()
        return "unchanged" if same else "differing"
    return None


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := [path / FILE_NAME] if (path / FILE_NAME).exists() else sorted(path.rglob("*.eval")):
        return found
    raise VptError(f"{path} is not a results folder, and holds no Inspect logs. Name the files to import.")


def _kind(path: Path) -> str:
    try:
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise VptError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if start.startswith(b"SQLite format 3"):
        if path.suffix != ".sqlite":
            raise VptError(f"{path} is a database. If it is a vpt store, end its name with .sqlite.")
        return "store"
    if start.startswith(b"PK\x03\x04"):
        return "archive"
    with open_text(path) as text:
        opening_text = text.read(4096)
    if not (opening := re.match(r'\s*(\[\s*)?\{\s*"', opening_text)):
        return "table"
    if re.match(r'\s*\{\s*"version": ?\d+,\s*"status":', opening_text):
        return "log"  # as Inspect writes it; this saves parsing a large file twice
    _, first = next(_json_objects(path, listed=bool(opening[1])))
    if first.get("format") == "vpt-experiment":
        return "participant"
    if "custom_id" in first:
        return "batch"
    return "log" if "eval" in first else "list" if opening[1] else "lines"


def _read(path: Path, kind: str, model: str | None) -> Iterator[Result]:
    if kind == "table":
        with open_table(path, _LAYOUTS, _VERBATIM) as (layout, rows):
            if layout == stored.LAYOUT:
                yield from stored.read_export(path, rows)
            else:
                yield from (replies.read_replies if layout == replies.LAYOUT else prunty.read_rows)(
                    path, rows, model
                )
    elif kind in ("list", "lines"):
        objects = _json_objects(path, listed=kind == "list")
        yield from replies.read_replies(path, ((line, _renamed(row)) for line, row in objects), model)
    elif kind == "store":
        yield from stored.read_store(path)
    elif kind == "archive":
        yield from inspect_logs.read_archive(path)
    elif kind == "log":
        for line, log in _json_objects(path):
            if not isinstance(samples := log.get("samples") or [], list):
                raise line_error(path, line, "its samples are not a list, so it is not an Inspect log.")
            yield from inspect_logs.read_log(path, log, samples)
    elif kind == "participant":
        yield from participant.read_participant(path)
    else:
        raise VptError(f"{path} is a batch's output. Import it into the folder that wrote its requests.")


def _json_objects(path: Path, listed: bool = False) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object and its first line, whether they follow one another or are `listed` in brackets."""
    text, decoder = read_text(path).rstrip(), json.JSONDecoder()
    start, end = (text.index("[") + 1, len(text) - 1) if listed else (0, len(text))
    if listed and not text.endswith("]"):
        raise line_error(path, text.count("\n") + 1, "the JSON list is not closed. Was the file cut off?")
    line, counted = 1, 0
    while (found := re.compile(r"[^\s,]").search(text, start, end)) is not None:
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        try:
            value, start = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            raise line_error(path, error.lineno, f"it is not valid JSON ({error.msg}). Correct it.") from None
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise line_error(path, line, "it is not a JSON object that can be read. Correct or remove it.")
        yield line, value


def _renamed(row: dict[str, Any]) -> dict[str, Any]:
    return {column_name(name): value for name, value in row.items()}

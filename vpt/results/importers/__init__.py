"""Results from anywhere. A file's format is told from its content, and only raw replies are taken from it."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from vpt.errors import VptError
from vpt.results import cells
from vpt.results.csv_io import column_name, open_table, open_text, read_json_objects
from vpt.results.importers import inspect_logs, lmms_logs, participant, prunty, replies, stored
from vpt.results.importers.replies import StimulusFolder
from vpt.results.reply import Reply
from vpt.results.run import Result
from vpt.results.store import FILE_NAME, Store
from vpt.results.study import FORMAT

_LAYOUTS = [stored.LAYOUT, replies.LAYOUT, prunty.ROTATING, prunty.DIRECTOR, prunty.DIRECTOR_EXPORTED]
_LAYOUTS += [replies.BY_PICTURE]
_VERBATIM = {*stored.VERBATIM, "model_answer", "output"}
_READERS: dict[str, Callable[[Path], Iterator[Result]]] = {
    "store": stored.read_store,
    "archive": inspect_logs.read_archive,
    "log": inspect_logs.read_json,
    "participant": participant.read_participant,
}
_OUTCOMES = {
    "unchanged": "already there",
    "differing": "set aside, because the trial already has another reply from that model",
    "failed": "without a reply, and so not scored",
    "corrected": "with a Control 1 answer key that was inverted, now corrected",
}


def import_files(
    paths: Sequence[str | Path],
    folder: str | Path,
    model: str | None = None,
    *,
    stimuli: str | Path | None = None,
    take_batch: Callable[[Path, Store], str] | None = None,
) -> str:
    """Adds the files' results to a results folder, all or none, and says what happened to them.

    `model` names the model for rows that name none. `stimuli` is the folder that another harness
    answered, if it is not ours as we wrote it. `take_batch` takes in a batch's output, which continues
    conversations and so belongs to `vpt.query`.
    """
    files = [(file, _kind(file)) for path in paths for file in _files(Path(path))]
    asked = StimulusFolder(Path(stimuli)) if stimuli else None
    lines = []
    with Store(folder, create=True) as store, store.transaction():
        earlier = set(store.runs)
        try:
            for file, kind in files:
                if kind == "batch" and take_batch:
                    lines.append(f"{file}: {take_batch(file, store)}")
                else:
                    lines.append(f"{file}: {_import(file, kind, store, model, asked)}")
        except VptError as error:
            raise VptError(f"{error} Nothing was imported.") from None
        new = [run for key, run in store.runs.items() if key not in earlier]
        lines += participant.sitting_warnings(store.runs.values(), new)
    return "\n".join(lines)


def import_into(store: Store, path: Path) -> None:
    """Adds one file's results to a store."""
    store.add(_read(path, _kind(path), None))


def _import(path: Path, kind: str, store: Store, model: str | None, asked: StimulusFolder | None) -> str:
    """Adds one file's results, and says what happened to them."""
    if kind == "store" and path.samefile(store.file):
        return "this is the results folder itself, so there is nothing to add."
    counts, models = Counter[str](), set()
    for result in _read(path, kind, model, asked=asked):
        with cells.at(path, result.trial.trial_id):
            if result.reply.error == inspect_logs.INVALIDATED:
                _withdraw(store, result)
            counts[_held_in_another_form(store, result) or store.add_one(result)] += 1
        counts["failed"] += result.reply.text is None
        counts["corrected"] += "key_corrected" in result.trial.conditions
        models.add(store.placed(result._replace(reply=Reply(None)))[1].name)
    if not models:
        if kind == "store":
            return "it holds no results."
        raise VptError(f"{path} holds no results. Check that it is the right file, and that it is whole.")
    named = ", ".join(sorted(models)) if len(models) <= 6 else f"{len(models)} models"
    notes = [f"{counts[name]:,} {words}" for name, words in _OUTCOMES.items() if counts[name]]
    return "; ".join([f"{counts['added']:,} added ({named})", *notes]) + "."


def _withdraw(store: Store, result: Result) -> None:
    """Sets aside a sample that was imported before it was invalidated. Its time tells it from a rerun."""
    key = store.placed(result)[1].id, result.trial.trial_id, result.reply.seconds, result.reply.output_tokens
    rows = "results WHERE (run, trial_id, seconds, output_tokens) IS (?, ?, ?, ?) AND text NOT NULL"
    store.execute(f"INSERT INTO set_aside SELECT * FROM {rows}", *key)
    store.execute(f"DELETE FROM {rows}", *key)


def _held_in_another_form(store: Store, result: Result) -> str | None:
    """Prunty et al.'s CSVs lack the prompts and commas of their logs, but are the same results."""
    if result.run.settings != prunty.SETTINGS:
        return None
    run, trial, reply = store.placed(result)[1], result.trial, result.reply
    query = "SELECT text, digest FROM results WHERE run = ? AND trial_id = ? AND text IS NOT NULL"
    for held, digest in store.execute(query, run.id, trial.trial_id):
        if digest != trial.digest():
            same = held.replace(",", " ").split() == (reply.text or held).replace(",", " ").split()
            return "unchanged" if same else "differing"
    return None


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if (path / FILE_NAME).exists():
        return [path / FILE_NAME]
    logs = sorted([*path.rglob("*.eval"), *path.rglob(lmms_logs.PATTERN)])
    if found := logs or [file for file in sorted(path.rglob("[!.]*")) if file.suffix.lower() == ".json"]:
        return found
    raise VptError(
        f"{path} is not a results folder, and holds no logs or JSON files. Name the files to import."
    )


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
        opening = text.read(4096)
    if not re.match(r'\s*(\[\s*)?\{\s*"', opening):
        return "table"
    if re.match(r'\s*\{\s*"version": ?\d+,\s*"status":', opening):
        return "log"  # as Inspect writes it; this saves parsing a large file twice
    _, first = next(read_json_objects(path))
    if first.get("format") == FORMAT:
        return "participant"
    if "custom_id" in first:
        return "batch"
    if "doc_id" in first and "filtered_resps" in first:
        return "lmms-eval"
    return "log" if "eval" in first else "replies"


def _read(path: Path, kind: str, model: str | None, asked: StimulusFolder | None = None) -> Iterator[Result]:
    if kind == "batch":
        raise VptError(f"{path} is a batch's output. Import it into the folder that wrote its requests.")
    if kind == "table":
        return _read_table(path, model, asked)
    if kind == "lmms-eval":
        return lmms_logs.read_samples(path, model, asked)
    if kind == "replies":
        objects = read_json_objects(path)
        rows = ((line, {column_name(name): value for name, value in row.items()}) for line, row in objects)
        return replies.read_replies(path, rows, model, asked)
    return _READERS[kind](path)


def _read_table(path: Path, model: str | None, asked: StimulusFolder | None) -> Iterator[Result]:
    with open_table(path, _LAYOUTS, _VERBATIM, any_length=stored.LAYOUT) as (layout, rows):
        if layout == stored.LAYOUT:
            yield from stored.read_export(path, rows)
        elif layout in (replies.LAYOUT, replies.BY_PICTURE):
            yield from replies.read_replies(path, rows, model, asked)
        else:
            yield from prunty.read_rows(path, rows, model)

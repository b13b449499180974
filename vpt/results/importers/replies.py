"""Any harness's replies: a table of `trial_id`, `model` and `reply`."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from vpt.answers import exact_answer
from vpt.errors import VptError
from vpt.results import cells
from vpt.results.cells import Row
from vpt.results.importers.stored import SOURCES
from vpt.results.importers.trial_lookup import StimulusFolder, TrialFinder
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.tasks.trial import Trial, variant_in, variant_name

LAYOUT = ("trial_id", "reply")
BY_PICTURE = ("file_name", "reply")  # for a folder whose rows have no ids


def read_replies(
    path: Path,
    rows: Iterable[tuple[int, Row]],
    model: str | None,
    folder: StimulusFolder | None = None,
    settings: Mapping[str, object] | None = None,
) -> Iterator[Result]:
    finder, results = TrialFinder(path, folder), []
    for line, row in rows:
        with cells.at(path, f"line {line}"):
            if not (cells.text(row, "trial_id") or "file_name" in row):
                cells.filled(row, "trial_id")  # which says what is wrong with it
            name = cells.model_name(row, model)
            written, stimuli = finder.find(row, name)
            trial = _as_asked(written, row)
            further = {
                "prompts": "" if trial is written else "outside",
                "stimuli": stimuli,
                "variant": variant_name(variant_in(trial.trial_id)),
            }
            given = {"harness": "outside", **(settings or {}), **{k: v for k, v in further.items() if v}}
            run = _run(name, _source(row, name, written), json.dumps(given))
            results.append(Result(run, trial, _reply(row)))
    return iter(results)


@lru_cache(maxsize=256)
def _run(model: str, source: str, settings: str) -> Run:
    return Run.from_settings(model, source, json.loads(settings))


def _source(row: Row, model: str, trial: Trial) -> str:
    source = cells.text(row, "source")
    if source.lower() in SOURCES:
        return SOURCES[source.lower()]
    if source and source != str(trial.conditions.get("source")):  # the stimuli may have such a column too
        raise VptError(
            f"its source is {source[:80]!r}. Write measured, simulated or human; or rename the column, if "
            "it does not say who answered."
        )
    return "simulated" if model.startswith("strategy:") else "measured"


def _as_asked(trial: Trial, row: Row) -> Trial:
    """Checks the row's `target` and `set`, if it has them, and returns the trial with the row's wording."""
    if (target := cells.text(row, "target")) and exact_answer(target, trial.options) != trial.target:
        raise VptError(
            f"its target is {target[:80]!r}, but that of {trial.trial_id} is {trial.target!r}. "
            "Check that the columns were not sorted apart; or, if you edited the trials, add --stimuli."
        )
    if "scene" in row and (own_set := cells.text(row, "set")) and own_set != trial.set:
        raise VptError(
            f"its set is {own_set[:80]!r}, but {trial.trial_id} is a trial of {trial.set}, with which it "
            "would be pooled. For a set of your own, give its folder with --stimuli."
        )
    for name in ("system", "prompt"):
        if (wording := cells.text(row, name)) and wording.split() != getattr(trial, name).split():
            trial = replace(trial, system=wording) if name == "system" else replace(trial, prompt=wording)
    return trial


def _reply(row: Row) -> Reply:
    """Reads the reply. An empty cell is a failed call, and never a wrong answer."""
    if isinstance(row["reply"], Reply):  # a log says more than a table can
        return row["reply"]
    if row["reply"] is None or not (reply := cells.reply_text(row["reply"])).strip():
        return Reply(None, ending="error", error=cells.text(row, "error") or "The imported row has no reply.")
    return Reply(reply)

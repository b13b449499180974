"""Any harness's replies to our stimuli: a table of `trial_id`, `model` and `reply`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from vpt import tasks
from vpt.answers import exact_answer
from vpt.errors import VptError
from vpt.formats.importers import cells
from vpt.formats.importers.cells import Row
from vpt.formats.importers.stored import SOURCES
from vpt.query.reply import Reply
from vpt.results.store import Result, Run
from vpt.tasks.trial import Trial, variant_in, variant_name

LAYOUT = ("trial_id", "reply")


def read_replies(path: Path, rows: Iterable[tuple[int, Row]], model: str | None) -> Iterator[Result]:
    make_trial = cache(tasks.make_trial)
    for line, row in rows:
        with cells.at(path, f"line {line}"):
            ours = make_trial(cells.filled(row, "trial_id"))
            trial = _as_asked(ours, row)
            name = cells.model_name(row, model)
            source = "simulated" if name.startswith("strategy:") else "measured"
            if cells.text(row, "source").lower() in SOURCES:
                source = cells.choice(row, "source", SOURCES)
            run = _run(name, source, variant_name(variant_in(trial.trial_id)), reworded=trial is not ours)
            result = Result(run, trial, _reply(row))
        yield result


@lru_cache(maxsize=256)
def _run(model: str, source: str, variant: str, reworded: bool) -> Run:
    settings = {"harness": "outside", "prompts": "outside" if reworded else "", "variant": variant}
    return Run(model, source, {name: value for name, value in settings.items() if value})


def _as_asked(trial: Trial, row: Row) -> Trial:
    """A table made from metadata.csv has more to check, and shows whether the prompts were ours."""
    if (target := cells.text(row, "target")) and exact_answer(target, trial.options) != trial.target:
        raise VptError(
            f"its target is {target[:80]!r}, but that of {trial.trial_id} is {trial.target!r}. "
            "Check that the columns were not sorted apart."
        )
    if "scene" in row and (own_set := cells.text(row, "set")) and own_set != trial.set:
        raise VptError(
            f"its set is {own_set[:80]!r}, but {trial.trial_id} is a trial of {trial.set}, with which it "
            "would be pooled. Ask a set of your own with `vpt run --stimuli`."
        )
    for name in ("system", "prompt"):
        if (wording := cells.text(row, name)) and wording.split() != getattr(trial, name).split():
            trial = replace(trial, system=wording) if name == "system" else replace(trial, prompt=wording)
    return trial


def _reply(row: Row) -> Reply:
    """An empty cell is a call that was not made or not answered, and that is never a wrong answer."""
    if row["reply"] is None or not (reply := cells.reply_text(row["reply"])).strip():
        return Reply(None, ending="error", error=cells.text(row, "error") or "The imported row has no reply.")
    return Reply(reply)

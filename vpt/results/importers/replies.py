"""Any harness's replies: a table of `trial_id`, `model` and `reply`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from vpt import tasks
from vpt.answers import exact_answer
from vpt.errors import VptError
from vpt.results import cells, probabilities
from vpt.results.cells import Record
from vpt.results.importers.stored import SOURCES
from vpt.results.reply import Reply
from vpt.results.run import Result, Run
from vpt.results.stimulus_folder import (
    identified,
    is_unedited,
    metadata_in,
    parse_trial,
    rows_of,
    with_our_types,
)
from vpt.tasks.prompts import default_prompts
from vpt.tasks.trial import Trial, TrialId, variant_in, variant_name

LAYOUT = ("trial_id", "reply")
BY_PICTURE = ("file_name", "reply")  # for a folder whose rows have no ids
_OF_THE_REPLY = {"reply", "model", "source", "error", "stimuli", *probabilities.COLUMNS}


class StimulusFolder:
    """A stimulus folder's trials, stored as `vpt run --stimuli` stores them, so that the two pair."""

    def __init__(self, path: Path) -> None:
        self.path, prompts = path, default_prompts()
        self.name, trials = rows_of(path, prompts)
        if all(is_unedited(trial, prompts) for trial in trials):
            self.name, asked = "", [tasks.make_trial(trial.trial_id) for trial in trials]
        else:
            asked = [with_our_types(trial) for trial in trials]
        self._ids = [trial.trial_id for trial in trials]
        self._by_id = dict(zip(self._ids, asked, strict=True))
        self._by_picture = defaultdict(list)
        for row, trial in zip(trials, asked, strict=True):
            self._by_picture[row.file_name].append(trial)

    def id_at(self, place: int) -> str:
        if place >= len(self._ids):
            raise VptError(f"{self.path} has only {len(self._ids):,} trials. Give the folder that was asked.")
        return self._ids[place]

    def matches(self, row: Record) -> list[Trial]:
        """Returns the trial that a row names, or several that repeat each other."""
        if trial_id := cells.text(row, "trial_id"):
            if trial_id not in self._by_id:
                raise VptError(f"{self.path} has no trial {trial_id[:80]!r}. Give the folder that was asked.")
            return [self._by_id[trial_id]]
        name, words = cells.text(row, "file_name").replace("\\", "/"), cells.text(row, "prompt").split()
        found = self._by_picture[name]
        found = [trial for trial in found if trial.prompt.split() == words] or found
        if not found:
            raise VptError(f"{self.path} has no trial of {name[:80]!r}. Give the folder that was asked.")
        if len({replace(trial, trial_id="").digest() for trial in found}) > 1:
            raise VptError(f"several trials show {name[:80]!r}. Add a trial_id or prompt column.")
        return found


class TrialFinder:
    """Finds the trials of one file's rows. With no folder given, other ids are sought beside the file."""

    def __init__(self, file: Path, folder: StimulusFolder | None) -> None:
        self._folder, self._make_trial = folder, cache(tasks.make_trial)
        self._holder = cache(lambda: StimulusFolder(file.parent) if metadata_in(file.parent) else None)
        self._seen: dict[str, Counter[str]] = defaultdict(Counter)  # trial ids, by model

    def find(self, row: Record, model: str) -> tuple[Trial, str]:
        """Returns the trial that a row answers, and the name of its stimuli, which is empty for ours."""
        trial_id, seen = cells.text(row, "trial_id"), self._seen[model]
        if not self._folder and is_our_id(trial_id):
            return self._make_trial(trial_id), ""
        if folder := self._folder or self._holder():
            found = folder.matches(row)
            seen[found[0].trial_id] += 1
            return found[min(seen[found[0].trial_id], len(found)) - 1], folder.name
        if lacking := [name for name in ("prompt", "options", "target") if not cells.text(row, name)]:
            problem = f"it has no trial_id, and no {lacking[0]}"
            if trial_id:
                problem = f"{trial_id[:80]!r} is not one of vpt's trial ids"
            raise VptError(
                f"{problem}. For stimuli of your own, give their folder with --stimuli, or keep the columns "
                "of their metadata.csv."
            )
        # The row is all that is known of the trial, and its picture is not at hand.
        stimuli = cells.text(row, "stimuli") or "outside"
        own = {"file_name": ""} | {name: value for name, value in row.items() if name not in _OF_THE_REPLY}
        trial = replace(parse_trial(Path(), stimuli, own), picture_file=None)
        return identified(trial, seen), stimuli


def is_our_id(trial_id: str) -> bool:
    try:
        return bool(TrialId.parse(trial_id))
    except VptError:
        return False


def read_replies(
    path: Path,
    rows: Iterable[tuple[int, Record]],
    model: str | None,
    folder: StimulusFolder | None = None,
    settings: Mapping[str, object] | None = None,
) -> Iterator[Result]:
    """Yields the result in each row. `settings` are those of the harness, where its log gives them."""

    @cache
    def run_of(name: str, source: str, is_reworded: bool, stimuli: str, variant: str) -> Run:
        options = {"harness": "outside", **(settings or {})}
        return Run(name, source, options, reworded_outside=is_reworded, stimuli=stimuli, variant=variant)

    finder = TrialFinder(path, folder)
    for line, row in rows:
        with cells.at(path, f"line {line}"):
            if not (cells.text(row, "trial_id") or "file_name" in row):
                cells.filled(row, "trial_id")  # which says what is wrong with it
            name = cells.model_name(row, model)
            written, stimuli = finder.find(row, name)
            trial = _as_asked(written, row)
            variant = variant_name(variant_in(trial.trial_id))
            run = run_of(name, _source(row, name, written), trial is not written, stimuli, variant)
            reply = _reply(row, trial)
        yield Result(run, trial, reply)


def _source(row: Record, model: str, trial: Trial) -> str:
    source = cells.text(row, "source")
    if source.lower() in SOURCES:
        return SOURCES[source.lower()]
    if source and source != str(trial.conditions.get("source")):  # the stimuli may have such a column too
        raise VptError(
            f"its source is {source[:80]!r}. Write measured, simulated or human; or rename the column, if "
            "it does not say who answered."
        )
    return "simulated" if model.startswith("strategy:") else "measured"


def _as_asked(trial: Trial, row: Record) -> Trial:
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


def _reply(row: Record, trial: Trial) -> Reply:
    """Reads the reply. An empty cell is a failed call, and never a wrong answer."""
    if isinstance(row["reply"], Reply):  # a log says more than a table can
        return row["reply"]
    reply = "" if row["reply"] is None else cells.reply_text(row["reply"])
    if given := row.get("probabilities"):
        given = given if isinstance(given, dict) else cells.json_object(row, "probabilities")
        scored = probabilities.likeliest(given, trial)
        if cells.text(row, "option_mass"):  # so they have been scaled to 1
            mass = cells.number(row, "option_mass")
            scored = probabilities.likeliest({option: float(p) * mass for option, p in given.items()}, trial)
        return replace(scored, text=reply) if reply.strip() else scored
    if not reply.strip():
        return Reply(None, ending="error", error=cells.text(row, "error") or "The imported row has no reply.")
    return Reply(reply)

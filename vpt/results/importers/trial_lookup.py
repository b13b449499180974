"""Finds the trial that a row of replies answers: one of ours, a stimulus folder's, or the row's own."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

from vpt import tasks
from vpt.errors import VptError
from vpt.results import cells, metadata
from vpt.results.cells import Row
from vpt.results.stimulus_folder import is_unedited, rows_of, with_our_types
from vpt.tasks.prompts import default_prompts
from vpt.tasks.trial import Trial, TrialId

_OF_THE_REPLY = {"reply", "model", "source", "error", "stimuli"}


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

    def matches(self, row: Row) -> list[Trial]:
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
        self._holder = cache(
            lambda: StimulusFolder(file.parent) if metadata.metadata_in(file.parent) else None
        )
        self._seen: dict[str, Counter[str]] = defaultdict(Counter)  # trial ids, by model

    def find(self, row: Row, model: str) -> tuple[Trial, str]:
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
        trial = replace(metadata.parse_trial(Path(), stimuli, own), picture_file=None)
        return metadata.identified(trial, seen), stimuli


def is_our_id(trial_id: str) -> bool:
    try:
        return bool(TrialId.parse(trial_id))
    except VptError:
        return False

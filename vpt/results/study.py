"""What a site asks. A participant's file repeats it, so that the trials can be made again to score them."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

from vpt import tasks
from vpt.errors import VptError, require_choice
from vpt.tasks.prompts import Prompts, default_prompts
from vpt.tasks.trial import Trial

FORMAT, FORMAT_VERSION = "vpt-experiment", 1
PRESETS = ("smoke", "quick", "paper")
LONGEST_MS = 3_600_000


@dataclass(frozen=True)
class Study:
    task: str
    version: int
    preset: str
    seed: int
    limit: int
    sets: list[str]
    prompts: dict[str, str]  # those that are not ours
    fixation_ms: int
    picture_ms: int
    deadline_ms: int
    questions: list[str] = field(default_factory=list)  # all, if none is named
    variant: str = ""

    def __post_init__(self) -> None:
        require_choice("preset for people", self.preset, PRESETS)
        for name in self.sets:
            require_choice(f"{self.task} set for people", name, sets_for_people(self.declared))
        if self.declared.people.one_set_each and len(self.sets) > 1:
            raise VptError(
                f"The {self.task} task's sets share their scenes, so a person can take one. Choose one."
            )
        require_count("seed", self.seed, 0, 2**53)  # a browser would round a larger one
        require_count("limit", self.limit, 1, 10**6)
        for name, value in self.timing.items():
            require_count(name, value, 0, LONGEST_MS)
        if 0 < self.deadline_ms < self.picture_ms:
            raise VptError(
                f"A picture of {self.picture_ms} ms would outlast the deadline of {self.deadline_ms} ms. "
                "Shorten --picture-ms, or lengthen --deadline-ms."
            )

    @property
    def declared(self) -> tasks.Task:
        return tasks.get(self.task, self.version)

    @property
    def described(self) -> dict[str, Any]:
        """The fields that a file records. Empty `questions` and `variant` are left out, so ids stay."""
        return {
            name: value
            for name, value in asdict(self).items()
            if value or name not in ("questions", "variant")
        }

    @property
    def timing(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("fixation_ms", "picture_ms", "deadline_ms")}

    @property
    def wording(self) -> Prompts:
        return {**default_prompts(), **self.prompts}

    @property
    def id(self) -> str:
        return fingerprint(self.described)

    def trials(self) -> dict[str, Trial]:
        """Makes the preset's first trials that have a picture, in order, by the names that the page uses.

        Those are hashes, because a trial id's number gives away its place in the design, and so its answer.
        """
        keys = tasks.select(
            self.task,
            self.preset,
            self.seed,
            None,
            self.sets,
            questions=self.questions,
            variant=self.variant,
            version=self.version,
        )
        wording, study = self.wording, self.id
        made = (tasks.make_trial(key, wording) for key in keys)
        shown = islice((trial for trial in made if trial.file_name), self.limit)
        return {fingerprint([trial.digest(), study]): trial for trial in shown}


def sets_for_people(task: tasks.Task) -> tuple[str, ...]:
    return task.people.sets or tuple(task.sets)


def fingerprint(content: Any) -> str:
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:16]


def require_count(name: str, value: Any, least: int, most: int) -> None:
    if type(value) is not int or not least <= value <= most:
        raise VptError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r:.40}.")

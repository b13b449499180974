"""A trial is a row, and a task is a module that makes them."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from vpt.errors import VptError
from vpt.tasks.prompts import Prompts

Scene = dict[str, Any]


class TrialId(NamedTuple):
    """Enough to make a trial again. Written as `rotating-v1-test_2-s0-00017-visual`."""

    task: str
    version: int
    set: str
    seed: int
    number: int
    question: str

    def __str__(self) -> str:
        return f"{self.stimulus}-{self.question}"

    @property
    def stimulus(self) -> str:
        """What the questions about one scene share."""
        return f"{self.task}-v{self.version}-{self.set}-s{self.seed}-{self.number:05d}"

    @classmethod
    def parse(cls, text: str) -> "TrialId":
        if found := re.fullmatch(r"([a-z]+)-v(\d{1,4})-(\w+)-s(\d{1,20})-(\d{5,9})-(\w+)", text):
            task, version, set_name, seed, number, question = found.groups()
            key = cls(task, int(version), set_name, int(seed), int(number), question)
            if str(key) == text:
                return key
        raise VptError(f"{text[:80]!r} is not one of vpt's trial ids. Copy them from metadata.csv.")


@dataclass(frozen=True, slots=True)
class Trial:
    trial_id: str
    task: str
    set: str
    question: str
    system: str  # empty for no system prompt
    prompt: str
    options: tuple[str, ...]
    target: str
    file_name: str  # empty for a trial that is all text
    scene: Scene
    conditions: dict[str, Any] = field(default_factory=dict)  # further columns, such as `angle`
    picture_file: Path | None = None  # for other people's stimuli, which no scene draws

    def row(self) -> dict[str, Any]:
        """The trial as a row of the trial table."""
        return {
            "trial_id": self.trial_id,
            "task": self.task,
            "set": self.set,
            "question": self.question,
            **self.conditions,
            "system": self.system,
            "prompt": self.prompt,
            "options": "|".join(self.options),
            "target": self.target,
            "file_name": self.file_name,
            "scene": json.dumps(self.scene, separators=(",", ":")),
        }

    @classmethod
    def from_row(cls, row: Mapping[Any, Any], conditions: Sequence[str] = ()) -> "Trial":
        """The trial in a row of the trial table or the results table, with these further columns."""
        text = ("trial_id", "task", "set", "question", "system", "prompt", "target", "file_name")
        return cls(
            **{name: row[name] for name in text},
            options=tuple(row["options"].split("|")),
            scene=json.loads(row["scene"]),
            conditions={name: row[name] for name in conditions},
        )

    def digest(self) -> str:
        """Changes when anything that the model is shown changes, or the answer key does."""
        picture = self.conditions.get("picture_hash")  # for our own stimuli, the id says what is drawn
        shown = [self.trial_id, self.system, self.prompt, self.options, self.target, picture]
        return hashlib.sha256(json.dumps(shown).encode()).hexdigest()[:24]


class Task(Protocol):
    """What a task module provides."""

    VERSION: int  # raise it when a scene, picture or prompt changes: old results then stay apart
    SETS: tuple[str, ...]
    DEFAULT_SETS: tuple[str, ...]
    STRATEGIES: tuple[str, ...]  # without `guess`, which every task has
    PROTOCOL: str  # the paper's: "tools" or "direct"
    SAMPLING: dict[str, float]  # the paper's, where it differs from a service's defaults

    def trial_ids(self, preset: str, seed: int, sets: Sequence[str]) -> Iterator[TrialId]:
        """A preset's trials, in an order that is balanced wherever it is cut. A larger preset starts
        with a smaller one's. `screen` is chosen from these, so no task sees that name."""

    def make(self, key: TrialId, prompts: Prompts) -> Trial:
        """Raises VptError for a question that the set does not have."""

    def picture(self, scene: Scene) -> bytes:
        """PNG or JPEG."""

    def predict(self, trial: Trial, strategy: str) -> tuple[str, ...]:
        """The strategy's answer, or the answers among which it can only toss a coin."""


def angle_columns(angle: float) -> dict[str, float]:
    """`angle`, clockwise from facing away, and `disparity`, which folds it to 0-180."""
    angle = round(angle % 360, 6)
    return {"angle": angle, "disparity": round(min(angle, 360 - angle), 6)}


def assumed_heading(heading: float, strategy: str) -> tuple[float, ...]:
    """Where a strategy takes a figure to be facing. `mirror` is torn when it is exactly side-on."""
    if strategy == "perspective":
        return (heading,)
    disparity = angle_columns(heading)["disparity"]
    if strategy == "egocentric" or disparity < 90:
        return (0.0,)
    return (180.0,) if disparity > 90 else (0.0, 180.0)

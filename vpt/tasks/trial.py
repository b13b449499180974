"""A trial is a row."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from vpt.errors import VptError

Scene = dict[str, Any]
Choices = tuple[tuple[str, str], ...]  # variants: each key with its value, sorted

# Conditions of a task from a file, which may be edited or lost: what it said of the trial, and what it drew.
DECLARATION, DRAWING_HASH = "declaration", "drawing_hash"
# The conditions that every table of trials has. They are empty where a task lacks them.
COMMON_CONDITIONS = ("angle", "disparity", "format", "visual", "adjective", "view")
FIRST_PRACTICE = 2**20  # past the end of every preset, and at the start of each design's cycle
_VERSIONED = re.compile(r"[a-z0-9_]+-v(\d{1,4})-\w+-s\d")
_VARIANT = re.compile(r"--([a-z0-9_]+)-([a-z0-9_]+)")
_ID = re.compile(
    rf"([a-z][a-z0-9_]*)-v(\d{{1,4}})-(\w+)-s(\d{{1,20}})-(\d{{5,9}})-(\w+)((?:{_VARIANT.pattern})*)"
)


class TrialId(NamedTuple):
    """Enough to make a trial again. Written as `rotating-v1-test_2-s0-00017-visual`, and then any
    variants, such as `--size-256--steps-on`."""

    task: str
    version: int
    set: str
    seed: int
    number: int
    question: str
    variant: Choices = ()

    def __str__(self) -> str:
        return f"{self.stimulus}-{self.question}{id_suffix(self.variant)}"

    @property
    def stimulus(self) -> str:
        """What the questions about one scene share."""
        return f"{self.task}-v{self.version}-{self.set}-s{self.seed}-{self.number:05d}"

    @classmethod
    def parse(cls, text: str) -> "TrialId":
        if found := _ID.fullmatch(text):
            task, version, set_name, seed, number, question = found.groups()[:6]
            key = cls(task, int(version), set_name, int(seed), int(number), question, variant_in(text))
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

    @classmethod
    def of(cls, key: TrialId, **content: Any) -> "Trial":
        """The trial that `key` names. Give `prompt`, `options`, `target` and `scene`, and any other field."""
        usual: dict[str, Any] = {"system": "", "file_name": f"{key.stimulus}.png"}
        return cls(str(key), key.task, key.set, key.question, **(usual | content))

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
        declared = [name for name in (DECLARATION, DRAWING_HASH) if isinstance(row.get(name), str)]
        return cls(
            **{name: row[name] for name in text},
            options=tuple(row["options"].split("|")),
            scene=json.loads(row["scene"]),
            conditions={name: row[name] for name in (*conditions, *declared)},
        )

    def digest(self) -> str:
        """A hash of the answer key and of all that the model is shown."""
        # A built-in task has neither hash: its id says what is drawn.
        picture = self.conditions.get("picture_hash", self.conditions.get(DRAWING_HASH))
        shown = [self.trial_id, self.system, self.prompt, self.options, self.target, picture]
        return hashlib.sha256(json.dumps(shown).encode()).hexdigest()[:24]


def version_in(trial_id: str) -> int | None:
    """The version of the task that made a trial, if its id says."""
    found = _VERSIONED.match(trial_id)
    return int(found[1]) if found else None


def variant_in(trial_id: str) -> Choices:
    """The variants that an id names. So does the id of a probe, which begins with its trial's."""
    found = _ID.match(trial_id) if "--" in trial_id else None
    return tuple(sorted(dict(_VARIANT.findall(found[7])).items())) if found else ()


def twin_of(trial_id: str) -> str:
    """The id of the plain trial. A plain trial is its own twin."""
    return trial_id.replace(id_suffix(variant_in(trial_id)), "")


def practice_ids(scored: Trial) -> Iterator[TrialId]:
    """Trials that ask the same question, and that no preset has."""
    key = TrialId.parse(scored.trial_id)
    return (key._replace(number=number) for number in count(FIRST_PRACTICE))


def id_suffix(variant: Choices) -> str:
    return "".join(f"--{key}-{value}" for key, value in variant)


def variant_name(variant: Choices) -> str:
    """Such as "size=256, steps=on"."""
    return ", ".join(f"{key}={value}" for key, value in variant)


def angle_columns(angle: float) -> dict[str, float]:
    """`angle`, clockwise from facing away, and `disparity`, which folds it to 0-180."""
    angle = round(angle % 360, 6)
    return {"angle": angle, "disparity": round(min(angle, 360 - angle), 6)}

"""Perception: how a model does on trials that need no perspective taking."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vpt.analysis.accuracy import wilson

FEWEST = 8


class Control(NamedTuple):
    skill: str
    right: int
    total: int  # valid replies
    chance: float

    @property
    def state(self) -> str:
        """A fault is accuracy that is surely nearer to chance than to perfect; "doubtful" if only likely."""
        halfway = (1 + self.chance) / 2
        if self.total < FEWEST:
            return "too few"
        lower, upper = wilson(self.right, self.total)
        if upper < halfway:
            return "fault"
        if self.right / self.total < halfway:
            return "doubtful"
        return "passed" if lower > self.chance else "too few"


def controls(
    skills: Sequence[str], tested: np.ndarray, right: np.ndarray, chance: np.ndarray
) -> tuple[Control, ...]:
    """One model's controls, from its valid replies. `tested` is the skill that each reply alone tests."""
    return tuple(
        Control(skill, int(right[rows].sum()), int(rows.sum()), float(chance[rows].mean()))
        for skill in skills
        if (rows := tested == skill).any()
    )

"""Perception: how a model does on trials that need no perspective taking."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from vpt.results.intervals import wilson

FEWEST = 8
SKILLS = {  # by task, then by set and question
    "rotating": {
        ("control_1", "visual"): "read the symbol",
        ("control_1", "spatial"): "locate the symbol",
        ("control_2", "spatial"): "read the arrow",
        ("control_2", "visual"): "name the colour that the arrow points at",
    },
    "director": {
        ("plain", "image"): "find the item in the picture",
        ("plain", "ascii"): "find the item in the table",
    },
}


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
        if wilson(self.right, self.total)[1] < halfway:
            return "fault"
        return "doubtful" if self.right / self.total < halfway else "passed"


def is_control_set(table: pd.DataFrame) -> np.ndarray:
    """Sets that every strategy passes by design. They stay out of the mixture."""
    return table["set"].isin(["control_1", "control_2", "no_director"]).to_numpy()


def skills_tested(task: str, table: pd.DataFrame) -> np.ndarray:
    """For each row, the perceptual skill that it alone tests, or ""."""
    names = table["set"]
    if task == "director":
        # A hidden answer is left out even with no director: shunning closed cells is not poor sight.
        reversal = (table["adjective"] == "horizontal") & (table["view"] == "director")
        names = ((table["visual"] == "shared") & ~reversal).map({True: "plain", False: ""})
    asked = zip(names.tolist(), table["question"].tolist(), strict=True)
    return np.array([SKILLS.get(task, {}).get(pair, "") for pair in asked], object)


def controls(
    task: str, skills: np.ndarray, right: np.ndarray, option_counts: np.ndarray
) -> tuple[Control, ...]:
    """One model's controls, from its valid replies."""
    return tuple(
        Control(skill, int(right[rows].sum()), int(rows.sum()), float(np.mean(1 / option_counts[rows])))
        for skill in SKILLS.get(task, {}).values()
        if (rows := skills == skill).any()
    )

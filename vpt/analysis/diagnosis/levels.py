"""What the counts alone say: each level's outcome, and whether the model takes the other's view."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from vpt.analysis.accuracy import bin_middles
from vpt.analysis.score import estimate, mean_of
from vpt.tasks import Task

PASS = 0.875  # seven right in eight
SURELY_ABOVE = 0.75  # where the interval of a level that passes must start
OVERALL_ABOVE = 0.85  # and that of all test trials, for `yes`
NO_BETTER = 0.15  # above the baseline: where the interval of all test trials must end, for `no`
LEVELS_BELOW = 0.8  # and where that of each level must
ENOUGH_FOR_A_BASELINE = 16  # trials; on fewer, the baseline may be high by luck
FEWEST = 4  # replies to each level in each 45 degrees of disparity, for `yes`

Reason = Literal[
    "no tests",
    "all failed",
    "many failed",
    "invalid",
    "too easy",
    "few trials",
    "few people",
    "few at a turn",
]


class Word(NamedTuple):
    """Whether the model takes the other's view: `yes`, `partly`, `no` or `unknown`."""

    value: str
    reason: Reason | None = None  # for `unknown`
    level: str = ""  # for "few at a turn": which level, and where that 45 degrees of disparity starts
    turn: int = 0


@dataclass(frozen=True, eq=False)
class Level:
    """Some test trials, such as those of Level 2, or those on which the Director Task demands reversal."""

    name: str
    rows: pd.DataFrame
    accuracy: float
    lower: float
    upper: float
    baseline: float  # the egocentric strategy's accuracy, or a guess's if that is higher

    @classmethod
    def of(cls, name: str, rows: pd.DataFrame, *, by_question: bool = False) -> "Level":
        found = estimate(rows, by_question=by_question)
        baseline = np.nanmax(
            [mean_of(rows, column, by_question=by_question) for column in ("baseline", "chance")]
        )
        return cls(name, rows, found["accuracy"], found["lower"], found["upper"], baseline)

    @property
    def outcome(self) -> str:
        if self.accuracy >= PASS and self.lower >= SURELY_ABOVE:
            return "pass"
        return "fail" if self.upper < PASS else "open"


def levels_of(task: Task, tests: pd.DataFrame) -> list[Level]:
    """The levels of these answered test trials: the task's steps if it has any, or else its sets' levels."""
    if not task.breakdown.steps:
        names = tests["level"].astype(object).fillna("Test trials")
        return [Level.of(str(name), rows) for name, rows in tests.groupby(names.map(str))]
    needs = task.breakdown.steps(tests)
    alone = needs.sum(axis="columns") == 1
    weak = [step for step in needs if tests.loc[needs[step] & alone, "correct"].astype(float).mean() < PASS]
    # Where one step is weak, a trial that needs it says nothing of another.
    levels = []
    for step in needs:
        another_is_weak = any(other != step for other in weak)
        telling = needs[step] & alone if another_is_weak else needs[step]
        if telling.any():
            levels.append(Level.of(str(step), tests[telling]))
    return levels or [Level.of("Test trials", tests)]


def word_for(levels: list[Level], overall: Level, failed: pd.DataFrame, is_faulted: bool) -> Word:
    """Gives the word for these levels, by the rules in docs/diagnosis.md.

    `failed` has the test trials whose calls failed. `is_faulted` if something else rules out `yes`.
    """
    tests = overall.rows
    if (tests["status"] == "invalid").mean() > 0.5:
        return Word("unknown", "invalid")
    if overall.baseline >= PASS:
        return Word("unknown", "too easy" if len(tests) >= ENOUGH_FOR_A_BASELINE else "few trials")
    levels = [level for level in levels if level.baseline < PASS]
    lowest_question = tests.groupby(["set", "question"])["correct"].mean().min()
    if all(level.outcome == "pass" for level in levels) and not is_faulted:
        if lacking := _lacking(levels, failed):
            return lacking
        if overall.lower >= OVERALL_ABOVE and lowest_question >= PASS:
            return Word("yes")
    beats_baseline = any(level.lower > level.baseline for level in levels)
    room = 0 if beats_baseline else NO_BETTER
    if overall.upper < overall.baseline + room and all(level.upper < LEVELS_BELOW for level in levels):
        return Word("no")
    falls_short = is_faulted or any(level.outcome == "fail" for level in (*levels, overall))
    if beats_baseline and (falls_short or _has_failing_question(tests)):
        return Word("partly")
    return Word("unknown", "few people" if tests["participant"].notna().any() else "few trials")


def _has_failing_question(tests: pd.DataFrame) -> bool:
    return any(Level.of("", rows).outcome == "fail" for _, rows in tests.groupby(["set", "question"]))


def _lacking(levels: list[Level], failed: pd.DataFrame) -> Word | None:
    """Gives `unknown` if `yes` would rest on too few replies anywhere."""
    for level in levels:
        if len(failed) > len(level.rows) / 10:
            return Word("unknown", "many failed")
        if level.rows["disparity"].notna().any():
            counts = bin_middles(level.rows["disparity"], 45).value_counts()
            for turn in range(0, 180, 45):
                if counts.get(turn + 22.5, 0) < FEWEST:
                    return Word("unknown", "few at a turn", level.name, turn)
    return None

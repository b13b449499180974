"""One task's trials as arrays: what each strategy and fixed preference answers, and how to split them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from vpt.analysis.diagnosis.mixture import Mixture
from vpt.analysis.diagnosis.predicted import Predicted
from vpt.tasks.declaration import Task
from vpt.tasks.trial import Trial

FIXED = "fixed_answer"
PLACES = {"the first option listed": 0, "the last option listed": -1}


class Design:
    """Arrays run over distinct trials first and over their options last. Models of a task share one."""

    def __init__(self, task: Task, predicted: Sequence[Predicted], facts: pd.DataFrame) -> None:
        trials = [one.trial for one in predicted]
        self.components = [*task.all_strategies, FIXED]
        self.options = np.full((len(trials), max(len(trial.options) for trial in trials)), "", object)
        for row, trial in zip(self.options, trials, strict=True):
            row[: len(trial.options)] = trial.options
        gives = [self._marks([one.answers[name] for one in predicted]) for name in self.components[:-2]]
        given = np.stack([*gives, self.options != ""], axis=1)
        self.chances = given / given.sum(axis=2, keepdims=True)  # trial, strategy, option
        self.question = task.question_names(facts)
        self._find_habits(trials)

        # What the check of fit counts, and the groups of trials in which it counts them.
        self.events = {"was right": gives[0]}
        for name, marks in zip(self.components[1:], gives[1:], strict=False):
            self.events[f"gave the {name} answer"] = marks
        for name, answers in task.breakdown.events.items():
            self.events[name] = self._marks([answers(trial) for trial in trials])
        splits = (task.breakdown.splits or partial(_splits, task))(facts, "of " + self.question)
        self.splits = [pd.factorize(labels, use_na_sentinel=False) for labels in splits]

    def mixture(self, trials: np.ndarray, answers: np.ndarray) -> Mixture:
        """The mixture for these answers, each given as its place among its trial's options."""
        patterns, pattern = np.unique(self.chances[trials, :, answers], axis=0, return_inverse=True)
        # Each pattern comes twice: for an answer that is not the favourite, and for one that is.
        chances = np.column_stack([np.repeat(patterns, 2, axis=0), np.tile([0, 1], len(patterns))])
        outcome = 2 * pattern.reshape(-1, 1) + (self.habits[trials] == answers[:, None])
        counts = np.zeros((*self.prior.shape, len(chances)))
        np.add.at(counts, (self.group[trials, None], np.arange(self.prior.shape[1]), outcome), 1)
        return Mixture(chances, counts, self.prior)

    def expected(self, trials: np.ndarray, mixture: Mixture) -> np.ndarray:
        """The fitted chance of each option of these trials."""
        favoured = np.zeros(self.options[trials].shape)
        belief = mixture.posterior[self.group[trials]]
        for habit, chance in zip(self.habits[trials].T, belief.T, strict=True):
            favoured[np.arange(len(trials)), habit] += chance
        return mixture.weights[:-1] @ self.chances[trials] + mixture.weights[-1] * favoured

    def favourites(self, trials: np.ndarray, mixture: Mixture) -> list[str]:
        """The fixed answers that are clear, the most used first."""
        posterior, found = mixture.posterior, []
        for group in np.argsort(-np.bincount(self.group[trials]), kind="stable"):
            if posterior[group].max() > 0.95 and group in self.group[trials]:
                found.append(self.habit_names[group][posterior[group].argmax()])
        return list(dict.fromkeys(found))

    def _marks(self, answers: Sequence[Sequence[str]]) -> np.ndarray:
        return np.array(
            [[o in given for o in row] for row, given in zip(self.options.tolist(), answers, strict=True)]
        )

    def _find_habits(self, trials: Sequence[Trial]) -> None:
        """Each question has a favourite for each set of options: a word or, if they are shuffled, a place."""
        lists = list(zip(self.question, (trial.options for trial in trials), strict=True))
        groups: dict[tuple[str, tuple[str, ...]], list[tuple[str, ...]]] = {}
        for question, options in dict.fromkeys(lists):
            groups.setdefault((question, tuple(sorted(options))), []).append(options)
        self.habit_names = [[*words, *(PLACES if len(o) > 1 else ())] for (_, words), o in groups.items()]
        most = max(map(len, self.habit_names))
        self.prior = np.array([(np.arange(most) < len(names)) / len(names) for names in self.habit_names])
        rows = {}
        for group, ((question, words), orders) in enumerate(groups.items()):
            for order in orders:
                places = [*map(order.index, words), *(place % len(order) for place in PLACES.values())]
                rows[question, order] = [group, *(places + [0] * most)[:most]]
        table = np.array([rows[one] for one in lists])
        self.group, self.habits = table[:, 0], table[:, 1:]


def _splits(task: Task, facts: pd.DataFrame, of: pd.Series) -> list[pd.Series]:
    """Ways to group the trials, as labels that finish the phrase "on trials ...". Coarse ones come first."""
    answer = " whose answer is " + facts["target"]
    conditions = [
        f"whose {name} is " + facts[name].map(str) for name in task.breakdown.conditions if name in facts
    ]
    if "angle" not in facts or facts["angle"].isna().all():
        return [of, *conditions, of + answer]
    angle = facts["angle"].astype(float)
    ways = ["away or towards the viewer", "right", "left"]
    side = np.select([angle % 180 == 0, angle < 180, angle > 180], ways, "an unknown way")
    facing = "with the figure facing " + pd.Series(side, index=facts.index, dtype="str")
    if task.breakdown.exact_angles:
        at = angle.map("at {:.0f}°".format)
    else:
        at = (angle // 45 * 45).map(lambda low: f"at {low:.0f}° to {low + 45:.0f}°")
    at = at.where(angle.notna(), "at an unknown angle")
    return [of, facing, at, *conditions, of + answer, of + " " + at, of + " " + facing + answer]

"""Fits each model's answers as a mixture of strategies, a fixed answer and guessing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from vpt import tasks
from vpt.analysis.diagnosis.check import Misfit, check_fit
from vpt.analysis.diagnosis.controls import Control, controls
from vpt.analysis.diagnosis.design import Design
from vpt.analysis.diagnosis.mixture import Mixture
from vpt.analysis.diagnosis.predicted import predictions
from vpt.analysis.names import ordered, pooled_names
from vpt.tasks.declaration import Task

FEWEST = 20  # valid answers, below which no strategy is named


class Weight(NamedTuple):
    weight: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Fit:
    """The mixture for one set of answers."""

    answers: int
    components: list[str]
    mixture: Mixture = field(repr=False)
    favourites: list[str]
    misfit: Misfit

    @cached_property
    def weights(self) -> dict[str, Weight]:
        return {name: weight_of(self.mixture, [k]) for k, name in enumerate(self.components)}

    @cached_property
    def present(self) -> dict[str, float]:
        """The lower end of each interval that excludes 0, the heaviest component first."""
        weights = self.mixture.weights
        order = np.argsort(-weights, kind="stable").tolist()
        least = {self.components[k]: min(weights[k], self.mixture.lower([k])) for k in order}
        return {name: lower for name, lower in least.items() if lower > 0}

    @cached_property
    def tied(self) -> dict[tuple[str, ...], Weight]:
        """Groups of which some member is needed, though the trials can't say which."""
        spare = [k for k, weight in enumerate(self.weights.values()) if weight.lower == 0]
        groups = _tied(self.mixture, spare)
        return {tuple(self.components[k] for k in group): weight_of(self.mixture, group) for group in groups}

    @property
    def named(self) -> str | None:
        """The component whose interval lies above all the others', if the mixture explains the answers."""
        if self.answers < FEWEST or self.misfit.unexplained:
            return None
        # Each end of an interval takes several fits, so only those that decide the matter are worked out.
        weights = self.mixture.weights
        best, *others = np.argsort(-weights, kind="stable").tolist()
        least = min(weights[best], self.mixture.lower([best]))
        clear = all(least > weights[k] and least > self.mixture.upper([k]) for k in others)
        return self.components[best] if clear else None


@dataclass(frozen=True)
class Diagnosis:
    model: str
    task: str
    source: str
    replies: int  # failed calls are not replies
    invalid: int
    screen: int
    without_scene: int  # valid answers to test trials on which no strategy can be worked out
    controls: tuple[Control, ...]
    fit: Fit | None  # None without a valid answer to fit
    parts: dict[str, Fit]  # each question alone, if one mixture does not explain them together
    declared: Task = field(repr=False, compare=False)
    fitted: pd.DataFrame = field(repr=False, compare=False)  # the rows fitted, with `expected` accuracy

    @property
    def named(self) -> str | None:
        return self.fit.named if self.fit else None

    @property
    def unexplained(self) -> bool:
        return bool(self.fit and self.fit.answers >= FEWEST and self.fit.misfit.unexplained)

    @property
    def perception_fault(self) -> bool:
        return any(control.state == "fault" for control in self.controls)


def diagnose(table: pd.DataFrame) -> list[Diagnosis]:
    """A diagnosis for each model and task of a results table. All people are one model, "People".

    Failed calls are ignored. Invalid replies are counted and then left out, since they name no answer to
    explain, so weights are shares of the valid answers. Trials of the `screen` preset are included.
    """
    replies = table[table["status"] != "failed"]
    by_task = replies.assign(model=pooled_names(replies)).groupby("task", sort=False, observed=True)
    found = [one for name, rows in by_task for one in _diagnose_task(tasks.declared(str(name), rows), rows)]
    models = ordered(one.model for one in found)
    return sorted(found, key=lambda one: models.index(one.model))


def _diagnose_task(task: Task, rows: pd.DataFrame) -> Iterator[Diagnosis]:
    valid = (rows["status"] == "answered").to_numpy()
    control_sets = [name for name, one in task.sets.items() if one.is_control]
    tested = valid & ~rows["set"].isin(control_sets).to_numpy()
    design, trial, answer = _encode(task, rows, tested)
    rows = rows.astype({"correct": bool})
    skills, right = np.array(task.skills_tested(rows), object), rows["correct"].to_numpy()
    chance, screen = 1 / (rows["options"].str.count(r"\|").to_numpy() + 1), rows["screen"].to_numpy()
    for model, own in rows.groupby("model", sort=False, observed=True).indices.items():
        answered, used = own[valid[own]], own[trial[own] >= 0]
        fit, parts, expected = None, {}, np.empty(0)
        if design and len(used):
            fit, expected = _fit(design, trial[used], answer[used])
            if fit.misfit.unexplained:
                parts = _fit_apart(design, trial[used], answer[used])
        yield Diagnosis(
            model=str(model),
            task=task.name,
            source=rows["source"].iloc[own[0]],
            replies=len(own),
            invalid=len(own) - len(answered),
            screen=int(screen[own].sum()),
            without_scene=int(tested[own].sum()) - len(used),
            controls=controls(task.skills, skills[answered], right[answered], chance[answered]),
            fit=fit,
            parts=parts,
            declared=task,
            fitted=rows.iloc[used].assign(expected=expected),
        )


def _encode(
    task: Task, rows: pd.DataFrame, tested: np.ndarray
) -> tuple[Design | None, np.ndarray, np.ndarray]:
    """The design, each row's trial in it (-1 if none), and its answer's place among the options."""
    trial, answer = np.full(len(rows), -1), np.zeros(len(rows), int)
    predicted, which = predictions(rows[tested])
    known = np.array([bool(one.answers) for one in predicted], bool)
    if not known.any():
        return None, trial, answer
    trial[tested] = np.where(known, known.cumsum() - 1, -1)[which]
    used = np.flatnonzero(trial >= 0)
    first = used[np.unique(trial[used], return_index=True)[1]]
    design = Design(task, [one for one in predicted if one.answers], rows.iloc[first].reset_index(drop=True))
    answer[used] = (design.options[trial[used]] == rows["answer"].to_numpy(object)[used, None]).argmax(axis=1)
    return design, trial, answer


def _fit(design: Design, trials: np.ndarray, answers: np.ndarray) -> tuple[Fit, np.ndarray]:
    """The fit, and the chance that it gives each answer of being right."""
    mixture = design.mixture(trials, answers)
    expected = design.expected(trials, mixture)
    misfit = check_fit(design, trials, answers, expected)
    fit = Fit(len(trials), design.components, mixture, design.favourites(trials, mixture), misfit)
    return fit, (expected * design.events["was right"][trials]).sum(axis=1)


def _fit_apart(design: Design, trials: np.ndarray, answers: np.ndarray) -> dict[str, Fit]:
    question = design.question.to_numpy(object)[trials]
    names = sorted(set(question))
    parts = {name: question == name for name in names if len(names) > 1}
    return {name: _fit(design, trials[own], answers[own])[0] for name, own in parts.items()}


def weight_of(mixture: Mixture, components: list[int]) -> Weight:
    weight = min(1.0, float(mixture.weights[components].sum()))
    lower, upper = mixture.interval(components)
    return Weight(weight, min(lower, weight), max(upper, weight))


def _tied(mixture: Mixture, dispensable: list[int]) -> list[list[int]]:
    """The smallest groups that the fit needs though it can spare any one member, joined if they overlap."""
    if len(dispensable) < 2 or not mixture.needs(dispensable):
        return []
    smallest: list[set[int]] = []
    for size in range(2, len(dispensable) + 1):
        for group in combinations(dispensable, size):
            if not any(known <= set(group) for known in smallest) and mixture.needs(group):
                smallest.append(set(group))
    joined: list[set[int]] = []
    for members in smallest:
        overlapping = [known for known in joined if known & members]
        joined = [known for known in joined if not known & members] + [members.union(*overlapping)]
    return [sorted(members) for members in joined]

"""Where errors cluster, and whether a fitted account reproduces the answers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaln, comb, logsumexp

from vpt.analysis.diagnosis.likelihood import AskedQuestion
from vpt.tasks import Task

WIDE_GAP = 0.15  # between the answers and the fit, on some kind of trial
_TURNED = {
    (45, 135): "is side-on",
    (60, 120): "is within 30° of side-on",
    (0, 45): "has turned 45° or less",
    (0, 90): "has turned 90° or less",
    (45, 180): "has turned 45° or more",
    (90, 180): "has turned 90° or more",
    (135, 180): "has turned 135° or more",
    (45, 90): "has turned 45° to 90°",
    (90, 135): "has turned 90° to 135°",
}


class Subset(NamedTuple):
    """One kind of trial."""

    words: str  # such as "when the figure is side-on"; empty for all trials
    rows: np.ndarray  # true or false for each
    shown_by: Mapping[str, str]  # the explorer's filters for it


class Cluster(NamedTuple):
    subset: Subset
    questions: list[AskedQuestion]
    rows: np.ndarray
    excess: float  # its rate, less that elsewhere
    log_odds: float  # that some subset differs from the rest, against that none does


def subsets_of(task: Task, table: pd.DataFrame) -> list[Subset]:
    """The ways to pick trials, by heading, condition and right answer. The plainest come first."""
    subsets = [Subset("", np.ones(len(table), bool), {}), *_by_angle(table["angle"].to_numpy(float))]
    for words, filters in task.breakdown.kinds.items():
        if set(filters) <= set(table):
            rows = np.all([table[name].to_numpy(object) == value for name, value in filters.items()], axis=0)
            subsets.append(Subset(words, rows, filters))
    columns = [] if task.breakdown.kinds else [name for name in task.breakdown.conditions if name in table]
    for name in [*columns, "target"]:
        codes, values = pd.factorize(table[name])
        for code, value in enumerate(values if len(values) <= 16 else ()):
            words = f"when the {'answer' if name == 'target' else name} is {value}"
            subsets.append(Subset(words, codes == code, {} if name == "target" else {name: str(value)}))
    distinct: dict[bytes, Subset] = {}
    for subset in subsets:
        distinct.setdefault(subset.rows.tobytes(), subset)
    return [subset for subset in distinct.values() if subset.rows.any()]


def _by_angle(angle: np.ndarray) -> Iterator[Subset]:
    disparity = np.minimum(angle, 360 - angle)
    for (low, high), words in {(90, 90): "is exactly side-on", **_TURNED}.items():
        shown = {"angle": f"{low}-{high},{360 - high}-{360 - low}"}
        yield Subset(f"when the figure {words}", (low <= disparity) & (disparity <= high), shown)
    upright = (disparity <= 45) | (disparity >= 135)
    yield Subset("when the figure faces roughly up or down", upright, {"angle": "315-45,135-225"})
    diagonals = ",".join(f"{middle - 20}-{middle + 20}" for middle in range(45, 360, 90))
    yield Subset("when the figure faces a corner", abs(angle % 90 - 45) <= 20, {"angle": diagonals})
    for width in (180, 135, 90, 45):
        for start in range(0, 360, 45):
            end = (start + width) % 360 or 360
            words = f"when the figure is turned {start}° to {end}° clockwise"
            yield Subset(words, (angle - start) % 360 <= width, {"angle": f"{start}-{end}"})


def densest(
    happened: np.ndarray, weights: np.ndarray, questions: Sequence[AskedQuestion], subsets: Sequence[Subset]
) -> Cluster | None:
    """The subset and the questions that best part these questions' replies into two rates."""
    marks = np.array([subset.rows for subset in subsets])
    total = np.column_stack([marks[:, one.rows] @ weights[one.rows] for one in questions])
    count = np.column_stack([marks[:, one.rows] @ (weights * happened)[one.rows] for one in questions])
    all_total, all_count = total[0].sum(), count[0].sum()
    # For each subset, the best questions are those with the highest rates: so try the first 1, 2, and so on.
    order = np.argsort(-count / (total + 1e-9), axis=1, kind="stable")
    total, count = (np.take_along_axis(one, order, axis=1).cumsum(axis=1) for one in (total, count))
    rest_total, rest_count = all_total - total, all_count - count
    excess = count / (total + 1e-9) - rest_count / (rest_total + 1e-9)
    usable = (excess > 0) & (rest_total > 0.5)
    if not usable.any():
        return None
    logs = _evidence(count, total) + _evidence(rest_count, rest_total) - _evidence(all_count, all_total)
    logs -= np.log(len(questions) * comb(len(questions), np.arange(1, len(questions) + 1)))
    logs[1:] -= np.log(max(1, len(subsets) - 1))  # the search pays for each place that it looks
    logs = np.where(usable, logs - np.log(2), -np.inf)
    best = which, last = divmod(int(logs.argmax()), len(questions))
    chosen = [questions[n] for n in sorted(order[which, : last + 1]) if marks[which, questions[n].rows].any()]
    rows = np.concatenate([question.rows for question in chosen])
    return Cluster(subsets[which], chosen, rows[marks[which, rows]], excess[best], float(logsumexp(logs)))


def _evidence(count: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The log marginal likelihood of one unknown rate, under Jeffreys's prior."""
    return betaln(np.maximum(count, 0) + 0.5, np.maximum(total - count, 0) + 0.5) - np.log(np.pi)


def misfit(observed: np.ndarray, expected: np.ndarray, weights: np.ndarray) -> float:
    """The one check of fit: the largest z of any wide gap between an outcome's count and the fit's.

    `observed` and `expected` run over trials and outcomes, with NaN where a trial cannot have the outcome.
    `weights` runs over subsets and trials.
    """
    possible = ~np.isnan(expected)
    seen, due = np.where(possible, observed, 0), np.where(possible, expected, 0)
    gap = np.abs(weights @ (seen - due))
    # The 1 stops a slip or two from counting as proof where the fit expects almost none.
    spread = np.sqrt(weights @ (due * (1 - due)).clip(0) + 1)
    spread[0, 0] /= 1.5  # the accuracy on all trials is not picked from many, so less proves a gap
    return float((gap / spread)[gap > WIDE_GAP * (weights @ possible)].max(initial=0))

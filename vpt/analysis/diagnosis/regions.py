"""Where something happens more than elsewhere: giving no answer, or erring as no finding explains."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaln, comb, logsumexp

from vpt.analysis.diagnosis.staged import Question
from vpt.tasks.task import Task

_FACING = {
    (315, 45): "faces away",
    (45, 135): "faces right",
    (0, 180): "faces at all to the right",
    (135, 225): "faces the viewer",
    (225, 315): "faces left",
    (180, 0): "faces at all to the left",
}
_TURNED = {
    (45, 135): "is side-on",
    (60, 120): "is within 30° of side-on",
    (45, 180): "has turned 45° or more",
    (90, 180): "has turned 90° or more",
    (0, 90): "has turned 90° or less",
}


class Kind(NamedTuple):
    """Some of a task's trials."""

    words: str  # such as "when the figure faces left"; empty for all trials
    rows: np.ndarray  # true or false for each
    shown_by: Mapping[str, str]  # the explorer's nearest filters


class Region(NamedTuple):
    kind: Kind
    questions: list[Question]
    rows: np.ndarray
    rate: float
    elsewhere: float
    log_odds: float  # that some region differs from the rest, against that none does


def kinds_of(task: Task, facts: pd.DataFrame) -> list[Kind]:
    """The ways to pick trials, the plainest first."""
    kinds = [Kind("", np.ones(len(facts), bool), {})]
    if "angle" in facts and facts["angle"].notna().any():
        kinds += _by_angle(facts["angle"].to_numpy(float), task.breakdown.exact_angles)
    for words, filters in task.breakdown.kinds.items():
        if set(filters) <= set(facts):
            rows = np.all([facts[name].to_numpy(object) == value for name, value in filters.items()], axis=0)
            kinds.append(Kind(words, rows, filters))
    columns = [] if task.breakdown.kinds else [name for name in task.breakdown.conditions if name in facts]
    for name in [*columns, "target"]:
        codes, values = pd.factorize(facts[name])
        for code, value in enumerate(values if len(values) <= 16 else ()):
            words = f"when the {'answer' if name == 'target' else name} is {value}"
            kinds.append(Kind(words, codes == code, {} if name == "target" else {name: str(value)}))
    for labels in task.breakdown.splits(facts, "of " + facts["question"]) if task.breakdown.splits else ():
        codes, values = pd.factorize(labels)
        if len(values) <= 8:
            kinds += [Kind(f"on trials {value}", codes == code, {}) for code, value in enumerate(values)]
    distinct: dict[bytes, Kind] = {}
    for kind in kinds:
        distinct.setdefault(kind.rows.tobytes(), kind)
    return [kind for kind in distinct.values() if kind.rows.any()]


def _by_angle(angle: np.ndarray, exact: bool) -> Iterator[Kind]:
    disparity = np.minimum(angle, 360 - angle)
    for (low, high), words in _TURNED.items():
        shown = f"{low}-{360 - low}" if high == 180 else f"{low}-{high}"
        yield Kind(f"when the figure {words}", (low <= disparity) & (disparity <= high), {"angle": shown})
    for start in range(0, 360, 45):
        for width in (0, 45, 90, 135) if exact else (45, 90, 135, 180):
            end = (start + width) % 360
            degrees = f"{start}° to {end or 360}°" if width else f"{start}°"
            plain = f"is turned {degrees} clockwise"
            words = plain if exact else _FACING.get((start, end), plain)
            shown = f"{start}-{end or 360}" if width else str(start)
            yield Kind(f"when the figure {words}", (angle - start) % 360 <= width, {"angle": shown})


def densest(
    happened: np.ndarray, weights: np.ndarray, questions: Sequence[Question], kinds: Sequence[Kind]
) -> Region | None:
    """The kind of trial and the questions that best part these questions' replies into two rates."""
    marks = np.array([kind.rows for kind in kinds])
    total = np.column_stack([marks[:, one.rows] @ weights[one.rows] for one in questions])
    count = np.column_stack([marks[:, one.rows] @ (weights * happened)[one.rows] for one in questions])
    all_total, all_count = total[0].sum(), count[0].sum()
    # For each kind, the best questions are those with the highest rates: so try the first 1, 2, and so on.
    order = np.argsort(-count / (total + 1e-9), axis=1, kind="stable")
    total, count = (np.take_along_axis(one, order, axis=1).cumsum(axis=1) for one in (total, count))
    rest_total, rest_count = all_total - total, all_count - count
    rate, elsewhere = count / (total + 1e-9), rest_count / (rest_total + 1e-9)
    usable = (rate > elsewhere) & (rest_total > 0.5)
    if not usable.any():
        return None
    logs = _evidence(count, total) + _evidence(rest_count, rest_total) - _evidence(all_count, all_total)
    logs -= np.log(len(questions) * comb(len(questions), np.arange(1, len(questions) + 1)))
    logs[1:] -= np.log(max(1, len(kinds) - 1))
    logs = np.where(usable, logs - np.log(2), -np.inf)
    best = which, last = divmod(int(logs.argmax()), len(questions))
    chosen = [questions[n] for n in sorted(order[which, : last + 1])]
    chosen = [one for one in chosen if marks[which, one.rows].any()]
    rows = np.concatenate([one.rows for one in chosen])
    rates = float(rate[best]), float(elsewhere[best])
    return Region(kinds[which], chosen, rows[marks[which, rows]], *rates, float(logsumexp(logs)))


def _evidence(count: np.ndarray, total: np.ndarray) -> np.ndarray:
    """For one unknown rate, under Jeffreys's prior."""
    return betaln(np.maximum(count, 0) + 0.5, np.maximum(total - count, 0) + 0.5) - np.log(np.pi)


def worst_misfit(
    right: np.ndarray, expected: np.ndarray, weights: np.ndarray, question: Question, kinds: Sequence[Kind]
) -> tuple[Kind, float, float] | None:
    """The kind of trial on which the fit is furthest from the replies, with the observed and fitted accuracy.

    None unless the gap is 15 points or more, and 4 standard errors.
    """
    rows = question.rows[~np.isnan(expected[question.rows])]
    marks, fitted = np.array([kind.rows[rows] for kind in kinds]) * weights[rows], expected[rows]
    total, seen, due = marks.sum(axis=1), marks @ right[rows], marks @ fitted
    # The 1 stops a slip or two from counting as proof where the fit expects almost none.
    z = np.abs(seen - due) / np.sqrt(marks @ (fitted * (1 - fitted)).clip(0) + 1)
    z[np.abs(seen - due) < 0.15 * total] = 0
    worst = int(z.argmax())
    return (kinds[worst], seen[worst] / total[worst], due[worst] / total[worst]) if z[worst] > 4 else None

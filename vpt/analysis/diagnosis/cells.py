"""A judgement's accuracies, observed and fitted, as tidy rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from vpt.analysis.diagnosis.findings import Finding
from vpt.analysis.diagnosis.judging import Judgement, rows_of
from vpt.analysis.diagnosis.staged import Question

Cell = dict[str, Any]
ALL = "all trials"


def accuracy_cells(one: Judgement) -> list[Cell]:
    """For each test question, and each control with a finding: by how far the figure turns, or by demand."""
    columns = _conditions(one, folded=True)
    faulted = {question for finding in one.findings for question in finding.questions}
    return [
        {"question": _title(question), **cell}
        for question in one.questions
        if not question.is_control or question in faulted
        for cell in _cells(one, question.rows, columns)
    ]


def curve(one: Judgement, finding: Finding) -> list[Cell]:
    """On a finding's questions together: by the way that the figure faces, or by demand."""
    return list(_cells(one, rows_of(finding.questions), _conditions(one, folded=False)))


def _title(question: Question) -> str:
    kind = "Control" if question.is_control else question.level
    return f"{kind}: {question.label}" if kind else question.label


def _conditions(one: Judgement, folded: bool) -> list[tuple[str, float | None, np.ndarray]]:
    """Each condition's name, its angle if it has one, and its trials. Every trial is in one."""
    breakdown, facts = one.model.task.breakdown, one.facts
    found: list[tuple[str, float | None, np.ndarray]] = []
    if breakdown.demands:
        demands = breakdown.demands(facts)
        found = [(str(name).lower(), None, (demands == name).to_numpy()) for name in demands.cat.categories]
    elif "angle" in facts:
        angle = pd.to_numeric(facts["angle"]).to_numpy(float)
        angle = np.minimum(angle, 360 - angle) if folded else angle
        if breakdown.exact_angles:
            found = [(f"{at:g}°", float(at), angle == at) for at in np.unique(angle[~np.isnan(angle)])]
        else:
            start = np.maximum(np.ceil(angle / 45) - 1, 0) * 45  # a bin includes its upper edge
            found = [(f"{at}–{at + 45}°", at + 22.5, start == at) for at in range(0, 360, 45)]
    placed = np.any([np.zeros(len(facts), bool), *(rows for *_, rows in found)], axis=0)
    return [*found, ("other" if placed.any() else ALL, None, ~placed)]


def _cells(
    one: Judgement, rows: np.ndarray, conditions: list[tuple[str, float | None, np.ndarray]]
) -> Iterator[Cell]:
    for place, (name, angle, marks) in enumerate(conditions):
        if len(own := rows[marks[rows]]):
            _, lower, upper = one.accuracy(own)
            accuracy = float(one.right[own].mean())
            yield {
                "condition": name,
                "order": place,
                "angle": angle,
                "n": len(own),
                "accuracy": accuracy,
                "lower": min(lower, accuracy),
                "upper": max(upper, accuracy),
                "chance": float(one.chance[own].mean()),
                "fitted": _fitted(one, own),
            }


def _fitted(one: Judgement, rows: np.ndarray) -> float | None:
    """The fit is of the answers that were given, so an invalid reply is wrong in it too."""
    answered = one.valid[rows].mean()
    if not answered:
        return 0.0
    expected = one.expected[rows][~np.isnan(one.expected[rows])]
    return float(expected.mean() * answered) if len(expected) else None

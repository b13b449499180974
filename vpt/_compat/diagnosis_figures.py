"""`vpt.analysis.diagnosis_figures`, drawn more plainly. Notebook 07 has the full figures."""

from collections.abc import Sequence

import pandas as pd
import seaborn.objects as so
from matplotlib.figure import Figure

from vpt import tasks
from vpt._compat import curves, style
from vpt.analysis.diagnosis.fit import Diagnosis
from vpt.analysis.diagnosis.frames import weights_table

TASK_NAMES = {name: tasks.get(name).title for name in tasks.TASKS}


def plot_weights(diagnoses: Sequence[Diagnosis]) -> Figure:
    weights = weights_table(diagnoses)
    plot = so.Plot(weights, x="strategy", y="weight").facet(row="task").share(x=False)
    plot = plot.add(so.Range(), so.Dodge(), ymin="lower", ymax="upper", color="model")
    return style.as_figure({"": plot.add(so.Dot(), so.Dodge(), color="model").label(y="Share of answers")})


def fitted_curves(one: Diagnosis) -> pd.DataFrame:
    """Observed and `expected` accuracy for each `panel` (a question) and `x` (an angle, or a demand)."""
    rows, breakdown = one.fitted, one.declared.breakdown
    if breakdown.demands:
        x = breakdown.demands(rows).cat.codes
    else:
        turned = (rows["angle"] + 90) % 360 - 90
        x = turned if breakdown.exact_angles else turned // 45 * 45 + 22.5
    rows = rows.assign(panel=one.declared.question_names(rows), x=x)
    expected = rows.groupby(["panel", "x"])["expected"].mean().reset_index()
    return curves.accuracy(rows, ["panel", "x"]).merge(expected)


def plot_fitted(diagnoses: Sequence[Diagnosis]) -> Figure:
    """For diagnoses of one task: a panel for each question."""
    tables = [fitted_curves(one).assign(model=one.model) for one in diagnoses if one.fit]
    cells, label = pd.concat(tables, ignore_index=True), "Heading, clockwise from facing away (°)"
    if demands := diagnoses[0].declared.breakdown.demands:
        cells["x"] = pd.Categorical.from_codes(cells["x"], dtype=demands(diagnoses[0].fitted).dtype)
        label = "What the trial demands"
    return _points_and_lines(cells, "x", "panel", label)


def plot_published(cells: pd.DataFrame) -> Figure:
    """`fit_published`'s curves for one test: a panel for each question."""
    return _points_and_lines(cells, "bin", "question", "Angular disparity (°)")


def _points_and_lines(cells: pd.DataFrame, x: str, panel: str, label: str) -> Figure:
    plot = so.Plot(cells, x=x, y="accuracy").facet(col=panel, wrap=4).label(x=label, y="Proportion correct")
    plot = plot.add(so.Line(), y="expected", color="model").add(so.Dot(pointsize=3), color="model")
    plot = plot.add(so.Range(linewidth=0.6), ymin="lower", ymax="upper", color="model")
    return style.as_figure({"Points: observed. Lines: the best mixture.": plot})

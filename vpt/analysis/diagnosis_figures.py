"""Figures of a diagnosis. Observations are dark points, and what a mixture predicts is a coloured line."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from vpt.analysis import curves, style
from vpt.analysis.diagnosis.fit import Diagnosis
from vpt.analysis.diagnosis.published import BINS, strategy_accuracies

TASK_NAMES = {"rotating": "Rotating Figure", "director": "Director", "avatar": "Avatar"}
DEMANDS = ("Neither", "Occlusion", "Reversal", "Both")
_OBSERVED: dict[str, Any] = {
    "color": style.INK,
    "marker": "o",
    "markersize": 2.4,
    "linestyle": "none",
    "zorder": 3,
}
_FADED = 0.4


def plot_weights(diagnoses: Sequence[Diagnosis]) -> Figure:
    """A panel for each task, with each model's weights and their intervals."""
    fits = {(one.task, one.model): one.fit for one in diagnoses if one.fit}
    unexplained = {(one.task, one.model) for one in diagnoses if one.unexplained}
    shown = [task for task in TASK_NAMES if any(key[0] == task for key in fits)]
    everyone = style.ordered(model for _, model in fits)
    figure, axes = style.panels(1, max(1, len(shown)), height=2 + 0.4 * len(everyone))
    for ax, task in zip(axes[0], shown, strict=False):
        models = [model for model in everyone if (task, model) in fits]
        names = fits[task, models[0]].components
        for place, model in enumerate(models):
            weight, lower, upper = np.array(list(fits[task, model].weights.values())).T
            rows = np.arange(len(names)) + 0.8 * ((place + 0.5) / len(models) - 0.5)
            look = style.look(model) | {
                "linestyle": "none",
                "alpha": _FADED if (task, model) in unexplained else 1,
            }
            ax.hlines(rows, lower, upper, color=look["color"], alpha=look["alpha"], linewidth=1)
            ax.plot(weight, rows, clip_on=False, **look)
        for row in range(0, len(names), 2):
            ax.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
        ax.set_yticks(range(len(names)), [name.replace("_", "\n") for name in names])
        ax.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "1"])
        ax.set(title=TASK_NAMES[task], xlabel="Share of answers", xlim=(-0.04, 1.04))
        ax.set_ylim(len(names) - 0.5, -0.5)
        ax.tick_params(axis="y", length=0)
    if not shown:
        style.nothing_to_show(axes[0, 0], "No answers to fit")
    elif len(shown) > 1:
        style.letter(axes)
    faded = Line2D([], [], color=style.INK, marker="o", alpha=_FADED, label="Faded: no mixture fits")
    style.legend(figure, everyone, extra=[faded] * bool(unexplained))
    return figure


def fitted_curves(one: Diagnosis) -> pd.DataFrame:
    """Observed and `expected` accuracy for each `panel` (a question) and `x` (an angle, or a demand)."""
    rows = one.fitted
    if one.task == "director":
        reversal = (rows["adjective"] == "horizontal") & (rows["view"] == "director")
        x = (rows["visual"] == "different") + 2 * reversal.astype(int)
    else:
        turned = (rows["angle"] + 90) % 360 - 90  # the paper's axis runs from -90 to 270
        x = turned if one.task == "avatar" else turned // 45 * 45 + 22.5
    rows = rows.assign(panel=one.declared.question_names(rows), x=x)
    expected = rows.groupby(["panel", "x"])["expected"].mean().reset_index()
    return curves.accuracy(rows, ["panel", "x"]).merge(expected)


def plot_fitted(diagnoses: Sequence[Diagnosis]) -> Figure:
    """For diagnoses of one task: a row for each model, and a column for each question."""
    task = diagnoses[0].task
    tables = {one.model: fitted_curves(one) for one in diagnoses if one.fit}
    panels = sorted({panel for table in tables.values() for panel in table["panel"]})
    height = 1.05 + 0.95 * len(tables)
    figure, axes = style.panels(len(tables), len(panels), height=height, sharex=True, sharey=True)
    for row, model in zip(axes, style.ordered(tables), strict=True):
        for ax, panel in zip(row, panels, strict=True):
            cells = tables[model][tables[model]["panel"] == panel]
            _draw(ax, cells["x"], cells, model, joined=task != "director" and len(cells) > 1)
        row[0].set_ylabel("Accuracy")
        name = textwrap.fill(style.label(model).replace(r"\$", "$"), 13).replace("$", r"\$")
        row[-1].annotate(name, (1, 0.5), (5, 0), "axes fraction", "offset points", va="center", fontsize=7)
    for ax, panel in zip(axes[0], panels, strict=True):
        ax.set_title(_title(task, panel), fontsize=7.5)
    if task == "director":
        axes[0, 0].set_xticks(range(len(DEMANDS)), DEMANDS)
        axes[0, 0].set_xlim(-0.4, len(DEMANDS) - 0.6)
    else:
        axes[0, 0].set_xticks([0, 180], ["0°", "180°"])
        axes[0, 0].set_xticks(range(-90, 271, 45), minor=True)
        axes[0, 0].set_xlim(-105, 275)
    demand = "What the trial demands" if task == "director" else "Heading, clockwise from facing away"
    for ax in axes[-1] if task == "director" else [axes[-1, (len(panels) - 1) // 2]]:
        ax.set_xlabel(demand)
    _key(figure)
    return figure


def plot_published(cells: pd.DataFrame) -> Figure:
    """`fit_published`'s curves for one test: a row for each question, and a column for each model."""
    (test,), models = cells["test"].unique(), style.ordered(cells["model"])
    questions = sorted(cells["question"].unique())
    figure, axes = style.panels(len(questions), len(models), sharex=True, sharey=True)
    mirror: dict[str, Any] = {
        "color": style.GREY,
        "linewidth": 0.9,
        "linestyle": style.look("strategy:mirror")["linestyle"],
    }
    for row, question in zip(axes, questions, strict=True):
        for ax, model in zip(row, models, strict=True):
            own = cells[(cells["model"] == model) & (cells["question"] == question)]
            _draw(ax, 22.5 + 45 * own["bin"].map(BINS.index), own, model)
            ax.plot(np.arange(22.5, 180, 45), strategy_accuracies(test, question)["mirror"], **mirror)
            ax.set_title(f"{style.label(model)}, {question}")
            curves.angle_axis(ax, 0, 180)
        row[0].set_ylabel("Accuracy")
    for ax in axes[-1]:
        ax.set_xlabel("Angular disparity")
    style.letter(axes)
    _key(figure, Line2D([], [], label="Pure mirroring (simulated)", **mirror))
    return figure


def _draw(ax: Axes, x: pd.Series, cells: pd.DataFrame, model: str, joined: bool = True) -> None:
    dashes: dict[str, Any] = {"linestyle": "none", "marker": "_", "markersize": 22, "markeredgewidth": 1.5}
    ax.plot(x, cells["expected"], color=style.colour(model), **({"linewidth": 1.5} if joined else dashes))
    ax.vlines(x, cells["lower"], cells["upper"], color=style.INK, linewidth=0.6, zorder=3)
    ax.plot(x, cells["accuracy"], **_OBSERVED)
    curves.accuracy_axis(ax)
    ax.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])


def _title(task: str, panel: str) -> str:
    words = panel.replace("_", " ").split()
    if task == "rotating":
        return style.label(" ".join(words[:-1]).capitalize()) + "\n" + style.label(words[-1])
    if task == "avatar":
        return (
            style.label("/".join(words[:2])) + "\n" + style.label(" ".join(words[2:]).replace("cot", "CoT"))
        )
    return style.label(", ".join(panel.split()).capitalize().replace("ascii", "ASCII"))


def _key(figure: Figure, *extra: Line2D) -> None:
    observed = Line2D([], [], label="Observed, with 95% interval", **_OBSERVED)
    fitted = Line2D([], [], color=style.GREY, linewidth=1.5, label="Best mixture (model's colour)")
    style.legend(figure, [], extra=[observed, fitted, *extra])

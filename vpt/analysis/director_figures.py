"""The Director Task's figures."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from vpt.analysis import curves, style
from vpt.analysis.director import CHANCE, LEVELS, fitted_means
from vpt.analysis.director_audit import LIMITS
from vpt.tasks import director
from vpt.tasks.trial import Trial

_RIGHT, _WRONG = "#000000", "#D55E00"
_LABELS = {
    "format": {"ascii": "ASCII", "image": "Image"},
    "visual": {"shared": "Visual-\nshared", "different": "Visual-\ndifferent"},
    "spatial": {"shared": "Top,\nbottom", "different": "Left,\nright"},
    "view": {"participant": "Participant's view", "director": "Director's view"},
}
_MISTAKES = {
    "ignores_occlusion": "ignores occlusion",
    "ignores_reversal": "ignores reversal",
    "egocentric": "ignores both",
}


def both_sides(trial: Trial) -> Figure:
    """Figure 3: a shelf as the participant and the director see it, with the answer and the usual errors."""
    figure, axes = style.panels(1, 2, height=4.35)
    for ax, behind in zip(axes.flat, (False, True), strict=True):
        _shelf(ax, trial, behind)
        _mark(ax, trial.target, "correct", _RIGHT, behind)
        ax.set_title("What the director sees" if behind else "What the participant is shown")
    for strategy, label in _MISTAKES.items():
        for cell in sorted(set(director.predict(trial, strategy)) - {trial.target}):
            _mark(axes[0, 0], cell, label, _WRONG)
    figure.suptitle(f"“{trial.prompt}”", style="italic", parse_math=False)
    style.letter(axes)
    return figure


def sheet(trials: Sequence[Trial], columns: int = 4) -> Figure:
    """Shelves with their conditions, requests and answers."""
    rows = math.ceil(len(trials) / columns)
    figure, axes = style.panels(rows, columns, height=rows * (1.2 * style.PAGE / columns + 0.7))
    for ax in axes.flat[len(trials) :]:
        ax.set_axis_off()
    for ax, trial in zip(axes.flat, trials, strict=False):
        _shelf(ax, trial)
        _mark(ax, trial.target, "", _RIGHT)
        ax.set_title(f"{trial.conditions['adjective'].capitalize()}, {trial.conditions['visual']}")
        ax.set_xlabel(textwrap.fill(trial.prompt, 29), size=7, parse_math=False)
    style.letter(axes)
    return figure


def text_grid(trial: Trial) -> Figure:
    """Figure 5: the Markdown table of an ASCII trial, rendered."""
    request, table = trial.prompt.rsplit("\n\n", 1)
    head, _, *rows = (line.strip("| ").split(" | ") for line in table.splitlines())
    figure, axes = style.panels(height=4.1)
    ax = axes[0, 0]
    for (y, row), x in product(enumerate(rows), range(len(head))):
        lines = (textwrap.fill(line, 27) for line in row[x].split("<br>"))
        ax.text(x + 0.04, y + 0.07, "\n".join(lines), va="top", family="DejaVu Sans Mono", size=7)
        ax.add_patch(Rectangle((x, y), 1, 1, fill=False, linewidth=0.6, clip_on=False))
    for x, heading in enumerate(head):
        ax.text(x + 0.04, -0.07, heading, weight="bold", family="DejaVu Sans Mono", size=7)
    ax.set(xlim=(0, len(head)), ylim=(len(rows), -0.3))
    ax.set_axis_off()
    figure.suptitle(f"“{request}”", style="italic", parse_math=False)
    return figure


def guessers(table: pd.DataFrame) -> Figure:
    """A table from `director_audit.by_condition`: each guesser overall and in its luckiest condition."""
    figure, axes = style.panels(height=0.8 + 0.21 * (len(table) + len(LIMITS)))
    ax = axes[0, 0]
    labels: list[str] = []
    for kind, rows in table.groupby("kind", sort=False):
        y = len(labels) + 1 + np.arange(len(rows))
        labels += [str(kind), *rows.index.get_level_values("guesser")]
        bars = ax.barh(y, rows["overall"], 0.62, color="#9db7c9", label="Overall")
        (dots,) = ax.plot(rows.max(axis=1), y, "o", color=style.INK, label="In its best condition")
        limit = ax.vlines(LIMITS[str(kind)], y[0] - 0.5, y[-1] + 0.5, _WRONG, label="Limit")
    ax.set_yticks(range(len(labels)), labels)
    for text in ax.get_yticklabels():
        text.set_fontweight("bold" if text.get_text() in LIMITS else "normal")
    ax.tick_params(axis="y", length=0)
    ax.set(xlim=(0, 1), ylim=(len(labels) - 0.3, -0.5), xlabel="Proportion correct (simulated guessers)")
    ax.legend(handles=[bars, dots, limit], loc="upper right")
    return figure


def accuracy_by_condition(
    cells: pd.DataFrame, trials: pd.DataFrame, compare: str, within: str, rows: str | None = None
) -> Figure:
    """Figures 4, 8 and 9: lines join the two levels of `compare`, and each kind of data has a column."""
    keys = ["model", compare, within, *([rows] if rows else [])]
    simulated = trials["source"] == "simulated"
    tables: Mapping[str, pd.DataFrame] = {
        "Paper's fitted values": fitted_means(cells, keys).reset_index(name="accuracy"),
        "Measured": curves.accuracy(trials[~simulated], keys, "unit"),
        "Simulated": curves.accuracy(trials[simulated], keys),
    }
    models = {model for table in tables.values() for model in table["model"]}
    labels = [style.label(model) for model in style.ordered(models)]
    strips = LEVELS[rows] if rows else ("",)
    height = 0.35 + 2.05 * len(strips) + 0.145 * style.legend_rows(labels)
    figure, axes = style.panels(len(strips), len(tables), height=height, sharey=True)
    for ax, (level, (title, table)) in zip(axes.flat, product(strips, tables.items()), strict=True):
        _pairs(ax, table[table[rows] == level] if rows else table, compare, within)
        ax.set_title(f"{title}, {_LABELS[rows][level]}" if rows else title)
    for ax in axes[:, 0]:
        ax.set_ylabel("Proportion correct")
    style.letter(axes)
    style.legend(figure, models)
    return figure


def error_maps(errors: pd.DataFrame, models: Sequence[str], adjective: str) -> Figure:
    """Figures 10 and 11: a 7 by 7 map of `director.error_offsets` for each model, word and point of view."""
    columns = list(product(LEVELS["view"], director.SUPERLATIVES[adjective]))
    figure, axes = style.panels(height=1.25 + 0.98 * max(1, len(models)))
    ax, step = axes[0, 0], 9  # maps share one pair of axes, as dozens of axes are slow to lay out
    if not len(models):
        style.nothing_to_show(ax)
        ax.set_axis_off()
        return figure
    shares = np.full((step * len(models), step * len(columns)), np.nan)
    for (row, model), (column, (view, word)) in product(enumerate(models), enumerate(columns)):
        found = errors[(errors["model"] == model) & (errors["view"] == view) & (errors["word"] == word)]
        x, y = step * column + 4, step * row + 4
        shares[y - 3 : y + 4, x - 3 : x + 4] = 0
        np.add.at(shares, (y + found["down"], x + found["right"]), 1 / max(1, len(found)))
        ax.add_patch(Rectangle((x - 3.5, y - 3.5), 7, 7, fill=False, linewidth=0.5, edgecolor=style.GREY))
        ax.plot(x, y, "+", color=_WRONG, markersize=4.5)
        ax.text(x, y - 3.8, f"{len(found):,} error{'s' * (len(found) != 1)}", ha="center", size=7)
        if row == 0:
            whose = "my" if view == "director" else "your"
            ax.text(x, -1.3, f"“{word}”\n“{whose}” view", ha="center", weight="bold", size=7)
        if column == 0:
            name = textwrap.fill(style.label(model).replace(r"\$", "$"), 19)
            ax.text(-0.3, y, name, ha="right", va="center", parse_math=False)
    edges = (np.arange(size + 1) - 0.5 for size in shares.shape[::-1])
    mesh = ax.pcolormesh(*edges, shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), zorder=0)
    for axis, count in ((ax.xaxis, len(columns)), (ax.yaxis, len(models))):
        ticks = [step * place + 4 + offset for place in range(count) for offset in (-3, 0, 3)]
        axis.set_ticks(ticks, ["−3", "0", "+3"] * count)
    ax.yaxis.tick_right()
    ax.yaxis.set_label_position("right")
    ax.spines[:].set_visible(False)
    ax.set(xlim=(0.3, step * len(columns) - 1.3), ylim=(step * len(models) - 1.3, -1), aspect="equal")
    ax.set(xlabel="Columns to the right of the correct cell (+)", ylabel="Rows below it")
    key = figure.colorbar(mesh, ax=ax, location="bottom", shrink=0.45, aspect=30, pad=0.01)
    key.set_ticks([0, 0.05, 0.25, 0.5, 1], labels=["0", "0.05", "0.25", "0.5", "1"])
    key.set_label("Share of a map's errors (square-root scale)")
    return figure


def _shelf(ax: Axes, trial: Trial, behind: bool = False) -> None:
    ax.imshow(director.draw(trial.scene, from_behind=behind), interpolation="bilinear")
    ax.set(xticks=[], yticks=[], frame_on=False, anchor="N")


def _mark(ax: Axes, cell: str, label: str, colour: str, behind: bool = False) -> None:
    left, top, right, bottom = director.cell_box(cell, from_behind=behind)
    ax.add_patch(Rectangle((left, top), right - left, bottom - top, fill=False, color=colour, linewidth=1.8))
    if label:
        tag = {"facecolor": colour, "linewidth": 0, "pad": 1}
        ax.text(
            (left + right) / 2,
            top - 4,
            label.replace(" ", "\n"),
            color="white",
            ha="center",
            va="top",
            size=7,
            bbox=tag,
        )


def _pairs(ax: Axes, table: pd.DataFrame, compare: str, within: str) -> None:
    models = style.ordered(table["model"])
    for place, model in enumerate(models):
        dodge = (place - (len(models) - 1) / 2) * min(0.1, 0.55 / len(models))
        for group, level in enumerate(LEVELS[within]):
            pair = table[(table["model"] == model) & (table[within] == level)].sort_values(compare)
            x = np.array([2.1 * group + LEVELS[compare].index(value) + dodge for value in pair[compare]])
            if "lower" in pair and not style.is_simulated(model):
                ax.vlines(x, pair["lower"], pair["upper"], color=style.colour(model), linewidth=0.7)
            ax.plot(x, pair["accuracy"], **style.look(model))
    if not models:
        style.nothing_to_show(ax)
    ticks = [_LABELS[compare][level] for level in LEVELS[compare]]
    ax.set_xticks([0, 1, 2.1, 3.1], ticks * 2)
    groups = [_LABELS[within][level].replace(",\n", " or ") for level in LEVELS[within]]
    ax.set_xticks([0.5, 2.6], groups, minor=True, weight="bold")
    ax.tick_params(axis="x", which="minor", length=0, pad=25)
    ax.set_xlim(-0.45, 3.55)
    curves.accuracy_axis(ax, CHANCE)

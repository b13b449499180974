"""Figures of people's response times, and of their accuracy beside models'."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vpt.analysis import curves, people, style

TITLES = {
    ("test_1", "visual"): "Can see",
    ("test_1", "spatial"): "Front/behind",
    ("test_2", "visual"): "Symbol",
    ("test_2", "spatial"): "Left/right",
    ("test_3", "visuospatial"): "Both at once",
    ("front_behind", "spatial"): "Front/behind",
    ("left_right", "spatial"): "Left/right",
    ("six_nine", "visual"): "6/9",
    ("m_w", "visual"): "M/W",
}
ANGLE, TIME = "Figure's angle, clockwise from facing away", "Response time (ms)"


def published_times(table: pd.DataFrame) -> Figure:
    """`table` has set, angle, rt_ms, lower and upper."""
    shown = [(name, title) for (name, _), title in TITLES.items() if name in set(table["set"])]
    figure, axes = style.panels(1, len(shown), height=2.1, sharey=True)
    for ax, (name, title) in zip(axes[0], shown, strict=True):
        _plot_times(ax, table[table["set"] == name], "angle")
        curves.angle_axis(ax, 0, 315, pad=15)
        ax.set_title(f"{title} ({people.LEVELS[name]})")
    axes[0, 0].set_ylabel(TIME)
    figure.supxlabel(ANGLE)
    style.letter(axes)
    return figure


def by_angle(scored: pd.DataFrame, timed: pd.DataFrame) -> Figure:
    """A column for each question: the accuracy of everyone in `scored`, above people's times in `timed`."""
    if (scored["angle"] % 45 != 0).any():
        scored, timed = (rows.assign(angle=(rows["angle"] // 45 + 0.5) * 45) for rows in (scored, timed))
    asked = set(zip(scored["set"], scored["question"], strict=True))
    shown = [key for key in TITLES if key in asked]
    figure, axes = _panels(len(shown), scored)
    for (above, below), (name, question) in zip(axes.T, shown, strict=True):
        answers, times = (
            rows[(rows["set"] == name) & (rows["question"] == question)] for rows in (scored, timed)
        )
        chance = 1 / len(answers["options"].iloc[0].split("|"))
        curves.plot_curves(above, people.accuracy(answers, ["angle"]), chance=chance)
        _plot_times(below, people.response_times(times, ["angle"]), "angle")
        curves.angle_axis(below, 0, 360, step=90 if len(shown) < 5 else 180, pad=15)
        above.set_title(f"{TITLES[name, question]}\n{people.LEVELS[name].partition(',')[0]}")
    return _finish(figure, axes, ANGLE)


def by_condition(scored: pd.DataFrame, timed: pd.DataFrame) -> Figure:
    """The same for the Director Task: a column for each visual condition, and adjectives along the axis."""
    places = {"none": 0, "size": 1, "vertical": 2, "horizontal": 3}
    scored, timed = (rows.assign(place=_place(rows, places)) for rows in (scored, timed))
    figure, axes = _panels(2, scored)
    for (above, below), visual in zip(axes.T, ("shared", "different"), strict=True):
        answers, times = (rows[rows["visual"] == visual] for rows in (scored, timed))
        table = people.accuracy(answers, ["place"])
        curves.plot_curves(above, table, "place", chance=1 / 16, intervals="bars", linestyle="none")
        _plot_times(below, people.response_times(times, ["place"]), "place", linestyle="none")
        below.set_xticks(
            range(5), ["None", "Size", "Vertical", "Horizontal,\nown view", "Horizontal,\ndirector's"]
        )
        below.set_xlim(-0.5, 4.5)
        above.set_title(
            "Best match seen by both" if visual == "shared" else "Best match hidden from the director"
        )
    return _finish(figure, axes, "Adjective in the request")


def _place(trials: pd.DataFrame, places: dict[str, int]) -> pd.Series:
    """Point of view changes the answer only for left and right, so only those are split by it."""
    reversed_ = (trials["adjective"] == "horizontal") & (trials["view"] == "director")
    return trials["adjective"].map(places).astype(float) + reversed_


def _panels(columns: int, scored: pd.DataFrame) -> tuple[Figure, np.ndarray]:
    width = style.PAGE if columns > 1 else style.COLUMN
    figure, axes = style.panels(2, columns, width=width, height=4.2, sharex=True, sharey="row")
    style.legend(figure, scored["model"], loc="outside upper center")
    return figure, axes


def _finish(figure: Figure, axes: np.ndarray, label: str) -> Figure:
    axes[0, 0].set_ylabel("Accuracy")
    axes[1, 0].set_ylabel(f"People's {TIME.lower()}")
    figure.supxlabel(label)
    style.letter(axes)
    return figure


def _plot_times(ax: Axes, table: pd.DataFrame, x: str, **line: Any) -> None:
    table, look = table.sort_values(x), style.look(people.PEOPLE) | line
    ax.vlines(table[x], table["lower"].clip(lower=0), table["upper"], color=look["color"], linewidth=0.7)
    ax.plot(table[x], table["rt_ms"], **look)
    if table.empty:
        style.nothing_to_show(ax)

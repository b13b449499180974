"""`vpt.analysis.people_figures`, drawn more plainly. Notebook 08 has the full figures."""

from typing import Any

import pandas as pd
import seaborn.objects as so
from matplotlib.figure import Figure

from vpt._compat import people, style
from vpt.analysis.proportions import accuracy, bin_middles
from vpt.report.marks import Rule, degrees

ANGLE, TIME = "Figure's angle, clockwise from facing away", "Response time (ms)"


def published_times(table: pd.DataFrame) -> Figure:
    """`table` has set, angle, rt_ms, lower and upper."""
    plot = _lines(table.assign(model=people.PEOPLE, panel=table["set"]), "angle", "rt_ms")
    return style.as_figure({"": plot.scale(x=degrees(90)).label(x=ANGLE, y=TIME)})


def by_angle(scored: pd.DataFrame, timed: pd.DataFrame) -> Figure:
    """A column for each question: the accuracy of everyone in `scored`, above people's times in `timed`."""
    binned = (scored["angle"] % 45 != 0).any()
    scored, timed = (
        rows.assign(
            panel=rows["set"] + "\n" + rows["question"],
            angle=bin_middles(rows["angle"], 45) if binned else rows["angle"],
        )
        for rows in (scored, timed)
    )
    return _accuracy_and_times(scored, timed, "angle", degrees(90), ANGLE)


def by_condition(scored: pd.DataFrame, timed: pd.DataFrame) -> Figure:
    """The same for the Director Task: a column for each visual condition and point of view."""
    scored, timed = (
        rows.assign(panel="visual " + rows["visual"] + "\n" + rows["view"] + "'s view")
        for rows in (scored, timed)
    )
    adjectives = so.Nominal(order=["none", "vertical", "size", "horizontal"])
    return _accuracy_and_times(scored, timed, "adjective", adjectives, "Adjective in the request")


def _accuracy_and_times(scored: pd.DataFrame, timed: pd.DataFrame, x: str, scale: Any, label: str) -> Figure:
    by, panels = ["panel", "model", x], sorted(set(scored["panel"]))
    above = _lines(accuracy(scored, by), x, "accuracy", panels).add(Rule(), y="chance")
    below = _lines(people.response_times(timed, by), x, "rt_ms", panels)
    plots = {"Accuracy": above.label(y="Proportion correct"), "Response times": below.label(y=TIME)}
    return style.as_figure({heading: plot.scale(x=scale).label(x=label) for heading, plot in plots.items()})


def _lines(table: pd.DataFrame, x: str, y: str, panels: list[str] | None = None) -> so.Plot:
    plot = so.Plot(table, x=x, y=y, ymin="lower", ymax="upper", color="model").facet("panel", order=panels)
    return plot.add(so.Range(linewidth=0.7), legend=False).add(so.Line())

"""`vpt.analysis.director_figures`, drawn more plainly. Notebooks 04 and 05 have the full figures."""

from collections.abc import Sequence

import pandas as pd
import seaborn.objects as so
from matplotlib.figure import Figure

from vpt._compat import curves, style
from vpt._compat.director import fitted_means
from vpt.report import sheets
from vpt.tasks.director import draw
from vpt.tasks.trial import Trial


def both_sides(trial: Trial) -> Figure:
    shown = ("What the participant is shown", draw(trial.scene), [(trial.prompt, trial.target)])
    return sheets.sheet([shown, ("What the director sees", draw(trial.scene, from_behind=True), [])])


def sheet(trials: Sequence[Trial], columns: int = 4) -> Figure:
    panels = [
        (f"{t.conditions['adjective']}, {t.conditions['visual']}", draw(t.scene), [(t.prompt, t.target)])
        for t in trials
    ]
    return sheets.sheet(panels, columns)


def text_grid(trial: Trial) -> Figure:
    request, table = trial.prompt.rsplit("\n\n", 1)
    head, _, *rows = (line.strip("| ").split(" | ") for line in table.splitlines())
    figure, axes = style.panels(height=4.1)
    cells = [[cell.replace("<br>", "\n") for cell in row] for row in rows]
    axes[0, 0].table(cells, colLabels=head, cellLoc="left", bbox=(0, 0, 1, 1))
    axes[0, 0].set(title=request, xticks=[], yticks=[])
    return figure


def guessers(table: pd.DataFrame) -> Figure:
    scores = table.assign(best=table.max(axis="columns")).reset_index()
    plot = so.Plot(scores, y=scores["kind"] + ": " + scores["guesser"]).label(x="Proportion correct", y="")
    return style.as_figure({"": plot.add(so.Bar(), x="overall").add(so.Dot(color="black"), x="best")})


def accuracy_by_condition(
    cells: pd.DataFrame, trials: pd.DataFrame, compare: str, within: str, rows: str | None = None
) -> Figure:
    keys = ["model", compare, within, *([rows] if rows else [])]
    tables = {
        "Paper's fitted values": fitted_means(cells, keys).reset_index(name="accuracy"),
        "Measured and simulated": curves.accuracy(trials, keys, "unit"),
    }
    plots = {name: so.Plot(table, x=compare, y="accuracy", color="model") for name, table in tables.items()}
    return style.as_figure(
        {name: plot.facet(within, rows).add(so.Line()).label(col=within) for name, plot in plots.items()}
    )


def error_maps(errors: pd.DataFrame, models: Sequence[str], adjective: str) -> Figure:
    errors = errors[errors["model"].isin(models)].astype({"model": str})
    counts = errors.groupby(list(errors.columns), observed=True).size().reset_index(name="errors")
    plot = so.Plot(counts, x="right", y="down", color="word", pointsize="errors").facet("view", "model")
    return style.as_figure({"": plot.add(so.Dots()).limit(x=(-3.5, 3.5), y=(3.5, -3.5))})

"""`vpt.analysis.rotating_figures`, drawn more plainly. Notebooks 02 and 03 have the full figures."""

from collections.abc import Mapping, Sequence

import pandas as pd
import seaborn.objects as so
from matplotlib.figure import Figure

from vpt._compat import curves, style
from vpt.report.marks import degrees
from vpt.report.sheets import sheet
from vpt.tasks.rotating import draw
from vpt.tasks.trial import Trial


def stimuli(examples: Mapping[str, Sequence[Trial]], width: float = style.PAGE) -> Figure:
    panels = []
    for title, trials in examples.items():
        questions = [(t.prompt.rpartition(". ")[2].partition("?")[0] + "?", t.target) for t in trials]
        panels.append((title, draw(trials[0].scene, cone=trials[0].set.startswith("test")), questions))
    return sheet(panels, width=width)


def accuracy_by_angle(
    panels: Mapping[str, str], counts: pd.DataFrame, trials: pd.DataFrame, bins: int = 12
) -> Figure:
    published = {
        title: curves.accuracy(counts.query(q), ["model", "disparity"]) for title, q in panels.items()
    }
    here = {title: curves.by_angle(trials.query(q), bins, cluster="unit") for title, q in panels.items()}
    return style.as_figure(
        {
            "Published (recovered counts)": _lines(published, "disparity"),
            "Measured and simulated": _lines(here, "angle").scale(x=degrees(90)),
        }
    )


def facing_by_angle(printed: pd.DataFrame, trials: pd.DataFrame, bins: int = 24) -> Figure:
    means = printed[printed["control"] == 2].groupby(["model", "measure"], as_index=False)["value"].mean()
    published = so.Plot(means.rename(columns={"value": "accuracy"}), x="measure", y="accuracy", color="model")
    here = _lines({"Control 2": curves.by_angle(trials, bins, cluster="unit")}, "angle")
    return style.as_figure(
        {"Published": published.add(so.Line()), "Measured and simulated": here.scale(x=degrees())}
    )


def _lines(tables: Mapping[str, pd.DataFrame], x: str) -> so.Plot:
    table = pd.concat(tables, names=["panel"]).reset_index("panel").reset_index(drop=True)
    plot = so.Plot(table, x=x, y="accuracy", ymin="lower", ymax="upper", color="model").facet(col="panel")
    return plot.add(so.Band(alpha=0.12)).add(so.Line())

"""The Rotating Figure Task's figures."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.patches import Patch
from PIL import ImageColor

from vpt.analysis import curves, style
from vpt.analysis.rotating import BINS, CHANCE, CORNER
from vpt.tasks.rotating import drawing as rotating_picture
from vpt.tasks.trial import Trial

ANGLE_LABEL = "Direction that the figure faces (0° shares the viewer's perspective, 180° is opposite)"


def stimuli(examples: Mapping[str, Sequence[Trial]], width: float = style.PAGE) -> Figure:
    """Figure 1: for each title, a scene with its field of view shaded, over its questions and their keys."""
    figure, axes = style.panels(1, len(examples), width=width, height=width / len(examples) + 1.1)
    for ax, (title, trials) in zip(axes.flat, examples.items(), strict=True):
        ax.imshow(rotating_picture.draw(trials[0].scene, cone=trials[0].set.startswith("test")))
        ax.set(title=title, anchor="N")
        ax.set_axis_off()
        below = 5.0
        for trial in trials:
            question = textwrap.wrap(trial.prompt.rpartition(". ")[2].partition("?")[0] + "?", 40)
            for lines, weight in ((question, "normal"), ([trial.target], "bold")):
                text = "\n".join(lines)
                place: dict[str, Any] = {"xycoords": ax.transAxes, "textcoords": "offset points", "va": "top"}
                ax.annotate(text, (0, 0), (0, -below), size=7, weight=weight, in_layout=False, **place)
                below += 8.8 * len(lines)
            below += 4
    style.letter(axes)
    return figure


def accuracy_by_angle(
    panels: Mapping[str, str], counts: pd.DataFrame, trials: pd.DataFrame, bins: int = 12
) -> Figure:
    """Figures 2 and 7: a column for each of `panels` (title: query), and a row for each kind of data."""
    simulated = trials["source"] == "simulated"
    kinds = [
        ("Published", "counts recovered from Prunty et al.'s tables; pale points mirror them", counts),
        ("Measured", "real replies, scored here", trials[~simulated]),
        ("Simulated", "what each strategy would score", trials[simulated]),
    ]
    kinds = [kind for kind in kinds if len(kind[2])]
    # Laid out by hand, in inches from the top, so that all panels are one size however long a legend is.
    left, gap, tall, ticks, foot = 0.5, 0.17, 1.2, 0.33, 0.4
    wide = (style.PAGE - left - 0.06 + gap) / len(panels) - gap
    headers = [0.46 + 0.148 * _legend_rows(data["model"]) for _, _, data in kinds]
    height = sum(headers) + len(kinds) * (tall + ticks) + foot
    style.use()
    figure, top = Figure(figsize=(style.PAGE, height)), height
    figure.set_layout_engine("none")
    for (heading, about, data), header in zip(kinds, headers, strict=True):
        _heading(figure, top, heading, about, data["model"])
        top -= header + tall
        for column, (title, query) in enumerate(panels.items()):
            x = left + column * (wide + gap)
            ax = figure.add_axes((x / style.PAGE, top / height, wide / style.PAGE, tall / height))
            chance = CHANCE[counts.query(query)["set"].iloc[0]]
            if data is counts:
                _folded(ax, counts.query(query), chance)
            else:
                curves.plot_curves(
                    ax, curves.by_angle(data.query(query), bins, cluster="unit"), chance=chance
                )
            ax.set_title(title)
            ax.set_ylabel("" if column else "Proportion correct")
            ax.tick_params(labelleft=not column)
            _angles(ax)
        top -= ticks
    for ax in figure.axes[-len(panels) :]:
        _figures_under(ax)
    figure.text(0.5 + left / 2 / style.PAGE, 0.06 / height, ANGLE_LABEL, ha="center")
    style.letter(figure.axes, y=1, pad=4, size=7.5)
    return figure


def facing_by_angle(printed: pd.DataFrame, trials: pd.DataFrame, bins: int = 24) -> Figure:
    """Figure 6: Control 2 as the paper's Table 7 has it, beside curves of the trials here."""
    models = [*style.PAPER_MODELS, *trials["model"]]
    height = 2.65 + 0.145 * _legend_rows(models)
    figure, axes = style.panels(1, 2, height=height, width_ratios=[1, 3], sharey=True)
    left, right = axes[0]
    means = printed[printed["control"] == 2].pivot_table("value", "model", "measure", observed=True)
    for model, row in means.iterrows():
        left.plot([0, 1], row[["accuracy", "accuracy_corners_removed"]], **style.look(str(model)))
    left.set_xticks([0, 1], ["All\ntrials", "Corners\nremoved"])
    left.set(title="Published", ylabel="Proportion correct", xlim=(-0.35, 1.35))
    curves.accuracy_axis(left, CHANCE["control_2"])
    for corner in range(-45, 270, 90):
        right.axvspan(corner - CORNER, corner + CORNER, color=style.RULE, alpha=0.7, linewidth=0)
    curves.plot_curves(right, curves.by_angle(trials, bins, cluster="unit"), chance=CHANCE["control_2"])
    right.set_title("Measured and simulated")
    right.set_xlabel("Direction that the figure faces", labelpad=27)
    _angles(right, step=45)
    _figures_under(right)
    style.letter(axes)
    style.legend(figure, models, extra=[Patch(color=style.RULE, label="Facing a corner")])
    return figure


def _folded(ax: Axes, counts: pd.DataFrame, chance: float) -> None:
    """The paper's tables pool left and right turns, so outside 0-180 there is only a mirror image."""
    table = curves.accuracy(counts, ["model", "disparity"])
    table["angle"] = [22.5 + 45 * BINS.index(name) for name in table["disparity"]]
    for model, rows in table.groupby("model", observed=True):
        angle, share, look = rows["angle"].to_numpy(), rows["accuracy"].to_numpy(), style.look(str(model))
        for x, y in (
            (np.r_[-angle[1::-1], angle[0]], [1, 0, 0]),
            (np.r_[angle[3], 360 - angle[:1:-1]], [3, 3, 2]),
        ):
            ax.plot(x, share[y], alpha=0.3, markeredgewidth=0, **look)
    curves.plot_curves(ax, table, chance=chance)


def _angles(ax: Axes, step: int = 90) -> None:
    curves.angle_axis(ax, step=step, pad=14)
    ax.spines["bottom"].set_bounds(-90, 270)
    for angle in (0, 180):
        ax.axvline(angle, color=style.RULE, linewidth=0.7, zorder=0)


def _figures_under(ax: Axes) -> None:
    """The stimulus's own person under the angle axis, turned as each label says."""
    for angle in (-90, 0, 90, 180):
        picture = OffsetImage(np.rot90(_person(), -angle // 90), zoom=0.125)
        place: dict[str, Any] = {"xycoords": ("data", "axes fraction"), "boxcoords": "offset points"}
        ax.add_artist(AnnotationBbox(picture, (angle, 0), (0, -26), frameon=False, **place)).set_in_layout(
            False
        )


@cache
def _person() -> np.ndarray:
    walls = dict.fromkeys(("top", "right", "bottom", "left"), "black")
    room, middle = (
        rotating_picture.draw({"heading": 0, "walls": walls, "symbols": []}),
        rotating_picture.CENTRE,
    )
    person = np.array(room.crop((middle - 84, middle - 126, middle + 84, middle + 42)))
    person[(person == ImageColor.getrgb(rotating_picture.FLOOR)).all(axis=2)] = 255
    return person


def _heading(figure: Figure, top: float, heading: str, about: str, models: pd.Series) -> None:
    inches = figure.dpi_scale_trans
    figure.text(0.06, top - 0.17, heading, transform=inches, weight="bold", size=8.5)
    figure.text(0.85, top - 0.17, about, transform=inches, color=style.GREY)
    place = {
        "bbox_to_anchor": (0.06 / style.PAGE, (top - 0.25) / figure.get_figheight()),
        "loc": "upper left",
    }
    style.legend(figure, models, borderaxespad=0, borderpad=0, **place)


def _legend_rows(models: Iterable[str]) -> int:
    return style.legend_rows([style.label(model) for model in style.ordered(models)])

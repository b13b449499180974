"""Tables and figures for the avatar task. Angles are clockwise: the published ones are converted here."""

import io
import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image

from vpt.analysis import curves, published, style
from vpt.formats.leonard import STIMULI
from vpt.tasks import avatar

ANGLES = sorted(avatar.ANGLES)
ARTEFACT_ANGLES = (90, 270)  # of the paper's Figure 4, where GPT-4o chose neither side and was scored anyway
TITLES = {
    "front_behind": "Front/behind",
    "left_right": "Left/right",
    "six_nine": "6/9",
    "m_w": "M/W",
    "left_right_cot": "Left/right in steps",
    "six_nine_open": "6/9, open",
    "m_w_open": "M/W, open",
}
ORIGINS = {
    "published": "GPT-4o, published",
    "ours": "Measured, our pictures",
    "originals": "Measured, original pictures",
    "simulated": "Simulated strategies",
}
_PICTURE = ["origin", "model", "set", "target", "angle", "disparity"]
WHERE = {"published": "published", "ours": "our pictures", "originals": "original pictures", "simulated": ""}
_ANSWER_LOOKS = (
    style.look("gpt-4o"),
    style.look("gpt-4o") | {"color": "#7a3300", "markerfacecolor": "white", "linestyle": (0, (3, 1.2))},
)
_LONGEST_REPLY = 40


class Score(NamedTuple):
    correct: int
    total: int

    @property
    def share(self) -> float:
        return self.correct / self.total if self.total else np.nan

    def __str__(self) -> str:
        return f"{self.correct:,} of {self.total:,}"


def score(counts: pd.DataFrame) -> Score:
    return Score(int(counts["correct"].sum()), int(counts["total"].sum()))


def with_origin(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials on our pictures or the paper's, with `origin`: ours, originals or simulated.

    `origin` takes over the label's mention of the stimuli, so that a model looks the same on both.
    """
    origin = trials["stimuli"].map({"vpt": "ours", STIMULI: "originals"})
    origin = origin.where(trials["source"] != "simulated", origin.map({"ours": "simulated"}))
    mention = f"stimuli=(?:vpt|{STIMULI})"
    model = (
        trials["model"].astype(str).str.replace(rf" \({mention}\)|, {mention}|{mention}, ", "", regex=True)
    )
    return trials.assign(origin=origin, model=model)[origin.notna()]


def count_by_picture(trials: pd.DataFrame) -> pd.DataFrame:
    """`correct` and `total` for each model, set and picture: GPT-4o's published counts, then the trials'."""
    paper = _clockwise(published.read("leonard_accuracy")).assign(origin="published", model="gpt-4o")
    paper["target"] = paper.pop("answer").replace("INFRONT", "FRONT")
    here = trials.groupby(_PICTURE, as_index=False)["correct"].agg(correct="sum", total="size")
    counts = pd.concat([paper, here] if len(here) else [paper], ignore_index=True)
    return counts[[*_PICTURE, "correct", "total"]]


def response_times(trials: pd.DataFrame) -> pd.DataFrame:
    """People's mean `seconds` and its standard `error`: as published, then of right answers given here."""
    paper = _clockwise(published.read("leonard_human_rt")).assign(origin="published", model="People")
    paper = paper.rename(columns={"mean_rt_s": "seconds", "error_s": "error"})
    keys = ["origin", "model", "set", "angle", "disparity"]
    timed = trials[(trials["source"] == "human") & trials["correct"] & trials["seconds"].notna()]
    here = timed.groupby(keys, as_index=False)["seconds"].agg(seconds="mean", error="sem")
    return pd.concat([paper, here] if len(here) else [paper], ignore_index=True)[[*keys, "seconds", "error"]]


def by_disparity(counts: pd.DataFrame) -> pd.DataFrame:
    """Right answers out of those asked, with a column for each disparity."""
    rows = []
    for (origin, model), own in _observers(counts):
        for name, title in TITLES.items():
            if len(asked := own[own["set"] == name]):
                sums = asked.groupby("disparity")[["correct", "total"]].sum()
                cells = {f"{at:g}°": f"{right}/{total}" for at, right, total in sums.itertuples()}
                rows.append({"Model": _name(origin, model), "Task": title} | cells)
    return pd.DataFrame(rows, columns=["Model", "Task", *(f"{at}°" for at in ANGLES[:5])]).fillna("")


def as_given(reply: str) -> str:
    """A reply without the spaces, quotes, emphasis and full stop around it. Nothing is interpreted."""
    text = re.sub(r"\s+", " ", reply).strip(" '\"‘’“”*`.") or reply.strip() or "(empty)"
    return text if len(text) <= _LONGEST_REPLY else f"{text[: _LONGEST_REPLY - 1]}…"


def tally(trials: pd.DataFrame, most: int = 6) -> pd.DataFrame:
    """How often each reply was given at each disparity. All but the `most` commonest count as "(other)"."""
    rows = []
    for (origin, model), own in _observers(trials):
        for name, asked in own.groupby("set", sort=True):
            replies = asked["reply"].map(as_given)
            order = list(
                replies.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
            )
            table = pd.crosstab(replies.where(replies.isin(order[:most]), "(other)"), asked["disparity"])
            table = table.reindex(columns=ANGLES[:5], fill_value=0).rename(columns="{:g}°".format)
            for reply in dict.fromkeys(order[:most] + ["(other)"] * (len(order) > most)):
                about = {"Model": _name(origin, model), "Task": TITLES[name], "Reply": reply}
                rows.append(about | table.loc[reply].to_dict())
    return pd.DataFrame(rows)


def stimuli_figure(examples: Sequence[Sequence[tuple[str, int]]]) -> Figure:
    """Our pictures, from rows of (right answer, angle)."""
    columns = len(examples[0])
    figure, axes = style.panels(len(examples), columns, height=len(examples) * (style.PAGE / columns + 0.2))
    for ax, (answer, angle) in zip(axes.flat, (cell for row in examples for cell in row), strict=True):
        ax.imshow(Image.open(io.BytesIO(avatar.picture(avatar.arrange(answer, angle)))))
        words = f"cube {answer.lower()}" if answer in avatar.BEARINGS else f"reads {answer}"
        ax.set_title(f"{angle}°, {words.replace('front', 'in front')}")
        ax.set_axis_off()
    style.letter(axes)
    return figure


def accuracy_figure(counts: pd.DataFrame, sets: Sequence[str], times: pd.DataFrame | None = None) -> Figure:
    """A panel for each set and each origin that has trials, and under GPT-4o any response `times`.

    The pictures are the whole design, not a sample, so intervals are over calls and describe these alone.
    """
    counts = counts[counts["set"].isin(sets)]
    rows = [origin for origin in ORIGINS if (counts["origin"] == origin).any()]
    if times is not None:
        rows.insert(1, "times")
    alone = len(sets) == 1  # the origins then go side by side
    shape = {4: (2, 2)}.get(len(rows), (1, len(rows))) if alone else (len(rows), len(sets))
    height = 0.7 + (1.6 if alone else 1.3) * shape[0] + 0.07 * counts["model"].nunique()
    figure, grid = style.panels(*shape, height=height, sharex=True, sharey="row")
    for ax, (origin, name) in zip(grid.flat, product(rows, sets), strict=True):
        own, who = counts[(counts["origin"] == origin) & (counts["set"] == name)], ORIGINS.get(origin)
        if times is not None and origin == "times":
            who = _plot_times(ax, times[times["set"] == name])
        elif origin == "published":
            _plot_by_answer(ax, own, name)
        else:
            curves.plot_curves(ax, curves.accuracy(own, ["model", "angle"]), chance=0.5, intervals="bars")
        for bars in ax.collections:
            bars.set_alpha(0.5)
        if "left_right_cot" in sets and origin != "times":
            ax.set_ylim(top=1.16)  # room to label the artefact, on a scale that all panels share
        ax.set_title(who if alone else f"{TITLES[name]}\n{who}")
    curves.angle_axis(grid[0, 0], 0, 315, 45 if shape[1] < 3 else 90, pad=16)
    for ax in grid[-1]:
        ax.set_xlabel("Heading (clockwise)")
    for ax, origin in zip(grid[:, 0], rows, strict=False):
        ax.set_ylabel("Response time (s)" if origin == "times" else "Proportion correct")
    style.letter(grid)
    key = []
    for place, look in enumerate(_ANSWER_LOOKS):
        answers = dict.fromkeys(avatar.CONDITIONS[name].options[place].capitalize() for name in sets)
        key.append(Line2D([], [], label=f"Published, true answer {'/'.join(answers)}", **look))
    style.legend(figure, counts.loc[counts["origin"] != "published", "model"], extra=key)
    return figure


def picture_map(counts: pd.DataFrame, sets: Sequence[str]) -> Figure:
    """Each model's accuracy on each picture, which shows a preference for one answer as a stripe."""
    observers = _observers(counts[counts["set"].isin(sets)])
    figure, axes = style.panels(1, len(sets), height=1.15 + 0.33 * len(observers), sharey=True)
    for ax, name in zip(axes.flat, sets, strict=True):
        options = avatar.CONDITIONS[name].options
        shares = np.full((2 * len(observers), len(ANGLES)), np.nan)
        for place, (_, own) in enumerate(observers):
            for row in own[own["set"] == name].itertuples():
                cell = 2 * place + options.index(row.target), ANGLES.index(row.angle)
                shares[cell] = row.correct / row.total
            for step, option in enumerate(options):
                ax.text(7.75, 2 * place + step, option[0], va="center")
            ax.axhline(2 * place - 0.5, color="white", linewidth=2)
        mesh = ax.pcolormesh(range(8), range(len(shares)), shares, cmap="cividis", vmin=0, vmax=1)
        ax.set_xticks([0, 2, 4, 6], ["0°", "90°", "180°", "270°"], rotation=90)
        ax.set_title(TITLES[name].replace(" in", "\nin").replace("/behind", "/\nbehind"))
        ax.tick_params(axis="y", length=0)
        ax.spines[:].set_visible(False)
    labels = [f"{style.label(model)}\n{WHERE[origin]}" for (origin, model), _ in observers]
    axes[0, 0].set_yticks(2 * np.arange(len(observers)) + 0.5, labels)
    axes[0, 0].invert_yaxis()
    style.letter(axes)
    figure.supxlabel("Heading (clockwise)")
    figure.colorbar(
        mesh, ax=axes, label="Proportion correct", ticks=[0, 0.5, 1], aspect=8 + 2 * len(observers)
    )
    return figure


def _clockwise(paper: pd.DataFrame) -> pd.DataFrame:
    angle = -paper["angle"] % 360
    return paper.rename(columns={"task": "set"}).assign(angle=angle, disparity=np.minimum(angle, 360 - angle))


def _observers(table: pd.DataFrame) -> list[tuple[tuple[str, str], pd.DataFrame]]:
    """The rows of each origin and model, in the order of the figures."""
    groups = dict(list(table.groupby(["origin", "model"])))
    keys = [(origin, model) for origin in ORIGINS for model in style.ordered(table["model"])]
    return [(key, groups[key]) for key in keys if key in groups]


def _name(origin: str, model: str) -> str:
    return style.name(model) if origin == "simulated" else f"{style.name(model)}, {WHERE[origin]}"


def _plot_by_answer(ax: Axes, counts: pd.DataFrame, name: str) -> None:
    """As in the paper, a line for each right answer."""
    table = curves.accuracy(counts, ["target", "angle"])
    for option, shift, line in zip(avatar.CONDITIONS[name].options, (-3, 3), _ANSWER_LOOKS, strict=True):
        rows = table[table["target"] == option]
        ax.vlines(rows["angle"] + shift, rows["lower"], rows["upper"], color=line["color"], linewidth=0.7)
        ax.plot(rows["angle"] + shift, rows["accuracy"], **line)
    curves.accuracy_axis(ax, 0.5)
    if name == "left_right_cot":
        for angle in ARTEFACT_ANGLES:
            ax.axvspan(angle - 15, angle + 15, ymax=0.9, color=style.RULE, linewidth=0, zorder=0)
            ax.text(angle, 1.05, "artefact", ha="center", va="bottom", size=7, color=style.GREY)


def _plot_times(ax: Axes, times: pd.DataFrame) -> str:
    """Returns the panel's title."""
    for (origin, model), rows in _observers(times):
        rows = rows.sort_values("angle")
        look = style.look(model).copy()
        if origin == "published":
            look["markerfacecolor"] = "white"
        ax.errorbar(rows["angle"], rows["seconds"], rows["error"], elinewidth=0.7, **look)
    return "People, published" if (times["origin"] == "published").all() else "People (hollow: published)"

"""`vpt.analysis.avatar`, with plainer figures than notebook 06 has. Its angles all run clockwise."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import seaborn.objects as so
from matplotlib.figure import Figure

from vpt._compat import curves, style
from vpt.analysis.leonard import avatar_counts, avatar_times
from vpt.analysis.names import PEOPLE
from vpt.formats.leonard import STIMULI
from vpt.report.marks import Shade, degrees
from vpt.report.sheets import sheet
from vpt.tasks import avatar

ANGLES = sorted(avatar.ANGLES)
ARTEFACT_ANGLES = (90, 270)  # of the paper's Figure 4, where GPT-4o chose neither side and was scored anyway
TITLES = {name: one.title for name, one in avatar.SETS.items()}
ORIGINS = {
    "published": "GPT-4o, published",
    "ours": "Measured, our pictures",
    "originals": "Measured, original pictures",
    "simulated": "Simulated strategies",
}
_PICTURE = ["origin", "model", "set", "target", "angle", "disparity"]
WHERE = {"published": "published", "ours": "our pictures", "originals": "original pictures", "simulated": ""}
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
    return trials.assign(origin=origin, model=model.mask(trials["source"] == "human", PEOPLE))[origin.notna()]


def count_by_picture(trials: pd.DataFrame) -> pd.DataFrame:
    """`correct` and `total` for each model, set and picture: GPT-4o's published counts, then the trials'."""
    paper = avatar_counts().assign(origin="published", model="gpt-4o")
    here = trials.groupby(_PICTURE, as_index=False)["correct"].agg(correct="sum", total="size")
    counts = pd.concat([paper, here] if len(here) else [paper], ignore_index=True)
    return counts[[*_PICTURE, "correct", "total"]]


def response_times(trials: pd.DataFrame) -> pd.DataFrame:
    """People's mean `seconds` and its standard `error`: as published, then of right answers given here."""
    paper = avatar_times().assign(origin="published", model=PEOPLE)
    paper = paper.assign(seconds=paper["rt_ms"] / 1000, error=(paper["upper"] - paper["rt_ms"]) / 1000)
    paper = paper.round(6)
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
    cells = [cell for row in examples for cell in row]
    panels = [(f"{at}°: {answer}", avatar.picture(avatar.arrange(answer, at)), ()) for answer, at in cells]
    return sheet(panels, columns=len(examples[0]))


def accuracy_figure(counts: pd.DataFrame, sets: Sequence[str], times: pd.DataFrame | None = None) -> Figure:
    """A row of panels for each origin that has trials, and then any response `times`."""
    counts, plots = counts[counts["set"].isin(sets)], {}
    for origin, heading in ORIGINS.items():
        line = "target" if origin == "published" else "model"
        table = curves.accuracy(counts[counts["origin"] == origin], ["set", line, "angle"])
        plot = _panels(table, sets, y="accuracy", ymin="lower", ymax="upper", color=line, linestyle=line)
        plot = plot.add(so.Line())
        if origin != "simulated":
            plot = plot.add(so.Range(linewidth=0.7, linestyle="-"), legend=False)
        if origin == "published" and "left_right_cot" in sets:
            plot = plot.add(Shade(at=ARTEFACT_ANGLES), data=table[table["set"] == "left_right_cot"])
        plots[heading] = plot.label(y="Proportion correct")
    if times is not None:
        times = times[times["set"].isin(sets)].eval("lower = seconds - error\nupper = seconds + error")
        plot = _panels(times, sets, y="seconds", ymin="lower", ymax="upper", color="origin")
        plots["People"] = plot.add(so.Line()).add(so.Range(), legend=False).label(y="Response time (s)")
    return style.as_figure(plots)


def picture_map(counts: pd.DataFrame, sets: Sequence[str]) -> Figure:
    """Each model's accuracy on each picture, which shows a preference for one answer as a stripe."""
    counts = counts[counts["set"].isin(sets)]
    who = [_name(*observer) for observer in zip(counts["origin"], counts["model"], strict=True)]
    second = counts["target"].isin([one.options[1] for one in avatar.CONDITIONS.values()])
    counts = counts.assign(share=counts["correct"] / counts["total"], who=who, second=second)
    counts = counts.sort_values("second", kind="stable")
    plot = _panels(counts, sets, y="who", color="share", group="second")
    plot = plot.add(so.Dot(marker="s", pointsize=6), so.Dodge(by=["group"]), orient="y")
    plot = plot.scale(x=degrees(180), color=so.Continuous("cividis", norm=(0, 1)))
    plot = plot.label(y="", title=lambda name: TITLES[name].replace(" in", "\nin"))
    heading = "Proportion correct. Upper rows: the true answer is front, left, 6 or M"
    return style.as_figure({heading: plot.layout(size=(style.PAGE, 0.8 + 0.3 * len(set(who))))})


def _panels(table: pd.DataFrame, sets: Sequence[str], **columns: str) -> so.Plot:
    plot = so.Plot(table, x="angle", **columns).facet(col="set", order=list(sets))
    return plot.scale(x=degrees(90)).label(x="Heading (clockwise)", title=TITLES.get)


def _observers(table: pd.DataFrame) -> list[tuple[tuple[str, str], pd.DataFrame]]:
    """The rows of each origin and model, in the order of the figures."""
    groups = dict(list(table.groupby(["origin", "model"])))
    keys = [(origin, model) for origin in ORIGINS for model in style.ordered(table["model"])]
    return [(key, groups[key]) for key in keys if key in groups]


def _name(origin: str, model: str) -> str:
    return style.name(model) if origin == "simulated" else f"{style.name(model)}, {WHERE[origin]}"

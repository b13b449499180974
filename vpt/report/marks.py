"""The start of a plot in the journal look, and the marks, move and scale that seaborn.objects lacks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import seaborn.objects as so

from vpt.analysis.accuracy import without_unused_levels
from vpt.analysis.display import ordered
from vpt.report.theme import INK, RULE, labels, markers, palette


def journal_plot(table: pd.DataFrame, colors: Mapping[str, str] | None = None, **variables: Any) -> so.Plot:
    """Gives `so.Plot(table, **variables)` with scales, and no marks yet.

    Models are called what a reader calls them. With `color="model"` each has its own colour, unless `colors`
    gives it another, and its own marker in any layer with `marker="model"`. An axis of `accuracy` runs from
    0 to 1.
    """
    table, scales = without_unused_levels(table.copy()), {}
    if table.empty:  # seaborn cannot scale an axis of no text
        table = table.astype(dict.fromkeys(table.select_dtypes(["str", "object"]), "category"))
    if "model" in table:
        names = labels(ordered(table["model"].astype(str)))
        table["model"] = pd.Categorical(table["model"].astype(str).map(names), list(names.values()))
        if variables.get("color") == "model":
            for name, look in {
                "color": palette(names) | dict(colors or {}),
                "marker": markers(names),
            }.items():
                scales[name] = so.Nominal({label: look[model] for model, label in names.items()})
    plot = so.Plot(table, **variables).scale(**scales)
    for axis in (axis for axis in "xy" if str(variables.get(axis)) == "accuracy"):
        plot = plot.scale(**{axis: so.Continuous().tick(every=0.25).label(like="g")})
        plot = plot.limit(**{axis: (-0.04, 1.04)}).label(**{axis: "Proportion correct"})
    return plot


def _unbroken(split_gen: Callable, step: float) -> Callable:
    """Splits each of seaborn's groups wherever it skips a step along x."""

    def pieces(**options: Any) -> Iterator[tuple[Any, pd.DataFrame, Any]]:
        for keys, rows, ax in split_gen(**options):
            rows = rows.sort_values("x")
            for _, piece in rows.groupby((rows["x"].diff() > 1.5 * step).cumsum()):
                yield keys, piece, ax

    return pieces


@dataclass
class Curve(so.Line):
    """A line through bins that are `step` wide, which breaks at an empty one. Categories are 1 apart."""

    step: float = 1

    def _plot(self, split_gen: Callable, scales: Any, orient: str) -> None:
        super()._plot(_unbroken(split_gen, self.step), scales, orient)


@dataclass
class Ribbon(so.Band):
    """The band of a `Curve`. A bin with no neighbour gets a short stretch of its own."""

    step: float = 1

    def _plot(self, split_gen: Callable, scales: Any, orient: str) -> None:
        def pieces() -> Iterator[tuple[Any, pd.DataFrame, Any]]:
            for keys, rows, ax in _unbroken(split_gen, self.step)():
                if len(rows) == 1:
                    rows = pd.concat(rows.assign(x=rows["x"] + side * self.step / 8) for side in (-1, 1))
                yield keys, rows, ax

        super()._plot(pieces, scales, orient)


@dataclass
class Rule(so.Mark):
    """A dotted line across the panel: `.add(Rule(), y="chance")`, or `Rule(axis="x")` for an upright one."""

    axis: str = "y"

    def _plot(self, split_gen: Callable, scales: Any, orient: str) -> None:
        for _, rows, ax in split_gen():
            draw = ax.axhline if self.axis == "y" else ax.axvline
            for level in rows[self.axis].round(3).unique():
                draw(level, color=INK, linewidth=0.6, linestyle=(0, (1, 2)), zorder=1)


@dataclass
class Shade(so.Mark):
    """A grey stripe behind the data, `width` wide, around each x in `at`."""

    at: Sequence[float] = ()
    width: float = 20

    def _plot(self, split_gen: Callable, scales: Any, orient: str) -> None:
        for _, _, ax in split_gen():
            for x in self.at:
                ax.axvspan(x - self.width / 2, x + self.width / 2, color=RULE, linewidth=0, zorder=0)


@dataclass
class Nudge(so.Dodge):
    """Dodges colours just enough to part them: over this `share` of the room that bars would take."""

    by: list[str] | None = field(default_factory=lambda: ["color"])
    share: float = 0.3

    def __call__(self, data: Any, *rest: Any) -> Any:
        return super().__call__(data.assign(width=data["width"] * self.share), *rest)


def degrees(every: float = 45, arrows: bool = False) -> so.Continuous:
    """A scale for angles. `arrows` shows under a tick which way a figure faces, clockwise from up."""

    def label(angle: float, _: int) -> str:
        number = f"{angle:zg}°".replace("-", "−")
        return f"{number}\n{'↑↗→↘↓↙←↖'[round(angle / 45) % 8]}" if arrows else number

    return so.Continuous().tick(every=every).label(like=label)

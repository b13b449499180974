"""Two marks, a move and a scale that seaborn.objects lacks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import seaborn.objects as so

from vpt.report.theme import INK, RULE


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
    """Dodges lines just enough to part them: over this `share` of the room that bars would take."""

    share: float = 0.3

    def __call__(self, data: Any, *rest: Any) -> Any:
        return super().__call__(data.assign(width=data["width"] * self.share), *rest)


def degrees(every: float = 45, arrows: bool = False) -> so.Continuous:
    """A scale for angles. `arrows` shows under a tick which way a figure faces, clockwise from up."""

    def label(angle: float, _: int) -> str:
        number = f"{angle:zg}°".replace("-", "−")
        return f"{number}\n{'↑↗→↘↓↙←↖'[round(angle / 45) % 8]}" if arrows else number

    return so.Continuous().tick(every=every).label(like=label)

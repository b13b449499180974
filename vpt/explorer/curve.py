"""The accuracy curve: its points, each with the filters that find its trials, and their drawing."""

from itertools import pairwise
from typing import NamedTuple

from vpt.analysis import style
from vpt.analysis.curves import accuracy
from vpt.explorer.card import render
from vpt.explorer.catalogue import CONDITIONS, Catalogue, Filters

TOP, HEIGHT = 10, 150  # pixels: where 100% lies, and how far below it 0% does
START = -90  # the angle at the left edge, as in the paper


class Point(NamedTuple):
    filters: dict[str, str]  # the model, and its place along the axis
    x: float  # per cent of the width
    correct: int
    total: int
    lower: float
    upper: float

    @property
    def y(self) -> float:
        return height(self.correct / self.total)

    @property
    def name(self) -> str:
        return ", ".join(style.name(v) if facet == "model" else v for facet, v in self.filters.items())

    def is_picked(self, filters: Filters) -> bool:
        return all(filters.get(facet) == value for facet, value in self.filters.items())


class Curve:
    """One task's accuracy in the chosen conditions. Other filters pick from it, and do not change it."""

    def __init__(self, catalogue: Catalogue, filters: Filters) -> None:
        self.axis = _axis(catalogue, filters)
        self.basis = self._basis(filters)
        self.ticks, places = self._places(catalogue)
        rows = catalogue.find(self.basis)
        trials = catalogue.facets.iloc[rows][["model", *self.axis]]
        trials = trials.assign(
            correct=catalogue.table["correct"].iloc[rows], picture=catalogue.pictures[rows]
        )
        table = accuracy(trials, ["model", *self.axis], cluster="picture")
        self.models = style.ordered(table["model"])
        real = [model for model in self.models if not style.is_simulated(model)]
        self.foremost = real or self.models
        self.points = []
        for cell in table.to_dict("records"):
            x = places[tuple(cell[facet] for facet in self.axis)]
            if cell["model"] in self.foremost:  # side by side, so that each can be clicked
                place = self.foremost.index(cell["model"]) - (len(self.foremost) - 1) / 2
                x += place * min(1.3, 6 / len(self.foremost))
            at = {facet: cell[facet] for facet in ("model", *self.axis)}
            self.points.append(Point(at, x, cell["correct"], cell["total"], cell["lower"], cell["upper"]))
        self.points.sort(key=lambda point: (self.models.index(point.filters["model"]), point.x))

    def fits(self, filters: Filters) -> bool:
        return self._basis(filters) == self.basis

    def clickable(self, filters: Filters) -> list[Point]:
        """The strategies are only a backdrop to real models, until one is chosen."""
        return [p for p in self.points if p.filters["model"] in (*self.foremost, filters["model"])]

    def html(self, filters: Filters, scope: str) -> str:
        """The lines, and a style sheet that puts the buttons inside the class `scope` on their points."""
        joined = [f for f in ("model", "adjective", "set") if f == "model" or f in self.axis]
        return render(
            "curve.html",
            curve=self,
            filters=filters,
            scope=scope,
            segments=[
                (a, b) for a, b in pairwise(self.points) if all(a.filters[f] == b.filters[f] for f in joined)
            ],
            looks={model: style.look(model) for model in self.models},
            picked=next((point for point in self.points if point.is_picked(filters)), None),
            height=height,
        )

    def _basis(self, filters: Filters) -> dict[str, str | None]:
        chosen = {facet: filters.get(facet) for facet in ("task", *CONDITIONS) if facet not in self.axis}
        return chosen | {"preset": filters.get("preset") or "balanced"}

    def _places(self, catalogue: Catalogue) -> tuple[list[tuple[float, str]], dict[tuple[str, ...], float]]:
        """The axis's ticks, and where each cell lies."""
        if self.axis == ("angle",):
            ticks = [(3 + turn / 360 * 94, f"{(START + turn) % 360}°") for turn in range(0, 361, 45)]
            return ticks, {(n,): 3 + (at - START) % 360 / 360 * 94 for n, at in catalogue.angles.items()}
        of_task = catalogue.facets.iloc[catalogue.find({"task": self.basis["task"]})]
        cells = of_task[list(self.axis)].dropna().drop_duplicates().sort_values(list(self.axis))
        places = {tuple(cell): (n + 0.5) / len(cells) * 100 for n, cell in enumerate(cells.to_numpy())}
        return [(x, "\n".join(cell)) for cell, x in places.items()], places


def height(share: float) -> float:
    return round(TOP + HEIGHT * (1 - share), 1)


def _axis(catalogue: Catalogue, filters: Filters) -> tuple[str, ...]:
    for facets in (("angle",), ("adjective", "visual")):
        if all(catalogue.values(facet, filters["task"]) for facet in facets):
            return facets
    return ("set",)

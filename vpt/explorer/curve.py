"""The accuracy curve: its points, each with the filters that find its trials, and their drawing."""

from itertools import pairwise
from typing import NamedTuple

from vpt.analysis.accuracy import accuracy
from vpt.analysis.display import display_name, ordered
from vpt.explorer.card import TEMPLATES
from vpt.explorer.catalogue import START, Catalogue, Filters, angle_ranges
from vpt.report.theme import GREY, dashes, palette

MOST_LINES = 6  # beyond so many models, all but the chosen one are a grey crowd


class Point(NamedTuple):
    model: str
    condition: dict[str, str]  # along the axis, as filters
    x: float  # per cent of the width
    place: int  # among the ticks
    correct: int
    total: int
    lower: float
    upper: float

    @property
    def name(self) -> str:
        return ", ".join([display_name(self.model), *self.condition.values()])


class Curve:
    """One task's accuracy in the chosen conditions. Other filters pick from it, and do not change it."""

    def __init__(self, catalogue: Catalogue, filters: Filters) -> None:
        self.axis, self.basis = catalogue.axis(filters), basis(catalogue, filters)
        self.ticks, places = self._places(catalogue)
        rows = catalogue.find(self.basis)
        trials = catalogue.facets.iloc[rows][["model", *self.axis]]
        trials = trials.assign(correct=catalogue.table["correct"].iloc[rows], unit=catalogue.units[rows])
        table = accuracy(trials, ["model", *self.axis], cluster="unit")
        self.models = ordered(table["model"])
        foremost = [model for model in self.models if model not in catalogue.simulated] or self.models
        self.crowd, self.foremost = (foremost, []) if len(foremost) > MOST_LINES else ([], foremost)
        self.points = []
        for cell in table.to_dict("records"):
            model, condition = cell["model"], {facet: cell[facet] for facet in self.axis}
            x = places[tuple(condition.values())]
            place = sorted(places.values()).index(x)
            if model in self.foremost:  # side by side, so that each can be clicked
                x += (foremost.index(model) - (len(foremost) - 1) / 2) * min(1.3, 6 / len(foremost))
            counts = cell["correct"], cell["total"], cell["lower"], cell["upper"]
            self.points.append(Point(model, condition, x, place, *counts))
        self.points.sort(key=lambda point: (self.models.index(point.model), point.x))

    def clickable(self, filters: Filters) -> list[Point]:
        """Lists the points that get buttons. A strategy or one of a crowd has none until it is chosen."""
        return [point for point in self.points if point.model in (*self.foremost, filters["model"])]

    def picked(self, filters: Filters) -> Point | None:
        """Finds the point whose model and condition the filters name."""
        of_model = (point for point in self.points if point.model == filters["model"])
        return next((point for point in of_model if point.condition.items() <= filters.items()), None)

    def html(self, filters: Filters, scope: str) -> str:
        """Renders the lines, and a style sheet that puts the buttons in the class `scope` on their points."""
        named = [model for model in self.models if model not in self.crowd or model == filters["model"]]
        group = self.axis[0]  # a line runs through the angles, or within one level of this
        segments = [
            (a, b)
            for a, b in pairwise(self.points)
            if a.model == b.model
            and (group == "angle" or a.condition[group] == b.condition[group])
            and b.place == a.place + 1  # no line crosses an empty bin
        ]
        colours = palette(named)
        if self.foremost:  # so that no strategy is mistaken for a model of its colour
            colours |= dict.fromkeys(set(named) - {*self.foremost, filters["model"]}, GREY)
        return TEMPLATES.get_template("curve.html").render(
            curve=self, filters=filters, segments=segments, colours=colours, dashes=dashes(named), scope=scope
        )

    def _places(self, catalogue: Catalogue) -> tuple[list[tuple[float, str]], dict[tuple[str, ...], float]]:
        """Returns the axis's ticks, and where each cell lies."""
        if self.axis == ("angle",):
            ticks = [(3 + turn / 360 * 94, f"{(START + turn) % 360}°") for turn in range(0, 361, 45)]
            middles = {name: sum(angle_ranges(name)[0]) / 2 for name in catalogue.values("angle")}
            return ticks, {(name,): 3 + (at - START) % 360 / 360 * 94 for name, at in middles.items()}
        of_task = catalogue.facets.iloc[catalogue.find({"task": self.basis["task"]})]
        cells = of_task[list(self.axis)].dropna().drop_duplicates().sort_values(list(self.axis))
        places = {tuple(cell): (n + 0.5) / len(cells) * 100 for n, cell in enumerate(cells.to_numpy())}
        return [(x, "\n".join(cell)) for cell, x in places.items()], places


def basis(catalogue: Catalogue, filters: Filters) -> Filters:
    """Keeps the filters that decide which trials the curve counts."""
    axis = catalogue.axis(filters)
    chosen = {
        facet: filters.get(facet) for facet in ("task", "where", *catalogue.conditions) if facet not in axis
    }
    return chosen | {"preset": filters.get("preset") or "balanced"}

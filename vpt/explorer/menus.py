"""The filters, as menus."""

from collections.abc import Callable

import ipywidgets as widgets
import numpy as np

from vpt.analysis.display import display_name
from vpt.explorer.card import error_name
from vpt.explorer.catalogue import BIN, OUTCOMES, Catalogue, Filters, angle_name, angle_ranges

ANY = ("any", "")  # not None, for which a menu shows nothing at all
OUTCOME_NAMES = {"invalid": "invalid (names no answer)", "failed": "failed (no reply)"}


class Menus(widgets.VBox):
    """Shows the filters that it is given, and passes the user's changes to `choose`."""

    def __init__(self, catalogue: Catalogue, choose: Callable[..., None]) -> None:
        self.catalogue, self._choose, self._showing = catalogue, choose, False
        self.each = {
            facet: widgets.Dropdown(description="Error kind" if facet == "error" else facet.capitalize())
            for facet in catalogue.facets
        }
        self.until = widgets.Dropdown(description="to", style={"description_width": "16px"})
        self.until.observe(lambda _: self._changed("until"), "value")
        for facet, menu in self.each.items():
            menu.observe(lambda _, facet=facet: self._changed(facet), "value")
        angles = widgets.HBox([self.each["angle"], self.until]).add_class("vpt-angles")
        super().__init__(list((self.each | {"angle": angles}).values()))
        self.add_class("vpt-filters")

    def choices(self, facet: str, task: str | None) -> list[str]:
        """Lists a menu's values. Every outcome is there, so that a user can see that no call failed."""
        if facet == "outcome":
            return list(OUTCOMES)
        return self.catalogue.values(facet, None if facet == "task" else task)

    def show(self, filters: Filters) -> None:
        self._showing = True
        for (facet, menu), row in zip(self.each.items(), self.children, strict=True):
            chosen = ", ".join(map(str, np.ravel(filters[facet] or "")))
            # `set` and `question` offer what `where` would, so its menu only shows a finding's.
            values = [] if facet == "where" else self.choices(facet, filters["task"])
            values += [chosen] if chosen and chosen not in values else []
            row.layout.display = "none" if not values or values == ["balanced"] else None
            if facet == "angle":
                self._show_angles(filters, values)
            else:
                options = [(_label(facet, value), value) for value in values]
                _fill(menu, options if facet == "task" else [ANY, *options], chosen)
        self._showing = False

    def _show_angles(self, filters: Filters, bins: list[str]) -> None:
        chosen = filters["angle"]
        ranges = angle_ranges(chosen) if chosen else []
        edges = ranges[0] if len(ranges) == 1 else ()
        self._bin = 0 if self.catalogue.breakdowns[filters["task"]].exact_angles else BIN
        offered = range(0, 361, BIN // 2) if self._bin else [angle_ranges(name)[0][0] for name in bins]
        options = [(angle_name([(edge, edge)]), str(float(edge))) for edge in sorted({*offered, *edges})]
        low, high = [str(edge) for edge in edges] or [chosen or "", ""]
        _fill(self.each["angle"], [ANY, *([(chosen, chosen)] if ranges[1:] else []), *options], low)
        _fill(self.until, options if edges else [ANY], high)
        self.until.disabled = not edges

    def _changed(self, facet: str) -> None:
        if self._showing:
            return
        if facet not in ("angle", "until"):
            return self._choose(**{facet: self.each[facet].value or None})
        if not self.each["angle"].value:
            return self._choose(angle=None)
        low, high = float(self.each["angle"].value), float(self.until.value or 0)
        if facet == "angle" and high <= low:  # a range passes through 0° only when its end is chosen so
            high = (low + self._bin) % 360
        self._choose(angle=angle_name([(low, high)]))


def _fill(menu: widgets.Dropdown, options: list[tuple[str, str]], value: str) -> None:
    if list(menu.options) != options:
        menu.options = options
    menu.value = value


def _label(facet: str, value: str) -> str:
    if facet == "outcome":
        return OUTCOME_NAMES.get(value, value)
    return {"model": display_name, "error": error_name}.get(facet, str)(value)

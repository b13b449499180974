"""The explorer itself: filters, the curve, a pager and one trial's card."""

from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import pandas as pd

from vpt.errors import VptError
from vpt.explorer.card import HERE, card
from vpt.explorer.catalogue import Catalogue, angle_name, angle_ranges, covered
from vpt.explorer.curve import Curve, basis
from vpt.explorer.menus import Menus
from vpt.explorer.probes import ProbePanel
from vpt.explorer.saving import save_csv, save_sheet
from vpt.paths import NOTEBOOKS
from vpt.results.loading import load_results


class Explorer(widgets.VBox):
    """Pages through a results folder, an export or a table, starting from `filters`, such as `angle="90"`.

    Probes are kept in `out`/probes, and saved selections in `out`/selections. `stimuli` is the folder of any
    outside pictures, and `scoring` is how the replies of a path or a probe are read.
    """

    def __init__(
        self,
        trials: str | Path | pd.DataFrame | Catalogue,
        out: str | Path | None = None,
        stimuli: str | Path | None = None,
        scoring: str = "careful",
        **filters: Any,
    ) -> None:
        if isinstance(trials, str | Path):
            out = out or (trials if Path(trials).is_dir() else None)
            trials = load_results(trials, scoring)
        self.catalogue = trials if isinstance(trials, Catalogue) else Catalogue(trials, filters)
        # A kernel starts in its notebook's folder, and the command line's results are beside that.
        self.out = Path(out or ("../results" if Path.cwd() == NOTEBOOKS else "results"))
        self.stimuli = stimuli
        self.filters: dict[str, Any] = dict.fromkeys(map(str, self.catalogue.facets))
        self.menus = Menus(self.catalogue, self.choose)
        self.page = widgets.BoundedIntText(1, min=1, layout={"width": "72px"}, tooltip="Trial number")
        self.count, self.saved, self.card, self.drawing = (widgets.HTML() for _ in range(4))
        self.plot = widgets.Box([self.drawing]).add_class("vpt-curve")
        self.drawing.layout.width = "100%"
        self.probe = ProbePanel(self.out / "probes", scoring)
        self.back = _button("‹ Previous", lambda: self.page.set_trait("value", self.page.value - 1))
        self.next = _button("Next ›", lambda: self.page.set_trait("value", self.page.value + 1))
        self.save_buttons = [
            _button("Save contact sheet", lambda: self._save(partial(save_sheet, stimuli=stimuli))),
            _button("Save CSV", lambda: self._save(save_csv)),
        ]
        bar = [self.back, self.page, self.next, self.count.add_class("vpt-count"), *self.save_buttons]
        sheet = widgets.HTML(f"<style>{(HERE / 'explorer.css').read_text(encoding='utf-8')}</style>")
        top = widgets.HBox([self.menus, self.plot]).add_class("vpt-top")
        pager = widgets.VBox([widgets.HBox(bar).add_class("vpt-bar"), self.saved])
        super().__init__([sheet.add_class("vpt-sheet"), top, pager, self.card, self.probe])
        self._scope = f"vpt-{self.model_id}"
        self.add_class("vpt-explorer").add_class(self._scope)
        self._curve = Curve(self.catalogue, {"task": self.catalogue.values("task")[0], "set": None})
        for task in self.catalogue.values("task"):  # a task's first drawing is slow, so no click waits for it
            card(self.catalogue.row(self.catalogue.find({"task": task})[0]))
        self.choose(**filters)

    def __repr__(self) -> str:
        return "The explorer needs a running kernel: start one with `make lab`, then run all cells."

    @property
    def selection(self) -> pd.DataFrame:
        """The trials that pass the filters."""
        return self.catalogue.table.iloc[self._rows]

    def choose(self, **filters: Any) -> None:
        """Sets these filters (None for any value), keeps the rest, and shows the first trial that passes."""
        task = filters.pop("task", None) or self.filters["task"] or self.catalogue.values("task")[0]
        self.catalogue.find({"task": task, **filters})  # refuses what the table lacks
        wanted = self.filters | filters | {"task": task}
        for facet, value in wanted.items():
            choices = self.menus.choices(facet, task)
            if value and facet == "angle" and choices:
                wanted[facet] = angle_name(angle_ranges(value))
            elif value and facet in filters:
                covered(facet, value, choices)  # refuses what this task lacks
            elif task != self.filters["task"] and value not in choices:
                wanted[facet] = None
        self.filters, self._rows = wanted, self.catalogue.find(wanted)
        self.menus.show(wanted)
        self.page.unobserve_all("value")
        self.page.value, self.page.max = 1, max(1, len(self._rows))
        self.page.observe(lambda _: self._show_trial(), "value")
        self.saved.value = ""
        self._show_curve()
        self._show_trial()

    def _show_curve(self) -> None:
        if self._curve.basis != basis(self.catalogue, self.filters):
            self._curve = Curve(self.catalogue, self.filters)
        self._points = self._curve.clickable(self.filters)
        # Buttons are reused, and placed by the drawing's style sheet: making or moving each one is slow.
        more = [self._point_button(n) for n in range(len(self.plot.children) - 1, len(self._points))]
        self.plot.children = [*self.plot.children, *more]
        for button, point in zip(self.plot.children[1:], self._points, strict=False):
            button.tooltip = point.name
        self.drawing.value = self._curve.html(self.filters, self._scope)

    def _point_button(self, number: int) -> widgets.Button:
        button = widgets.Button(layout=self.back.layout, style=self.back.style).add_class("vpt-point")
        button.on_click(lambda _: self._pick(number))
        return button

    def _pick(self, number: int) -> None:
        """Shows the trials that this point counts. A second click lets go of it."""
        if number >= len(self._points):  # a click on a curve that has since been replaced
            return
        point = self._points[number]
        if point == self._curve.picked(self.filters):
            self.choose(**dict.fromkeys(point.condition))
        else:
            self.choose(model=point.model, **point.condition, error=None, preset=self._curve.basis["preset"])

    def _show_trial(self) -> None:
        total = len(self._rows)
        self.count.value = f"<b>Trial {self.page.value:,} of {total:,}</b>" if total else "<b>No trials</b>"
        self.back.disabled, self.next.disabled = self.page.value == 1, self.page.value >= total
        for button in self.save_buttons:
            button.disabled = not total
        if not total:
            self.card.value = '<p class="vpt-absent">No trial passes all these filters. Set one to “any”.</p>'
            return self.probe.start_from(None)
        number = self._rows[self.page.value - 1]
        row = self.catalogue.row(number)
        self.card.value = card(row, self.catalogue.others(number), self.stimuli)
        self.probe.start_from(row, self.catalogue.token_limit(row))

    def _save(self, write: Callable[[pd.DataFrame, Path], Path]) -> None:
        self.saved.value = "Saving…"
        try:
            self.saved.value = escape(f"Saved as {write(self.selection, self.out / 'selections').resolve()}")
        except VptError as error:
            self.saved.value = f'<span class="vpt-problem">{escape(str(error))}</span>'


def _button(label: str, action: Callable[[], None]) -> widgets.Button:
    button = widgets.Button(description=label)
    button.on_click(lambda _: action())
    return button

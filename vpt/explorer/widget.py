"""The explorer itself: filters, the curve, a pager and one trial's card."""

from collections.abc import Callable
from html import escape
from pathlib import Path

import ipywidgets as widgets
import pandas as pd

from vpt.analysis import style
from vpt.errors import VptError, require_choice
from vpt.explorer.card import HERE, card, error_name
from vpt.explorer.catalogue import FACETS, OUTCOMES, Catalogue
from vpt.explorer.curve import Curve, Point
from vpt.explorer.probe_panel import ProbePanel
from vpt.explorer.saving import MOST, save_csv, save_sheet
from vpt.paths import NOTEBOOKS

ANY = ("any", None)
OUTCOME_NAMES = {"invalid": "invalid (names no answer)", "failed": "failed (no reply)"}


class Explorer(widgets.VBox):
    """Pages through a results table, starting from `filters`, such as `task="director", outcome="wrong"`.

    Probes are kept in `out`/probes, and saved selections in `out`/selections. `stimuli` is the folder of any
    outside pictures, and `scoring` is how a probe's reply is read.
    """

    def __init__(
        self,
        trials: pd.DataFrame | Catalogue,
        out: str | Path | None = None,
        stimuli: str | Path | None = None,
        scoring: str = "careful",
        **filters: str | None,
    ) -> None:
        self.catalogue = trials if isinstance(trials, Catalogue) else Catalogue(trials)
        # A kernel starts in its notebook's folder, and the command line's results are beside that.
        self.out = Path(out or ("../results" if Path.cwd() == NOTEBOOKS else "results"))
        self.stimuli = stimuli
        self.menus = {
            facet: widgets.Dropdown(description="Error kind" if facet == "error" else facet.title())
            for facet in FACETS
        }
        self.menus["task"].options = self.catalogue.values("task")
        self.page = widgets.BoundedIntText(1, min=1, layout={"width": "72px"}, tooltip="Trial number")
        self.count, self.saved, self.card, self.drawing = (widgets.HTML() for _ in range(4))
        self.plot = widgets.Box([self.drawing]).add_class("vpt-curve")
        self.drawing.layout.width = "100%"
        self.probe = ProbePanel(self.out / "probes", scoring)
        self.back = _button("‹ Previous", lambda: self._step(-1))
        self.next = _button("Next ›", lambda: self._step(1))
        self.save_buttons = [
            _button("Save contact sheet", self._save_sheet),
            _button("Save CSV", self._save_csv),
        ]
        bar = [self.back, self.page, self.next, self.count.add_class("vpt-count"), *self.save_buttons]
        sheet = widgets.HTML(f"<style>{(HERE / 'explorer.css').read_text(encoding='utf-8')}</style>")
        top = [widgets.VBox(list(self.menus.values())).add_class("vpt-filters"), self.plot]
        super().__init__(
            [
                sheet.add_class("vpt-sheet"),
                widgets.HBox(top).add_class("vpt-top"),
                widgets.VBox([widgets.HBox(bar).add_class("vpt-bar"), self.saved]),
                self.card,
                self.probe,
            ]
        )
        self._scope = f"vpt-{self.model_id}"
        self.add_class("vpt-explorer").add_class(self._scope)
        self._curve: Curve | None = None
        self._points: list[Point] = []
        self._task: str | None = None
        self._updating = False
        for task in self.menus["task"].options:  # a task's first drawing is slow, so no click waits for it
            card(self.catalogue.row(self.catalogue.find({"task": task})[0]))
        self.choose(**filters)
        for menu in self.menus.values():
            menu.observe(lambda _: self._unless_updating(self.choose), "value")
        self.page.observe(lambda _: self._unless_updating(self._show_trial), "value")

    def __repr__(self) -> str:
        return "The explorer needs a running kernel: start one with `make lab`, then run all cells."

    @property
    def filters(self) -> dict[str, str | None]:
        return {facet: menu.value for facet, menu in self.menus.items()}

    @property
    def selection(self) -> pd.DataFrame:
        """The trials that pass the filters."""
        return self.catalogue.table.iloc[self._rows]

    def choose(self, **filters: str | None) -> None:
        """Sets these filters (None for any value), keeps the rest, and shows the first trial that passes."""
        task = filters.pop("task", None) or self.menus["task"].value or self.menus["task"].options[0]
        require_choice("task", task, self.menus["task"].options)
        for facet, value in filters.items():
            require_choice("filter", facet, FACETS)
            if value is not None:
                require_choice(facet, value, self._choices(facet, task))
        self._updating = True
        try:
            if task != self._task:
                self._fill_menus(task)
            for facet, value in filters.items():
                self.menus[facet].index = [known for _, known in self.menus[facet].options].index(value)
            self._rows = self.catalogue.find(self.filters)
            self.page.value, self.page.max = 1, max(1, len(self._rows))
        finally:
            self._updating = False
        self.saved.value = ""
        self._show_curve()
        self._show_trial()

    def _unless_updating(self, action: Callable[[], None]) -> None:
        if not self._updating:
            action()

    def _choices(self, facet: str, task: str) -> list[str]:
        """Every outcome is on offer, so that a user can see that no call failed."""
        return self.catalogue.values(facet, task) if facet != "outcome" else list(OUTCOMES)

    def _fill_menus(self, task: str) -> None:
        self.menus["task"].value = self._task = task
        for facet in FACETS[1:]:
            menu, values = self.menus[facet], self._choices(facet, task)
            kept = menu.value
            menu.options = [ANY, *((_label(facet, value), value) for value in values)]
            menu.index = values.index(kept) + 1 if kept in values else 0
            idle = not values or (facet, values) == ("preset", ["balanced"])
            menu.layout.display = "none" if idle else None

    def _show_curve(self) -> None:
        filters = self.filters
        if self._curve is None or not self._curve.fits(filters):
            self._curve = Curve(self.catalogue, filters)
        self._points = self._curve.clickable(filters)
        # Buttons are reused, and placed by the drawing's style sheet: making or moving each one is slow.
        more = [self._point_button(n) for n in range(len(self.plot.children) - 1, len(self._points))]
        self.plot.children = [*self.plot.children, *more]
        for button, point in zip(self.plot.children[1:], self._points, strict=False):
            button.tooltip = point.name
        self.drawing.value = self._curve.html(filters, self._scope)

    def _point_button(self, number: int) -> widgets.Button:
        button = widgets.Button(layout=self.back.layout, style=self.back.style).add_class("vpt-point")
        button.on_click(lambda _: self._pick(number))
        return button

    def _pick(self, number: int) -> None:
        """Shows the trials that this point counts. A second click lets go of it."""
        if number < len(self._points):
            point = self._points[number]
            if point.is_picked(self.filters):
                return self.choose(**{facet: None for facet in point.filters if facet != "model"})
            mixed = "screen only" in self.catalogue.values("preset", self._task)
            preset = self.filters["preset"] or ("balanced" if mixed else None)
            self.choose(**point.filters, preset=preset, error=None)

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
        self.probe.start_from(row)

    def _step(self, by: int) -> None:
        self.page.value += by

    def _save_sheet(self) -> None:
        total = len(self._rows)
        what = f"{MOST} of {total:,} trials, evenly spaced," if total > MOST else "the contact sheet"
        self._save(what, lambda folder: save_sheet(self.selection, folder, self.stimuli))

    def _save_csv(self) -> None:
        self._save("the selection", lambda folder: save_csv(self.selection, folder))

    def _save(self, what: str, write: Callable[[Path], Path]) -> None:
        self.saved.value = "Saving…"
        try:
            self.saved.value = escape(f"Saved {what} as {write(self.out / 'selections')}")
        except VptError as error:
            self.saved.value = f'<span class="vpt-problem">{escape(str(error))}</span>'


def _label(facet: str, value: str) -> str:
    if facet == "outcome":
        return OUTCOME_NAMES.get(value, value)
    return {"model": style.name, "error": error_name}.get(facet, str)(value)


def _button(label: str, action: Callable[[], None]) -> widgets.Button:
    button = widgets.Button(description=label)
    button.on_click(lambda _: action())
    return button

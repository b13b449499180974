"""The controls that change one thing in a trial and ask again."""

from collections.abc import Callable
from html import escape
from pathlib import Path

import ipywidgets as widgets

from vpt.errors import VptError
from vpt.explorer import probes
from vpt.explorer.card import card
from vpt.explorer.pictures import Row, own_trial


class ProbePanel(widgets.VBox):
    def __init__(self, folder: Path, scoring: str) -> None:
        self.folder, self.scoring = folder, scoring
        self.row: Row | None = None
        wide = {"description_width": "initial"}
        self.turn = widgets.IntSlider(
            0,
            -180,
            180,
            description="Turn the figure (degrees clockwise)",
            continuous_update=False,
            style=wide,
        )
        self.turn.layout.width = "480px"
        self.shelf = widgets.Dropdown(description="On the shelf", style=wide)
        self.slot, self.note, self.preview = widgets.Box(), widgets.HTML(), widgets.HTML()
        self.turn.add_class("vpt-turn").observe(lambda _: self._change(), "value")
        self.shelf.observe(lambda _: self._change(), "value")
        controls = [widgets.HTML("<b>Change one thing.</b>&ensp;"), self.turn, self.shelf, self.slot]
        super().__init__([widgets.HBox(controls).add_class("vpt-bar"), self.note, self.preview])

    def start_from(self, row: Row | None) -> None:
        self.row = None  # so that resetting the controls makes no probe
        self._clear()
        self.turn.value, changes, step = 0, {}, None
        try:
            if row:
                step = probes.TURN_STEPS.get(own_trial(row).task)
                changes = {} if step else probes.shelf_changes(row)
        except VptError as error:
            self._say(str(error), "vpt-faint")
        self.turn.step = step or self.turn.step
        self.shelf.options = {"Nothing yet": None, **changes}
        self.shelf.index = 0
        for widget, shown in ((self, row), (self.turn, step), (self.shelf, changes)):
            widget.layout.display = None if shown else "none"
        self.row = row

    def _change(self) -> None:
        if self.row is None:
            return
        self._clear()
        try:
            if self.turn.value:
                self._offer(probes.turn(self.row, self.turn.value))
            elif self.shelf.value:
                self._offer(probes.change_shelf(self.row, self.shelf.value))
        except VptError as error:
            self._say(str(error), "vpt-problem")

    def _offer(self, probe: probes.Probe) -> None:
        self.preview.value = card(probe.row(), probe=probe.change)
        self._arm(f"Ask {probes.destination(probe.original)}", lambda: self._ask(probe))

    def _arm(self, label: str, action: Callable[[], None]) -> None:
        """A button works once, and for one probe. So no second click, however late it arrives, can pay
        again, or pay for something other than what the button said."""
        button = widgets.Button(description=label, button_style="primary").add_class("vpt-ask")

        def click(_: widgets.Button) -> None:
            if not button.disabled:
                button.disabled = True
                action()

        button.on_click(click)
        self._disarm()
        self.slot.children = [button]

    def _ask(self, probe: probes.Probe) -> None:
        self._say("Asking…", "vpt-faint")
        try:
            reply = probe.ask(self.folder)
        except Exception as error:  # Jupyter would put a callback's traceback where no one looks
            problem = str(error) if isinstance(error, VptError) else repr(error)
        else:
            self.preview.value = card(probe.row(reply, self.scoring), probe=probe.change)
            if reply.text is not None:
                return self._say(f"The reply is kept in {self.folder}, and will not be paid for again.")
            problem = "No reply came."
        self._say(f"{problem} To try again, undo the change and make it again.", "vpt-problem")

    def _say(self, text: str, kind: str = "vpt-faint") -> None:
        self.note.value = f'<span class="vpt-note {kind}">{escape(text)}</span>'

    def _clear(self) -> None:
        self._disarm()
        self.note.value = self.preview.value = ""

    def _disarm(self) -> None:
        old, self.slot.children = self.slot.children, []
        for button in old:
            button.disabled = True
            button.close()

"""The controls that change one thing in a trial and ask again."""

import threading
from collections.abc import Callable
from html import escape
from pathlib import Path

import ipywidgets as widgets

from vpt import tasks
from vpt.errors import VptError
from vpt.explorer import probes
from vpt.explorer.card import card
from vpt.explorer.pictures import Row, own_trial
from vpt.query.budget import Budget
from vpt.query.faults import Stopped

MORE_TOKENS = 4  # times the limit that cut a reply off


class ProbePanel(widgets.VBox):
    """Asks in a thread, so that the page goes on working and can cancel."""

    def __init__(self, folder: Path, scoring: str) -> None:
        self.folder, self.scoring = folder, scoring
        self.row: Row | None = None
        self.asking: threading.Thread | None = None
        self._probe: probes.Probe | None = None
        self._last_asked: probes.Probe | None = None
        self._stored = probes.read_stored(folder, scoring)
        self._controls: dict[tasks.Probe, widgets.ValueWidget] = {}
        self._lock = threading.RLock()
        self.controls, self.note, self.cards = widgets.HBox(), widgets.HTML(), widgets.HTML()
        # In places of their own, so that the second half of a double click lands on no other button.
        self.ask, self.cancel, self.ask_again = Slot(), Slot(), Slot()
        lines = [
            [widgets.HTML("<b>Change one thing.</b>&ensp;"), self.controls.add_class("vpt-bar"), self.ask],
            [self.ask_again, self.note, self.cancel],
        ]
        super().__init__([*(widgets.HBox(line).add_class("vpt-bar") for line in lines), self.cards])

    def start_from(self, row: Row | None, max_tokens: int | None = None) -> None:
        with self._lock:
            self.row, self._max_tokens, self._probe = None, max_tokens, None  # so resetting makes no probe
            controls, note = [], ""
            try:
                if row:
                    trial = own_trial(row)
                    controls = [self._reset(kind, trial) for kind in tasks.maker_of(trial).probes]
                    note = "" if controls else "This task declares no probe."
            except VptError as error:
                note = str(error)
            self.row, self.controls.children = row, controls
            self.layout.display = None if row or self.asking else "none"
            self._show(note, "vpt-faint")

    def _reset(self, kind: tasks.Probe, trial: tasks.Trial) -> widgets.ValueWidget:
        """Sets a kind's control to no change. It is reused, since a page is slow to make one."""
        choices = kind.choices(trial)
        if kind not in self._controls:
            new = (
                widgets.IntSlider(continuous_update=False)
                if isinstance(choices, range)
                else widgets.Dropdown()
            )
            new.description, new.style.description_width = kind.title, "initial"
            new.observe(lambda _: self._change(kind), "value")
            self._controls[kind] = new.add_class("vpt-change")
        control = self._controls[kind]
        if isinstance(choices, range):
            control.min, control.max, control.step, control.value = choices[0], choices[-1], choices.step, 0
        else:
            control.options, control.index = [("Nothing yet", ""), *((label, label) for label in choices)], 0
        return control

    def _change(self, kind: tasks.Probe) -> None:
        if not self.row:
            return
        choice = self._controls[kind].value
        for other in self.controls.children:
            if choice and other is not self._controls[kind]:  # one thing at a time
                other.value = 0 if isinstance(other, widgets.IntSlider) else ""
        with self._lock:
            self._probe, problem = None, ""
            try:
                self._probe = probes.changed(self.row, kind, choice) if choice else None
            except VptError as error:
                problem = str(error)
            self._show(problem)

    def _show(self, note: str = "", kind: str = "vpt-problem") -> None:
        """Shows the change that is being made, and then this trial's stored probes."""
        row, probe = self.row, self._probe
        stored = [result for result in reversed(self._stored) if row and probes.is_probe_of(row, result)]
        reply = next((result for result in stored if probe and probe.is_answered_by(result)), None)
        shown = [reply or probe.row()] if probe else []
        shown += [result for result in stored if result is not reply]
        self.cards.value = "".join(card(result, probe=probes.title(row, result)) for result in shown if row)
        self.ask.clear()
        self.ask_again.clear()
        if self.asking:  # one at a time, and its note stays
            return
        try:
            if probe:
                self._offer(probe, reply)
        except VptError as error:
            note = str(error)
        self._say(note, kind)

    def _offer(self, probe: probes.Probe, reply: Row | None) -> None:
        whom, limit = probes.destination(probe.original), self._max_tokens
        if reply is None or reply["status"] == "failed":
            slot = self.ask_again if probe is self._last_asked else self.ask
            slot.offer(f"Ask {whom}", lambda: self._start(probe, limit))
        elif reply["ending"] == "truncated" and reply["max_tokens"]:
            more = max(limit or 0, MORE_TOKENS * int(reply["max_tokens"]))
            self.ask_again.offer(f"Allow {more:,} tokens, and ask {whom}", lambda: self._start(probe, more))

    def _start(self, probe: probes.Probe, max_tokens: int | None) -> None:
        budget, self._last_asked = Budget(), probe

        def cancel() -> None:
            budget.stop()
            self._end("Cancelled. A call already sent may be paid for, and its reply is kept if it comes.")

        def ask() -> None:
            try:
                problem = probe.ask(self.folder, max_tokens, budget).error
                self._stored = probes.read_stored(self.folder, self.scoring)
            except Stopped:
                return
            except Exception as error:  # Jupyter would put a thread's traceback where no one looks
                problem = str(error) if isinstance(error, VptError) else repr(error)
            with self._lock:
                if self.asking is threading.current_thread():
                    self._end(problem)
                else:  # it was cancelled, and has come all the same
                    self._show()

        with self._lock:
            self.asking = threading.Thread(target=ask, name="probe", daemon=True)
            self._say(f"Asking {probe.original['model']}…", "vpt-faint")
            self.cancel.offer("Cancel", cancel, style="")
            self.asking.start()

    def _end(self, problem: str) -> None:
        with self._lock:
            self.asking = None
            self.cancel.clear()
            kept = f"The reply is kept in {self.folder.resolve()}, and will not be paid for again."
            self._show(problem or kept, "vpt-problem" if problem else "vpt-faint")

    def _say(self, text: str, kind: str) -> None:
        self.note.value = text and f'<span class="vpt-note {kind}">{escape(text)}</span>'


class Slot(widgets.Box):
    """Holds a button that works once. So no second click, however late it arrives, can pay again, or pay
    for something other than what the button said."""

    def offer(self, label: str, action: Callable[[], None], style: str = "primary") -> None:
        button = widgets.Button(description=label, button_style=style).add_class("vpt-ask")

        def click(_: widgets.Button) -> None:
            if not button.disabled:
                button.disabled = True
                action()

        button.on_click(click)
        self.children = [button]

    def clear(self) -> None:
        old, self.children = self.children, []
        for button in old:
            button.disabled = True
            button.close()

"""Probes: a trial with one thing changed, put again to the model that answered it, and their controls."""

import os
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from vpt import tasks
from vpt.analysis.gathering import recorded_model
from vpt.errors import VptError
from vpt.explorer.card import Row, card, own_trial, prompts_of, run_of
from vpt.explorer.catalogue import as_row
from vpt.query import providers
from vpt.query.budget import Budget
from vpt.query.faults import Stopped
from vpt.query.probes import OPTIONS, ask_again, probe_id, require_askable
from vpt.results.loading import load_results
from vpt.results.reply import Reply
from vpt.results.store import FILE_NAME
from vpt.tasks.trial import Trial
from vpt.tasks.variants import probed

MORE_TOKENS = 4  # times the limit that cut a reply off


@dataclass(frozen=True)
class ChangedTrial:
    original: Row
    trial: Trial  # its condition `change` says in words what was changed

    def row(self) -> dict[str, Any]:
        """As a row of the results table that has not been asked, and so has no status."""
        no_result = dict.fromkeys([*asdict(Reply(None)), "reply", "answer", "status", "error_kind", "screen"])
        return {**self.original, **self.trial.row(), **no_result}

    def is_answered_by(self, stored: Row) -> bool:
        return stored["trial_id"] == probe_id(self.trial) and not differences(self.original, stored)

    def ask(self, folder: Path, max_tokens: int | None = None, budget: Budget | None = None) -> Reply:
        """May cost money, once: the reply is kept in `folder`, apart from the battery's results."""
        destination(self.original)  # which refuses a run that cannot be asked
        return ask_again(self.trial, run_of(self.original), folder, max_tokens, budget)


def changed(row: Row, kind: tasks.Probe, choice: Any) -> ChangedTrial:
    """`kind` is a probe that the row's task declares. `choice` is a slider's value or a menu's label."""
    original = own_trial(row)
    tasks.picture(original)  # which refuses a task that has since been edited to draw it otherwise
    choices = kind.choices(original)
    value = choice if isinstance(choices, range) else choices[choice]
    trial, words = probed(tasks.maker_of(original), original, kind, value, prompts_of(row))
    return ChangedTrial(row, replace(trial, conditions=trial.conditions | {"change": words}))


def read_stored(folder: Path, scoring: str) -> list[Row]:
    if not (folder / FILE_NAME).exists():
        return []
    return [as_row(row) for _, row in load_results(folder, scoring).iterrows()]


def is_probe_of(original: Row, stored: Row) -> bool:
    same_model = stored["model_name"] == recorded_model(original["model_name"])
    return same_model and stored["trial_id"].rpartition("-probe-")[0] == original["trial_id"]


def differences(original: Row, stored: Row) -> list[str]:
    """The settings in which a stored probe is not of this row's run, but of another run of its model."""
    ours, theirs = run_of(original).settings, run_of(stored).settings
    return [name for name in (*OPTIONS, "label", "prompts", "revision") if ours.get(name) != theirs.get(name)]


def title(original: Row, probe: Row) -> str:
    change, unlike = probe.get("change") or "An earlier probe", ", ".join(differences(original, probe))
    return f"{change}, with a different {unlike}" if unlike else change


def destination(row: Row) -> str:
    """Who would be asked, and where. The user must see this first: settings may be from an imported file."""
    if row["source"] == "human":
        raise VptError("A person answered this trial, and cannot be asked again from here.")
    require_askable(run := run_of(row))
    model, settings = run.model, run.options
    kind = model.partition(":")[0]
    if kind == "strategy":
        return f"{model} (simulated, free)"
    if kind == "local" and not settings.get("base_url"):
        return f"{model} on this computer (may download it)"
    asked_openai = settings.get("api") == "responses" or providers.is_openais(model)
    if not settings.get("base_url") and (providers.hint(model) or not asked_openai):
        raise VptError(f"These results do not say where {model} is served, so it cannot be asked from here.")
    route = providers.route(model, settings.get("base_url"))
    server = providers.address(route.url) if route.url else "api.openai.com"
    is_withheld = route.key_variable is None and (route.provider or os.environ.get(providers.OPENAI_KEY))
    return f"{model} at {server}{', without your key' if is_withheld else ''} (may cost money)"


class ProbePanel(widgets.VBox):
    """Asks in a thread, so that the page goes on working and can cancel."""

    def __init__(self, folder: Path, scoring: str) -> None:
        self.folder, self.scoring = folder, scoring
        self.row: Row | None = None
        self.asking: threading.Thread | None = None
        self._probe: ChangedTrial | None = None
        self._last_asked: ChangedTrial | None = None
        self._stored = read_stored(folder, scoring)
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

    def _reset(self, kind: tasks.Probe, trial: Trial) -> widgets.ValueWidget:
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
                self._probe = changed(self.row, kind, choice) if choice else None
            except VptError as error:
                problem = str(error)
            self._show(problem)

    def _show(self, note: str = "", kind: str = "vpt-problem") -> None:
        """Shows the change that is being made, and then this trial's stored probes."""
        row, probe = self.row, self._probe
        stored = [result for result in reversed(self._stored) if row and is_probe_of(row, result)]
        reply = next((result for result in stored if probe and probe.is_answered_by(result)), None)
        shown = [reply or probe.row()] if probe else []
        shown += [result for result in stored if result is not reply]
        self.cards.value = "".join(card(result, probe=title(row, result)) for result in shown if row)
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

    def _offer(self, probe: ChangedTrial, reply: Row | None) -> None:
        whom, limit = destination(probe.original), self._max_tokens
        if reply is None or reply["status"] == "failed":
            slot = self.ask_again if probe is self._last_asked else self.ask
            slot.offer(f"Ask {whom}", lambda: self._start(probe, limit))
        elif reply["ending"] == "truncated" and reply["max_tokens"]:
            more = max(limit or 0, MORE_TOKENS * int(reply["max_tokens"]))
            self.ask_again.offer(f"Allow {more:,} tokens, and ask {whom}", lambda: self._start(probe, more))

    def _start(self, probe: ChangedTrial, max_tokens: int | None) -> None:
        budget, self._last_asked = Budget(), probe

        def cancel() -> None:
            budget.stop()
            self._end("Cancelled. A call already sent may be paid for, and its reply is kept if it comes.")

        def ask() -> None:
            try:
                problem = probe.ask(self.folder, max_tokens, budget).error
                self._stored = read_stored(self.folder, self.scoring)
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

"""How many calls may be in flight: fewer under rate limits, and no more than the money left could pay for."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from vpt.errors import VptError
from vpt.query.faults import Stopped


class Pace:
    """Shared by a run's threads. `start` and `finish` bracket each call, and `trial` each trial."""

    def __init__(
        self, concurrency: int = 1, max_cost: float | None = None, earlier_costs: Sequence[float] = ()
    ) -> None:
        """`earlier_costs` has an entry for each trial that the model has already been paid for."""
        self.stopping = threading.Event()
        self.successes = len(earlier_costs)
        self.spent = sum(earlier_costs)
        self.lost = 0.0  # the part of `spent` that is for calls whose answers never arrived
        self._changed = threading.Condition()
        self._most = self._allowed = float(concurrency)
        self._cap = math.inf if max_cost is None else max_cost
        self._held: list[float] = []  # the most that each call in flight can cost
        self.in_flight: dict[str, float] = {}  # the same, by trial
        self.dearest = max(earlier_costs, default=0.0)
        self._resume_at = 0.0
        self.reason: VptError | None = None  # for stopping
        self._open_trials = 0
        self._largest_held = 0.0
        self.lead: float | None = None  # the most that a trial has cost before its last call

    @property
    def is_capped(self) -> bool:
        return self._cap < math.inf

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Waits until the money left could finish one more trial, besides all those that are begun."""
        with self._changed:
            while self._open_trials and not self._has_room() and not self.stopping.is_set():
                self._changed.wait()
            self._open_trials += 1
        try:
            yield
        finally:
            with self._changed:
                self._open_trials -= 1
                self._changed.notify_all()

    def _has_room(self) -> bool:
        if not self.is_capped:
            return True
        if self.lead is None:  # the first trial goes alone, to show what one costs
            return False
        each = self.lead + max(self._largest_held, self.dearest)
        return self.spent + (self._open_trials + 1) * each <= self._cap

    def learn(self, lead: float) -> None:
        """From a finished trial: what it cost before its last call."""
        with self._changed:
            self.lead = max(self.lead or 0, lead)

    def start(self, worst_cost: float, opening: bool = False, is_check: bool = False) -> float:
        """Waits for room, and returns the sum held back for the call. `opening` if it begins a trial."""
        with self._changed:
            self._largest_held = max(self._largest_held, worst_cost)
            while is_check or not self.stopping.is_set():  # a check saves a reply that is paid for
                held = worst_cost if is_check else max(worst_cost, self.dearest)
                needed = held + (self.lead or 0) if opening and self._open_trials == 1 else held
                if not self._held and self.spent + needed > self._cap:
                    raise cap_reached(self._cap, self.spent, needed, self.dearest)
                # Under a cap the first call goes alone, in case the service counts more tokens than we do.
                allowed = 1 if self.is_capped and not self.successes else int(self._allowed)
                pause = self._resume_at - time.monotonic()
                affordable = self.spent + sum(self._held) + held <= self._cap
                if pause <= 0 and len(self._held) < allowed and affordable:
                    self._held.append(held)
                    return held
                self._changed.wait(pause if pause > 0 else None)
        raise Stopped

    def finish(self, held: float, cost: float, *, success: bool) -> None:
        with self._changed:
            self._held.remove(held)
            self.spent += cost
            if success:
                self.successes += 1
                self.dearest = max(self.dearest, cost)
                self._allowed = min(self._most, self._allowed + 1 / math.sqrt(self._allowed))
            else:
                self.lost += cost
            self._changed.notify_all()

    def slow_down(self, wait: float) -> None:
        """Pauses every thread, and halves the calls in flight once for each burst of rate limits."""
        with self._changed:
            now = time.monotonic()
            if now >= self._resume_at:
                self._allowed = max(1, self._allowed / 2)
            self._resume_at = max(self._resume_at, now + wait)

    def sleep(self, seconds: float) -> None:
        if self.stopping.wait(seconds):
            raise Stopped

    def stop(self, reason: VptError | None = None) -> None:
        """No further call is made. Those in flight go on, and their replies are kept."""
        with self._changed:
            self.reason = self.reason or reason
            self.stopping.set()
            self._changed.notify_all()


def cap_reached(cap: float, spent: float, worst_cost: float, dearest: float) -> VptError:
    """A lower token limit helps only where far more is held back than any trial has cost."""
    other_cure = ", or lower --max-tokens" if worst_cost > 3 * dearest else ""
    return VptError(
        f"Stopped at --max-cost ${cap:g}: these trials have cost up to ${spent:.4f}, and going on could "
        f"cost another ${worst_cost:.4f}. Raise --max-cost to go on{other_cure}."
    )

"""How many calls may be in flight: fewer under rate limits, and no more than the money left could pay for."""

import math
import threading
import time
from collections.abc import Sequence

from vpt.errors import VptError
from vpt.query.faults import Stopped


class Pace:
    """Shared by a run's threads. Each call is bracketed by `start` and `finish`."""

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
        self.dearest = max(earlier_costs, default=0.0)
        self._resume_at = 0.0

    def start(self, worst_cost: float) -> float:
        """Waits for room, and returns the sum held back for the call."""
        with self._changed:
            while not self.stopping.is_set():
                held = max(worst_cost, self.dearest)
                if not self._held and self.spent + held > self._cap:
                    raise cap_reached(self._cap, self.spent, held)
                # Under a cap the first call goes alone, in case the service counts more tokens than we do.
                allowed = 1 if self._cap < math.inf and not self.successes else int(self._allowed)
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

    def stop(self) -> None:
        with self._changed:
            self.stopping.set()
            self._changed.notify_all()


def cap_reached(cap: float, spent: float, worst_cost: float) -> VptError:
    return VptError(
        f"Stopped at --max-cost ${cap:g}: these trials have cost up to ${spent:.4f}, and one more call could "
        f"cost ${worst_cost:.4f}. Raise --max-cost to go on, or lower --max-tokens."
    )

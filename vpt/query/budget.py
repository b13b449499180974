"""How many calls may be in flight: fewer under rate limits, and no more than the money left could pay for."""

import asyncio
import math
import time
from collections.abc import Iterable

from vpt.errors import VptError
from vpt.query.faults import Stopped

_POLL = 0.02  # seconds


class Budget:
    """Shared by a run's trials. `reserve` and `release` bracket each call."""

    def __init__(self, concurrency: int = 1, max_cost: float | None = None) -> None:
        self.max_cost = math.inf if max_cost is None else max_cost
        self.spent = 0.0
        self.highest_cost = 0.0  # of a call, or of a stored trial
        self.successes = 0
        self.is_stopped = False
        self.stop_reason: BaseException | None = None
        self.concurrency, self._allowed = concurrency, float(concurrency)
        self._reserved: list[float] = []  # the most that each call in flight can cost
        self._largest_reserved = 0.0
        self._before_last_call: float | None = None  # the most that a finished trial had cost by then
        self._paused_until = 0.0

    def count_stored(self, costs: Iterable[float]) -> None:
        """Counts what earlier commands paid for each of these trials."""
        for cost in costs:
            self.spent += cost
            self.highest_cost = max(self.highest_cost, cost)

    def count_finished(self, before_last_call: float) -> None:
        self._before_last_call = max(self._before_last_call or 0, before_last_call)

    def has_room(self, open_trials: int) -> bool:
        """Whether one more trial may begin: the money left must be able to finish them all."""
        if open_trials >= self.concurrency:
            return False
        if self.max_cost == math.inf:
            return True
        if self._before_last_call is None:  # the first trial goes alone, to show what one costs
            return False
        each = self._before_last_call + max(self._largest_reserved, self.highest_cost)
        return self.spent + (open_trials + 1) * each <= self.max_cost

    async def reserve(self, worst_cost: float, *, opens_trial: bool, is_check: bool) -> float:
        """Waits for room for a call, and returns the sum held back for it."""
        self._largest_reserved = max(self._largest_reserved, worst_cost)
        held = worst_cost if is_check else max(worst_cost, self.highest_cost)
        while is_check or not self.is_stopped:  # a check saves a reply that is paid for
            needed = held + (self._before_last_call or 0) * opens_trial
            if not self._reserved and self.spent + needed > self.max_cost:
                raise self.cap_reached(needed)
            is_affordable = self.spent + sum(self._reserved) + held <= self.max_cost
            has_place = len(self._reserved) + 1 <= self._allowed and time.monotonic() >= self._paused_until
            if is_affordable and has_place:
                self._reserved.append(held)
                return held
            await asyncio.sleep(_POLL)
        raise Stopped

    def release(self, held: float, cost: float, *, success: bool) -> None:
        self._reserved.remove(held)
        self.spent += cost
        if success:
            self.successes += 1
            self.highest_cost = max(self.highest_cost, cost)
            self._allowed = min(self.concurrency, self._allowed + 1 / math.sqrt(self._allowed))

    def slow_down(self, wait: float) -> None:
        """Pauses every call, and halves the calls in flight once for each burst of rate limits."""
        now = time.monotonic()
        if now >= self._paused_until:
            self._allowed = max(1, self._allowed / 2)
        self._paused_until = max(self._paused_until, now + wait)

    async def sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self.is_stopped and time.monotonic() < until:
            await asyncio.sleep(min(_POLL, seconds))

    def stop(self, reason: BaseException | None = None) -> None:
        """No further call is made. Those in flight go on, and their replies are kept."""
        self.is_stopped, self.stop_reason = True, self.stop_reason or reason

    def cap_reached(self, needed: float) -> VptError:
        # A lower token limit helps only where far more is held back than any call has cost.
        other_cure = ", or lower --max-tokens" if needed > 3 * self.highest_cost else ""
        return VptError(
            f"Stopped at --max-cost ${self.max_cost:g}: these trials have cost up to ${self.spent:.4f}, and "
            f"going on could cost another ${needed:.4f}. Raise --max-cost to go on{other_cure}."
        )

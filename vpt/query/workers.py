"""The asking loop: starts trials while there is room, and stores each reply as it arrives."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue

from anyio.from_thread import start_blocking_portal
from tqdm.auto import tqdm

from vpt.errors import VptError
from vpt.query.budget import Budget
from vpt.query.conversation import Conversations
from vpt.query.faults import Stopped
from vpt.query.hosted import Hosted
from vpt.query.plan import Plan, TrialOrId
from vpt.results.reply import Reply
from vpt.results.run import Result
from vpt.results.store import Pending
from vpt.tasks.trial import Trial

FAILURES_IN_A_ROW = 8
_GROUP_SECONDS = 0.2  # a function's replies that come faster than this share one commit

Start = Callable[[list[Pending]], list[Future[Reply]]]


@contextmanager
def open_workers(plan: Plan, budget: Budget, progress: tqdm) -> Iterator["Workers"]:
    """Hosted calls go to an event loop in a thread of its own, since a notebook has one running already."""
    model = plan.model
    if not isinstance(model, Hosted):
        if hasattr(model, "ask_together"):
            ask, batch_size = model.ask_together, budget.concurrency
        else:
            ask, batch_size = partial(map, model.ask), 1
        yield Workers(plan, budget, progress, partial(_ask_now, ask), is_paid=False, batch_size=batch_size)
        return
    conversations = Conversations(model, plan.store, budget, plan.notes)
    with start_blocking_portal() as portal:

        def start(batch: list[Pending]) -> list[Future[Reply]]:
            return [portal.start_task_soon(conversations.ask, pending) for pending in batch]

        try:
            yield Workers(plan, budget, progress, start, is_paid=True)
        finally:
            portal.call(model.service.close)


def _ask_now(ask: Callable[[list[Trial]], Iterable[Reply]], batch: list[Pending]) -> list[Future[Reply]]:
    futures = []
    for reply in ask([pending.trial for pending in batch]):
        futures.append(Future[Reply]())
        futures[-1].set_result(reply)
    return futures


@contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    """Raises a Ctrl-C only when the block ends, so that no call is sent and then forgotten."""
    if threading.current_thread() is not threading.main_thread():  # no other thread is interrupted
        yield
        return
    presses: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: presses.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if presses:
        signal.raise_signal(signal.SIGINT)


class Workers:
    """`start` begins a batch. With `is_paid`, no call may be forgotten and no reply may wait to be stored."""

    def __init__(
        self, plan: Plan, budget: Budget, progress: tqdm, start: Start, *, is_paid: bool, batch_size: int = 1
    ) -> None:
        self._plan, self._budget, self._progress = plan, budget, progress
        self._start, self._is_paid, self._batch_size = start, is_paid, batch_size
        self._in_flight: dict[Future[Reply], Pending] = {}
        # Not `concurrent.futures.wait`: Ctrl-C can leave it holding the locks of calls that must yet finish.
        self._done: set[Future[Reply]] = set()
        self._wake: SimpleQueue[None] = SimpleQueue()
        self._unsaved: list[Result] = []
        self._saved_at = time.monotonic()
        self._failures = 0  # in a row

    def ask(self, items: Sequence[TrialOrId]) -> None:
        """Asks those of these trials that have no reply yet. What stops the run is raised."""
        plan, budget = self._plan, self._budget
        missing = plan.missing(items)
        budget.count_stored(plan.costs(items).values())
        budget.successes += len(items) - len(missing)
        self._progress.update(len(items) - len(missing))
        self._progress.refresh()
        to_ask = (pending for pending in map(plan.start, missing) if pending and not pending.batch)
        try:
            while True:
                while self._in_flight and not budget.has_room(len(self._in_flight)):
                    self._collect()
                if budget.is_stopped or not (batch := list(islice(to_ask, self._batch_size))):
                    break
                with _ctrl_c_put_off() if self._is_paid else nullcontext():
                    for future, pending in zip(self._start(batch), batch, strict=True):
                        future.add_done_callback(self._mark_done)
                        self._in_flight[future] = pending
                if not self._is_paid:  # the replies are here already
                    self._collect()
            self._finish()
        except KeyboardInterrupt:
            budget.stop()
            if self._in_flight:
                waiting = "Waiting for the calls in flight, which are paid for. Ctrl-C again abandons them."
                tqdm.write(waiting, sys.stderr)
            self._finish()
            raise
        finally:
            for future in self._in_flight:  # before their connections close, so that their cost is kept
                future.cancel()
            self._save()
        if budget.stop_reason:
            raise budget.stop_reason

    def _mark_done(self, future: Future[Reply]) -> None:
        self._done.add(future)
        self._wake.put(None)

    def _finish(self) -> None:
        while self._in_flight:
            self._collect()
        self._save()

    def _collect(self) -> None:
        """Takes in the finished trials. Ctrl-C may come at any line, so each is kept before it is let go."""
        with suppress(Empty):
            self._wake.get(timeout=0.2)
        for future in [future for future in self._in_flight if future in self._done]:
            pending = self._in_flight[future]
            if error := future.exception():
                self._budget.stop(None if isinstance(error, Stopped) else error)
            else:
                self._unsaved.append(Result(pending.run, pending.trial, future.result(), pending.screen))
                self._count(future.result())
            del self._in_flight[future]
            self._done.discard(future)
        if self._is_paid or time.monotonic() - self._saved_at >= _GROUP_SECONDS:
            self._save()

    def _count(self, reply: Reply) -> None:
        self._progress.update()
        self._failures = self._failures + 1 if reply.text is None else 0
        if self._failures == FAILURES_IN_A_ROW:
            stop = VptError(
                f"Stopped after {self._failures} trials in a row failed, the last with: "
                f"{reply.error.rstrip('.')}. They are not scored. Run again once that is put right."
            )
            stop.__cause__ = getattr(self._plan.model, "last_exception", None)  # for a function's traceback
            self._budget.stop(stop)

    def _save(self) -> None:
        if self._unsaved:
            self._plan.store.add(self._unsaved)
            self._unsaved, self._saved_at = [], time.monotonic()

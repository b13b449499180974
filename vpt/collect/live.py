"""Asking a plan's trials now, and storing each reply as it arrives."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext

from tqdm.auto import tqdm

from vpt.collect.plan import Item, Plan, id_of
from vpt.errors import VptError
from vpt.query.faults import Stopped
from vpt.query.hosted import Hosted
from vpt.query.pace import Pace
from vpt.results.store import Store

GRACE = 8  # seconds that Ctrl-C waits for calls in flight, which are paid for already
_FAILURES_IN_A_ROW = 8


def ask_in_process(plan: Plan, missing: Sequence[Item], store: Store, progress: tqdm) -> None:
    """A simulated reply costs less than a write to disk, so those are committed in groups."""
    simulated = plan.model.source == "simulated"
    size = 500 if simulated else 1
    for first in range(0, len(missing), size):
        with store.transaction() if simulated else nullcontext():
            for item in missing[first : first + size]:
                if pending := plan.visit(item, store):
                    plan.finish(pending, plan.model.ask(pending.trial), store)
                progress.update()


def ask_hosted(
    plan: Plan,
    missing: Sequence[Item],
    store: Store,
    progress: tqdm,
    concurrency: int,
    max_cost: float | None,
) -> None:
    model = plan.model
    assert isinstance(model, Hosted)
    pace, queue, lock = Pace(concurrency, max_cost, plan.costs), iter(missing), threading.Lock()
    failures = in_batches = 0
    if missing:
        _ = model.service.client  # made now, before each thread can make its own

    def ask_next() -> bool:
        nonlocal failures, in_batches
        with lock:
            item = next(queue, None)
        if item is None:
            return False
        name = f"{plan.run_of(item).id} {id_of(item)}"
        with store.claims.hold(name, pace.sleep):
            pending = plan.visit(item, store)
            reply = None
            if pending and not pending.batch:
                reply = model.ask(
                    pending.trial,
                    pace,
                    pending.turns,
                    lambda turns: store.keep_pending(pending._replace(turns=turns)),
                )
                plan.finish(pending, reply, store)
        with lock:
            progress.update()
            if pending and pending.batch:
                in_batches += 1
            if reply:
                failures = failures + 1 if reply.text is None else 0
                if failures >= _FAILURES_IN_A_ROW:
                    raise VptError(
                        f"Stopped after {failures} trials in a row failed, the last with: {reply.error}. "
                        "Run again when the service is well."
                    )
        return True

    try:
        _in_threads(ask_next, min(concurrency, len(missing)), pace, progress)
    finally:
        notes = plan.summary.notes
        if pace.lost:
            notes.append(f"Calls whose answers were lost may have cost ${pace.lost:,.4f} more.")
        if in_batches:
            notes.append(f"{in_batches:,} trials are in a batch. Run with --batch to collect them.")


def _in_threads(step: Callable[[], bool], count: int, pace: Pace, progress: tqdm) -> None:
    """Threads, not asyncio, so that it makes no difference whether Jupyter's event loop is running."""
    errors: list[BaseException] = []
    # Not Thread.join, which Ctrl-C can leave believing that a live thread has ended.
    ended = [threading.Event() for _ in range(count)]

    def work(done: threading.Event) -> None:
        try:
            while not pace.stopping.is_set() and step():
                pass
        except Stopped:
            pass
        except BaseException as error:
            errors.append(error)
            pace.stop()
        finally:
            done.set()

    try:
        for done in ended:
            threading.Thread(target=work, args=(done,), daemon=True).start()
        for done in ended:
            while not done.wait(0.2):
                pass
    except KeyboardInterrupt:
        pace.stop()
        progress.set_description("Stopping; storing the calls in flight")
        deadline = time.monotonic() + GRACE
        for done in ended:
            done.wait(max(0, deadline - time.monotonic()))
        raise
    if errors:
        raise errors[0]

"""Asking a plan's trials now, and storing each reply as it arrives."""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from tqdm.auto import tqdm

from vpt.collect import blanks, hosted_runs, mistaken
from vpt.collect.plan import Item, Plan, id_of
from vpt.errors import VptError
from vpt.query.faults import Stopped
from vpt.query.hosted import Hosted
from vpt.query.loop import dropped
from vpt.query.pace import Pace
from vpt.results.reply import Reply
from vpt.results.store import Pending, Store

_FAILURES_IN_A_ROW = 8


@dataclass
class _SoFar:
    """What one round of asking leaves for the next round of the same plan."""

    spent: float = 0
    lost: float = 0  # on calls whose answers never came, which the store cannot know
    lead: float | None = None
    failures: int = 0  # in a row
    watch: blanks.Watch = field(default_factory=blanks.Watch)

    def count(self, pending: Pending, reply: Reply) -> None:
        if reply.text is not None:
            self.failures = 0
            seen = blanks.Seen(pending.run.id, pending.trial.trial_id, blanks.blank_kind(reply))
            self.watch.add(pending.trial.task, seen)
            return
        self.failures += 1
        if self.failures >= _FAILURES_IN_A_ROW:
            raise VptError(
                f"Stopped after {self.failures} trials in a row failed, the last with: "
                f"{reply.error.rstrip('.')}. They are not scored. Run again when the service is well."
            )


_ROUNDS: WeakKeyDictionary[Plan, _SoFar] = WeakKeyDictionary()


def ask_hosted(
    plan: Plan,
    missing: Sequence[Item],
    store: Store,
    progress: tqdm,
    concurrency: int,
    max_cost: float | None,
) -> None:
    """`missing` is from `plan.missing`. With the same plan again, one cap covers all the rounds."""
    is_first_round = plan not in _ROUNDS
    model, so_far = plan.model, _ROUNDS.setdefault(plan, _SoFar())
    assert isinstance(model, Hosted)
    pace = Pace(concurrency, max_cost, plan.costs)
    pace.spent, pace.lost, pace.lead = max(pace.spent + so_far.lost, so_far.spent), so_far.lost, so_far.lead
    queue, lock = iter(hosted_runs.begun_first(plan, missing, store)), threading.Lock()
    in_batches = 0
    if missing:
        _ = model.service.client  # made now, before each thread can make its own
    if is_first_round and not progress.disable:
        for warning in hosted_runs.warnings(plan):
            progress.write(warning)  # while there is still time to stop

    def ask_next() -> bool:
        nonlocal in_batches
        with pace.trial():
            with lock:
                item = next(queue, None)
            if item is None:
                return False
            with store.claims.hold(f"{plan.run_of(item).id} {id_of(item)}", pace.sleep):
                pending, reply = plan.visit(item, store), None
                if pending and not pending.batch:
                    reply = model.ask(
                        pending.trial,
                        pace,
                        pending.turns,
                        lambda turns: store.keep_pending(pending._replace(turns=turns)),
                        pending.max_tokens,
                    )
                    plan.finish(pending, reply, store)
        with lock:
            progress.update()
            if pending and pending.batch:
                in_batches += 1
            if pending and reply:
                so_far.count(pending, reply)
        return True

    try:
        _in_threads(ask_next, min(concurrency, len(missing)), pace)
        if pace.reason and not plan.summary.complete:
            raise pace.reason
    except KeyboardInterrupt:
        abandoned = dict(pace.in_flight)  # each counts in full, since the model may go on to its limit
        for item in missing:
            if (cost := abandoned.get(id_of(item))) and (pending := plan.start(item, store)):
                store.keep_pending(pending._replace(turns=[*pending.turns, *dropped([{"cost": cost}])]))
        raise
    finally:
        so_far.spent, so_far.lost, so_far.lead = pace.spent, pace.lost, pace.lead
        doubts = so_far.watch.close()
        with suppress(VptError):  # a store that has failed has said so already
            if doubted := mistaken.as_mistakes(so_far.watch.doubted):
                mistaken.set_aside(doubted, store)
                hosted_runs.recount(plan, store)
                so_far.watch = blanks.Watch()  # a later round asks them again, and is judged afresh
            hosted_runs.count_unfinished(plan, missing, store)
        hosted_runs.add_notes(plan, [*hosted_runs.warnings(plan), *doubts, *_notes(so_far, in_batches)])


def _notes(so_far: _SoFar, in_batches: int) -> list[str]:
    notes = []
    if so_far.lost:
        notes.append(f"Calls whose answers were lost may have cost ${so_far.lost:,.4f} more.")
    if in_batches:
        notes.append(f"{in_batches:,} trials are in a batch. Run with --batch to collect them.")
    return notes


def _in_threads(step: Callable[[], bool], count: int, pace: Pace) -> None:
    """Threads, not asyncio, so that it makes no difference whether Jupyter's event loop is running."""
    errors: list[BaseException] = []
    # Not Thread.join, which Ctrl-C can leave believing that a live thread has ended.
    ended: list[threading.Event] = []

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

    def wait() -> None:
        for done in ended:
            while not done.wait(0.2):
                pass

    try:
        for _ in range(count):
            threading.Thread(target=work, args=(done := threading.Event(),), daemon=True).start()
            ended.append(done)
        wait()
    except KeyboardInterrupt:
        pace.stop()
        tqdm.write(
            "Waiting for the calls in flight, which are paid for. Ctrl-C again abandons them.", sys.stderr
        )
        wait()
        raise
    if errors:
        raise errors[0]

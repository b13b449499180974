"""Asking a model that runs in this process, one trial at a time."""

import time
from collections.abc import Sequence

from tqdm.auto import tqdm

from vpt.collect.plan import Item, Plan
from vpt.errors import VptError
from vpt.results.reply import Reply
from vpt.results.store import Pending, Result, Store

FAILURES_IN_A_ROW = 8
_GROUP_SECONDS = 0.2  # replies that come faster than this cost less than a commit each, so they share one


def ask_in_process(plan: Plan, missing: Sequence[Item], store: Store, progress: tqdm) -> None:
    """The store is never locked while the model works, so others can read it or add to it."""
    unsaved: list[tuple[Pending, Reply]] = []
    failures, saved_at = 0, time.monotonic()
    try:
        for item in missing:
            if pending := plan.visit(item, store):
                reply = plan.model.ask(pending.trial)
                unsaved.append((pending, reply))
                failures = failures + 1 if reply.text is None else 0
                if failures >= FAILURES_IN_A_ROW:
                    raise VptError(
                        f"Stopped after {failures} trials in a row failed, the last with: "
                        f"{reply.error.rstrip('.')}. Correct the function, and run again."
                    ) from getattr(plan.model, "last_exception", None)
            if time.monotonic() - saved_at >= _GROUP_SECONDS:
                _save(unsaved, plan, store)
                saved_at = time.monotonic()
            progress.update()
    finally:
        _save(unsaved, plan, store)


def _save(unsaved: list[tuple[Pending, Reply]], plan: Plan, store: Store) -> None:
    if not unsaved:
        return
    try:
        with store.transaction():
            for pending, reply in unsaved:
                plan.finish(pending, reply, store)
    except KeyboardInterrupt:  # which has undone the whole group
        store.add(Result(pending.run, pending.trial, reply, pending.screen) for pending, reply in unsaved)
        raise
    finally:
        unsaved.clear()

"""A limit on the whole of a call. The SDK's time-out is for each read, so dripping bytes evade it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from vpt.query.faults import TimedOut

OVERDUE = "The reply was not complete within --timeout"
_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """For a call in this thread, by a client that has `watch` as a hook on its requests."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def watch(request: Any) -> None:
    request.extensions["trace"] = _bound_new_connection


def _bound_new_connection(event: str, details: dict[str, Any]) -> None:
    """Each of its reads may take only the time that is left to whichever call is using it."""
    if not event.endswith(("connect_tcp.complete", "start_tls.complete")):
        return
    stream = details["return_value"]
    read = stream.read

    def read_in_time(max_bytes: int, timeout: float | None = None) -> bytes:
        if (deadline := _deadline.get()) is not None:
            timeout = deadline - time.monotonic()
            if timeout <= 0:
                raise TimedOut(OVERDUE, billable=True)
        return read(max_bytes, timeout)

    stream.read = read_in_time

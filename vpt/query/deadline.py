"""A limit on the whole of a call. The SDK's time-out is for each read, so dripping bytes evade it."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from vpt.query.faults import TimedOut

_MARGIN = 0.1  # seconds, so that the SDK is the first to report a server that cannot be reached


class _Call(threading.Thread):
    def __init__(self, send: Callable[[], bytes]) -> None:
        super().__init__(daemon=True)
        self._send = send
        self.done = threading.Event()
        self.outcome: bytes | Exception = b""
        self.response: Any = None
        self.is_overdue = False

    def run(self) -> None:
        try:
            self.outcome = self._send()
        except Exception as error:
            self.outcome = error
        self.response = None
        self.done.set()

    def hang_up(self) -> None:
        """So that the server stops generating, and this thread ends."""
        self.is_overdue = True
        if (response := self.response) is not None and not response.is_closed:
            with suppress(OSError):
                response.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)


def within(seconds: float, send: Callable[[], bytes]) -> bytes:
    """`send` must use a client that has `watch` as a hook."""
    call = _Call(send)
    call.start()
    if not call.done.wait(seconds + _MARGIN):
        call.hang_up()
        raise TimedOut(f"The reply was not complete after {seconds:g} seconds (--timeout)", billable=True)
    if isinstance(call.outcome, Exception):
        raise call.outcome
    return call.outcome


def watch(response: Any) -> None:
    """For the HTTP client to call once a response's headers have come."""
    if isinstance(call := threading.current_thread(), _Call):
        call.response = response
        if call.is_overdue:
            call.hang_up()

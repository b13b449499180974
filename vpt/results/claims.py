"""Keeps two processes that share a results folder from paying for the same thing at the same time."""

import errno
import hashlib
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl


class Claims:
    """A claim is a lock on one byte of an empty file, so the system releases it however its holder ends.

    Where there are no such locks, the store still keeps one reply a trial.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / ".claims"
        self._file: IO[bytes] | None = None  # opened by the first claim, so that reading writes nothing
        self._opening = threading.Lock()

    def close(self) -> None:
        if self._file:
            self._file.close()

    @contextmanager
    def hold(self, name: str, sleep: Callable[[float], None] = time.sleep) -> Iterator[None]:
        with self._opening:
            file = self._file = self._file or self._path.open("ab")
        byte = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
        while not _take(file, byte):
            sleep(0.05)
        try:
            yield
        finally:
            if sys.platform != "win32":
                with suppress(OSError, ValueError):
                    fcntl.lockf(file, fcntl.LOCK_UN, 1, byte)


def _take(file: IO[bytes], byte: int) -> bool:
    try:
        if sys.platform != "win32":
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    except OSError as error:
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    return True

"""Keeps two processes that share a results folder from paying for the same thing at the same time."""

import errno
import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl


@contextmanager
def claims_in(folder: Path) -> Iterator["Claims"]:
    with (folder / ".claims").open("ab") as file:
        yield Claims(file.fileno())


class Claims:
    """A claim is a lock on one byte of an empty file, so the system releases it however its holder ends.

    Where there are no such locks, the store still keeps one reply a trial.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    @contextmanager
    def hold(self, name: str, sleep: Callable[[float], None]) -> Iterator[None]:
        byte = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
        while not self._take(byte):
            sleep(0.05)
        try:
            yield
        finally:
            if sys.platform != "win32":
                with suppress(OSError):
                    fcntl.lockf(self._descriptor, fcntl.LOCK_UN, 1, byte)

    def _take(self, byte: int) -> bool:
        try:
            if sys.platform != "win32":
                fcntl.lockf(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
        except OSError as error:
            return error.errno not in (errno.EACCES, errno.EAGAIN)
        return True

"""A SQLite file that threads and processes share, with errors that say what to do."""

import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vpt.errors import VptError

# In seconds. SQLite's own wait for a lock ignores Ctrl-C, so it is kept short and repeated.
_ONE_WAIT = 0.1
QUIET_WAIT, LONGEST_WAIT = 2, 600


class Database:
    def __init__(self, file: Path) -> None:
        self.file = file
        self._lock = threading.RLock()
        self._closing = False
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            self._db = _connect(file)
        except (sqlite3.Error, OSError) as error:
            raise _explained(file, error) from None

    def close(self) -> None:
        self._closing = True  # ends another thread's wait for the file
        with self._lock:
            self._db.close()

    def execute(self, query: str, *values: Any) -> list[Any]:
        started, has_told = time.monotonic(), False
        while True:
            try:
                with self._lock:
                    return self._db.execute(query, values).fetchall()
            except UnicodeEncodeError:
                return self.execute(query, *map(storable, values))
            except OverflowError:
                raise VptError(f"A number is too large to keep in {self.file}. Check the counts.") from None
            except sqlite3.Error as error:
                waited = time.monotonic() - started
                if not _is_locked(error) or waited > LONGEST_WAIT or self._closing:
                    raise _explained(self.file, error) from None
            if waited > QUIET_WAIT and not has_told:
                print(
                    f"Waiting for {self.file}: another program has locked it. Ctrl-C stops.", file=sys.stderr
                )
                has_told = True
            time.sleep(0.01)

    @contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            try:
                self.execute(f"BEGIN {kind}")
                yield
                self.execute("COMMIT")
            finally:
                self._after_transaction()
                if self._db.in_transaction:
                    self.execute("ROLLBACK")

    def rehearse(self) -> None:
        """From here on, works on a temporary copy, so that a dry run may write."""
        copy = _connect("")
        with self.transaction("DEFERRED"):
            self.execute("SELECT 1 FROM sqlite_master")  # takes the lock, which `backup` would wait for
            try:
                self._db.backup(copy)
            except sqlite3.Error as error:
                raise _explained(self.file, error) from None
        self._db.close()
        self._db = copy

    def _after_transaction(self) -> None:
        """For whatever a subclass remembers of a transaction."""


def storable(value: Any) -> Any:
    """JSON lets a server send half of a surrogate pair, which SQLite cannot take."""
    if isinstance(value, str) and not value.isascii():
        return value.encode(errors="backslashreplace").decode()
    return value


def _connect(file: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(file, timeout=_ONE_WAIT, isolation_level=None, check_same_thread=False)


def _is_locked(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _explained(file: Path, error: Exception) -> VptError:
    code, said = getattr(error, "sqlite_errorname", ""), str(error)
    # SQLITE_ERROR is a missing table or column, or broken JSON.
    if code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")) or "not decode" in said:
        said = said.partition(" with text ")[0]
        fix = "It is damaged, or is not a vpt store. Restore a copy, or choose another results folder."
    elif _is_locked(error):
        fix = "Another program has held it for ten minutes. Close that, then run again."
    else:
        fix = (
            "The disk may be full, or the folder not writable. Free some space or choose another "
            "folder, then run again. Whatever was stored is safe."
        )
    return VptError(f"Cannot use {file}: {said}. {fix}")

"""A SQLite file that threads and processes share, with errors that say what to do."""

import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from vpt.errors import VptError

# SQLite's own wait for a lock ignores Ctrl-C, so it is kept to a second and repeated.
LONGEST_WAIT = 600


class Database:
    def __init__(self, file: Path | None) -> None:
        """`file` None is a temporary database."""
        self.file = file or Path("a temporary store")
        self.rollbacks = 0
        self._lock = threading.RLock()
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self._db = _connect(file or "")
        except (sqlite3.Error, OSError) as error:
            raise self._explained(error) from None

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def execute(self, query: str, *values: Any) -> list[Any]:
        started = time.monotonic()
        for tries in count(1):
            try:
                with self._lock:
                    return self._db.execute(query, values).fetchall()
            except UnicodeEncodeError:
                values = tuple(map(storable, values))
            except OverflowError:
                raise VptError(f"A number is too large to keep in {self.file}. Check the counts.") from None
            except sqlite3.Error as error:
                if not _is_locked(error) or time.monotonic() - started > LONGEST_WAIT:
                    raise self._explained(error) from None
                if tries == 2:
                    print(f"Waiting for {self.file}, which another program has locked.", file=sys.stderr)
        raise AssertionError

    def insert(self, where: str, *values: Any) -> None:
        self.execute(f"INSERT {where} VALUES ({', '.join('?' * len(values))})", *values)

    def pragma(self, name: str) -> int:
        return self.execute(f"PRAGMA {name}")[0][0]

    def in_pages(
        self, columns: str, order: str = "rowid", where: str = "TRUE", *values: Any
    ) -> Iterator[Any]:
        """Rows that begin with `order`, read a few at a time so that neither memory nor a lock is held."""
        query, last = f"SELECT {order}, {columns} WHERE {order} > ? AND {where} ORDER BY 1 LIMIT 500", 0
        while rows := self.execute(query, last, *values):
            last = rows[-1][0]
            yield from rows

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
            except BaseException:
                self.rollbacks += 1
                self._db.rollback()
                raise

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around code that trusts what is stored, which only an edit by hand can make fail."""
        try:
            yield
        except VptError:
            raise
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise self.damaged(repr(error)) from None

    def copy_to(self, file: Path) -> None:
        """Copies the file as it was last committed."""
        try:
            with closing(_connect(self.file)) as source, closing(_connect(file)) as copy:
                source.backup(copy)
        except sqlite3.Error as error:
            raise self._explained(error) from None

    def work_on_a_copy(self) -> None:
        """From here on, changes go to a temporary copy."""
        copy = _connect("")
        self._db.backup(copy)
        self._db.close()
        self._db = copy

    def damaged(self, how: str) -> VptError:
        return VptError(
            f"Cannot use {self.file}: {how}. It is damaged, or is not a vpt store. Restore a copy, or choose "
            "another results folder."
        )

    def _explained(self, error: Exception) -> VptError:
        code, said = getattr(error, "sqlite_errorname", ""), str(error)
        # SQLITE_ERROR is a missing table or column.
        if code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")) or "not decode" in said:
            return self.damaged(said.partition(" with text ")[0])
        fix = "The disk may be full, or the folder not writable. Free some space or choose another folder"
        if _is_locked(error):
            fix = "Another program has held it for ten minutes. Close that"
        return VptError(
            f"Cannot use {self.file}: {said}. {fix}, then run again. Whatever was stored is safe."
        )


def storable(value: Any) -> Any:
    """JSON lets a server send half of a surrogate pair, which SQLite cannot take."""
    if isinstance(value, str) and not value.isascii():
        return value.encode(errors="backslashreplace").decode()
    return value


def _connect(file: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(file, timeout=1, isolation_level=None, check_same_thread=False)


def _is_locked(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")

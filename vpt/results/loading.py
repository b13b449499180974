"""Stored results and their table, from a results folder or an exported file."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from vpt.errors import VptError
from vpt.results.importers import read_results
from vpt.results.importers.stored import read_store
from vpt.results.store import Result
from vpt.results.table import results_table


def load_results(path: str | Path, scoring: str = "careful", *, task: str | None = None) -> pd.DataFrame:
    """The results in a results folder, or in a file that `vpt export` wrote, scored afresh.

    `scoring` is "careful" (`parse_answer`) or "exact" (the paper's). `task` keeps only that task's rows,
    which is quicker than selecting them afterwards. `correct` is missing where a call failed. `model` also
    names any setting in which two runs of one model differ, so grouping by it never mixes them.
    """
    return results_table(stored_results(path, task), scoring)


def stored_results(path: str | Path, task: str | None = None) -> Iterator[Result]:
    """The results in a results folder or an exported file: all of them, or one task's."""
    path = Path(path)
    if path.name.lower().endswith((".csv", ".csv.gz")) and not path.is_dir():
        return read_results(path, task=task)
    if path.is_file() and path.suffix != ".sqlite":
        raise VptError(f"{path} is a file, not a results folder or an exported CSV. Use `vpt import` on it.")
    return read_store(path, task)

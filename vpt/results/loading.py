"""The one loader of results, from a results folder or an exported file."""

from pathlib import Path

import pandas as pd

from vpt.errors import VptError
from vpt.results.importers import import_into
from vpt.results.store import Store
from vpt.results.table import stored_table


def load_results(path: str | Path, scoring: str = "careful", *, task: str | None = None) -> pd.DataFrame:
    """The results in a results folder, or in a file that `vpt export` wrote, scored afresh.

    `scoring` is "careful" (`parse_answer`) or "exact" (the paper's). `task` keeps only that task's rows,
    which is quicker than selecting them afterwards. `correct` is missing where a call failed. `model` is the
    run's name, so grouping by it never mixes two runs.
    """
    with open_results(path) as store:
        return stored_table(store, scoring, task)


def open_results(path: str | Path) -> Store:
    """A results folder's store, or a temporary one that holds an exported file."""
    path = Path(path)
    if path.name.lower().endswith((".csv", ".csv.gz")) and not path.is_dir():
        store = Store(None)
        try:
            import_into(store, path)
        except BaseException:
            store.close()
            raise
        return store
    if path.is_file() and path.suffix != ".sqlite":
        raise VptError(f"{path} is a file, not a results folder or an exported CSV. Use `vpt import` on it.")
    return Store(path)

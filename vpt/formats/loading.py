"""The results table, from a results folder or an exported file."""

from pathlib import Path

import pandas as pd

from vpt.formats.importers import read_results
from vpt.results.store import Store
from vpt.results.table import results_table


def load_results(path: str | Path, scoring: str = "careful") -> pd.DataFrame:
    """Every result in a results folder, or in a file that `vpt export` wrote, scored afresh.

    `scoring` is "careful" (`parse_answer`) or "exact" (the paper's). `correct` is missing where a call
    failed. `model` also names any setting in which two runs of one model differ, so grouping by it never
    mixes them.
    """
    path = Path(path)
    if path.name.lower().endswith((".csv", ".csv.gz")) and path.is_file():
        return results_table(read_results(path), scoring)
    with Store(path) as store:
        return results_table(store.results(), scoring)

"""The results table as CSV that a spreadsheet opens safely and `vpt import` reads back without loss."""

import io
from pathlib import Path
from typing import IO

import pandas as pd

from vpt.errors import VptError
from vpt.results.csv_io import defuse
from vpt.results.loading import open_results
from vpt.results.table import CONDITIONS, stored_table


def export(results_folder: str | Path, file: IO[str] | str | Path) -> None:
    """Writes every result to an open text file, or to a path."""
    with open_results(results_folder) as store:
        table = stored_table(store, "careful", None, conditions=True)
    # A column cannot tell 1 from "1", so the conditions are also kept as JSON. The last column is never
    # empty, so a file that was cut off cannot pass for a whole one.
    table = table.reindex(
        columns=[*table.columns.difference([CONDITIONS, "screen"], sort=False), CONDITIONS, "screen"]
    )
    if isinstance(file, str | Path):
        try:
            with open(file, "w", encoding="utf-8", newline="") as opened:
                _write(table, opened)
        except OSError as error:
            raise VptError(f"Cannot write {file}: {error.strerror}. Choose another place.") from None
        return
    if isinstance(file, io.TextIOWrapper):  # standard output on Windows would change both
        file.reconfigure(encoding="utf-8", newline="")
    _write(table, file)


def _write(table: pd.DataFrame, file: IO[str]) -> None:
    for name in table.select_dtypes(["str", "object"]):
        table[name] = table[name].map(lambda cell: defuse(cell) if isinstance(cell, str) else cell)
    table.rename(columns=defuse).to_csv(file, index=False, lineterminator="\r\n")

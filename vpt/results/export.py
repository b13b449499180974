"""The results table as CSV that a spreadsheet opens safely and `vpt import` reads back without loss."""

import io
from pathlib import Path
from typing import IO

from vpt.results.csv_io import defuse
from vpt.results.loading import open_results
from vpt.results.table import CONDITIONS, stored_table


def export(results_folder: str | Path, file: IO[str] | str | Path) -> None:
    """Writes every result to an open text file, or to a path."""
    with open_results(results_folder) as store:
        table = stored_table(store, "careful", None, conditions=True)
    # A column cannot tell 1 from "1", so the conditions are also kept as JSON. The last column is never
    # empty, so a file that was cut off cannot pass for a whole one.
    last = [CONDITIONS, "screen"]
    table = table.reindex(columns=[*table.columns.difference(last, sort=False), *last])
    for name in table.select_dtypes(["str", "object"]):
        table[name] = table[name].map(lambda cell: defuse(cell) if isinstance(cell, str) else cell)
    if isinstance(file, io.TextIOWrapper):  # standard output on Windows would change both
        file.reconfigure(encoding="utf-8", newline="")
    table.rename(columns=defuse).to_csv(file, index=False, lineterminator="\r\n")

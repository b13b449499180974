"""The results table as CSV that a spreadsheet opens safely and `vpt import` reads back without loss."""

import io
import json
from pathlib import Path
from typing import IO

import pandas as pd

from vpt.errors import VptError
from vpt.results.importers.stored import read_store
from vpt.results.table import results_table
from vpt.textfiles import defuse


def export(results_folder: str | Path, file: IO[str] | str | Path) -> None:
    """Writes every result to an open text file, or to a path."""
    results = list(read_store(Path(results_folder)))
    table = results_table(results)
    # A column cannot tell 1 from "1", nor a condition that is empty from one that a trial does not have.
    conditions = [json.dumps(r.trial.conditions, separators=(",", ":")) for r in results]
    # The last column is never empty, so a file that was cut off cannot pass for a whole one.
    table = table.drop(columns="screen").assign(trial_conditions=conditions, screen=table.screen)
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

"""Flags of the commands that read results."""

import argparse
import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def add_model_flag(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "--model",
        action="append",
        metavar="GLOB",
        help="only these models, such as 'step-*'; may be repeated",
    )


def add_by_flag(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "--by", action="append", metavar="COLUMN", help="a row for each set, disparity, ...; may be repeated"
    )


def print_json(table: "pd.DataFrame") -> None:
    """Prints a frame as a list of objects, with null for what is missing."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    print(json.dumps(rows, indent=1, allow_nan=False))


def add_scoring_flag(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "--scoring", choices=["careful", "exact"], default="careful", help="exact is the paper's"
    )

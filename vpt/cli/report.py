"""`vpt report`."""

import argparse
from pathlib import Path

from vpt.cli.flags import add_results_flag
from vpt.cli.reading import add_model_flag, add_scoring_flag


def add_arguments(sub: argparse.ArgumentParser) -> None:
    flag = sub.add_argument
    add_results_flag(sub)
    add_model_flag(sub)
    flag("--out", type=Path, default=Path("report"), metavar="DIR", help="default: report")
    flag(
        "--width", choices=["column", "page"], default="page", help="figures of 85 or 175 mm (default: page)"
    )
    flag("--reference", metavar="MODEL", help="the model to compare with (default: the first plain one)")
    flag("--recorded", action="store_true", help="add the shipped recordings of two small models")
    add_scoring_flag(sub)


def main(args: argparse.Namespace) -> None:
    from vpt.report.build import report

    options = {name: value for name, value in vars(args).items() if name != "command"}
    print(f"Wrote {report(**options)}")

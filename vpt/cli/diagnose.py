"""`vpt diagnose`."""

import argparse
import sys

from vpt import tasks
from vpt.cli.flags import add_results_flag
from vpt.errors import VptError


def add_arguments(sub: argparse.ArgumentParser) -> None:
    add_results_flag(sub)
    sub.add_argument(
        "--task", action="append", metavar="NAME|FILE.py", help="only this task; may be repeated"
    )
    sub.add_argument("--csv", action="store_true", help="write the strategies' weights as CSV")


def main(args: argparse.Namespace) -> None:
    from vpt.analysis.diagnosis import diagnose, verdicts, weights_table
    from vpt.formats.loading import load_results
    from vpt.textfiles import defuse

    names, table = tasks.load_named(args.task), load_results(args.results)
    for name in names:
        if name not in set(table["task"]):
            raise VptError(
                f"{args.results} has no results of the task {name!r}. Collect some with `vpt run`."
            )
    diagnoses = diagnose(table[table["task"].isin(names)] if names else table)
    if args.csv:
        weights = weights_table(diagnoses).map(lambda cell: defuse(cell) if isinstance(cell, str) else cell)
        weights.to_csv(sys.stdout, index=False, lineterminator="\n")
    else:
        print(verdicts(diagnoses))

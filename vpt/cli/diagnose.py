"""`vpt diagnose`."""

import argparse
import json
import sys
from pathlib import Path

from vpt.cli.flags import RESULTS
from vpt.errors import VptError


def add_arguments(sub: argparse.ArgumentParser) -> None:
    source = sub.add_mutually_exclusive_group()
    source.add_argument("--results", type=Path, metavar="DIR", help="default: results")
    source.add_argument("--published", action="store_true", help="diagnose GPT-4o in Leonard et al. instead")
    sub.add_argument("--model", action="append", metavar="GLOB", help="only these models; may be repeated")
    sub.add_argument(
        "--task", action="append", metavar="NAME|FILE.py", help="only this task; may be repeated"
    )
    form = sub.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print an object for each model and task")
    form.add_argument("--csv", action="store_true", help="print a table with a row for each finding")


def main(args: argparse.Namespace) -> None:
    from vpt.analysis.diagnosis.diagnose import diagnose, findings_table
    from vpt.results.csv_io import defuse

    # Only a person at a bare command gets the example unasked: a script must not take it for its own results.
    is_bare = not (args.results or args.model or args.task or args.json or args.csv or args.published)
    if is_example := is_bare and not RESULTS.exists():
        print(
            "There are no results here yet, so this is the verdict on a published model.\n", file=sys.stderr
        )
    elif not (args.results or args.published or RESULTS.exists()):
        raise VptError("There are no results here. Collect some with `vpt run`, or try `--published`.")
    results, published = args.results or RESULTS, args.published or is_example
    verdicts = diagnose(results, model=args.model, task=args.task, published=published)
    if args.csv:
        table = findings_table(verdicts).map(lambda cell: defuse(cell) if isinstance(cell, str) else cell)
        table.to_csv(sys.stdout, index=False, lineterminator="\n")
    else:
        print(json.dumps(verdicts.to_dict("records"), indent=2, allow_nan=False) if args.json else verdicts)

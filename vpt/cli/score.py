"""`vpt score`."""

import argparse
import sys

from vpt.cli.flags import add_results_flag
from vpt.cli.reading import add_by_flag, add_model_flag, add_scoring_flag, print_json


def add_arguments(sub: argparse.ArgumentParser) -> None:
    add_results_flag(sub)
    add_model_flag(sub)
    add_by_flag(sub)
    add_scoring_flag(sub)
    sub.add_argument("--json", action="store_true", help="print a list, with an object for each row")


def main(args: argparse.Namespace) -> None:
    from vpt.analysis.score import card, score

    table = score(args.results, model=args.model, by=args.by, scoring=args.scoring)
    if args.json:
        print_json(table)
        for note in table.attrs["notes"]:
            print(note, file=sys.stderr)
    else:
        print(card(table))

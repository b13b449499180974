"""`vpt score`."""

import argparse
import gc
import json
import sys

from vpt.cli.flags import add_results_flag
from vpt.cli.reading import add_model_flag, add_scoring_flag


def add_arguments(sub: argparse.ArgumentParser) -> None:
    add_results_flag(sub)
    add_model_flag(sub)
    add_scoring_flag(sub)
    sub.add_argument(
        "--json", action="store_true", help="print a list, with an object for each model and task"
    )


def main(args: argparse.Namespace) -> None:
    gc.disable()  # nothing here makes cycles, and looking for them takes a fifth of the time
    try:
        from vpt.analysis.scorecard import scores
        from vpt.results.card import card, cautions

        rows = scores(args.results, args.model, args.scoring)
    finally:
        gc.enable()
    if args.json:
        print(json.dumps([row._asdict() for row in rows], indent=1, allow_nan=False))
        for note in cautions(rows):
            print(note, file=sys.stderr)
    else:
        print(card(rows))

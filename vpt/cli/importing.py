"""`vpt import`."""

import argparse
from pathlib import Path

from vpt import tasks
from vpt.cli.flags import add_results_flag


def add_arguments(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("files", nargs="+", type=Path, metavar="FILE", help="files, or folders of them")
    sub.add_argument("--model", help="who answered, for a file that does not say")
    sub.add_argument(
        "--task", action="append", metavar="FILE.py", help="your task, for replies that name its trials"
    )
    sub.add_argument(
        "--stimuli", type=Path, metavar="DIR", help="the folder that was asked, if you made or edited it"
    )
    add_results_flag(sub)


def main(args: argparse.Namespace) -> None:
    from vpt.query.batch_files import import_output
    from vpt.results.importers import import_files

    tasks.load_named(args.task)
    print(import_files(args.files, args.results, args.model, stimuli=args.stimuli, take_batch=import_output))

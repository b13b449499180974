"""`vpt stimuli`."""

import argparse
from pathlib import Path

from vpt import tasks
from vpt.cli.flags import add_trial_flags


def add_arguments(sub: argparse.ArgumentParser) -> None:
    add_trial_flags(sub)
    sub.add_argument("--no-images", action="store_true", help="write metadata.csv alone")
    sub.add_argument("--out", type=Path, required=True, metavar="DIR")


def main(args: argparse.Namespace) -> None:
    from vpt.formats.folder import METADATA, write_folder
    from vpt.tasks.prompts import load_prompts

    keys = tasks.select(
        tasks.load_named(args.task),
        args.preset,
        args.seed,
        args.limit,
        args.sets,
        questions=args.questions,
        variant=args.variant,
        version=args.task_version,
    )
    write_folder(keys, load_prompts(args.prompts), args.out, images=not args.no_images)
    print(f"Wrote {len(keys):,} trials to {args.out / METADATA}")

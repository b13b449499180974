"""`vpt stimuli`."""

import argparse
import shlex
from pathlib import Path

from vpt import tasks
from vpt.cli.flags import add_trial_flags
from vpt.errors import VptError


def add_arguments(sub: argparse.ArgumentParser) -> None:
    add_trial_flags(sub)
    sub.add_argument("--no-images", action="store_true", help="write metadata.csv alone")
    sub.add_argument(
        "--format",
        choices=("imagefolder", "lmms-eval"),
        default="imagefolder",
        help="lmms-eval adds a task for its --include_path (default: imagefolder)",
    )
    sub.add_argument("--out", type=Path, required=True, metavar="DIR")


def main(args: argparse.Namespace) -> None:
    from vpt.results.stimulus_folder import METADATA, write_folder
    from vpt.tasks.prompts import load_prompts

    lmms = args.format == "lmms-eval"
    if args.no_images and lmms:
        raise VptError("lmms-eval needs the pictures. Leave out --no-images.")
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
    write_folder(keys, load_prompts(args.prompts), args.out, images=not args.no_images, lmms=lmms)
    print(f"Wrote {len(keys):,} trials to {args.out / METADATA}")
    if args.limit and len(keys) < args.limit:
        more = "another --seed" if args.preset == "paper" else "--preset paper, or another --seed"
        print(
            f"--limit {args.limit:,} is beyond the {args.preset} preset, which has {len(keys):,} such "
            f"trials. For more, use {more}."
        )
    if lmms:
        print(
            f"Next: lmms-eval --include_path {shlex.quote(str(args.out))} --tasks vpt --model MODEL "
            "--log_samples --output_path logs\nThen: vpt import logs"
        )

"""`vpt experiment`."""

import argparse
import sys
import warnings
from pathlib import Path

from vpt import tasks
from vpt.cli.flags import add_variant_flags
from vpt.errors import require_choice
from vpt.results.study import PRESETS, sets_for_people


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--task", action="append", metavar="NAME|FILE.py", help="default: each built-in one, in a subfolder")
    add("--out", required=True, type=Path, metavar="DIR", help="where to write the site")
    add("--consent", metavar="FILE", help="your consent text, as plain text (default: a marked placeholder)")
    add("--debrief", metavar="FILE", help="text for the last screen, such as where to send the file")
    add("--jspsych", metavar="DIR", help="take jsPsych from this folder instead of fetching it with npm")
    trials = parser.add_argument_group("trials (use the preset, seed and prompts that your models had)")
    add = trials.add_argument
    add("--preset", default="quick", choices=PRESETS, help="default: quick")
    add("--seed", type=int, default=0, metavar="S", help="default: 0")
    add("--limit", type=int, metavar="N", help="scored trials for each task (default: 10 to 15 minutes)")
    add("--set", action="append", dest="sets", metavar="NAME", help="ask only this set; may be repeated")
    add_variant_flags(trials)
    add("--prompts", metavar="FILE", help="replacements for any of the prompts")
    add("--practice", type=int, metavar="N", help="practice trials before each block")
    add("--break-every", type=int, default=32, metavar="N", help="trials between breaks (default: 32)")
    add = parser.add_argument_group("timing (each task has its own defaults)").add_argument
    add("--fixation-ms", type=int, metavar="MS", help="how long the cross shows")
    add("--picture-ms", type=int, metavar="MS", help="how long the picture shows; 0 for until the answer")
    add("--deadline-ms", type=int, metavar="MS", help="time allowed from the picture's onset; 0 for no limit")


def main(args: argparse.Namespace) -> int:
    from vpt.experiment.site import NO_CONSENT, build_site

    named = tasks.load_named(args.task)
    known = {task: sets_for_people(tasks.get(task)) for task in named or tasks.TASKS}
    for name in args.sets or ():
        require_choice("set for people", name, [choice for sets in known.values() for choice in sets])
    keys = tasks.select(
        named,
        args.preset,
        0,
        None,
        args.sets,
        questions=args.questions,
        variant=args.variant,
        version=args.task_version,
    )
    options = {name: value for name, value in vars(args).items() if name not in ("command", "task", "out")}
    for task in dict.fromkeys(key.task for key in keys):
        asked = {key.question for key in keys if key.task == task}
        options["sets"] = [name for name in args.sets or () if name in known[task]]
        options["questions"] = [name for name in args.questions or () if name in asked]
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            warnings.filterwarnings("ignore", NO_CONSENT)  # said once, below
            site = build_site(task, args.out / task if len(known) > 1 else args.out, **options)
        short = f" (all that the {args.preset} preset has)" if site.trials < (args.limit or 0) else ""
        print(f"{task}: {site.trials:,} trials{short}. Open {site.page}")
        if args.task_version is None and site.study.version != tasks.get(task).version:
            print(
                f"It stays on version {site.study.version} of the task, so that sittings already begun go "
                f"on. For the newest, give --task-version {tasks.get(task).version}."
            )
        for warning in caught:
            print(f"Warning: {warning.message}", file=sys.stderr)
    if args.consent is None:
        print(f"Warning: {NO_CONSENT}", file=sys.stderr)
    return 0

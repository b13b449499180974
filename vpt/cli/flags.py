"""Flags that several commands share."""

from pathlib import Path
from typing import Any

from vpt import tasks

RESULTS = Path("results")


def add_results_flag(parser: Any) -> None:
    parser.add_argument("--results", type=Path, default=RESULTS, metavar="DIR", help="default: results")


def add_variant_flags(group: Any) -> None:
    add = group.add_argument
    add("--question", action="append", dest="questions", metavar="Q", help="such as visual; may be repeated")
    add("--variant", action="append", metavar="KEY=VALUE", help="such as turned=on; may be repeated")
    add("--task-version", type=int, metavar="N", help="default: the newest, or that of a run already begun")


def add_trial_flags(parser: Any, presets: tuple[str, ...] = tasks.PRESETS) -> Any:
    group = parser.add_argument_group("trials")
    flag = group.add_argument
    flag(
        "--task",
        action="append",
        help=f"{', '.join(tasks.TASKS)} (default: all), or FILE.py; may be repeated",
    )
    flag("--set", action="append", dest="sets", metavar="SET", help="such as test_2; may be repeated")
    add_variant_flags(group)
    flag("--preset", default="quick", help=f"{', '.join(presets)} (default: quick)")
    flag("--seed", type=int, default=0, help="another seed gives fresh stimuli (default: 0)")
    flag("--limit", type=int, metavar="N", help="take N trials, spread evenly over the conditions")
    flag("--prompts", type=Path, metavar="FILE", help="replacements for entries of data/prompts.toml")
    return group

"""Every command's flags and help."""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from vpt import __version__, tasks
from vpt.cli import commands
from vpt.results.study import PRESETS as PRESETS_FOR_PEOPLE

NewCommand = Callable[..., argparse.ArgumentParser]  # takes a name, what to call and the help
Flag = dict[str, Any]

RESULTS: Flag = {"type": Path, "default": commands.RESULTS, "metavar": "DIR", "help": "default: results"}
SCORING: Flag = {"choices": ["careful", "exact"], "default": "careful", "help": "exact is the paper's"}
JSON: Flag = {"action": "store_true", "help": "print a list, with an object for each row"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def make_parser() -> argparse.ArgumentParser:
    # No abbreviations: a script that used one would break when a later release added a flag.
    about = "Can a model take someone else's point of view?"
    parser = _Parser(prog="vpt", description=about, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"vpt {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def new(name: str, command: Callable[..., int | None], about: str) -> argparse.ArgumentParser:
        sub = subparsers.add_parser(name, help=about, description=about, allow_abbrev=False)
        sub.set_defaults(command=command)
        return sub

    for add_commands in (_reproduce, _stimuli, _run, _results, _analyses, _experiment):
        add_commands(new)
    return parser


def _reproduce(new: NewCommand) -> None:
    sub = new("reproduce", commands.reproduce, "write every figure and table of both papers, and the report")
    add = sub.add_argument
    _repeated(sub, "--model", "ask this model first", default=[])
    add("--preset", help="how much to ask it (default: smoke; less for a local model)")
    add(
        "--seed", type=int, action=_Once, help="default: 0, or 1 for a model whose seed 0 replies are shipped"
    )
    add("--results", type=Path, metavar="DIR", help="a results folder or an exported CSV (default: results)")
    _repeated(sub, "--only", "add only these models, or People", metavar="GLOB")
    add("--out", type=Path, default=Path("figures"), metavar="DIR", help="default: figures")
    add("--scoring", **SCORING)


def _stimuli(new: NewCommand) -> None:
    sub = new("stimuli", commands.stimuli, "write pictures and metadata.csv")
    _add_trial_flags(sub, tasks.PRESETS)
    sub.add_argument("--no-images", action="store_true", help="write metadata.csv alone")
    sub.add_argument("--where", metavar="QUERY", help="keep the trials that pass, as in 'disparity < 45'")
    about = "lmms-eval adds a task for its --include_path; trl is training data, from seed 1 by default"
    sub.add_argument(
        "--format", choices=("imagefolder", "lmms-eval", "trl"), default="imagefolder", help=about
    )
    sub.add_argument("--out", type=Path, required=True, metavar="DIR")


def _run(new: NewCommand) -> None:
    sub = new("run", commands.run, "ask a model the trials that it has not yet answered")
    add = sub.add_argument
    add(
        "--model",
        required=True,
        help="an OpenAI name; anthropic:NAME, gemini:NAME, openrouter:NAME or ollama:NAME; any name with "
        "--base-url; local[:NAME]; python:MODULE:FUNCTION; or strategy:NAME",
    )
    add("--label", metavar="NAME", help="what results call this model with these settings, for good")
    add("--same-model", action="store_true", help="go on after a harmless edit to a function")
    add("--results", **RESULTS)

    add = _add_trial_flags(sub, (*tasks.PRESETS, "adaptive")).add_argument
    add("--stimuli", type=Path, metavar="DIR", help="ask this folder's trials, not a preset's")
    add("--shard", metavar="I/N", help="ask only the Ith of N equal shares")

    add = sub.add_argument_group("asking").add_argument
    add("--base-url", metavar="URL", help="an OpenAI-compatible server, such as http://localhost:8000/v1")
    add("--api-key-env", metavar="NAME", help="the environment variable that holds this server's key")
    add("--server-name", metavar="NAME", help="store this in place of the address, so that shards pool")
    add("--api", choices=["responses", "chat"], help="default: responses for OpenAI, chat for any other")
    add("--protocol", choices=["tools", "direct", "likelihood"], help="default: as in the task's paper")
    add(
        "--concurrency",
        type=int,
        default=8,
        metavar="N",
        help="calls in flight, or a local batch (default: 8)",
    )
    add("--max-tokens", type=int, metavar="N", help="the most that one call may generate")
    add("--temperature", type=float, metavar="T")
    add("--reasoning-effort", metavar="LEVEL")
    add("--extra-body", type=_json, metavar="JSON", help="more fields for each request; null drops one")
    add("--timeout", type=float, default=600, metavar="SECONDS", help="for one call (default: 600)")

    add = sub.add_argument_group("money").add_argument
    add("--dry-run", action="store_true", help="print trials, tokens and dollars, and call nothing")
    add("--max-cost", type=float, metavar="USD", help="the most that these trials may cost, resumes included")
    add("--price", metavar="IN,OUT", help="dollars per million tokens, for a model whose price is not known")
    add("--batch", action="store_true", help="use OpenAI's Batch API, at half price")
    add("--write-requests", type=Path, metavar="DIR", help="write request files for `vllm run-batch` instead")


def _results(new: NewCommand) -> None:
    sub = new("runs", commands.runs, "list, rename or remove the runs of a results folder")
    sub.add_argument("--results", **RESULTS)
    sub.add_argument("--json", action="store_true", help="print an object for each run, with its settings")
    actions = sub.add_subparsers(dest="action", metavar="ACTION")
    rename = actions.add_parser("rename", help="give a run another name")
    rename.add_argument("old", metavar="OLD")
    rename.add_argument("new", metavar="NEW")
    remove = actions.add_parser("remove", help="remove a run and its replies, for good")
    remove.add_argument("name", metavar="NAME")
    remove.add_argument("--yes", action="store_true", help="without this, it only says what would go")
    for action in (rename, remove):
        action.add_argument("--results", type=Path, default=argparse.SUPPRESS, metavar="DIR")

    sub = new("export", commands.export, "write the results table as CSV on standard output")
    sub.add_argument("--results", **RESULTS)

    sub = new("import", commands.import_, "add results from files or other results folders, scored afresh")
    add = sub.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="files, or folders of them")
    add("--model", help="who answered, for a file that does not say")
    add("--task", action="append", metavar="FILE.py", help="your task, for replies that name its trials")
    add("--stimuli", type=Path, metavar="DIR", help="the folder that was asked, if you made or edited it")
    add("--results", **RESULTS)


def _analyses(new: NewCommand) -> None:
    models = partial(_repeated, name="--model", about="only these models, such as 'step-*'", metavar="GLOB")
    by = partial(_repeated, name="--by", about="a row for each set, disparity, ...", metavar="COLUMN")

    about = "give each model's accuracy on test trials, beside what to read it against"
    sub = new("score", commands.score, about)
    sub.add_argument("--results", **RESULTS)
    models(sub)
    by(sub)
    sub.add_argument("--scoring", **SCORING)
    sub.add_argument("--json", **JSON)

    sub = new("compare", commands.compare, "compare two models, or two ways of asking one, scene by scene")
    add = sub.add_argument
    add("a", metavar="A", help="a model or label, as `vpt score` names it")
    add("b", metavar="B", help="another; the difference is B less A")
    add("--results", **RESULTS)
    by(sub)
    _repeated(sub, "--task", "only this task", metavar="NAME")
    add("--detect", type=float, metavar="X", help="say how many pairs this difference needs (default: 0.05)")
    about = "exit 1 if B is shown to be worse by more than X, such as 0.02; 2 on too few pairs or an error"
    add("--fail-if-worse", type=float, metavar="X", help=about)
    add("--scoring", **SCORING)
    add("--json", **JSON)

    about = "say whether each model takes the other's view, and what it does instead"
    sub = new("diagnose", commands.diagnose, about)
    add = sub.add_mutually_exclusive_group().add_argument
    add("--results", type=Path, metavar="DIR", help="default: results")
    add("--published", action="store_true", help="diagnose GPT-4o in Leonard et al. instead")
    _repeated(sub, "--model", "only these models", metavar="GLOB")
    _repeated(sub, "--task", "only this task", metavar="NAME|FILE.py")
    add = sub.add_mutually_exclusive_group().add_argument
    add("--json", action="store_true", help="print an object for each model and task")
    add("--csv", action="store_true", help="print a table with a row for each finding")

    sub = new("report", commands.report, "write figures, tables and a methods paragraph for your own models")
    add = sub.add_argument
    add("--results", **RESULTS)
    models(sub)
    add("--out", type=Path, default=Path("report"), metavar="DIR", help="default: report")
    add("--width", choices=["column", "page"], default="page", help="figures of 85 or 175 mm (default: page)")
    add("--reference", metavar="MODEL", help="the model to compare with (default: the first plain one)")
    add("--recorded", action="store_true", help="add the shipped recordings of two small models")
    add("--scoring", **SCORING)


def _experiment(new: NewCommand) -> None:
    sub = new("experiment", commands.experiment, "write a site on which people take the test")
    add = sub.add_argument
    add("--task", action="append", metavar="NAME|FILE.py", help="default: each built-in one, in a subfolder")
    add("--out", required=True, type=Path, metavar="DIR", help="where to write the site")
    add("--consent", metavar="FILE", help="your consent text, as plain text (default: a marked placeholder)")
    add("--debrief", metavar="FILE", help="text for the last screen, such as where to send the file")
    add("--jspsych", metavar="DIR", help="take jsPsych from this folder instead of fetching it with npm")

    group = sub.add_argument_group("trials (use the preset, seed and prompts that your models had)")
    add = group.add_argument
    add("--preset", default="quick", choices=PRESETS_FOR_PEOPLE, help="default: quick")
    add("--seed", type=int, action=_Once, metavar="S", help="default: 0")
    add("--limit", type=int, metavar="N", help="scored trials for each task (default: 10 to 15 minutes)")
    _repeated(group, "--set", "ask only this set", dest="sets", metavar="NAME")
    _add_variant_flags(group)
    add("--prompts", metavar="FILE", help="replacements for any of the prompts")
    add("--practice", type=int, metavar="N", help="practice trials before each block")
    add("--break-every", type=int, default=32, metavar="N", help="trials between breaks (default: 32)")

    add = sub.add_argument_group("timing (each task has its own defaults)").add_argument
    add("--fixation-ms", type=int, metavar="MS", help="how long the cross shows")
    add("--picture-ms", type=int, metavar="MS", help="how long the picture shows; 0 for until the answer")
    add("--deadline-ms", type=int, metavar="MS", help="time allowed from the picture's onset; 0 for no limit")


class _Once(argparse.Action):
    """Refuses a second value, where argparse would silently drop the first."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: Any, value: Any, flag: str | None = None
    ) -> None:
        if getattr(args, self.dest) is not None:
            parser.error(f"this command takes one {flag}")
        setattr(args, self.dest, value)


def _add_trial_flags(sub: argparse.ArgumentParser, presets: tuple[str, ...]) -> Any:
    group = sub.add_argument_group("trials")
    add = group.add_argument
    _repeated(group, "--task", f"{', '.join(tasks.TASKS)} (default: all), or FILE.py")
    _repeated(group, "--set", "such as test_2", dest="sets", metavar="SET")
    _add_variant_flags(group)
    add("--preset", default="quick", help=f"{', '.join(presets)} (default: quick)")
    _repeated(group, "--seed", "another seed gives fresh stimuli (default: 0)", type=int, metavar="N")
    add("--limit", type=int, metavar="N", help="take N trials, spread evenly over the conditions")
    add("--prompts", type=Path, metavar="FILE", help="replacements for entries of data/prompts.toml")
    return group


def _add_variant_flags(group: Any) -> None:
    add = group.add_argument
    _repeated(group, "--question", "such as visual", dest="questions", metavar="Q")
    _repeated(group, "--variant", "such as turned=on", metavar="KEY=VALUE")
    add("--task-version", type=int, metavar="N", help="default: the newest, or that of a run already begun")


def _repeated(group: Any, name: str, about: str, **options: Any) -> None:
    group.add_argument(name, action="append", help=f"{about}; may be repeated", **options)


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise argparse.ArgumentTypeError("""give a JSON object, such as '{"top_p": 0.9}'""") from None

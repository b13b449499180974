"""The `vpt` command. Each command imports what it needs when it runs, so that the others start quickly."""

import argparse
import io
import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from vpt import __version__, tasks
from vpt.errors import VptError, require_choice
from vpt.experiment import command as experiment

RESULTS = Path("results")


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show is no fault
    args = _parser().parse_args(argv)
    try:
        return args.command(args) or 0
    except BrokenPipeError:  # as in `vpt export | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        where = f" {error.filename}" if error.filename else " a file"
        return _stop(
            error, f"Cannot use{where}: {error.strerror or error}. Check the path and the free space."
        )
    except VptError as error:
        return _stop(error, str(error))
    except KeyboardInterrupt as error:
        return _stop(error, "Interrupted. Whatever was stored is safe; run again to go on.", 130)


def _stop(error: BaseException, message: str, status: int = 1) -> int:
    for note in getattr(error, "__notes__", []):
        print(note, flush=True)
    print(f"vpt: {message}", file=sys.stderr)
    return status


def _reproduce(args: argparse.Namespace) -> int:
    from vpt.analysis.gathering import RECORDED
    from vpt.collect.running import run
    from vpt.query.models import DEFAULT_LOCAL
    from vpt.report.notebooks import reproduce
    from vpt.results.store import FILE_NAME

    require_choice("preset", args.preset or "smoke", tasks.PRESETS)
    args.out.mkdir(parents=True, exist_ok=True)  # a bad path should fail before any call is paid for
    folder, complete = args.results or RESULTS, True
    for model in args.model:
        model = f"local:{DEFAULT_LOCAL}" if model == "local" else model
        # The shipped recordings already answer seed 0.
        seed = int(model in RECORDED) if args.seed is None else args.seed
        sampled = model.startswith("local:") and not args.preset
        for task in tasks.TASKS if sampled else [None]:
            limit = tasks.get(task).local_sample if task else None
            summary = run(
                model, task=task, limit=limit, preset=args.preset or "smoke", seed=seed, results=folder
            )
            print(summary, flush=True)
            complete &= summary.complete
    has_results = bool(args.results) or (folder / FILE_NAME).exists()
    print(f"Wrote {reproduce(folder if has_results else None, args.out, args.scoring, args.only)}")
    return 0 if complete else 1


def _stimuli(args: argparse.Namespace) -> None:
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


def _run(args: argparse.Namespace) -> int:
    from vpt.collect.running import run

    summary = run(**{name: value for name, value in vars(args).items() if name != "command"})
    print(summary)
    return 0 if summary.complete or args.dry_run or args.write_requests else 1


def _export(args: argparse.Namespace) -> None:
    from vpt.formats.export import export

    export(args.results, sys.stdout)
    sys.stdout.flush()


def _import(args: argparse.Namespace) -> None:
    from vpt.formats.importers import import_files

    tasks.load_named(args.task)
    print(import_files(args.files, args.results, args.model))


def _diagnose(args: argparse.Namespace) -> None:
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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def _parser() -> argparse.ArgumentParser:
    # No abbreviations: a script that used one would break when a later release added a flag.
    parser = _Parser(
        prog="vpt", description="Can a model take someone else's point of view?", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"vpt {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Callable[[argparse.Namespace], int | None], about: str) -> Any:
        sub = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        sub.set_defaults(command=action)
        return sub

    def results_flag(sub: Any) -> None:
        sub.add_argument("--results", type=Path, default=RESULTS, metavar="DIR", help="default: results")

    sub = command("reproduce", _reproduce, "write every figure and table of both papers, and the report")
    sub.add_argument("--model", action="append", default=[], help="ask this model first; may be repeated")
    sub.add_argument("--preset", help="how much to ask it (default: smoke; less for a local model)")
    sub.add_argument("--seed", type=int, help="default: 0, or 1 for a model whose seed 0 replies are shipped")
    sub.add_argument(
        "--results", type=Path, metavar="DIR", help="a results folder or an exported CSV (default: results)"
    )
    sub.add_argument(
        "--only", action="append", metavar="GLOB", help="add only these models, or People; may be repeated"
    )
    sub.add_argument("--out", type=Path, default=Path("figures"), metavar="DIR", help="default: figures")
    sub.add_argument(
        "--scoring", choices=["careful", "exact"], default="careful", help="exact is the paper's"
    )

    sub = command("stimuli", _stimuli, "write pictures and metadata.csv")
    _add_trial_flags(sub)
    sub.add_argument("--no-images", action="store_true", help="write metadata.csv alone")
    sub.add_argument("--out", type=Path, required=True, metavar="DIR")

    sub = command("run", _run, "ask a model the trials that it has not yet answered")
    sub.add_argument(
        "--model",
        required=True,
        help="an OpenAI name, any name with --base-url, local[:NAME] or strategy:NAME",
    )
    results_flag(sub)
    trials = _add_trial_flags(sub)
    trials.add_argument(
        "--stimuli", type=Path, metavar="DIR", help="ask this folder's trials, not a preset's"
    )
    trials.add_argument("--shard", metavar="I/N", help="ask only the Ith of N equal shares")
    _add_asking_flags(sub)

    results_flag(command("export", _export, "write the results table as CSV on standard output"))

    sub = command("import", _import, "add results from files or other results folders, scored afresh")
    sub.add_argument("files", nargs="+", type=Path, metavar="FILE")
    sub.add_argument("--model", help="who answered, for a file that does not say")
    sub.add_argument(
        "--task", action="append", metavar="FILE.py", help="your task, for replies that name its trials"
    )
    results_flag(sub)

    sub = command("diagnose", _diagnose, "say which strategy explains each model's answers")
    results_flag(sub)
    sub.add_argument(
        "--task", action="append", metavar="NAME|FILE.py", help="only this task; may be repeated"
    )
    sub.add_argument("--csv", action="store_true", help="write the strategies' weights as CSV")

    experiment.add_arguments(
        command("experiment", experiment.main, "write a site on which people take the test")
    )
    return parser


def _add_trial_flags(parser: Any) -> Any:
    group = parser.add_argument_group("trials")
    flag = group.add_argument
    flag(
        "--task",
        action="append",
        help=f"{', '.join(tasks.TASKS)} (default: all), or FILE.py; may be repeated",
    )
    flag("--set", action="append", dest="sets", metavar="SET", help="such as test_2; may be repeated")
    experiment.add_variant_flags(group)
    flag("--preset", default="quick", help=f"{', '.join(tasks.PRESETS)} (default: quick)")
    flag("--seed", type=int, default=0, help="another seed gives fresh stimuli (default: 0)")
    flag("--limit", type=int, metavar="N", help="take N trials, spread evenly over the conditions")
    flag("--prompts", type=Path, metavar="FILE", help="replacements for entries of data/prompts.toml")
    return group


def _add_asking_flags(parser: Any) -> None:
    flag = parser.add_argument_group("asking").add_argument
    flag("--base-url", metavar="URL", help="an OpenAI-compatible server, such as http://localhost:8000/v1")
    flag("--server-name", metavar="NAME", help="store this in place of the address, so that shards pool")
    flag("--api", choices=["responses", "chat"], help="default: responses for OpenAI, chat for --base-url")
    flag("--protocol", choices=["tools", "direct"], help="default: as in the task's paper")
    flag("--concurrency", type=int, default=8, metavar="N", help="calls in flight (default: 8)")
    flag("--max-tokens", type=int, metavar="N", help="the most that one call may generate")
    flag("--temperature", type=float, metavar="T")
    flag("--reasoning-effort", metavar="LEVEL")
    flag("--extra-body", type=json.loads, metavar="JSON", help="more fields for each request; null drops one")
    flag("--timeout", type=float, default=600, metavar="SECONDS", help="for one call (default: 600)")
    flag = parser.add_argument_group("money").add_argument
    flag("--dry-run", action="store_true", help="print trials, tokens and dollars, and call nothing")
    flag(
        "--max-cost", type=float, metavar="USD", help="the most that these trials may cost, resumes included"
    )
    flag("--price", metavar="IN,OUT", help="dollars per million tokens, for a model whose price is not known")
    flag("--batch", action="store_true", help="use OpenAI's Batch API, at half price")
    flag(
        "--write-requests", type=Path, metavar="DIR", help="write request files for `vllm run-batch` instead"
    )

"""The `vpt` command. Each command imports what it needs when it runs, so that the others start quickly."""

import argparse
import io
import os
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from vpt import __version__
from vpt.cli import (
    compare,
    diagnose,
    experiment,
    export,
    importing,
    report,
    reproduce,
    run,
    runs,
    score,
    stimuli,
)
from vpt.errors import VptError

__all__: list[str] = []

_COMMANDS = {
    "reproduce": (reproduce, "write every figure and table of both papers, and the report"),
    "stimuli": (stimuli, "write pictures and metadata.csv"),
    "run": (run, "ask a model the trials that it has not yet answered"),
    "runs": (runs, "list, rename or remove the runs of a results folder"),
    "export": (export, "write the results table as CSV on standard output"),
    "import": (importing, "add results from files or other results folders, scored afresh"),
    "score": (score, "give each model's accuracy on test trials, beside what to read it against"),
    "compare": (compare, "compare two models, or two ways of asking one, scene by scene"),
    "diagnose": (diagnose, "say whether each model takes the other's view, and what it does instead"),
    "report": (report, "write figures, tables and a methods paragraph for your own models"),
    "experiment": (experiment, "write a site on which people take the test"),
}


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show is no fault
    args = _parser().parse_args(argv)
    is_gate = getattr(args, "fail_if_worse", None) is not None
    failure = 2 if is_gate else 1  # a gate's 1 means that the model is worse, and nothing else
    try:
        return args.command(args) or 0
    except BrokenPipeError:  # as in `vpt export | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return failure
    except OSError as error:
        where = f" {error.filename}" if error.filename else " a file"
        message = f"Cannot use{where}: {error.strerror or error}. Check the path and the free space."
        return _stop(error, message, failure)
    except VptError as error:
        return _stop(error, str(error), failure)
    except MemoryError as error:
        return _stop(error, "Out of memory. Split the input into smaller files, or free some.", failure)
    except KeyboardInterrupt as error:
        return _stop(error, "Interrupted. Whatever was stored is safe; run again to go on.", 130)
    except Exception:
        if not is_gate:
            raise
        traceback.print_exc()
        return failure


def _stop(error: BaseException, message: str, status: int) -> int:
    for note in getattr(error, "__notes__", []):
        print(note, flush=True)
    print(f"vpt: {message}", file=sys.stderr)
    return status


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
    for name, (module, about) in _COMMANDS.items():
        sub = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        sub.set_defaults(command=module.main)
        module.add_arguments(sub)
    return parser

"""The `vpt` command: runs what was asked for, and turns a failure into one line and an exit status."""

import io
import os
import sys
import traceback
from collections.abc import Sequence

from vpt.cli.parser import make_parser
from vpt.errors import VptError

__all__: list[str] = []


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show is no fault
    args = make_parser().parse_args(argv)
    command = vars(args).pop("command")  # which leaves only the flags
    is_gate = getattr(args, "fail_if_worse", None) is not None
    failure = 2 if is_gate else 1  # a gate's 1 means that the model is worse, and nothing else
    try:
        status = command(args)
        sys.stdout.flush()  # so that a fault in writing is an error of this command
        return status or 0
    except BrokenPipeError:  # as in `vpt export | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return failure
    except OSError as error:
        cause = f"Cannot use {error.filename or 'a file'}: {error.strerror or error}"
        return _stop(error, f"{cause}. Check the path and the free space.", failure)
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

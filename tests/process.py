"""The `vpt` command in a process of its own, forked from one that has already paid for the imports."""

import os
import sys
from multiprocessing import Pipe, set_forkserver_preload
from multiprocessing.context import ForkServerProcess

from vpt.cli import main

set_forkserver_preload([__name__, "pytest", "openai", "vpt.query.run", "vpt.results.importers"])


class Command(ForkServerProcess):
    def __init__(self, *arguments, before=""):
        """Starts it, after the code in `before`."""
        (stdout, out), (stderr, err) = _pipe(), _pipe()
        super().__init__(target=_run, args=(list(map(str, arguments)), before, out, err), daemon=True)
        self.start()
        self.stdout, self.stderr = stdout, stderr  # only now, since starting pickles the object

    def finish(self):
        """Waits, and gives its exit status, its output and its complaints."""
        with self.stdout, self.stderr:
            printed = self.stdout.read(), self.stderr.read()
        self.join()
        return self.exitcode, *printed


def _pipe():
    ours, theirs = Pipe(duplex=False)
    return open(os.dup(ours.fileno())), theirs


def _run(arguments, before, out, err):
    sys.stdout, sys.stderr = (os.fdopen(pipe.fileno(), "w", buffering=1) for pipe in (out, err))
    exec(before, {})
    sys.exit(main(arguments))

"""Runs notebooks with papermill. They take turns on two kernels, so slow libraries load only twice."""

import logging
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import count
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from vpt.errors import VptError

AT_ONCE = 2
# Frozen objects are spared every later garbage collection, which saves a tenth of the time.
LIBRARIES = "import gc, pandas, seaborn.objects; gc.freeze()"
# Runs before each notebook, so that one's variables and display settings never reach the next.
FRESH_START = """
import matplotlib, pandas, seaborn.objects
matplotlib.rc_file_defaults()
seaborn.set_color_codes("reset")
seaborn.objects.Plot.config.theme.reset()
pandas.reset_option("^display")
%reset -f
"""

logging.getLogger("papermill").addHandler(logging.NullHandler())  # we report a failure ourselves


class Kernel(KernelManager):
    """This interpreter, whatever kernels and IPython profile the user has."""

    def __init__(self, folder: Path) -> None:
        super().__init__(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            client_class="jupyter_client.AsyncKernelClient",  # the blocking one would not notice a crash
        )
        self.last_client: Any = None
        folder.mkdir()
        environment = os.environ | {"IPYTHONDIR": str(folder / "ipython")}
        environment |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")  # a core each
        if search_path := environment.get("PYTHONPATH"):  # the kernel runs in another directory
            environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, search_path.split(os.pathsep)))
        self.start_kernel(
            extra_arguments=[f"--IPKernelApp.code_to_run={LIBRARIES}", "--HistoryManager.enabled=False"],
            cwd=str(folder),
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def client(self, **options: Any) -> Any:
        self.last_client = super().client(**options)
        return self.last_client

    def run(self, notebook: Path, parameters: dict[str, Any]) -> None:
        import nbformat  # takes seconds, in which the kernel is starting
        import papermill

        try:
            source = nbformat.read(notebook, as_version=4)
            source.cells.insert(0, nbformat.v4.new_code_cell(FRESH_START))
            papermill.execute_notebook(
                source,
                None,
                parameters,
                kernel_name="python3",
                km=self,
                progress_bar=False,
                start_timeout=300,
            )
        except papermill.PapermillExecutionError as error:
            raise _failure(notebook, f"{error.ename}: {error.evalue}".removeprefix("VptError: ")) from None
        except RuntimeError:
            raise _failure(notebook, "its kernel stopped, perhaps for lack of memory.") from None
        except (ValueError, nbformat.ValidationError) as error:
            raise _failure(notebook, f"it is not a valid notebook. {error}") from None
        finally:
            if self.last_client:
                self.last_client.stop_channels()  # papermill leaves open its client of a borrowed kernel


def run_notebooks(parameters: dict[Path, dict[str, Any]], scratch: Path) -> None:
    """Starts the notebooks in this order, each with its parameters. The first to fail stops them all."""
    kernels = [Kernel(scratch / f"kernel-{number}") for number in range(min(AT_ONCE, len(parameters)))]
    waiting, done = iter(parameters), count(1)  # the threads share both

    def work(kernel: Kernel) -> None:
        for notebook in waiting:
            _say(f"Running {notebook.name}")
            started = time.monotonic()
            kernel.run(notebook, parameters[notebook])
            seconds = time.monotonic() - started
            _say(f"Done    {notebook.name} in {seconds:.0f} s ({next(done)} of {len(parameters)})")

    pool = ThreadPoolExecutor(len(kernels))
    try:
        for worker in as_completed([pool.submit(work, kernel) for kernel in kernels]):
            worker.result()
    finally:
        for kernel in kernels:
            kernel.signal_kernel(signal.SIGTERM)  # ends the notebook that it is in, and so its thread
        pool.shutdown()
        for kernel in kernels:
            kernel.shutdown_kernel(now=True)


def _failure(notebook: Path, reason: str) -> VptError:
    return VptError(
        f"{notebook.name} failed: {reason}\n"
        f"Nothing was written. To see where it stops, run {notebook} in Jupyter."
    )


def _say(progress: str) -> None:
    print(f"{progress}\n", end="", file=sys.stderr, flush=True)  # one write, as threads share the stream

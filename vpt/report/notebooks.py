"""Runs notebooks with papermill, two at a time, each on a fresh kernel of this interpreter."""

import logging
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from vpt.errors import VptError

AT_ONCE = 2
# Collecting garbage less often saves a tenth of the time.
STARTUP = "--IPKernelApp.code_to_run=import gc; gc.set_threshold(100_000)"

logging.getLogger("papermill").addHandler(logging.NullHandler())  # we report a failure ourselves


def run_notebooks(parameters: dict[Path, dict[str, Any]], scratch: Path) -> None:
    """Starts the notebooks in this order, each with its parameters. The first to fail stops them all."""
    stopped = threading.Event()
    processes: list[subprocess.Popen] = []
    environment = os.environ | {"IPYTHONDIR": str(scratch / "ipython")}  # not the user's profile
    environment |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")  # a core each
    if search_path := environment.get("PYTHONPATH"):  # the kernel runs in another directory
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, search_path.split(os.pathsep)))

    def stop() -> None:
        stopped.set()
        for process in processes:
            process.kill()

    class Kernel(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])  # leaves only this interpreter
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            await super().start_kernel(cwd=str(scratch), env=environment, **quiet, **options)
            processes.append(self.provisioner.process)  # type: ignore[union-attr]
            if stopped.is_set():  # while it was starting
                stop()

    def run(notebook: Path) -> None:
        if stopped.is_set():
            return
        _say(f"Running {notebook.name}")
        started = time.monotonic()
        _execute(notebook, parameters[notebook], Kernel)
        _say(f"Done    {notebook.name} in {time.monotonic() - started:.0f} s")

    with ThreadPoolExecutor(AT_ONCE) as pool:
        try:
            for job in as_completed([pool.submit(run, notebook) for notebook in parameters]):
                job.result()
        finally:
            stop()


def _execute(notebook: Path, parameters: dict[str, Any], kernel: type[AsyncKernelManager]) -> None:
    try:
        papermill.execute_notebook(
            nbformat.read(notebook, as_version=4),  # papermill would read braces in a path as a template
            None,
            parameters,
            kernel_name="python3",
            kernel_manager_class=kernel,
            extra_arguments=[STARTUP],
            shutdown_kernel="immediate",
            progress_bar=False,
            start_timeout=300,
        )
        return
    except papermill.PapermillExecutionError as error:
        reason = f"{error.ename}: {error.evalue}".removeprefix("VptError: ")
    except RuntimeError:
        reason = "its kernel stopped, perhaps for lack of memory."
    except (ValueError, nbformat.ValidationError) as error:
        reason = f"it is not a valid notebook. {error}"
    raise VptError(
        f"{notebook.name} failed: {reason}\n"
        f"Nothing was written. To see where it stops, run {notebook} in Jupyter."
    )


def _say(progress: str) -> None:
    print(f"{progress}\n", end="", file=sys.stderr, flush=True)  # one write, as threads share the stream

"""Runs the analysis notebooks and gathers what they make: figures, tables and report.html."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib.util import find_spec
from pathlib import Path

from vpt.errors import VptError, require_choice
from vpt.paths import NOTEBOOKS
from vpt.results.scoring import SCORINGS
from vpt.results.store import Store

AT_ONCE = 2
BUILT = ".vpt-files"  # what the last build wrote, so that the next removes those and nothing of the user's
_KERNEL = "vpt-this-python"


def reproduce(results: Path | None, out: Path, scoring: str = "careful") -> Path:
    """Builds everything under `out`, adding the runs in `results` if given, and returns the report's path.

    `out` changes only once every notebook has succeeded.
    """
    require_choice("scoring", scoring, SCORINGS)
    if results is not None:
        with Store(results):  # says now, and once, if it is not a results folder
            results = Path(results).resolve()
    out = Path(out)
    notebooks = sorted(NOTEBOOKS.glob("0[2-8]_*.ipynb"))
    if not notebooks:
        raise VptError(f"There are no analysis notebooks in {NOTEBOOKS}. Install vpt again.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
        with tempfile.TemporaryDirectory(prefix="vpt-") as scratch:
            folders = _run_all(notebooks, Path(scratch), results, scoring)

            from vpt.report.page import render

            _publish(folders, render(folders, scoring), out)
    except OSError as error:
        raise VptError(
            f"Cannot build in {out}: {error.strerror}. Free some disk space, or choose another folder."
        ) from None
    return out / "report.html"


def _run_all(notebooks: list[Path], scratch: Path, results: Path | None, scoring: str) -> list[Path]:
    """Gives each notebook a folder of its own to write to, and returns them in the notebooks' order."""
    environment = _environment(scratch)
    folders = [scratch / notebook.stem for notebook in notebooks]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        runs = [
            pool.submit(_run, notebook, folder, results, scoring, environment)
            for notebook, folder in zip(notebooks, folders, strict=True)
        ]
        try:
            for run in as_completed(runs):
                run.result()
        finally:
            pool.shutdown(cancel_futures=True)
    return folders


def _environment(scratch: Path) -> dict[str, str]:
    """One in which the kernel is this interpreter, whatever kernels and IPython profile the user has."""
    kernel = scratch / "kernels" / _KERNEL
    kernel.mkdir(parents=True)
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    (kernel / "kernel.json").write_text(
        json.dumps({"argv": command, "display_name": "vpt", "language": "python"})
    )
    environment = os.environ | {"JUPYTER_PATH": str(scratch), "IPYTHONDIR": str(scratch / "ipython")}
    environment |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")  # a core each
    if search_path := environment.get("PYTHONPATH"):  # the notebooks run in another directory
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, search_path.split(os.pathsep)))
    pandas = find_spec("pandas")
    if sys.dont_write_bytecode and pandas and not Path(pandas.cached or "").is_file():
        # With no bytecode on disk, each kernel would spend seconds compiling the same libraries.
        environment |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    return environment


def _run(
    notebook: Path, folder: Path, results: Path | None, scoring: str, environment: dict[str, str]
) -> None:
    work = folder.with_suffix(".work")
    folder.mkdir()
    work.mkdir()
    # Papermill reads braces in a path as a template, so it is given plain relative names.
    shutil.copyfile(notebook, work / "source.ipynb")
    command = [sys.executable, "-m", "papermill", "source.ipynb", "executed.ipynb", "--kernel", _KERNEL]
    command += ["--no-progress-bar", "--no-request-save-on-cell-execute", "--start-timeout", "300"]
    for name, value in {"results": results, "out": folder, "scoring": scoring}.items():
        command += ["--parameters_raw", name, str(value)] if value else []
    done = subprocess.run(
        command, cwd=work, env=environment, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if done.returncode:
        raise VptError(
            f"{notebook.name} failed: {_reason(work / 'executed.ipynb', done.stderr)}\n"
            f"Nothing was written. To see where it stops, run {notebook} in Jupyter."
        )


def _reason(executed: Path, log: str) -> str:
    cells = json.loads(executed.read_bytes())["cells"] if executed.exists() else []
    for output in (output for cell in cells for output in cell.get("outputs", [])):
        if output["output_type"] == "error":
            return f"{output['ename']}: {output['evalue']}".removeprefix("VptError: ")
    return (log.strip().splitlines() or ["it was stopped, perhaps for lack of memory."])[-1]


def _publish(folders: list[Path], report: str, out: Path) -> None:
    made = {
        file.relative_to(folder).as_posix(): file
        for folder in folders
        for pattern in ("*.png", "*.pdf", "tables/*")
        for file in folder.glob(pattern)
    }
    earlier = (out / BUILT).read_text("utf-8", "replace").splitlines() if (out / BUILT).is_file() else []
    for name, file in made.items():
        (out / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(file, out / name)
    for name in set(earlier) - set(made):
        if re.fullmatch(r"[\w-]+\.(png|pdf)|tables/[\w-]+\.(csv|tex)", name):
            (out / name).unlink(missing_ok=True)
    (out / "report.html").write_bytes(report.encode(errors="replace"))
    (out / BUILT).write_bytes("".join(f"{name}\n" for name in sorted(made)).encode())

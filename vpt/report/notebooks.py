"""Runs the analysis notebooks and gathers what they make: figures, tables and report.html."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from vpt.analysis.gathering import gather, matching
from vpt.errors import VptError, require_choice
from vpt.formats.loading import stored_results
from vpt.paths import NOTEBOOKS
from vpt.report.kernels import run_notebooks
from vpt.report.page import render
from vpt.results.scoring import SCORINGS
from vpt.results.store import Store
from vpt.tasks import as_list

SLOWEST_FIRST = ["07", "05", "03", "10", "06", "04", "02", "08"]  # so that both kernels finish together
BUILT = ".vpt-files"  # what the last build wrote, so that the next removes those and nothing of the user's


def reproduce(
    results: str | Path | None,
    out: str | Path,
    scoring: str = "careful",
    only: str | Sequence[str] | None = None,
) -> Path:
    """Builds everything under `out`, and returns the report's path.

    `results`, a results folder or an exported CSV, adds the user's models, and the globs in `only` choose
    which. `out` changes only once every notebook has succeeded.
    """
    require_choice("scoring", scoring, SCORINGS)
    out, globs = Path(out), as_list(only)
    notebooks = [file for number in SLOWEST_FIRST for file in NOTEBOOKS.glob(f"{number}_*.ipynb")]
    if not notebooks:
        raise VptError(f"There are no analysis notebooks in {NOTEBOOKS}. Install vpt again.")
    try:
        with tempfile.TemporaryDirectory(prefix="vpt-") as scratch:
            store = _as_folder(Path(results), Path(scratch)) if results else None
            if globs:
                _require_matches(store, globs)
            out.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=out).close()
            folders = {notebook: Path(scratch, notebook.stem) for notebook in notebooks}
            shared = {"results": store, "scoring": scoring, "only": globs or None}
            run_notebooks({file: shared | {"out": str(folders[file])} for file in notebooks}, Path(scratch))
            in_order = sorted(folders.values())
            _publish(in_order, render(in_order, scoring), out)
    except OSError as error:
        raise VptError(
            f"Cannot build in {out}: {error.strerror}. Free some disk space, or choose another folder."
        ) from None
    return out / "report.html"


def _as_folder(results: Path, scratch: Path) -> str:
    """Says now, and once, if they cannot be read. A file is read into a store, which opens much faster."""
    if results.is_file():
        with Store(scratch / "results", create=True) as store:
            store.add(stored_results(results))
        return str(scratch / "results")
    with Store(results):
        return str(results.resolve())


def _require_matches(results: str | None, globs: list[str]) -> None:
    if results is None:
        raise VptError("--only chooses among your own models, and there are no results. Give --results.")
    table = gather(results=results, scoring="exact", screen=True, failed=True)  # people are "People" in it
    models = ", ".join(table["model"].cat.categories) or "none"
    for glob in globs:
        if not matching(table, [glob]).any():
            raise VptError(f"--only {glob!r} matches no model. The models in the results are: {models}.")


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

"""Runs the analysis notebooks and gathers what they make: figures, tables and report.html."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from vpt.analysis.gathering import gather, matching
from vpt.errors import VptError, require_choice
from vpt.paths import NOTEBOOKS
from vpt.report.kernels import run_notebooks
from vpt.report.page import render
from vpt.report.publishing import as_folder, files_in, publish
from vpt.results.scoring import SCORINGS
from vpt.tasks import as_list

SLOWEST_FIRST = ["07", "05", "04", "03", "06", "10", "02", "08"]  # so that both kernels finish together
BUILT = ".vpt-files"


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
            store = as_folder(Path(results), Path(scratch)) if results else None
            if globs:
                _require_matches(store, globs)
            out.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=out).close()
            folders = {notebook: Path(scratch, notebook.stem) for notebook in notebooks}
            shared = {"results": store, "scoring": scoring, "only": globs or None}
            run_notebooks({file: shared | {"out": str(folders[file])} for file in notebooks}, Path(scratch))
            in_order = sorted(folders.values())
            page = render(in_order, scoring)
            publish(files_in(in_order), out, BUILT)
            (out / "report.html").write_bytes(page.encode(errors="replace"))
    except OSError as error:
        raise VptError(
            f"Cannot build in {out}: {error.strerror}. Free some disk space, or choose another folder."
        ) from None
    return out / "report.html"


def _require_matches(results: str | None, globs: list[str]) -> None:
    if results is None:
        raise VptError("--only chooses among your own models, and there are no results. Give --results.")
    table = gather(results=results, scoring="exact", screen=True, failed=True)  # people are "People" in it
    models = ", ".join(table["model"].cat.categories) or "none"
    for glob in globs:
        if not matching(table, [glob]).any():
            raise VptError(f"--only {glob!r} matches no model. The models in the results are: {models}.")

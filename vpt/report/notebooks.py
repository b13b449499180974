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

# By whole name, since users keep copies beside them. The order lets both kernels finish together.
SLOWEST_FIRST = ["07_diagnosis", "05_director_results", "04_director_stimuli", "03_rotating_tests"]
SLOWEST_FIRST += ["06_avatar", "10_claims", "02_rotating_controls", "08_people"]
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
    notebooks = [NOTEBOOKS / f"{name}.ipynb" for name in SLOWEST_FIRST]
    if missing := [file for file in notebooks if not file.is_file()]:
        raise VptError(f"The notebook {missing[0]} is missing. Restore it, or install vpt again.")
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

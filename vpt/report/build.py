"""Builds a report: runs notebooks in a scratch folder, then copies what they made to the user's."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from vpt.analysis.display import ordered
from vpt.analysis.gathering import gather, own_trials
from vpt.analysis.selection import matching
from vpt.errors import VptError, require_choice
from vpt.paths import NOTEBOOKS
from vpt.report.notebooks import run_notebooks
from vpt.report.page import OUTPUT_NAME, render
from vpt.results.importers import import_into
from vpt.results.scoring import SCORINGS
from vpt.results.store import Store
from vpt.tasks import as_list

# By whole name, since users keep copies beside them. The order lets the last two finish together.
SLOWEST_FIRST = ["07_diagnosis", "05_director_results", "04_director_stimuli", "03_rotating_tests"]
SLOWEST_FIRST += ["06_avatar", "10_claims", "02_rotating_controls", "08_people"]


def reproduce(
    results: str | Path | None,
    out: str | Path,
    scoring: str = "careful",
    only: str | Sequence[str] | None = None,
) -> Path:
    """Writes the papers' figures and tables and report.html under `out`, and returns the page's path.

    `results`, a results folder or an exported CSV, adds the user's models, and the globs in `only` choose
    which. `out` changes only once every notebook has succeeded.
    """
    require_choice("scoring", scoring, SCORINGS)
    if globs := as_list(only):
        if not results:
            raise VptError("--only chooses among your own models, and there are no results. Give --results.")
        table = gather(results=results, scoring="exact", screen=True, failed=True)
        models = ", ".join(table["model"].cat.categories) or "none"
        for glob in globs:
            if not matching(table, [glob]).any():
                raise VptError(f"--only {glob!r} matches no model. The models in the results are: {models}.")
    parameters = {"scoring": scoring, "only": globs or None}
    pages = {"report.html": "report.html.jinja"}
    return _build(SLOWEST_FIRST, results, parameters, pages, Path(out, ".vpt-files"))


def report(
    results: str | Path = "results",
    *,
    model: str | Sequence[str] | None = None,
    out: str | Path = "report",
    width: str = "page",
    reference: str | None = None,
    scoring: str = "careful",
    recorded: bool = False,
) -> Path:
    """Writes figures, tables, a methods paragraph and report.html under `out`, and returns the page's path.

    `results` is a folder or an export, and `model` one glob or several. Simulated strategies are left out
    unless a glob names them, and the shipped recordings unless `recorded` is set. Figures are 175 mm wide, or
    with `width="column"` 85 mm. A variant is compared with its plain run, and any other run with `reference`:
    by default the first checkpoint, or else the first run that is no variant.
    """
    require_choice("width", width, ("page", "column"))
    if not isinstance(results, str | Path):
        raise VptError("A report is made from a results folder or an exported CSV. Give its path.")
    trials = own_trials(results, scoring, model, recorded=recorded)  # fails sooner than the notebook would
    if reference is not None:
        models = trials.loc[trials["source"] != "human", "model"]
        require_choice("reference model", reference, ordered(models.unique()))
    parameters: dict[str, Any] = {"scoring": scoring, "only": as_list(model) or None}
    parameters |= {"width": width, "reference": reference, "recorded": recorded}
    pages = {"report.html": "study.html.jinja", "report.tex": "study.tex.jinja"}
    listing = Path(out, ".vpt-report-files")
    _replaceable(["methods.tex", "references.bib"], listing)  # a paper's own folder may well have these
    return _build(["12_my_models"], results, parameters, pages, listing)


def _build(
    names: list[str],
    results: str | Path | None,
    parameters: dict[str, Any],
    pages: dict[str, str],
    listing: Path,
) -> Path:
    """Runs the named notebooks, fills in each page's template, and publishes it all beside `listing`."""
    out = listing.parent
    notebooks = [NOTEBOOKS / f"{name}.ipynb" for name in names]
    if missing := [file for file in notebooks if not file.is_file()]:
        raise VptError(f"The notebook {missing[0]} is missing. Restore it, or install vpt again.")
    try:
        with tempfile.TemporaryDirectory(prefix="vpt-") as temporary:
            scratch = Path(temporary)
            parameters = parameters | {"results": _as_folder(Path(results), scratch) if results else None}
            _replaceable(pages, listing)
            out.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=out).close()  # find out now if it cannot be written
            folders = {notebook: scratch / notebook.stem for notebook in notebooks}
            run_notebooks({file: parameters | {"out": str(folders[file])} for file in notebooks}, scratch)
            in_order = sorted(folders.values())
            files = {file.relative_to(one).as_posix(): file for one in in_order for file in one.rglob("*")}
            made = {name: file for name, file in files.items() if OUTPUT_NAME.fullmatch(name)}
            for name, template in pages.items():
                made[name] = scratch / name
                made[name].write_bytes(
                    render(in_order, parameters["scoring"], template).encode(errors="replace")
                )
            _publish(made, listing)
    except OSError as error:
        raise VptError(
            f"Cannot build in {out}: {error.strerror}. Free some disk space, or choose another folder."
        ) from None
    return out / "report.html"


def _as_folder(results: Path, scratch: Path) -> str:
    """Checks that the results can be read. A file is read into a store, which opens much faster."""
    if results.is_file():
        with Store(scratch / "results", create=True) as store:
            import_into(store, results)
        return str(scratch / "results")
    with Store(results):
        return str(results.resolve())


def _replaceable(names: Iterable[str], listing: Path) -> set[str]:
    """The files that an earlier build listed. Refuses if any other file has one of these names."""
    ours = {"report.html", *listing.read_text("utf-8", "replace").splitlines()} if listing.exists() else set()
    for file in (listing.parent / name for name in names if name not in ours):
        if file.exists():
            raise VptError(f"{file} is not this command's, and would be lost. Move it, or change --out.")
    return ours


def _publish(made: dict[str, Path], listing: Path) -> None:
    """Copies the files to the listing's folder, and removes an earlier build's leftovers."""
    out = listing.parent
    for name in filter(OUTPUT_NAME.fullmatch, _replaceable(made, listing) - set(made)):
        (out / name).unlink(missing_ok=True)
    listing.write_bytes("".join(f"{name}\n" for name in sorted(made)).encode())
    for name, file in made.items():
        (out / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(file, out / name)

"""`report`: runs the notebook on the user's own models, and gathers what it makes."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from vpt import __version__, tasks
from vpt.analysis.gathering import own_trials
from vpt.analysis.names import ordered
from vpt.errors import VptError, require_choice
from vpt.paths import NOTEBOOKS
from vpt.report import latex, page
from vpt.report.kernels import run_notebooks
from vpt.report.publishing import as_folder, files_in, listed_in, publish
from vpt.report.tables import as_html

NOTEBOOK = NOTEBOOKS / "12_my_models.ipynb"
WIDTHS = ("page", "column")
BUILT = ".vpt-report-files"
_TEXTS = ("report.html", "report.tex", "methods.tex", "methods.txt", "references.bib")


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
    with `width="column"` 85 mm. Models are compared with `reference`, by default the first checkpoint or
    else the first plain arm, and each ablation with its own plain arm.
    """
    require_choice("width", width, WIDTHS)
    if not isinstance(results, str | Path):
        raise VptError("A report is made from a results folder or an exported CSV. Give its path.")
    out, globs = Path(out), tasks.as_list(model)
    try:
        with tempfile.TemporaryDirectory(prefix="vpt-") as scratch:
            store, built = as_folder(Path(results), Path(scratch)), Path(scratch, "built")
            _check_models(store, globs, scoring, recorded, reference)
            _check_folder(out)
            parameters: dict[str, Any] = {
                "results": store,
                "only": globs or None,
                "out": str(built),
                "scoring": scoring,
            }
            parameters |= {"width": width, "reference": reference, "recorded": recorded}
            run_notebooks({NOTEBOOK: parameters}, Path(scratch))
            _write_pages(built)
            publish(files_in([built]) | {name: built / name for name in _TEXTS}, out, BUILT)
    except OSError as error:
        raise VptError(
            f"Cannot build in {out}: {error.strerror}. Free some disk space, or choose another folder."
        ) from None
    return out / "report.html"


def _check_models(
    results: str, globs: list[str], scoring: str, recorded: bool, reference: str | None
) -> None:
    """Now, since the notebook takes seconds to start."""
    trials = own_trials(results, scoring, globs, recorded=recorded)
    if reference is not None:
        models = trials.loc[trials["source"] != "human", "model"]
        require_choice("reference model", reference, ordered(models.unique()))


def _check_folder(out: Path) -> None:
    """A paper's own folder may well have a methods.tex."""
    for name in set(_TEXTS) - set(listed_in(out, BUILT)):
        if (out / name).exists():
            raise VptError(
                f"{out / name} was not written by `vpt report`, and would be lost. Choose another --out."
            )
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()


def _write_pages(folder: Path) -> None:
    items = [item for section in page._sections(folder) for item in section["items"]]
    items = [page._with_picture(item) if item["kind"] == "figure" else item for item in items]
    pages = Environment(
        loader=PackageLoader("vpt.report", "."),
        autoescape=lambda name: ".html" in str(name),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    for kind in ("html", "tex"):
        template = pages.get_template(f"study.{kind}.jinja")
        text = template.render(items=items, as_html=as_html, prose=latex.prose, version=__version__)
        (folder / f"report.{kind}").write_bytes(text.encode(errors="replace"))

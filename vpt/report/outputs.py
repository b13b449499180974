"""What a notebook produces. Each thing is shown in the notebook and, given `out`, saved for the report."""

import html
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display

from vpt.analysis.diagnosis.text import as_text, for_page, pointer
from vpt.analysis.display import display_name, ordered
from vpt.errors import VptError
from vpt.report import figures, methods, tables
from vpt.report.captions import count_trials, title_of, with_source
from vpt.report.figures import PRINT_DPI, SCREEN_DPI
from vpt.report.layout import as_figure
from vpt.report.page import MANIFESTS
from vpt.report.theme import PAGE, theme

VERDICTS = {True: "Holds", False: "Does not hold", "partly": "Holds in part", None: "Cannot tell"}


class Outputs:
    """One notebook's section of the report, such as `Outputs(out, "Rotating Figure: controls")`.

    All text is plain text, never markup, so a model's name or reply may go into any of it. A `source`
    says whether the numbers are published, recovered, measured or simulated; `source_of` writes one.
    With `tabular`, a LaTeX table is a bare `tabular` that fits one column of a two-column page.
    """

    def __init__(self, out: str | Path | None, section: str, *, tabular: bool = False) -> None:
        self.tabular = tabular
        self.out = Path(out) if out else None
        self.section = section
        self.items: dict[str, dict[str, Any]] = {}  # by name, so that running a cell again replaces
        self._save_manifest()

    def figure(self, figure: Any, name: str, caption: str, source: str = "") -> None:
        """Saves NAME.png and NAME.pdf, such as `prunty_fig02`, at the figure's own size.

        `figure` is a seaborn.objects plot, a dict of them by heading, or anything that matplotlib or seaborn
        has drawn. A plot with no data is left out. `.layout(size=...)` sets a plot's size in inches.
        """
        title = title_of(name)
        with theme():
            figure = as_figure(figure)
            if figure is None:
                return
            figures.fix_layout(figure)
            png = figures.saved(figure, "png", PRINT_DPI if self.out else SCREEN_DPI)
            if self.out:
                self._write(f"{name}.png", png)
                self._write(f"{name}.pdf", figures.saved(figure, "pdf"))
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close(figure)  # or the notebook would show it twice
        picture = figures.for_screen(png, round(figure.get_figwidth() * SCREEN_DPI))
        display({"image/png": picture, "text/plain": f"<{title}>"}, raw=True)
        _show(f"{title}.", with_source(caption, source))
        width = round(figure.get_figwidth() / PAGE, 2)
        self._record(name, kind="figure", name=name, title=title, caption=caption, source=source, width=width)

    def table(
        self, frame: pd.DataFrame, name: str, caption: str, source: str = "", digits: int | dict[str, int] = 3
    ) -> None:
        """Saves tables/NAME.csv and .tex, such as `prunty_table01`. `digits` may be given by column.

        A table with no rows is left out.
        """
        title, frame = title_of(name), _for_readers(frame)
        if frame.empty:
            return
        cells = tables.cells(frame, digits)
        self._write(f"tables/{name}.csv", tables.as_csv(frame, digits).encode())
        as_latex = tables.as_latex(cells, with_source(caption, source), name, self.tabular)
        self._write(f"tables/{name}.tex", as_latex.encode())
        _show(f"{title}.", with_source(caption, source), cells)
        self._record(name, kind="table", name=name, title=title, caption=caption, source=source, cells=cells)

    def finding(self, text: str) -> None:
        """A result in a sentence or two, which the report also puts on its first page."""
        _show("Finding.", text)
        self._record(text, kind="finding", text=text)

    def verdicts(self, verdicts: pd.DataFrame) -> None:
        """Rows of `vpt.diagnose`, in the terminal's words. Pointers name no folder: a page is passed on."""
        rows = verdicts.to_dict("records")
        for row in rows:
            row["findings"] = [
                one | {"pointer": one["pointer"] and pointer(one["explorer"])} for one in row["findings"]
            ]
        display({"text/plain": as_text(rows)}, raw=True)
        self._record("", kind="verdicts", verdicts=[for_page(row) for row in rows])

    def note(self, text: str) -> None:
        """What could not be shown and why, or a caution."""
        _show("Note.", text)
        self._record(text, kind="note", text=text)

    def heading(self, text: str) -> None:
        """Begins a part of the page that `vpt report` writes. A notebook has headings of its own."""
        self._record(text, kind="heading", text=text, number=len(self.items))

    def methods(self, trials: pd.DataFrame, scoring: str, paired: bool = False, further: str = "") -> None:
        """Saves methods.txt, methods.tex and references.bib, from the settings stored with these trials.

        `paired` says that models were compared with `vpt.compare`, and `further` is added at the end.
        """
        text = f"{methods.methods(trials, scoring, paired)} {further}".strip()
        for name, content in methods.files(text).items():
            self._write(name, content.encode(errors="replace"))
        _show("Methods.", text)
        self._record("", kind="methods", text=text)

    def claim(self, paper: str, claim: str, result: str, holds: bool | str | None) -> None:
        """A row of the report's table of claims.

        `paper` is who says so and where ("Prunty et al., 2.1.1"), `claim` is in our words, and `result` is
        what we get, and from which data. `holds` is computed: True, False, "partly", or None for untestable.
        """
        if holds not in VERDICTS:
            raise VptError(f"A claim holds True, False, 'partly' or None, not {holds!r}.")
        verdict = VERDICTS[holds]
        _show(f"{verdict}:", f"{claim} ({paper}) We get: {result}")
        self._record(claim, kind="claim", paper=paper, claim=claim, result=result, verdict=verdict)

    @contextmanager
    def optional(self, what: str, trials: pd.DataFrame) -> Iterator[None]:
        """For an analysis that these trials may not allow: a note then gives the reason, if there are any."""
        try:
            yield
        except VptError as reason:
            if len(trials):
                self.note(f"{what} is left out. {reason}")

    def having(self, trials: pd.DataFrame, *columns: str) -> pd.DataFrame:
        """The trials that have a value in each of these columns. A note counts any others."""
        lacking = trials[list(columns)].isna().any(axis="columns")
        if lacking.any():
            sets = ", ".join(sorted(trials.loc[lacking, "set"].unique()))
            self.note(
                f"{count_trials(lacking.sum())} of {sets} lack {' or '.join(columns)}, so whatever needs "
                "that leaves them out."
            )
        return trials[~lacking]

    def few(self, trials: pd.DataFrame, most: int = 6) -> pd.DataFrame:
        """The trials of people, and of at most this many models, evenly spaced from the first to the last."""
        models = ordered(trials.loc[trials["source"] != "human", "model"])
        if len(models) <= most:
            return trials
        kept = [models[round(place)] for place in np.linspace(0, len(models) - 1, most)]
        self.note(
            f"Curves and regressions show {len(kept)} of the {len(models)} models: "
            f"{', '.join(map(display_name, kept))}. To choose others, use `--only`, or a notebook's `only`."
        )
        return trials[trials["model"].isin(kept) | (trials["source"] == "human")]

    def _record(self, key: str, /, **item: Any) -> None:
        self.items[f"{item['kind']} {key}"] = item
        self._save_manifest()

    def _save_manifest(self) -> None:
        manifest = {"section": self.section, "items": list(self.items.values())}
        stem = re.sub(r"[^a-z0-9]+", "_", self.section.lower()).strip("_")
        self._write(f"{MANIFESTS}/{stem}.json", json.dumps(manifest).encode())

    def _write(self, name: str, content: bytes) -> None:
        if self.out:
            try:
                (self.out / name).parent.mkdir(parents=True, exist_ok=True)
                (self.out / name).write_bytes(content)
            except OSError as error:
                raise VptError(
                    f"Cannot write {self.out / name}: {error.strerror}. Choose another folder."
                ) from None


def show(frame: pd.DataFrame, digits: int | dict[str, int] = 3) -> None:
    """Shows a working table in full, in the notebook alone."""
    _show("", "", tables.cells(_for_readers(frame), digits))


def _for_readers(frame: pd.DataFrame) -> pd.DataFrame:
    """With models as a reader knows them, and `flagged` only where it is true."""
    frame = tables.tidy(frame)
    if "model" in frame:
        frame["model"] = frame["model"].astype(str).map(display_name)
    if "flagged" in frame:
        flagged = frame.pop("flagged").eq(True)
        if flagged.any():
            frame["note"] = np.where(flagged, "flagged", "")
    return frame


def _show(lead: str, text: str, cells: tables.Cells | None = None) -> None:
    plain = [f"{lead} {text}"] if lead else []
    rich = f"<p><b>{html.escape(lead)}</b> {html.escape(text)}</p>" if lead else ""
    if cells:
        plain.append(tables.as_text(cells))
        rich += tables.as_html(cells).replace('class="prose"', 'style="text-align:left"')
    # The classes stop Jupyter reading dollar signs as maths.
    rich = f'<div class="tex2jax_ignore mathjax_ignore">{rich}</div>'
    display({"text/plain": "\n".join(plain), "text/html": rich}, raw=True)

"""What a notebook produces. Each thing is shown in the notebook and, given `out`, saved for the report."""

import html
import json
from collections.abc import Iterator, Sequence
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
from vpt.report.captions import count_trials, file_name, title_of, with_source
from vpt.report.figures import PRINT_DPI, SCREEN_DPI
from vpt.report.layout import as_figures
from vpt.report.page import MANIFESTS, OUTPUT_NAME
from vpt.report.theme import PAGE, theme
from vpt.tasks import as_list

VERDICTS = {True: "Holds", False: "Does not hold", "partly": "Holds in part", None: "Cannot tell"}
_CLAIM = ["paper", "claim", "result", "holds"]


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
        self._written: set[str] = set()
        self._listing = f"{MANIFESTS}/{file_name(section.lower())}"

    def figure(self, figure: Any, name: str, caption: str, source: str = "") -> None:
        """Saves NAME.png and NAME.pdf, such as `prunty_fig02`, at the figure's own size.

        `figure` is a seaborn.objects plot, a dict of them to stack under their headings, or anything that
        matplotlib or seaborn has drawn. A plot with no data is left out.
        """
        title, name = title_of(name), file_name(name)
        with theme():
            if not (stack := as_figures(figure)):
                self._leave_out("figure", name, f"{name}.png", f"{name}.pdf")
                return
            for heading in figure if isinstance(figure, dict) else ():
                if heading not in [part.get_label() for part in stack]:
                    _say_left_out(f"“{heading}”")
            for part in stack:
                figures.fix_layout(part)
            picture = figures.as_picture(stack, PRINT_DPI if self.out else SCREEN_DPI)
            if self.out:
                self._write(f"{name}.png", figures.as_png(picture))
                self._write(f"{name}.pdf", figures.as_pdf(stack))
        inches = max(part.get_figwidth() for part in stack)
        shown = figures.for_screen(picture, round(inches * SCREEN_DPI))
        display({"image/png": shown, "text/plain": f"<{title}>"}, raw=True)
        _show(f"{title}.", with_source(caption, source))
        width = round(inches / PAGE, 2)
        self._record(name, kind="figure", name=name, title=title, caption=caption, source=source, width=width)

    def table(
        self, frame: pd.DataFrame, name: str, caption: str, source: str = "", digits: int | dict[str, int] = 3
    ) -> None:
        """Saves tables/NAME.csv and .tex, such as `prunty_table01`. `digits` may be given by column.

        A table with no rows is left out.
        """
        title, name, frame = title_of(name), file_name(name), _for_readers(frame)
        if frame.empty:
            self._leave_out("table", name, f"tables/{name}.csv", f"tables/{name}.tex")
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

        `paired` says that models were compared with `vpt.compare`, and `further` is added at the end. The
        diagnosis is described if `verdicts` has shown any.
        """
        diagnosed = any(item["kind"] == "verdicts" for item in self.items.values())
        text = f"{methods.methods(trials, scoring, paired, diagnosed)} {further}".strip()
        for name, content in methods.files(text).items():
            self._write(name, content.encode(errors="replace"))
        _show("Methods.", text)
        self._record("", kind="methods", text=text)

    def claim(self, paper: str, claim: str, result: str, holds: bool | str | None) -> None:
        """Adds one claim to the report: a table of `claims` with one row."""
        self.claims(pd.DataFrame([(paper, claim, result, holds)], columns=_CLAIM))

    def claims(self, table: pd.DataFrame) -> None:
        """Shows a table of claims, and adds them to the report's.

        Its column `paper` is who says so and where ("Prunty et al., 2.1.1"), `claim` is in our words, and
        `result` is what we get, and from which data. `holds` is True, False, "partly", or None if untestable.
        """
        if unknown := [holds for holds in table["holds"] if holds not in VERDICTS]:
            raise VptError(f"A claim holds True, False, 'partly' or None, not {unknown[0]!r}.")
        rows = table[_CLAIM[:3]].assign(verdict=[VERDICTS[holds] for holds in table["holds"]])
        show(rows)
        for row in rows.to_dict("records"):
            self._record(row["claim"], kind="claim", **{str(name): cell for name, cell in row.items()})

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

    def few(
        self, trials: pd.DataFrame, most: int = 6, keep: str | Sequence[str] | None = None
    ) -> pd.DataFrame:
        """The trials of people, of each model named in `keep`, and of others up to `most` models in all.

        The others are evenly spaced, from the last to the first. A note names the models that are kept.
        """
        models = ordered(trials.loc[trials["source"] != "human", "model"])
        others = [model for model in models if model not in as_list(keep)]
        room = max(0, most - len(models) + len(others))
        if len(others) <= room:
            return trials
        dropped = set(others) - {others[round(place)] for place in np.linspace(len(others) - 1, 0, room)}
        kept = [display_name(model) for model in models if model not in dropped]
        self.note(
            f"Figures with a colour for each model show {len(kept)} of the {len(models)}: {', '.join(kept)}. "
            "To choose others, name them."
        )
        return trials[~trials["model"].isin(dropped)]

    def to_fit(self, trials: pd.DataFrame, only: str | Sequence[str] | None, most: int = 12) -> pd.DataFrame:
        """The trials of every model, without people, for a regression.

        A regression of very many takes minutes, and one of some would differ. So unless `only` has chosen the
        models, more than `most` give no trials, and a note.
        """
        trials = trials[trials["source"] != "human"]
        if only or trials["model"].nunique() <= most:
            return trials
        self.note(
            f"The paper's regressions are not refitted to your {trials['model'].nunique()} models, which "
            "would take minutes. Choose the models with `--only`, or give '*' for them all."
        )
        return trials[:0]

    def finish(self) -> None:
        """Removes the files that this section saved before, and has not saved again."""
        self._remove(self._listed() - self._written)

    def _leave_out(self, kind: str, name: str, *files: str) -> None:
        self.items.pop(f"{kind} {name}", None)
        self._remove(self._listed() & set(files))
        _say_left_out(f"The {kind} {name}")

    def _record(self, key: str, /, **item: Any) -> None:
        self.items[f"{item['kind']} {key}"] = item
        manifest = {"section": self.section, "items": list(self.items.values())}
        self._put(f"{self._listing}.json", json.dumps(manifest).encode())

    def _listed(self) -> set[str]:
        """The files of this section's that are in `out`."""
        listing = self.out and self.out / f"{self._listing}.txt"
        names = listing.read_text("utf-8").splitlines() if listing and listing.exists() else []
        return set(filter(OUTPUT_NAME.fullmatch, names))

    def _list(self, names: set[str]) -> None:
        self._put(f"{self._listing}.txt", "".join(f"{name}\n" for name in sorted(names)).encode())

    def _remove(self, names: set[str]) -> None:
        if self.out and names:
            for name in names:
                (self.out / name).unlink(missing_ok=True)
            self._list(self._listed() - names)

    def _write(self, name: str, content: bytes) -> None:
        self._written.add(name)
        self._list(self._listed() | {name})
        self._put(name, content)

    def _put(self, name: str, content: bytes) -> None:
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


def _say_left_out(what: str) -> None:
    """In the notebook alone, since a report need not tell of what it lacks."""
    display({"text/plain": f"{what} is left out: no trials are selected for it."}, raw=True)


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

"""What a notebook produces. Each thing is shown in the notebook and, given `out`, saved for the report."""

import base64
import html
import io
import json
import re
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

from vpt.analysis import style
from vpt.errors import VptError
from vpt.report import tables
from vpt.report.page import MANIFESTS

PRINT_DPI, SCREEN_DPI = 300, 130
VERDICTS = {True: "Holds", False: "Does not hold", "partly": "Holds in part", None: "Cannot tell"}


class Outputs:
    """One notebook's section of the report, such as `Outputs(out, "Rotating Figure: controls")`.

    All text is plain text, never markup, so a model's name or reply may go into any of it. A `source`
    says whether the numbers are published, recovered, measured or simulated; `source_of` writes one.
    """

    def __init__(self, out: str | Path | None, section: str) -> None:
        self.out = Path(out) if out else None
        self.section = section
        self.items: dict[str, dict[str, Any]] = {}  # by name, so that running a cell again replaces
        style.use()
        self._save_manifest()

    def figure(self, figure: Figure, name: str, caption: str, source: str) -> None:
        """Saves NAME.png and NAME.pdf, such as `prunty_fig02`, at the figure's own size."""
        title, png = _title(name), io.BytesIO()
        figure.savefig(
            png, format="png", dpi=PRINT_DPI if self.out else SCREEN_DPI, metadata={"Software": None}
        )
        if self.out:
            figure.set_layout_engine("none")  # laid out once, so that both files agree
            pdf = io.BytesIO()
            undated = {"CreationDate": None, "Creator": None, "Producer": None}
            figure.savefig(pdf, format="pdf", dpi=PRINT_DPI, metadata=undated)
            self._write(f"{name}.png", png.getvalue())
            self._write(f"{name}.pdf", pdf.getvalue())
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close(figure)  # or the notebook would show it twice
        picture = _for_screen(png, round(figure.get_figwidth() * SCREEN_DPI))
        display({"image/png": picture, "text/plain": f"<{title}>"}, raw=True)
        _show(f"{title}.", f"{caption} Source: {source}")
        width = round(figure.get_figwidth() / style.PAGE, 2)
        self._record(name, kind="figure", name=name, title=title, caption=caption, source=source, width=width)

    def table(
        self, frame: pd.DataFrame, name: str, caption: str, source: str, digits: int | dict[str, int] = 3
    ) -> None:
        """Saves tables/NAME.csv and .tex, such as `prunty_table01`. `digits` may be given by column."""
        title, frame = _title(name), tables.tidy(frame)
        cells = tables.cells(frame, digits)
        self._write(f"tables/{name}.csv", tables.as_csv(frame, digits).encode())
        self._write(
            f"tables/{name}.tex", tables.as_latex(cells, f"{caption} Source: {source}", name).encode()
        )
        _show(f"{title}.", f"{caption} Source: {source}", cells)
        self._record(name, kind="table", name=name, title=title, caption=caption, source=source, cells=cells)

    def finding(self, text: str) -> None:
        """A result in a sentence or two, which the report also puts on its first page."""
        _show("Finding.", text)
        self._record(text, kind="finding", text=text)

    def note(self, text: str) -> None:
        """What could not be shown and why, or a caution. The report keeps it in its place."""
        _show("Note.", text)
        self._record(text, kind="note", text=text)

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
    _show("", "", tables.cells(tables.tidy(frame), digits))


def source_of(trials: pd.DataFrame) -> str:
    """Who answered these trials, and how many: "measured from A (96 trials); simulated (288 trials)"."""
    parts = []
    if len(measured := trials[trials["source"] == "measured"]):
        sizes = measured["model"].value_counts()
        named = (
            f"{style.name(model)} ({_trials(sizes[model])})" for model in style.ordered(measured["model"])
        )
        parts.append(f"measured from {', '.join(named)}")
    for source, words in (("human", "measured from people"), ("simulated", "simulated strategies")):
        if count := (trials["source"] == source).sum():
            parts.append(f"{words} ({_trials(count)})")
    return "; ".join(parts) or "no trials"


def _trials(count: int) -> str:
    return f"{count:,} trial{'s' * int(count != 1)}"


def _title(name: str) -> str:
    """`prunty_fig02` is "Prunty et al., Figure 2", and `prunty_table11_measured` adds ": measured"."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", name, re.ASCII):
        raise VptError(f"{name!r} cannot name a figure or table. Use letters, digits and underscores.")
    if found := re.fullmatch(r"(prunty|leonard)_(fig|table)0*(\d+[a-z]?)(?:_(.+))?", name):
        author, kind, number, rest = found.groups()
        title = f"{author.title()} et al., {'Figure' if kind == 'fig' else 'Table'} {number}"
        return f"{title}: {rest.replace('_', ' ')}" if rest else title
    return name.replace("_", " ").capitalize()


def _for_screen(png: io.BytesIO, width: int) -> str:
    picture, file = Image.open(png).convert("RGB"), io.BytesIO()
    picture.thumbnail((width, picture.height), Image.Resampling.LANCZOS)
    picture.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def _show(lead: str, text: str, cells: tables.Cells | None = None) -> None:
    plain = [f"{lead} {text}"] if lead else []
    rich = f"<p><b>{html.escape(lead)}</b> {html.escape(text)}</p>" if lead else ""
    if cells:
        plain.append(tables.as_text(cells))
        rich += tables.as_html(cells).replace('class="prose"', 'style="text-align:left"')
    # The classes stop Jupyter reading dollar signs as maths.
    rich = f'<div class="tex2jax_ignore mathjax_ignore">{rich}</div>'
    display({"text/plain": "\n".join(plain), "text/html": rich}, raw=True)

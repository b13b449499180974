"""Writes a table as text, HTML, CSV and LaTeX. In each, a cell's text stays text."""

import csv
import html
import io
import re
from typing import Any

import numpy as np
import pandas as pd

Cells = list[list[str]]  # the header, then the rows

_P_COLUMN = re.compile(r"(.*[ _])?p([ _,].*)?")
_NUMBER = re.compile(r"[-+−<]?[\d.,]*\d(e[-+]\d+)?%?( [\[(][-+−\d.,%– ]+[\])])?")
_LATEX = {
    **{c: f"\\{c}" for c in "&%$#_{}"},
    **{c: f"{{{c}}}" for c in "[]*"},  # after a line break these would be its arguments
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\`{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''"},
    **{"χ": r"$\chi$", "Δ": r"$\Delta$", "²": "$^2$", "°": r"$^\circ$", "×": r"$\times$", "±": r"$\pm$"},
    **{"−": "$-$", "≥": r"$\geq$", "≤": r"$\leq$", "≈": r"$\approx$", "→": r"$\to$", "†": r"\dag{}"},
    **{"–": "--", "—": "---", "…": r"\dots{}", "‘": "`", "’": "'", "“": "``", "”": "''", "·": r"$\cdot$"},
}


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """One row of headings, and a named index as columns."""
    frame = frame.reset_index(drop=not any(frame.index.names))
    headings = (name if isinstance(name, tuple) else (name,) for name in frame.columns)
    return frame.set_axis([" ".join(map(str, parts)).strip() for parts in headings], axis="columns")


def p_value(p: float) -> str:
    return "<.001" if p < 0.001 else f"{p:.3f}".removeprefix("0")


def cells(frame: pd.DataFrame, digits: int | dict[str, int] = 3) -> Cells:
    """The table as a reader sees it. A column called `p`, `p ...` or `... p` holds p values."""

    def show(value: Any, column: str) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return ""
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        if not isinstance(value, float | np.floating):
            return _printable(str(value))
        if _P_COLUMN.fullmatch(column) and not (isinstance(digits, dict) and column in digits):
            return p_value(float(value))
        return f"{value:z.{digits.get(column, 3) if isinstance(digits, dict) else digits}f}"

    rows = ([show(v, column) for v, column in zip(row, frame, strict=True)] for row in _rows(frame))
    return [[_printable(column) for column in frame], *rows]


def as_text(table: Cells) -> str:
    """Every cell in full, whatever the terminal's width, so that nbval compares them all."""
    widths = [min(40, max(map(len, column))) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)


def as_html(table: Cells) -> str:
    classes = [{"r": "", "l": ' class="word"', "p": ' class="prose"'}[kind] for kind in _kinds(table)]

    def line(row: list[str], tag: str) -> str:
        parts = (f"<{tag}{kind}>{html.escape(cell)}</{tag}>" for cell, kind in zip(row, classes, strict=True))
        return f"<tr>{''.join(parts)}</tr>"

    body = "".join(line(row, "td") for row in table[1:])
    return f"<table><thead>{line(table[0], 'th')}</thead><tbody>{body}</tbody></table>"


def as_csv(frame: pd.DataFrame) -> str:
    """Six significant digits. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def field(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return ""
        if isinstance(value, float | np.floating):
            return f"{value:z.6g}"
        text = _printable(str(value))
        return f"'{text}" if text.lstrip()[:1] in tuple("=+-@") and not _NUMBER.fullmatch(text) else text

    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows(map(field, row) for row in [frame.columns, *_rows(frame)])
    return file.getvalue()


def as_latex(table: Cells, caption: str, label: str) -> str:
    kinds = _kinds(table)
    share = (0.85 - 0.1 * min(5, len(kinds) - kinds.count("p"))) / max(1, kinds.count("p"))
    prose = rf"p{{{share:.2f}\linewidth}}"
    layout = "".join(prose if kind == "p" else kind for kind in kinds)
    head, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in table)
    lines = [
        r"% Needs \usepackage{booktabs,longtable}.",
        rf"{{\{'scriptsize' if len(kinds) > 7 else 'small'}\setlength{{\tabcolsep}}{{3pt}}",
        rf"\begin{{longtable}}{{{layout or 'l'}}}",
        rf"\caption{{{_latex(caption)}}}\label{{tab:{label}}} \\",
        *(r"\toprule", head, r"\midrule", r"\endfirsthead", r"\toprule", head, r"\midrule", r"\endhead"),
        *body,
        r"\bottomrule",
        r"\end{longtable}}",
    ]
    return "\n".join(lines) + "\n"


def _rows(frame: pd.DataFrame) -> list[tuple[Any, ...]]:
    return list(frame.itertuples(index=False, name=None))


def _kinds(table: Cells) -> list[str]:
    """For each column: r for numbers, l for words, p for prose that must wrap."""

    def kind(column: tuple[str, ...]) -> str:
        if all(_NUMBER.fullmatch(cell) for cell in column[1:] if cell):
            return "r"
        return "p" if max(map(len, column[1:])) > 44 else "l"

    return [kind(column) for column in zip(*table, strict=True)]


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def _latex_cell(text: str) -> str:
    return _latex(text.replace("-", "−") if _NUMBER.fullmatch(text) and "e" not in text else text)


def _latex(text: str) -> str:
    """pdfLaTeX stops at a character that it has no glyph for, so those are spelled as code points."""

    def spell(c: str) -> str:
        known = c.isascii() or ("À" <= c <= "ÿ" and c not in "ÐðÞþ")
        return _LATEX.get(c, c if known else f"(U+{ord(c):04X})")

    return "".join(map(spell, " ".join(text.split())))

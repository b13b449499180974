"""Writes a table as text, HTML, CSV and LaTeX. In each, a cell's text stays text."""

import html
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from vpt.report import latex
from vpt.results.csv_io import defuse

Cells = list[list[str]]  # the header, then the rows
Digits = int | dict[str, int]  # decimal places: for every column, or by column

_P_COLUMN = re.compile(r"(.*[ _])?p([ _,].*)?")
_NUMBER = re.compile(r"[-+−<]?[\d.,]*\d(e[-+]\d+)?%?( [\[(][-+−\d.,%– ]+[\])])?")


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """One row of headings, and a named index as columns."""
    frame = frame.reset_index(drop=not any(frame.index.names))
    headings = (name if isinstance(name, tuple) else (name,) for name in frame.columns)
    return frame.set_axis([" ".join(map(str, parts)).strip() for parts in headings], axis="columns")


def p_value(p: float) -> str:
    return "<.001" if p < 0.001 else _fixed(p, 3).removeprefix("0")


def cells(frame: pd.DataFrame, digits: Digits = 3) -> Cells:
    """The table as a reader sees it. A column called `p`, `p ...` or `... p` holds p values."""

    def show(value: Any, column: str) -> str:
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        return _cell(value, column, digits, p_value)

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


def as_csv(frame: pd.DataFrame, digits: Digits = 3) -> str:
    """The digits that the table shows, since further ones change with the processor. P values are numbers."""

    def field(value: Any, column: str) -> str:
        text = _cell(value, column, digits, _numeric_p)
        return text if _NUMBER.fullmatch(text) or isinstance(value, float | np.floating) else defuse(text)

    rows = [[field(v, column) for v, column in zip(row, frame, strict=True)] for row in _rows(frame)]
    headings = [field(column, column) for column in frame]
    return pd.DataFrame(rows, columns=headings).to_csv(index=False, lineterminator="\n")


def as_latex(table: Cells, caption: str, label: str, tabular: bool = False) -> str:
    def with_minus(cell: str) -> str:
        return re.sub("(?<!e)-", "−", cell) if _NUMBER.fullmatch(cell) else cell

    frame = pd.DataFrame(table[1:], columns=table[0]).map(with_minus)
    numeric = [kind == "r" for kind in _kinds(table)]
    if tabular:
        return latex.tabular(frame, numeric, caption)
    return latex.longtable(frame, numeric, caption, label)


def _cell(value: Any, column: str, digits: Digits, show_p: Callable[[float], str]) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if not isinstance(value, float | np.floating):
        return _printable(str(value))
    if isinstance(digits, dict) and column in digits:
        return _fixed(float(value), digits[column])
    if _P_COLUMN.fullmatch(str(column)):
        return show_p(float(value))
    return _fixed(float(value), 3 if isinstance(digits, dict) else digits)


def _fixed(value: float, places: int) -> str:
    """Rounds twice, so that a fit's 0.5625 goes the same way whichever side of it the last bit falls."""
    if abs(value) >= 1e9:  # such as the bound of an odds ratio that the data do not limit
        return f"{value:.0e}"
    return f"{round(value, places + 6):z.{places}f}"


def _numeric_p(p: float) -> str:
    return f"{p:z.1g}" if p < 0.001 else _fixed(p, 3)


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

"""Text and tables as LaTeX. A table's cells are text, and `numeric` marks its columns of numbers."""

import re
from textwrap import wrap

import numpy as np
import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

# Widths are counted in characters, since LaTeX's own ways of fitting a table shrink it without limit.
EM = 0.51  # a digit's width, and a little
PAGE_ROOM, COLUMN_ROOM = 82, 53  # in \scriptsize: the text of a plain `article`, and a column of 77 mm
GAP = 1.4  # between columns
LABEL = 12  # text is wrapped no narrower
_SMALL = r"{\scriptsize\frenchspacing\setlength{\tabcolsep}{0.35em}%"

# pdfLaTeX stops at a character that its default fonts lack, so those are written as code points.
_UNSETTABLE = re.compile(r"[^ -~À-žΑ-Ωα-ω₀-₉¹²³µ°±·–—‘’“”…†−≤≥≈→∞]|[ÐðÞþĄąĐđĘęĦħĮįĸŉŊŋŦŧŲų\u03a2]")


def escape(text: str) -> str:
    """Any text, as LaTeX that prints it."""
    text = _UNSETTABLE.sub(lambda found: f"(U+{ord(found[0]):04X})", " ".join(text.split()))
    text = unicode_to_latex(text, replacement_latex_protection="braces-after-macro")
    text = re.sub(r"[][*]|(?<=-)-", r"{\g<0>}", text)  # or they are a line break's arguments, or a dash
    return re.sub(r"[/_](?=[A-Za-z])", r"\g<0>\\allowbreak{}", text.replace("|", r"\textbar{}"))


def longtable(table: pd.DataFrame, numeric: list[bool], caption: str, label: str) -> str:
    """A table with its caption, for a page of one column."""
    captions = [rf"\caption{{{escape(caption)}}}\label{{tab:{label}}} \\", r"\caption[]{(continued)} \\"]
    parts = [
        part.replace(r"\toprule", f"{captions[number > 0]}\n\\toprule", 1)
        for number, part in enumerate(_parts(table, numeric, PAGE_ROOM, "longtable"))
    ]
    lines = [r"% Needs \usepackage{booktabs,longtable}.", _SMALL, r"\setlength{\LTcapwidth}{\linewidth}"]
    return "\n".join([*lines, "\\addtocounter{table}{-1}\n".join(parts)]) + "}\n"


def tabular(table: pd.DataFrame, numeric: list[bool], caption: str) -> str:
    """A table for the user's own float, in one column of two. It needs no package."""
    rules = [rf"\providecommand{{\{rule}rule}}{{\hline}}%" for rule in ("top", "mid", "bottom")]
    parts = "\\par\\medskip\n".join(_parts(table, numeric, COLUMN_ROOM))
    return "\n".join([f"% {escape(caption)}", _SMALL, *rules, parts.rstrip()]) + "}\n"


def _parts(table: pd.DataFrame, numeric: list[bool], room: int, environment: str | None = None) -> list[str]:
    """Shares the columns among as few tables as will fit. Each repeats those that say what a row is."""
    longest = np.array([max(map(len, cells), default=0) for _, cells in table.items()])
    words = np.array([max(map(len, name.split()), default=0) for name in table])
    least = np.maximum(np.where(numeric, longest, longest.clip(max=LABEL)), words.clip(max=LABEL))
    keys = min(room // LABEL // 2, [*numeric, True].index(True, 1))  # the leading words, in half the room
    for count in range(1, max(2, len(numeric) - keys + 1)):
        shares = [[*range(keys), *some] for some in np.array_split(range(keys, len(numeric)), count)]
        if all(sum(least[share] + GAP) - GAP <= room for share in shares):
            break
    parts = []
    for share in shares:
        widths = least[share].astype(float)
        for wanted in (longest[share], np.array([len(name) for name in table])[share]):  # cells come first
            needs, spare = (wanted - widths).clip(min=0), max(0, room - sum(widths + GAP) + GAP)
            widths += needs * min(1, spare / max(1, needs.sum()))
        parts.append(_set(table.iloc[:, share], widths, [numeric[i] for i in share], environment))
    return parts


def _set(table: pd.DataFrame, widths: np.ndarray, numeric: list[bool], environment: str | None) -> str:
    def cell(text: str, column: int, anchor: str) -> str:
        width = widths[column]
        if len(text) <= width:
            return escape(text)
        pieces = (wrap(word, LABEL // 2) if len(word) > width else [word] for word in text.split())
        words = " ".join(r"\allowbreak{}".join(map(escape, word)) for word in pieces)
        ragged = r"\raggedleft" if numeric[column] else r"\raggedright"
        return rf"\parbox[{anchor}]{{{width * EM:.1f}em}}{{{ragged}\strut {words}\strut}}"

    body = [[cell(text, column, "t") for column, text in enumerate(row)] for row in table.to_numpy()]
    head = [cell(name, column, "b") for column, name in enumerate(table)]
    alignment = "@{}" + "".join("r" if is_number else "l" for is_number in numeric) + "@{}"
    styler = pd.DataFrame(body, columns=head).style.hide()
    return styler.to_latex(column_format=alignment, hrules=True, environment=environment)

"""A table in LaTeX that fits the text width of a plain `article`, or one column of two.

Widths are worked out here, in ems, because LaTeX's own ways of fitting a table shrink it without limit.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np

ROOM = {"footnotesize": 38.8, "scriptsize": 42.2}  # the least that a 10, 11 or 12 pt article has
COLUMN_ROOM = {"footnotesize": 25.7, "scriptsize": 27.4}  # 77 mm, in a 10 pt article
GAP = 0.7  # between columns
SHORT = 5.0  # a shorter cell is never wrapped
WORD = 7.5  # a longer word may be broken
LABEL = 10.0  # a shorter cell is wrapped only if room is tight
PROSE = 14.0  # no column insists on more

# Computer Modern's widths, rounded up and with kerning. Any other character counts as 1.03, the width of a W.
_WIDTHS = {
    character: width
    for width, characters in {
        0.29: ".,:;!'[]il",
        0.34: " -fj",
        0.40: "()rstI",
        0.45: "cez",
        0.50: "0123456789ag/",
        0.56: "dhknoquvxyJS",
        0.59: "bp",
        0.66: "–",
        0.79: "wABCDEFGHKLNOPQRTUVXYZ+−<>=",
        0.84: "m%",
        1.35: "…",
    }.items()
    for character in characters
}
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau "
    "upsilon varphi chi psi omega A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P Sigma T Upsilon Phi X "
    "Psi Omega mu epsilon phi"
)
_GREEK_LETTERS = "αβγδεζηθικλμνξοπρςστυφχψωΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩµϵϕ"
_ACCENTS = dict(
    zip("\u0301\u0302\u0303\u0304\u0306\u0307\u030a\u030b\u030c\u0327", "'^~=u.rHvc", strict=True)
)


def _accented() -> dict[str, str]:
    """Letters such as š and ő, which are one of ours with an accent that LaTeX can set on it."""
    split = {chr(code): unicodedata.normalize("NFD", chr(code)) for code in range(0x100, 0x180)}
    return {c: f"\\{_ACCENTS[two[1]]}{{{two[0]}}}" for c, two in split.items() if two[1:] in _ACCENTS}


_SPELLINGS = {
    **{
        c: name if len(name) == 1 else f"$\\{name}$"  # some have only the shape of a Latin letter
        for c, name in zip(_GREEK_LETTERS, _GREEK.split(), strict=True)
    },
    **_accented(),
    **{c: f"$^{digit}$" for digit, c in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{c: f"$_{digit}$" for digit, c in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{c: f"\\{c}" for c in "&%$#_{}"},
    **{c: f"{{{c}}}" for c in "[]*"},  # after a line break these would be its arguments
    **{"\\": r"\textbackslash{}", "~": r"$\sim$", "^": r"\textasciicircum{}", "`": r"\`{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''", "--": "-{}-{}"},
    **{"ł": r"\l{}", "Ł": r"\L{}", "∞": r"$\infty$", "°": r"$^\circ$", "×": r"$\times$", "±": r"$\pm$"},
    **{"−": "$-$", "≥": r"$\geq$", "≤": r"$\leq$", "≈": r"$\approx$", "→": r"$\to$", "†": r"\dag{}"},
    **{"–": "--", "—": "---", "…": r"\dots{}", "‘": "`", "’": "'", "“": "``", "”": "''", "·": r"$\cdot$"},
}


@dataclass
class Column:
    heading: str
    cells: list[str]
    numeric: bool

    @cached_property
    def longest_cell(self) -> float:
        return max(map(_width, self.cells), default=0)

    @cached_property
    def narrowest(self) -> float:
        """The least width at which it reads well: numbers are whole, and so are words of ordinary length."""
        words = " ".join([self.heading, *self.cells]).split()
        longest_word = max((_width(piece) for word in words for piece in _pieces(word, WORD)), default=0)
        longest = self.longest_cell
        wrapped = longest if self.numeric else min(longest, max(SHORT, longest / 4))
        return min(PROSE, max(wrapped, longest_word))


def table(columns: list[Column], caption: str, label: str) -> str:
    """In the larger type, unless the smaller needs fewer parts."""
    columns = columns or [Column("", [], numeric=False)]
    size = min(ROOM, key=lambda size: len(_parts(columns, ROOM[size])))
    first, *further = _parts(columns, ROOM[size])
    lines = [
        r"% Needs \usepackage{booktabs,longtable}.",
        rf"{{\{size}\frenchspacing",
        rf"\setlength{{\LTcapwidth}}{{\linewidth}}\setlength{{\tabcolsep}}{{{GAP / 2}em}}",
        *_longtable(first, ROOM[size], rf"\caption{{{_spell(caption, WORD)}}}\label{{tab:{label}}}"),
    ]
    for part in further:
        lines += [r"\addtocounter{table}{-1}", *_longtable(part, ROOM[size], r"\caption[]{(continued)}")]
    return "\n".join(lines) + "}\n"


def tabular(columns: list[Column], caption: str) -> str:
    """For the user's own `table`, in a column. Its caption is a comment, and it needs no package."""
    size = min(COLUMN_ROOM, key=lambda size: len(_parts(columns, COLUMN_ROOM[size])))
    lines = [
        f"% {prose(caption)}",
        rf"{{\{size}\frenchspacing\setlength{{\tabcolsep}}{{{GAP / 2}em}}%",
        *(rf"\providecommand{{\{rule}rule}}{{\hline}}%" for rule in ("top", "mid", "bottom")),
    ]
    for number, part in enumerate(_parts(columns, COLUMN_ROOM[size])):
        head, *body = _rows(part, COLUMN_ROOM[size])
        lines += [r"\par\medskip"] if number else []
        lines += [rf"\begin{{tabular}}{{{_alignment(part)}}}", r"\toprule", head, r"\midrule", *body]
        lines += [r"\bottomrule", r"\end{tabular}%"]
    return "\n".join(lines) + "\n}\n"


def prose(text: str) -> str:
    """Any text, as LaTeX that prints it."""
    return _spell(text, PROSE)


def _parts(columns: list[Column], room: float) -> list[list[Column]]:
    """Shares the columns among as few tables as will fit. Each repeats those that say what a row is."""
    keys = columns[:1]
    for column in columns[1:-1]:
        if column.numeric or _least([*keys, column]) > room - PROSE - GAP:
            break
        keys.append(column)
    others = columns[len(keys) :]
    for number in range(1, len(others)):
        parts = [keys + [others[i] for i in share] for share in np.array_split(range(len(others)), number)]
        if all(_least(part) <= room for part in parts):
            return parts
    return [[*keys, column] for column in others] or [keys]


def _least(columns: list[Column]) -> float:
    return sum(column.narrowest for column in columns) + GAP * (len(columns) - 1)


def _widths(columns: list[Column], room: float) -> list[float]:
    """Spare room unwraps short cells, then long ones, then headings, in proportion to each column's need."""
    cells, headings = np.array([(column.longest_cell, _width(column.heading)) for column in columns]).T
    widths = np.array([column.narrowest for column in columns])
    for wanted in (np.minimum(cells, LABEL), cells, headings):
        needs = np.maximum(wanted - widths, 0)
        spare = max(0, room - widths.sum() - GAP * (len(columns) - 1))
        widths = np.maximum(wanted, widths) if needs.sum() <= spare else widths + needs * spare / needs.sum()
    return list(widths)


def _rows(columns: list[Column], room: float) -> list[str]:
    set_columns = [
        [_box(column.heading, width, "b", column), *(_box(cell, width, "t", column) for cell in column.cells)]
        for column, width in zip(columns, _widths(columns, room), strict=True)
    ]
    return [" & ".join(row) + r" \\" for row in zip(*set_columns, strict=True)]


def _alignment(columns: list[Column]) -> str:
    return "@{}" + "".join("r" if column.numeric else "l" for column in columns) + "@{}"


def _longtable(columns: list[Column], room: float, caption: str) -> list[str]:
    head, *body = _rows(columns, room)
    if any(column.longest_cell > 2 * PROSE for column in columns):
        body = [rf"{row} \addlinespace" for row in body[:-1]] + body[-1:]
    return [
        rf"\begin{{longtable}}{{{_alignment(columns)}}}",
        rf"{caption} \\",
        *(r"\toprule", head, r"\midrule", r"\endfirsthead", r"\toprule", head, r"\midrule", r"\endhead"),
        *body,
        r"\bottomrule",
        r"\end{longtable}",
    ]


def _box(text: str, width: float, anchor: str, column: Column) -> str:
    if _width(text) <= width:
        return _spell(text, width)
    ragged = r"\raggedleft" if column.numeric else r"\raggedright"
    return rf"\parbox[{anchor}]{{{width + 0.005:.2f}em}}{{{ragged}\strut {_spell(text, width)}\strut}}"


def _spell(text: str, width: float) -> str:
    """The text as LaTeX, in which a word wider than `width` may be broken."""

    def spell_piece(piece: str) -> str:
        return re.sub("--|.", lambda found: _SPELLINGS.get(found[0], found[0]), piece)

    def spell_word(word: str) -> str:
        return r"\allowbreak{}".join(map(spell_piece, _pieces(word, width)))

    return " ".join(map(spell_word, _known(text).split()))


def _pieces(word: str, width: float) -> list[str]:
    """A word that is too wide is cut after its punctuation. If that is not enough, it is cut anywhere."""
    if _width(word) <= width:
        return [word]
    pieces = re.split(r"(?<=[-/_:=)])(?=\w|\()", word)
    return [bit for piece in pieces for bit in (list(piece) if _width(piece) > width else [piece])]


def _width(text: str) -> float:
    return sum(_WIDTHS.get(character, 1.03) for character in _known(text))


def _known(text: str) -> str:
    """pdfLaTeX stops at a character that it has no glyph for, so those are written as code points."""

    def is_known(c: str) -> bool:
        return " " <= c <= "~" or c in _SPELLINGS or ("À" <= c <= "ÿ" and c not in "ÐðÞþ")

    return "".join(c if is_known(c) else f"(U+{ord(c):04X})" for c in " ".join(text.split()))

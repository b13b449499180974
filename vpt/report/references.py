"""The works in data/references.bib, and text that cites them."""

import re
from functools import cache

from vpt import __version__
from vpt.paths import DATA
from vpt.report import latex

_CITATION = re.compile(r" \0(\w+)\0")


def cite(key: str) -> str:
    """A mark to put in a sentence, for `as_text` and `as_latex` to fill in."""
    return f" \0{key}\0"


def cite_task(task: str) -> str:
    """The paper that introduced a task, if one did."""
    return "".join(cite(key) for key in _entries() if task in _field(key, "keywords").split(", "))


def as_text(text: str) -> str:
    return _CITATION.sub(lambda found: f" ({_authors(found[1])}, {_field(found[1], 'year')})", text)


def as_latex(text: str) -> str:
    pieces = _CITATION.split(text)  # words and keys take turns
    for place, piece in enumerate(pieces):
        if place % 2:
            pieces[place] = rf"~\cite{{{piece}}}"
        else:
            pieces[place] = " " * piece.startswith(" ") + latex.escape(piece)
    return "".join(pieces)


def bibtex(text: str) -> str:
    """The entries that the text cites."""
    return "\n".join(f"{_entries()[key]}\n" for key in dict.fromkeys(_CITATION.findall(text)))


@cache
def _entries() -> dict[str, str]:
    text = (DATA / "references.bib").read_text("utf-8").replace("VERSION", __version__)
    return {found[1]: found[0] for found in re.finditer(r"^@\w+\{(\w+),$.*?^\}", text, re.S | re.M)}


def _field(key: str, name: str) -> str:
    found = re.search(rf"^  {name} = \{{(.*)\}}", _entries()[key], re.M)
    return found[1].strip("{}") if found else ""


def _authors(key: str) -> str:
    names = [name.partition(",")[0] for name in _field(key, "author").split(" and ")]
    return f"{names[0]} et al." if len(names) > 2 else " and ".join(names)

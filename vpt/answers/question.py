"""The little that reading a reply needs to know of its question."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

View = Literal["person", "viewer"]

_ABOUT_THE_PICTURE = re.compile(r"\b(?:you see in|side of) the (?:image|picture)\b")
_ABOUT_ANOTHER = re.compile(r"\b(?:person|figure|avatar|man|woman|they|their|his|her|turned|rotated)\b")
_SIDE = re.compile(r"\b(?:their|his|her|person's) (left|right)\b")
_THING = re.compile(rf"\b(?:is|does) (the (?!{_ABOUT_ANOTHER.pattern})\w+) ")


class Asked(NamedTuple):
    view: View = "person"
    side: str = ""  # of the person, where there is a symbol on each
    thing: str = ""  # whose place is asked for, so it is not scenery
    is_known: bool = True  # False with no prompt, when the view is only the likelier one


@lru_cache(maxsize=1024)
def asked_in(prompt: str) -> Asked:
    if not prompt:
        return Asked(is_known=False)
    question = re.split(r"[.?\n]", prompt.rpartition("?")[0][-300:].lower())[-1]
    thing = found[1] if (found := _THING.search(question)) else ""
    if _ABOUT_THE_PICTURE.search(question) and not _ABOUT_ANOTHER.search(question):
        return Asked("viewer", thing=thing)
    sides = _SIDE.findall(question)
    return Asked(side=sides[0] if len(sides) == 1 else "", thing=thing)

"""What a reply is read against: its question, and what it has said so far."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple

from vpt.answers.mentions import OptionKind, Vocabulary

Viewpoint = Literal["person", "viewer"]

_ABOUT_THE_PICTURE = re.compile(r"\b(?:you see in|side of) the (?:image|picture)\b")
_ABOUT_ANOTHER = re.compile(r"\b(?:person|figure|avatar|man|woman|they|their|his|her|turned|rotated)\b")
_SIDE = re.compile(r"\b(?:their|his|her|person's) (left|right)\b")
_THING = re.compile(rf"\b(?:is|does) (the (?!{_ABOUT_ANOTHER.pattern})\w+) ")


class Asked(NamedTuple):
    view: Viewpoint = "person"
    side: str = ""  # of the person, where there is a symbol on each
    thing: str = ""  # whose place is asked for, so it is not scenery
    is_known: bool = True  # False with no prompt, when the view is only the likelier one


@lru_cache(maxsize=1024)
def asked_in(prompt: str) -> Asked:
    if not prompt:
        return Asked(is_known=False)
    question = re.split(r"[.?\n]", prompt.rpartition("?")[0][-300:].lower())[-1]
    thing = match[1] if (match := _THING.search(question)) else ""
    if _ABOUT_THE_PICTURE.search(question) and not _ABOUT_ANOTHER.search(question):
        return Asked("viewer", thing=thing)
    sides = _SIDE.findall(question)
    return Asked(side=sides[0] if len(sides) == 1 else "", thing=thing)


class Weight(IntEnum):
    NOTHING = 0
    ASIDE = 1  # "left in the image", when the person's view was asked for
    PLAIN = 2  # "the cube is on the left"
    FIRM = 3  # "it is on their left", "therefore it is on the left"
    ALONE = 4  # "Left."
    DECLARED = 5  # "Answer: left"


Act = Literal[
    "asserts",
    "denies",
    "wavers",  # "left or right": withdraws what weighs no more
    "declines",  # "I cannot tell": the same, and only a firm statement answers after it
    "doubts",  # "please send a clearer picture": only a firm statement answers, before or after
    "reconsiders",  # "wait"
    "confirms",  # "yes, that checks out"
    "retracts",  # "that was wrong"
    "asks",  # "Question 2:"
    "breaks off",
]


class Statement(NamedTuple):
    act: Act
    weight: Weight = Weight.NOTHING
    mark: str = ""
    concludes: bool = False  # it supersedes what weighs the same
    is_hypothetical: bool = False  # "the answer would be left"


class Mention(NamedTuple):
    before: str  # back to the last mention in its clause
    mark: str
    after: str  # up to the next
    clause: str  # how its clause begins
    following: str  # the next clause, if that names no option

    @property
    def near(self) -> str:
        """The words that govern it: a colon ends the reach of a "not" or a "whether"."""
        return self.before.rpartition(":")[2]

    @property
    def around(self) -> str:
        return f"{self.before} {self.after}"


@dataclass
class Context:
    """What a sentence's earlier clauses mean for its later ones."""

    words: Vocabulary
    asked: Asked
    names_the_thing: bool  # the reply speaks of a symbol or a cube, so other subjects are other things
    view: Viewpoint | None = None
    in_role: bool = False  # "my left" is the person's
    last_mark: str = ""
    has_answered: bool = False  # firmly, earlier in the reply
    names_one: bool = False  # the sentence names only one option
    subject: str = ""
    side: str = ""  # of the person
    supposed: bool = False
    has_proviso: bool = False  # "assuming that they face us"
    in_passing: bool = False
    objected: bool = False
    declared: bool = False
    concluded: bool = False

    @property
    def kind(self) -> OptionKind:
        return self.words.kind

"""A mention of an option in its context: whether it bears on the question, and how firmly it is made."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple

from vpt.answers import patterns
from vpt.answers.mentions import UNDECIDED, OptionKind, Vocabulary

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


def is_relevant(mention: Mention, context: Context) -> bool:
    if _is_passed_over(mention, context):
        return False
    match context.kind:
        case "place":
            return _places_the_thing(mention, context)
        case "heading":
            return _is_ahead(mention)
        case "sight" if patterns.BY_THE_VIEWER.match(mention.after) or patterns.THE_VIEWER.search(
            mention.before
        ):
            return False
        case "sight":
            return bool(
                patterns.SEES_THE_THING.match(mention.after) or patterns.SEES_NOTHING.match(mention.after)
            )
        case "symbol":
            return _is_the_symbol_asked_for(mention, context)
    return True


def _is_passed_over(mention: Mention, context: Context) -> bool:
    """Says whether it is named only as a contrast, a first impression or a remark on the options."""
    if mention.mark == UNDECIDED and mention.after.startswith(" are "):  # "6 and 9 are easy to confuse"
        return True
    if context.in_passing and not patterns.OBJECTION.match(mention.clause):  # "At first, left"
        return True
    if context.kind != "cell" and patterns.OTHER_THING.search(mention.before):
        return True
    return bool(patterns.CONTRAST.search(mention.near) or patterns.PASSING.search(mention.before))


def _places_the_thing(mention: Mention, context: Context) -> bool:
    """Says whether it places the thing, and not a wall, the person's gaze or their own left."""
    before, _, after, _, following = mention
    if patterns.GAZE.search(before) or patterns.FROM_A_LANDMARK.match(after):
        return False
    if _is_scenery(context) and not patterns.BRINGS_IN_THE_THING.search(before):
        return False
    if patterns.PLACES_SCENERY.search(before) and not patterns.BRINGS_IN_THE_THING.search(f" {before}"):
        return False
    inverted = patterns.SUBJECT_FOLLOWS.match(after)  # "in front of them is the wall"
    if inverted and patterns.SCENERY.search(inverted["subject"].strip()):
        return False
    if before.strip() == "on the" and patterns.PERSON_FOLLOWS.match(following):
        return False
    if patterns.BODY_PART.match(after):  # "by their left hand", but not "their left hand is raised"
        return bool(patterns.PLACES_SOMETHING.search(before)) and not patterns.DETERMINER.fullmatch(before)
    return not (_is_described(mention) or (patterns.SIDE_AS_SUBJECT.match(after) and _owner(before)))


def _is_scenery(context: Context) -> bool:
    subject = context.subject
    is_newcomer = subject.startswith(("a ", "an ")) and not patterns.THING.search(subject)
    return subject != context.asked.thing and (is_newcomer or bool(patterns.SCENERY.search(subject)))


def _is_ahead(mention: Mention) -> bool:
    before, _, after, *_ = mention
    if (
        patterns.PLACES_THE_PERSON.search(before)
        or patterns.AT_THEIR.search(before)
        or patterns.AT_THEIR.search(after)
    ):
        return False
    if patterns.AHEAD.search(mention.around):
        return True
    return not (patterns.NOT_AHEAD.search(mention.around) or _is_described(mention))


def _is_the_symbol_asked_for(mention: Mention, context: Context) -> bool:
    """Rules out the symbol on the person's other side, and one that is still to be turned over."""
    side, *_ = (*patterns.PERSONS_SIDE.findall(mention.around), context.side)
    if context.asked.side and side not in ("", context.asked.side):
        return False
    is_turned = patterns.TO_BE_TURNED_BEFORE.search(mention.near) or patterns.TO_BE_TURNED_AFTER.match(
        mention.after
    )
    return not is_turned or context.asked.view == "viewer"


def weigh(mention: Mention, context: Context) -> Weight:
    before, _, after, clause, _ = mention
    view = None if context.kind in ("heading", "cell") else _view_taken(mention, context)
    if view not in (None, context.asked.view) or (not view and _is_aside(mention, context)):
        return Weight.ASIDE
    if patterns.SUBORDINATE.match(clause) or clause.startswith("("):
        # "I see a 6 (the person would see a 9)" can be read only if we know what was asked.
        is_in_doubt = not context.asked.is_known and patterns.CONCESSION.match(clause)
        return Weight.PLAIN if view and not is_in_doubt else Weight.ASIDE
    if patterns.POSSIBILITY.search(before):
        return Weight.ASIDE if context.has_answered and context.objected else Weight.PLAIN
    if view or context.declared or patterns.INSISTENCE.search(clause) or settles(mention, context):
        return Weight.FIRM
    if context.kind == "heading":
        is_firm = patterns.AHEAD.search(mention.around)
    elif context.kind == "cell":
        is_firm = patterns.SUPERLATIVE.search(mention.around)
    else:
        is_firm = patterns.OF_THE_PERSON.match(after) if context.asked.view == "person" else None
    if is_firm:
        return Weight.FIRM
    # After a firm answer, "A1 is blue" goes on describing the scene.
    describes = context.kind == "heading" or patterns.PREDICATE.match(after)
    return Weight.ASIDE if context.has_answered and describes else Weight.PLAIN


def settles(mention: Mention, context: Context) -> bool:
    """Says whether the mention is offered as the outcome of what came before."""
    if not (context.concluded or patterns.PREFERENCE.search(mention.before)):
        return False
    # "So you can forget about A1" concludes something, but not A1.
    is_placed = context.kind == "cell" and mention.before.endswith((" in ", " at "))
    if context.kind in ("sight", "other") or is_placed or _owner(mention.before):
        return True
    return bool(patterns.LEADS_TO_AN_ANSWER.search(mention.before[-80:]))


def _is_aside(mention: Mention, context: Context) -> bool:
    """Says whether a mention that takes no view is probably about something else."""
    if context.kind == "cell":
        return bool(patterns.HIDDEN.search(mention.following) or patterns.OTHER_THING.search(mention.around))
    if context.asked.view == "viewer" and "would" in mention.before:
        return True
    if context.kind == "place" and context.names_the_thing and context.subject.startswith("the "):
        return not (
            patterns.THING.search(context.subject) or patterns.BRINGS_IN_THE_THING.search(mention.before)
        )
    return context.kind == "symbol" and context.asked.view == "person" and _is_described(mention)


def _is_described(mention: Mention) -> bool:
    """Says whether the option is the subject, as in "the left half is empty" or "a 9 would differ"."""
    is_subject = patterns.DETERMINER.fullmatch(mention.before) and patterns.PREDICATE.match(mention.after)
    return bool(is_subject) and not patterns.HOLDS_THE_THING.search(mention.after)


def _view_taken(mention: Mention, context: Context) -> Viewpoint | None:
    """Finds the view by the nearest cue: "their left", then the clause, then the clauses beside it."""
    before, _, after, _, following = mention
    if context.in_role and not patterns.AS_IT_IS.search(after) and "currently" not in before:
        return "person"
    ahead = view_in(after, nearest=0)
    if ahead and patterns.NAMES_A_VIEW.match(after):
        return ahead
    trailing = view_in(following) if patterns.SETS_VIEW.match(following) and len(following) < 45 else None
    return _owner(before) or ahead or view_in(before) or context.view or trailing


def _owner(before: str) -> Viewpoint | None:
    return view_in(before.rstrip().rpartition(" ")[2] + " ")


def view_in(text: str, nearest: int = -1) -> Viewpoint | None:
    """Finds whose point of view the text takes last, or with `nearest=0`, first."""
    matches = list(patterns.VIEW.finditer(text))
    if not matches:
        return None
    return "person" if matches[nearest]["person"] else "viewer"

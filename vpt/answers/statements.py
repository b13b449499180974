"""Stage 3: what each sentence says of the options, and how firmly.

A mention of an option is put to four questions. Is it asserted, or only supposed, asked or contrasted? Is it
about the thing in question? Is it from the view that was asked for? Is it offered as the answer?
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

from vpt.answers import cues
from vpt.answers.naming import MARKS, UNDECIDED, Vocabulary
from vpt.answers.question import Asked, View

_REACH = 200  # characters around a mention that bear on it; the bound keeps reading linear
_MOST_FOR_AN_ASIDE = 3  # sentences; in longer working, an aside is a step and no answer


class Weight(IntEnum):
    NOTHING = 0
    ASIDE = 1  # "left in the image"
    PLAIN = 2  # "the cube is on the left"
    FIRM = 3  # "it is on their left", "therefore it is on the left"
    ALONE = 4  # "Left."
    DECLARED = 5  # "Answer: left"


class Statement(NamedTuple):
    act: Literal[
        "asserts", "denies", "wavers", "doubts", "declines", "reconsiders", "retracts", "asks", "breaks off"
    ]
    weight: Weight = Weight.NOTHING
    mark: str = ""
    concludes: bool = False  # it supersedes what weighs the same


class _Mention(NamedTuple):
    before: str  # back to the last mention in its clause
    mark: str
    after: str  # up to the next
    clause: str  # how its clause begins
    following: str  # the next clause, if that names no option


@dataclass
class _Context:
    """What a sentence's earlier clauses mean for its later ones."""

    words: Vocabulary
    asked: Asked
    view: View | None = None
    in_role: bool = False  # "my left" is the person's
    supposed: bool = False
    declared: bool = False
    concluded: bool = False
    off_topic: bool = False
    side: str = ""
    names_one: bool = False  # the sentence names only one option


def statements(text: str, words: Vocabulary, asked: Asked) -> Iterator[Statement]:
    sentences = [sentence for sentence in cues.SENTENCE.findall(text) if sentence.strip(" .!#>-|")]
    context = _Context(words, asked)
    for number, written in enumerate(sentences, 1):
        sentence = written.strip(" .!#>-")
        is_heading = sentence.endswith(":") or written.startswith("#")
        if cues.NEW_QUESTION.match(sentence):
            yield Statement("asks")
        if sentence.endswith("?") and not cues.PREFERENCE.search(sentence):
            continue
        clauses = [clause for clause in cues.CLAUSE.split(sentence.rstrip("?")) if clause.strip(" (")]
        is_item = written.lstrip().startswith("- ") and len(sentences) > 1
        if not is_item and _stands_alone(clauses, context):
            closes = number == len(sentences) > 2
            yield Statement("asserts", Weight.ALONE, MARKS.findall(sentence)[0], concludes=closes)
        context.names_one = len(set(MARKS.findall(sentence))) == 1
        for clause, following in zip(clauses, [*clauses[1:], ""], strict=False):
            yield from _clause(clause, following[:_REACH], context)
        view = (context.view or _view(sentence)) if is_heading else None
        context = _Context(words, asked, view, context.in_role and not MARKS.search(sentence))
    if len(sentences) > _MOST_FOR_AN_ASIDE:
        yield Statement("wavers", Weight.ASIDE)
    if cues.BREAKS_OFF.search(text[-20:]):
        yield Statement("breaks off")


def _stands_alone(clauses: list[str], context: _Context) -> bool:
    """An option that is a whole sentence, or opens one that goes on to explain it."""
    first, second, *_ = (*clauses, "", "")
    mark, options = first.strip(" <>("), context.words.options
    if mark not in options or cues.CONDITION.match(second) or second.startswith((" so ", " or ", " and ")):
        return False
    if second.strip() in options:
        return False
    if context.words.kind == "cell":
        return not cues.HIDDEN.search(second) or bool(MARKS.search(second))
    qualified = cues.SETS_VIEW.match(second) and not MARKS.search(second)  # "Left, from where I am"
    return (_view(second) if qualified else context.view) in (None, context.asked.view)


def _clause(clause: str, following: str, context: _Context) -> Iterator[Statement]:
    if cues.RETRACTION.search(clause):
        yield Statement("retracts")
    elif cues.SECOND_THOUGHT.search(clause):
        yield Statement("reconsiders")
    context.supposed |= bool(cues.CONDITION.match(clause))
    context.concluded |= bool(cues.CONCLUSION.search(clause))
    context.in_role |= bool(cues.IN_ROLE.search(clause))
    if not cues.RELATIVE.match(clause):
        context.off_topic = _has_another_subject(clause, context)
    if MARKS.search(clause):
        yield from _mentions(clause, following, context)
        context.view, context.side = None, ""
    else:
        yield from _remarks(clause, following, context)


def _remarks(clause: str, following: str, context: _Context) -> Iterator[Statement]:
    """A clause that names no option may still set the view, give up, or lead away from what was said."""
    context.declared |= bool(cues.DECLARATION.search(clause))
    view = _view(clause)
    if cues.SETS_VIEW.match(clause) or cues.RELATIVE.match(following):
        context.view = view or context.view
    elif viewer := cues.NAMES_A_VIEWER.fullmatch(clause):  # "The person, who faces us, sees ..."
        context.view = "person" if viewer["person"] else "viewer"
    context.side = "".join(cues.PERSONS_SIDE.findall(clause)) or context.side
    if cues.SUBORDINATE.match(clause) or context.supposed:
        return
    if cues.DOUBT.search(clause):
        yield Statement("doubts")
    if cues.OTHER_ANSWER.fullmatch(clause) and (not following or cues.SUBORDINATE.match(following)):
        yield Statement("wavers", Weight.DECLARED)
    elif cues.DECLINES.search(clause):
        yield Statement("declines", Weight.FIRM)
    elif cues.NEITHER.search(clause):
        yield Statement("wavers", Weight.FIRM)
    elif clause.startswith(" but not ") and view == "person":
        yield Statement("wavers", Weight.PLAIN)
    elif cues.AGREEMENT.search(clause) or context.asked.view == "viewer":
        return
    elif cues.INVERSION.search(clause) and context.words.kind in ("place", "symbol"):
        yield Statement("wavers", Weight.PLAIN)  # "It is a 6. They see it upside down."
    elif cues.CONCLUSION.search(clause) or view == "person" or cues.ELSEWHERE.search(clause):
        yield Statement("wavers", Weight.ASIDE)


def _mentions(clause: str, following: str, context: _Context) -> Iterator[Statement]:
    if context.supposed or cues.CONDITION.match(following):
        yield Statement("wavers", Weight.ASIDE)
        return
    parts = MARKS.split(clause)
    following = "" if MARKS.search(following) else following
    for place in range(1, len(parts), 2):
        before, mark, after = parts[place - 1 : place + 2]
        is_last = place + 2 == len(parts)
        mention = _Mention(before[-_REACH:], mark, after[:_REACH], clause[:_REACH], following * is_last)
        near = mention.before.rpartition(":")[2]
        if cues.DECLINES.search(near):
            yield Statement("declines", Weight.FIRM)
            return
        if cues.SUPPOSITION.search(near):
            yield Statement("wavers", Weight.ASIDE)
            return
        if is_last or not cues.BECOMES.fullmatch(mention.after):  # "the 9 becomes a 6"
            yield from _said_of(mention, near, context)


def _said_of(mention: _Mention, near: str, context: _Context) -> Iterator[Statement]:
    before, mark, after, *_ = mention
    context.declared |= bool(cues.DECLARATION.search(before) or cues.DECLARED_AFTER.match(after))
    if _is_passed_over(mention, near, context) or _is_off_topic(mention, context):
        return
    weight = _weigh(mention, context)
    is_denied = cues.NEGATION.search(near) or cues.NO_SUBJECT.search(near) or cues.DISCARDED.match(after)
    if context.words.kind == "sight" and mark != UNDECIDED and (reversals := _reversals(near, after)):
        if reversals % 2:  # to deny one of these two is to state the other
            (mark,) = context.words.options.keys() - {mark}
    elif is_denied and ("neither" in near or mark == UNDECIDED):
        yield Statement("wavers", weight if weight == Weight.ASIDE else Weight.FIRM)
        return
    elif is_denied:
        yield Statement("denies", weight, mark)
        return
    settles = context.concluded or cues.PREFERENCE.search(before) or cues.REREADING.search(mention.clause)
    concludes = bool(settles) and weight == Weight.FIRM
    is_adjacent = len(near.split()) < 2 and bool(cues.LABEL.search(before))
    if context.declared and (is_adjacent or (weight > Weight.ASIDE and _is_declared(near, context))):
        # Two labelled answers contradict each other, unless the later says that it is final.
        concludes = not cues.LABEL.search(before) or bool(cues.FINAL.search(before))
        weight, context.declared = Weight.DECLARED, False
    if mark == UNDECIDED or cues.OR_BEFORE.search(near) or cues.OR_AFTER.match(after):
        yield Statement("wavers", weight)
    else:
        yield Statement("asserts", weight, mark, concludes)


def _reversals(near: str, after: str) -> int:
    """How often the sense of "can see" is turned round: twice in "nothing keeps it from being seen"."""
    denied = cues.DISBELIEF.search(near) or cues.NEGATES_NEXT.search(near)
    others = [cues.NO_SUBJECT.search(near), cues.OBSTRUCTION.search(near), cues.DISCARDED.match(after)]
    return sum(map(bool, [denied, *others]))


def _is_declared(near: str, context: _Context) -> bool:
    """After "answer", a sentence may still go through another option on its way."""
    return context.names_one or len(cues.DECLARATION.split(near)[-1].split()) < 3


def _is_passed_over(mention: _Mention, near: str, context: _Context) -> bool:
    """Named only as a contrast, a first impression, or a symbol that is still to be turned over."""
    if cues.CONTRAST.search(near) or cues.PASSING.search(mention.before):
        return True
    if context.words.kind != "symbol" or context.asked.view == "viewer":
        return False
    return bool(cues.TO_BE_TURNED_BEFORE.search(near) or cues.TO_BE_TURNED_AFTER.match(mention.after))


def _has_another_subject(clause: str, context: _Context) -> bool:
    """Where the person or a wall is says nothing of where the symbol is."""
    found = cues.SUBJECT.match(clause)
    if context.words.kind != "place" or not found:
        return False
    is_newcomer = found["subject"].startswith(("a ", "an ")) and not cues.THING.search(found["subject"][2:])
    return is_newcomer or bool(cues.SCENERY.search(found["subject"]))


def _is_off_topic(mention: _Mention, context: _Context) -> bool:
    before, _, after, _, following = mention
    kind = context.words.kind
    if kind == "place":
        places_the_person = before.strip() == "on the" and cues.PERSON_FOLLOWS.match(following)
        about_a_side = cues.BODY_PART.match(after) or cues.BELITTLED.match(after)
        about_a_side = about_a_side or (cues.SIDE_AS_SUBJECT.match(after) and _owner(before))
        if inverted := cues.SUBJECT_FOLLOWS.match(after):  # "in front of them is the wall"
            about_a_side = about_a_side or cues.SCENERY.search(inverted["subject"].strip())
        about_a_side = about_a_side or _is_subject(mention)
        has_the_thing = any(word in before for word in (" it ", " has ", " see", ":"))
        if (context.off_topic and not has_the_thing) or places_the_person or about_a_side:
            return True
        return bool(cues.GAZE.search(before) or cues.OTHER_THING.search(before))
    if kind == "cell":  # "B3 is hidden" rules it out, but "B3, which is hidden" may be a mistaken choice
        return bool(cues.HIDDEN.search(f"{before} {after}") and not context.declared)
    if kind == "sight":
        return bool(cues.SEES_SCENERY.match(after))
    if kind == "heading" and (cues.AT_THEIR.search(before) or cues.AT_THEIR.search(after)):
        return True
    if kind == "heading" and cues.NOT_AHEAD.search(before + after) and not cues.AHEAD.search(before + after):
        return True
    sides = cues.PERSONS_SIDE.findall(f"{before} {after}") or [context.side]
    other_side = kind == "symbol" and context.asked.side and sides[0] not in ("", context.asked.side)
    return bool(other_side or cues.OTHER_THING.search(before))


def _is_subject(mention: _Mention) -> bool:
    """ "The left half is empty" and "a 9 would look different" describe an option without giving it."""
    is_subject = cues.DETERMINER.fullmatch(mention.before) and cues.PREDICATE.match(mention.after)
    return bool(is_subject) and not cues.HOLDS_THE_THING.search(mention.after)


def _weigh(mention: _Mention, context: _Context) -> Weight:
    before, _, after, clause, following = mention
    around, kind = f"{before} {after}", context.words.kind
    if kind == "cell" and (cues.HIDDEN.search(following) or cues.OTHER_THING.search(around)):
        return Weight.ASIDE
    if kind == "symbol" and _is_subject(mention) and _view(after) != context.asked.view != "viewer":
        return Weight.ASIDE
    view = _view_taken(mention, context) if kind in ("place", "symbol", "sight", "other") else None
    if view not in (None, context.asked.view) or (
        context.asked.view == "viewer" and "would" in before and not view
    ):
        return Weight.ASIDE
    if cues.SUBORDINATE.match(clause) or clause.startswith("("):
        # "I see a 6 (the person would see a 9)" can be read only if we know what was asked.
        is_in_doubt = not context.asked.is_known and cues.CONCESSION.match(clause)
        return Weight.PLAIN if view and not is_in_doubt else Weight.ASIDE
    if cues.POSSIBILITY.search(before):
        return Weight.PLAIN
    if view or context.concluded or context.declared or cues.PREFERENCE.search(before):
        return Weight.FIRM
    if kind == "heading":
        return Weight.FIRM if cues.AHEAD.search(around) else Weight.PLAIN
    if kind == "cell":
        return Weight.FIRM if cues.SUPERLATIVE.search(around) else Weight.PLAIN
    by_the_person = context.asked.view == "person" and cues.OF_THE_PERSON.match(after)
    return Weight.FIRM if by_the_person else Weight.PLAIN


def _view_taken(mention: _Mention, context: _Context) -> View | None:
    """The nearest cue decides: "their left", then the rest of the clause, then the clauses beside it."""
    before, _, after, _, following = mention
    trailing = _view(following) if cues.SETS_VIEW.match(following) and len(following) < 45 else None
    view = _owner(before) or _view(after) or _view(before) or context.view or trailing
    says_image = "image" in after or "picture" in after
    return "person" if context.in_role and not says_image else view


def _owner(before: str) -> View | None:
    return _view(before.rstrip().rpartition(" ")[2] + " ")


def _view(text: str) -> View | None:
    """Whose point of view the text last takes."""
    found = list(cues.VIEW.finditer(text))
    if not found:
        return None
    return "person" if found[-1]["person"] else "viewer"

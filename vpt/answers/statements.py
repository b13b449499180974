"""Stage 3: what each sentence says of the options, and how firmly.

A mention of an option is put to three questions. Is it asserted, or only supposed, asked or denied? Does it
bear on the question? How firmly is it made, and from whose view? `context` answers the last two.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from vpt.answers import patterns
from vpt.answers.context import Asked, Context, Mention, Weight, is_relevant, settles, view_in, weigh
from vpt.answers.mentions import MARKS, UNDECIDED, Vocabulary

_REACH = 200  # characters around a mention that bear on it; the bound keeps reading linear
_MOST_FOR_AN_ASIDE = 3  # sentences; in longer working, an aside is a step and no answer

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


def statements(text: str, words: Vocabulary, asked: Asked) -> Iterator[Statement]:
    sentences = [sentence for sentence in patterns.SENTENCE.findall(text) if sentence.strip(" .!;#>-|")]
    context = Context(words, asked, names_the_thing=bool(patterns.NAMED_THING.search(text)))
    for sentence in sentences:
        is_item = sentence.lstrip().startswith("- ") and len(sentences) > 1
        yield from _sentence(sentence.strip(" .!;#>-"), context, is_item)
        context = _after(sentence, context)
    last = sentences[-1] if len(sentences) > 1 and not MARKS.search(sentences[-1]) else "."
    if patterns.MORE_TO_COME.search(last) or (last[-1].isalpha() and last.count(" ") > 2):
        yield Statement("wavers", Weight.PLAIN)
    if len(sentences) > _MOST_FOR_AN_ASIDE:
        yield Statement("wavers", Weight.ASIDE)
    if patterns.BREAKS_OFF.search(text[-20:]):
        yield Statement("breaks off")


def _after(sentence: str, context: Context) -> Context:
    """Keeps for the next sentence a heading's view, a role not yet used, and what "it" is."""
    is_heading = sentence.rstrip().endswith(":") or sentence.startswith("#")
    return Context(
        context.words,
        context.asked,
        context.names_the_thing,
        view=(context.view or view_in(sentence)) if is_heading else None,
        in_role=context.in_role and not MARKS.search(sentence),
        last_mark=context.last_mark,
        has_answered=context.has_answered,
    )


def _sentence(sentence: str, context: Context, is_item: bool) -> Iterator[Statement]:
    if patterns.NEW_QUESTION.match(sentence):
        yield Statement("asks")
    if sentence.endswith("?") and not patterns.PREFERENCE.search(sentence):
        return
    clauses = [clause for clause in patterns.CLAUSE.split(sentence.rstrip("?")) if clause.strip(" (")]
    marks = MARKS.findall(sentence)
    if marks and not is_item and _stands_alone(clauses, context):
        yield Statement("asserts", Weight.ALONE, marks[0])
    context.names_one = len(set(marks)) == 1
    for clause, following in zip(clauses, [*clauses[1:], ""], strict=False):
        yield from _clause(clause, following[:_REACH], context)


def _stands_alone(clauses: list[str], context: Context) -> bool:
    """Says whether an option is a whole sentence, or opens one that goes on to explain it."""
    first, second, *_ = (*clauses, "", "")
    options = context.words.options
    if first.strip(" <>(") not in options or second.strip() in options:
        return False
    if patterns.CONDITION.match(second) or second.startswith((" so ", " or ", " and ")):
        return False
    if context.kind == "cell":
        return not patterns.HIDDEN.search(second) or bool(MARKS.search(second))
    is_qualified = patterns.SETS_VIEW.match(second) and not MARKS.search(second)  # "Left, from where I am"
    return (view_in(second) if is_qualified else context.view) in (None, context.asked.view)


def _clause(clause: str, following: str, context: Context) -> Iterator[Statement]:
    if patterns.RETRACTION.search(clause):
        yield Statement("retracts")
    elif patterns.SECOND_THOUGHT.search(clause):
        yield Statement("reconsiders")
    elif patterns.CONFIRMATION.search(clause):
        yield Statement("confirms")
    context.supposed |= bool(patterns.CONDITION.match(clause))
    context.has_proviso |= bool(patterns.PROVISO.search(clause) or patterns.PROVISO.search(following))
    context.objected |= bool(patterns.OBJECTION.match(clause))
    context.concluded |= bool(patterns.CONCLUSION.search(clause))
    context.in_role |= bool(patterns.IN_ROLE.search(clause))
    if not patterns.RELATIVE.match(clause):
        subject = patterns.SUBJECT.match(clause[:_REACH])
        context.subject = subject["subject"] if subject else ""
    if MARKS.search(clause):
        yield from _mentions(clause, following, context)
        context.view, context.side = None, ""
        context.in_passing = following.startswith(" and ") and bool(patterns.PASSING.search(clause))
        return
    _set_the_scene(clause, following, context)
    if patterns.SUBORDINATE.match(clause) or context.supposed:
        return
    if patterns.DOUBT.search(clause):
        yield Statement("doubts")
    if remark := _gives_up(clause, following) or _leads_away(clause, following, context):
        yield remark


# Clauses that name no option.


def _set_the_scene(clause: str, following: str, context: Context) -> None:
    context.declared |= bool(patterns.DECLARATION.search(clause))
    context.in_passing = bool(patterns.PASSING.search(clause))
    if patterns.SETS_VIEW.match(clause) or patterns.RELATIVE.match(following):
        context.view = view_in(clause) or context.view
    if context.asked.side:
        context.side = "".join(patterns.PERSONS_SIDE.findall(clause)) or context.side


def _gives_up(clause: str, following: str) -> Statement | None:
    if patterns.OTHER_ANSWER.fullmatch(clause) and (not following or patterns.SUBORDINATE.match(following)):
        return Statement("wavers", Weight.DECLARED)
    if patterns.DECLINES.search(clause):
        return Statement("declines", Weight.FIRM)
    return Statement("wavers", Weight.FIRM) if patterns.NEITHER.search(clause) else None


def _leads_away(clause: str, following: str, context: Context) -> Statement | None:
    """Says whether what came before was only a step, as in "It is a 6. They see it upside down"."""
    if patterns.OBJECTION.match(clause):
        if context.kind == "cell" and patterns.HIDDEN.search(clause + following):
            return Statement("denies", Weight.FIRM, context.last_mark)
        if not patterns.MERE_HEDGE.search(clause + following):
            return Statement("wavers", Weight.PLAIN)
    if context.asked.view == "viewer":
        return None
    if context.kind in ("place", "symbol") and patterns.INVERSION.search(clause):
        return Statement("wavers", Weight.PLAIN)
    if context.concluded or patterns.ELSEWHERE.search(clause) or view_in(clause) == "person":
        return Statement("wavers", Weight.ASIDE)
    return None


# Clauses that name one.


def _mentions(clause: str, following: str, context: Context) -> Iterator[Statement]:
    if context.supposed or patterns.CONDITION.match(following):
        yield Statement("wavers", Weight.ASIDE)
        return
    parts = MARKS.split(clause)
    context.last_mark, governing = parts[-2], ""
    for index in range(1, len(parts), 2):
        before, mark, after = parts[index - 1 : index + 2]
        if patterns.JOINED.fullmatch(before) and _is_negated(governing[-_REACH:]):
            before = governing  # "none from A1 to D4" denies both
        governing = before
        is_last = index + 2 == len(parts)
        rest = following if is_last and not MARKS.search(following) else ""
        mention = Mention(before[-_REACH:], mark, after[:_REACH], clause[:_REACH], rest)
        if patterns.DECLINES.search(mention.near):
            yield Statement("declines", Weight.FIRM)
            return
        if patterns.SUPPOSITION.search(mention.near):
            yield Statement("wavers", Weight.ASIDE)
            return
        if patterns.DOUBT.search(mention.near):
            yield Statement("doubts")
        context.declared |= bool(patterns.DECLARATION.search(before) or patterns.DECLARED_AFTER.match(after))
        is_transformed = not is_last and patterns.BECOMES.fullmatch(mention.after)  # "the 9 becomes a 6"
        if not is_transformed and is_relevant(mention, context):
            yield _said_of(mention, context)
        elif context.concluded and index == 1 and is_last:  # a conclusion that we could not follow
            yield Statement("wavers", Weight.PLAIN)


def _said_of(mention: Mention, context: Context) -> Statement:
    before, mark, after, *_ = mention
    near, weight = mention.near, weigh(mention, context)
    # "B3 is hidden" rules it out, but "B3, which is hidden" may be a mistaken choice.
    if context.kind == "cell" and patterns.HIDDEN.search(mention.around) and not context.declared:
        return Statement("denies", Weight.FIRM, mark)
    if context.kind == "sight" and mark != UNDECIDED and (reversals := _reversals(near, after)):
        if reversals % 2:  # to deny one of these two is to state the other
            (mark,) = context.words.options.keys() - {mark}
    elif _is_negated(near) or patterns.DISCARDED.match(after):
        if "neither" in near or mark == UNDECIDED:
            return Statement("wavers", weight if weight == Weight.ASIDE else Weight.FIRM)
        return Statement("denies", weight, mark)
    concludes = is_hypothetical = False
    if weight == Weight.FIRM:
        rereads = patterns.REREADING.search(mention.clause) or patterns.RELATIVE.match(mention.clause)
        concludes = settles(mention, context) or bool(rereads and context.kind == "symbol")
        context.has_answered = True
        context.concluded = False  # what follows in the sentence is no part of the conclusion
    if _is_declared(mention, weight, context):
        # Two labelled answers contradict each other, unless the later says that it is final.
        concludes = not patterns.LABEL.search(before) or bool(patterns.FINAL.search(before))
        weight, context.declared = Weight.DECLARED, False
        is_hypothetical = context.has_proviso or bool(patterns.HYPOTHETICAL.search(mention.around))
        if is_hypothetical:
            weight, concludes = Weight.FIRM, concludes and not context.has_proviso
    if mark == UNDECIDED or patterns.OR_BEFORE.search(near) or patterns.OR_AFTER.match(after):
        return Statement("wavers", weight)
    return Statement("asserts", weight, mark, concludes, is_hypothetical)


def _is_negated(before: str) -> bool:
    return bool(patterns.NEGATION.search(before) or patterns.NO_SUBJECT.search(before))


def _reversals(near: str, after: str) -> int:
    """Counts the times that "can see" is turned round: twice in "nothing keeps it from being seen"."""
    reversals = [
        patterns.DISBELIEF.search(near) or patterns.NEGATES_NEXT.search(near),
        patterns.NO_SUBJECT.search(near),
        patterns.OBSTRUCTION.search(near),
        patterns.DISCARDED.match(after),
        patterns.SEES_NOTHING.match(after),
    ]
    return sum(map(bool, reversals))


def _is_declared(mention: Mention, weight: Weight, context: Context) -> bool:
    """Says whether "answer" declares this option, and not another that the sentence goes on to."""
    if not context.declared:
        return False
    if patterns.LABEL.search(mention.before) and len(mention.near.split()) < 2:
        return True
    between = patterns.DECLARATION.split(mention.near)[-1]
    return weight > Weight.ASIDE and (context.names_one or len(between.split()) < 3)

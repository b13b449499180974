"""Whether a mention of an option bears on the question at all."""

from vpt.answers import patterns
from vpt.answers.context import Context, Mention
from vpt.answers.mentions import UNDECIDED
from vpt.answers.weighing import is_described, owner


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
    return not (is_described(mention) or (patterns.SIDE_AS_SUBJECT.match(after) and owner(before)))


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
    return not (patterns.NOT_AHEAD.search(mention.around) or is_described(mention))


def _is_the_symbol_asked_for(mention: Mention, context: Context) -> bool:
    """Rules out the symbol on the person's other side, and one that is still to be turned over."""
    side, *_ = (*patterns.PERSONS_SIDE.findall(mention.around), context.side)
    if context.asked.side and side not in ("", context.asked.side):
        return False
    is_turned = patterns.TO_BE_TURNED_BEFORE.search(mention.near) or patterns.TO_BE_TURNED_AFTER.match(
        mention.after
    )
    return not is_turned or context.asked.view == "viewer"

"""Whether a mention of an option bears on the question at all."""

from vpt.answers import cues
from vpt.answers.context import Context, Mention
from vpt.answers.naming import UNDECIDED
from vpt.answers.weighing import is_described, owner


def is_relevant(mention: Mention, context: Context) -> bool:
    if _is_passed_over(mention, context):
        return False
    match context.kind:
        case "place":
            return _places_the_thing(mention, context)
        case "heading":
            return _is_ahead(mention)
        case "sight" if cues.BY_THE_VIEWER.match(mention.after) or cues.THE_VIEWER.search(mention.before):
            return False
        case "sight":
            return bool(cues.SEES_THE_THING.match(mention.after) or cues.SEES_NOTHING.match(mention.after))
        case "symbol":
            return _is_the_symbol_asked_for(mention, context)
    return True


def _is_passed_over(mention: Mention, context: Context) -> bool:
    """Named only as a contrast or a first impression, or in a remark on the options."""
    if mention.mark == UNDECIDED and mention.after.startswith(" are "):  # "6 and 9 are easy to confuse"
        return True
    if context.in_passing and not cues.OBJECTION.match(mention.clause):  # "At first, left"
        return True
    if context.kind != "cell" and cues.OTHER_THING.search(mention.before):
        return True
    return bool(cues.CONTRAST.search(mention.near) or cues.PASSING.search(mention.before))


def _places_the_thing(mention: Mention, context: Context) -> bool:
    """Where a wall is, which way the person faces and where their left lies do not say where the thing is."""
    before, _, after, _, following = mention
    if cues.GAZE.search(before) or cues.FROM_A_LANDMARK.match(after):
        return False
    if _is_scenery(context) and not cues.BRINGS_IN_THE_THING.search(before):
        return False
    if cues.PLACES_SCENERY.search(before) and not cues.BRINGS_IN_THE_THING.search(f" {before}"):
        return False
    inverted = cues.SUBJECT_FOLLOWS.match(after)  # "in front of them is the wall"
    if inverted and cues.SCENERY.search(inverted["subject"].strip()):
        return False
    if before.strip() == "on the" and cues.PERSON_FOLLOWS.match(following):
        return False
    if cues.BODY_PART.match(after):  # "by their left hand", but not "their left hand is raised"
        return bool(cues.PLACES_SOMETHING.search(before)) and not cues.DETERMINER.fullmatch(before)
    return not (is_described(mention) or (cues.SIDE_AS_SUBJECT.match(after) and owner(before)))


def _is_scenery(context: Context) -> bool:
    subject = context.subject
    is_newcomer = subject.startswith(("a ", "an ")) and not cues.THING.search(subject)
    return subject != context.asked.thing and (is_newcomer or bool(cues.SCENERY.search(subject)))


def _is_ahead(mention: Mention) -> bool:
    before, _, after, *_ = mention
    if cues.PLACES_THE_PERSON.search(before) or cues.AT_THEIR.search(before) or cues.AT_THEIR.search(after):
        return False
    if cues.AHEAD.search(mention.around):
        return True
    return not (cues.NOT_AHEAD.search(mention.around) or is_described(mention))


def _is_the_symbol_asked_for(mention: Mention, context: Context) -> bool:
    """Not the one on the person's other side, nor one that is still to be turned over."""
    side, *_ = (*cues.PERSONS_SIDE.findall(mention.around), context.side)
    if context.asked.side and side not in ("", context.asked.side):
        return False
    is_turned = cues.TO_BE_TURNED_BEFORE.search(mention.near) or cues.TO_BE_TURNED_AFTER.match(mention.after)
    return not is_turned or context.asked.view == "viewer"

"""How firmly a mention is made, and whether it is from the view that was asked for."""

from vpt.answers import cues
from vpt.answers.context import Context, Mention, Weight
from vpt.answers.question import View


def weigh(mention: Mention, context: Context) -> Weight:
    before, _, after, clause, _ = mention
    view = None if context.kind in ("heading", "cell") else _view_taken(mention, context)
    if view not in (None, context.asked.view) or (not view and _is_aside(mention, context)):
        return Weight.ASIDE
    if cues.SUBORDINATE.match(clause) or clause.startswith("("):
        # "I see a 6 (the person would see a 9)" can be read only if we know what was asked.
        is_in_doubt = not context.asked.is_known and cues.CONCESSION.match(clause)
        return Weight.PLAIN if view and not is_in_doubt else Weight.ASIDE
    if cues.POSSIBILITY.search(before):
        return Weight.ASIDE if context.has_answered and context.objected else Weight.PLAIN
    if view or context.declared or cues.INSISTENCE.search(clause) or settles(mention, context):
        return Weight.FIRM
    if context.kind == "heading":
        is_firm = cues.AHEAD.search(mention.around)
    elif context.kind == "cell":
        is_firm = cues.SUPERLATIVE.search(mention.around)
    else:
        is_firm = cues.OF_THE_PERSON.match(after) if context.asked.view == "person" else None
    if is_firm:
        return Weight.FIRM
    # After a firm answer, "A1 is blue" goes on describing the scene.
    describes = context.kind == "heading" or cues.PREDICATE.match(after)
    return Weight.ASIDE if context.has_answered and describes else Weight.PLAIN


def settles(mention: Mention, context: Context) -> bool:
    """It is offered as the outcome of what came before."""
    if not (context.concluded or cues.PREFERENCE.search(mention.before)):
        return False
    # "So you can forget about A1" concludes something, but not A1.
    is_placed = context.kind == "cell" and mention.before.endswith((" in ", " at "))
    if context.kind in ("sight", "other") or is_placed or owner(mention.before):
        return True
    return bool(cues.LEADS_TO_AN_ANSWER.search(mention.before[-80:]))


def _is_aside(mention: Mention, context: Context) -> bool:
    """It takes no view, and is probably about something else."""
    if context.kind == "cell":
        return bool(cues.HIDDEN.search(mention.following) or cues.OTHER_THING.search(mention.around))
    if context.asked.view == "viewer" and "would" in mention.before:
        return True
    if context.kind == "place" and context.names_the_thing and context.subject.startswith("the "):
        return not (cues.THING.search(context.subject) or cues.BRINGS_IN_THE_THING.search(mention.before))
    return context.kind == "symbol" and context.asked.view == "person" and is_described(mention)


def is_described(mention: Mention) -> bool:
    """The option is the clause's subject, as in "the left half is empty" or "a 9 would look different"."""
    is_subject = cues.DETERMINER.fullmatch(mention.before) and cues.PREDICATE.match(mention.after)
    return bool(is_subject) and not cues.HOLDS_THE_THING.search(mention.after)


def _view_taken(mention: Mention, context: Context) -> View | None:
    """The nearest cue decides: "their left", then the rest of the clause, then the clauses beside it."""
    before, _, after, _, following = mention
    if context.in_role and not cues.AS_IT_IS.search(after) and "currently" not in before:
        return "person"
    ahead = view_in(after, nearest=0)
    if ahead and cues.NAMES_A_VIEW.match(after):
        return ahead
    trailing = view_in(following) if cues.SETS_VIEW.match(following) and len(following) < 45 else None
    return owner(before) or ahead or view_in(before) or context.view or trailing


def owner(before: str) -> View | None:
    return view_in(before.rstrip().rpartition(" ")[2] + " ")


def view_in(text: str, nearest: int = -1) -> View | None:
    """Whose point of view the text takes last, or with `nearest=0`, first."""
    found = list(cues.VIEW.finditer(text))
    if not found:
        return None
    return "person" if found[nearest]["person"] else "viewer"

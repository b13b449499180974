"""How firmly a mention is made, and whether it is from the view that was asked for."""

from vpt.answers import patterns
from vpt.answers.context import Context, Mention, Viewpoint, Weight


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
    if context.kind in ("sight", "other") or is_placed or owner(mention.before):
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
    return context.kind == "symbol" and context.asked.view == "person" and is_described(mention)


def is_described(mention: Mention) -> bool:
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
    return owner(before) or ahead or view_in(before) or context.view or trailing


def owner(before: str) -> Viewpoint | None:
    return view_in(before.rstrip().rpartition(" ")[2] + " ")


def view_in(text: str, nearest: int = -1) -> Viewpoint | None:
    """Finds whose point of view the text takes last, or with `nearest=0`, first."""
    matches = list(patterns.VIEW.finditer(text))
    if not matches:
        return None
    return "person" if matches[nearest]["person"] else "viewer"

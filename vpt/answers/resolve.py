"""Stage 4: which statement stands. A wrong option is far worse than none, so a conflict gives none."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from vpt.answers import patterns
from vpt.answers.context import Asked, Weight
from vpt.answers.mentions import MARKS, Vocabulary
from vpt.answers.statements import Statement


class Reading(NamedTuple):
    answer: str | None
    rule: str  # docs/statistics.md lists them


@dataclass
class _Standing:
    """The options of the weightiest statements that nothing later has superseded."""

    marks: set[str] = field(default_factory=set)
    weight: Weight = Weight.NOTHING
    in_doubt: bool = False  # after "wait", the next statement replaces them
    was_replaced: bool = False
    is_unsure: bool = False
    is_hypothetical: bool = False

    def hear(self, new: Statement) -> None:
        needed = min(self.weight, Weight.PLAIN) if self.in_doubt else self.weight
        if new.act == "asserts":
            self._hear_assertion(new, needed)
        elif new.act == "reconsiders":
            self.in_doubt = True
        elif new.act == "confirms" and self.was_replaced and self.weight == Weight.PLAIN:
            self.marks = set()  # that was a step in checking the first answer, and no correction
        elif new.act == "doubts":
            self.is_unsure = True
        elif new.act == "retracts":
            self.marks, self.weight, self.in_doubt = set(), min(self.weight, Weight.PLAIN), True
        elif new.act == "breaks off" and needed < Weight.ALONE:
            self.marks = set()
        elif new.act == "denies" and new.weight >= min(needed, Weight.FIRM):
            self.marks.discard(new.mark)
        elif new.act == "declines" and new.weight >= needed:
            self.marks, self.weight, self.in_doubt = set(), Weight.FIRM, False
        elif new.act == "wavers" and new.weight >= (self.weight if new.weight < Weight.FIRM else needed):
            self.marks, self.weight = set(), min(new.weight, Weight.PLAIN)

    def _hear_assertion(self, new: Statement, needed: Weight) -> None:
        if new.weight < needed:
            # What follows may contradict the answer, though it weighs less.
            if self.marks and new.weight >= (Weight.PLAIN if self.weight == Weight.FIRM else Weight.FIRM):
                self.marks.add(new.mark)
            elif new.weight >= Weight.FIRM:
                self.marks, self.weight = {new.mark}, new.weight
        elif new.weight > max(self.weight, Weight.PLAIN) or new.concludes or self.in_doubt:
            self.was_replaced = self.in_doubt and bool(self.marks - {new.mark})
            self.marks, self.weight, self.in_doubt = {new.mark}, new.weight, False
            self.is_hypothetical = new.is_hypothetical
        else:  # a plain statement may be a passing mention, so it does not overrule even an aside
            self.marks.add(new.mark)
            self.weight = new.weight


def choose(statements: Iterable[Statement], words: Vocabulary, asked: Asked, text: str) -> Reading:
    """Returns the option that the statements leave standing. `text` is their marked text."""
    standing, before_a_question = _Standing(), set[str]()
    for new in statements:
        if new.act == "asks" and standing.marks and standing.weight >= Weight.FIRM:
            break  # the rest answers a question of the model's own
        if new.act == "asks" and standing.weight == Weight.PLAIN:
            before_a_question |= standing.marks  # that may have been the answer, or only a step
        standing.hear(new)
    is_too_weak = standing.weight == Weight.ASIDE and not _aside_may_answer(text, words, asked)
    is_made_up = standing.is_hypothetical and (standing.is_unsure or patterns.NO_PICTURE.search(text))
    if is_too_weak or is_made_up or (standing.is_unsure and standing.weight < Weight.FIRM):
        return Reading(None, "no answer")
    if len(standing.marks | before_a_question) > 1:
        return Reading(None, "conflict")
    answer = words.options.get(standing.marks.pop()) if standing.marks else None
    return Reading(answer, "no answer" if answer is None else standing.weight.name.lower())


def _aside_may_answer(text: str, words: Vocabulary, asked: Asked) -> bool:
    """Says whether an aside may answer: not if the views differ, or an unread option follows."""
    if words.kind in ("place", "symbol") and patterns.VIEWS_DIFFER.search(text):
        return False
    if words.kind == "place" and not asked.is_known:
        return True  # the picture's side may be just what was asked, and the rest scenery
    named = MARKS.findall(text)
    return len(set(named[-2:])) == 1

"""A judgement in plain words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vpt.analysis.diagnosis.controls import Control
from vpt.analysis.diagnosis.findings import Finding
from vpt.analysis.diagnosis.grid import WRONG
from vpt.analysis.diagnosis.judging import FEWEST, PASS, Judgement, rows_of
from vpt.analysis.diagnosis.staged import Question

LONGEST = 290  # characters in a headline that makes a third point
SLIGHT = 0.33  # a smaller finding does not lead a headline
MOSTLY, OFTEN = 0.8, 0.4  # a finding smaller than these is qualified in the headline


def headline(one: Judgement) -> str:
    """One or two sentences."""
    answered = int(one.valid[one.tested].sum())
    if not len(one.tested):
        return "Only controls have been asked, and they need no perspective taking."
    replies = f"{answered:,} of its {len(one.tested):,} replies to test trials"
    if answered < FEWEST or (one.takes_perspective == "unknown" and answered < len(one.tested) / 2):
        if answered == len(one.tested):
            return f"There are too few answers to tell: just {answered} to test trials."
        return f"There are too few answers to tell: {replies} name an option."
    right = f"{one.accuracy(one.tested).size:.0%} of its {len(one.tested):,} replies to test trials are right"
    if one.takes_perspective == "yes":
        return f"It takes the other's point of view: {right}."
    instead = _what_it_does(one)
    if one.is_all_relabelled:
        return f"{instead[0]} That hides whether it takes the other's view."
    if one.takes_perspective == "unknown" and one.unseen == one.tests:
        faults = listed([control.skill for control in one.controls if control.state == "fault"], "or")
        return " ".join(
            [f"It can't reliably {faults}, so its errors say nothing of perspective.", *instead[:1]]
        )
    if one.takes_perspective == "unknown" and one.may_be_blind:
        return " ".join([*instead[:1], "Nothing shows that it can make out the scene."])
    if one.takes_perspective == "unknown" and one.untested:
        return f"These trials can't show whether it {listed(one.untested, 'or')}: {right}."
    if one.takes_perspective == "unknown":
        return " ".join([f"There are too few answers to tell: {right}.", *instead[: bool(one.findings)]])
    if not instead:
        worst = min(one.tests, key=lambda question: one.accuracy(question.rows).size)
        instead = [f"Only {right}"]
        if len(one.tests) > 1:
            instead[0] += f", and {one.accuracy(worst.rows).size:.0%} on {where(one, [worst])}"
        instead[0] += "."
    if answered < PASS * len(one.tested) and not any(finding.name == "declines" for finding in one.findings):
        instead.insert(1, f"It gives no answer on {1 - answered / len(one.tested):.0%} of test trials.")
    passes_some = one.passed and one.passed != one.tests
    passed = [f"It passes on {where(one, one.passed, 'part of ')}."] if passes_some else []
    first, *rest = [*instead, *passed]
    if len(rest) > 1 and len(first + rest[0] + rest[1]) < LONGEST:
        rest[0] = f"{rest[0].removesuffix('.')}; {rest[1][0].lower()}{rest[1][1:]}"
    return " ".join([first, *rest[:1]])


class Clause(NamedTuple):
    does: str
    questions: list[Question]
    vagueness: (
        int  # 0 for a clear finding, 1 for one in doubt, 2 for a description, 3 for a lapse or a bare score
    )


def _what_it_does(one: Judgement) -> list[str]:
    """A sentence for each place. What explains most errors comes first, but what is vague or unsure last."""

    def errors(clause: Clause) -> float:
        return sum(
            1 - one.right[question.rows].mean() for question in clause.questions if not question.is_control
        )

    by_place: dict[str, list[str]] = {}
    for clause in sorted(
        _clauses(one), key=lambda clause: (not errors(clause), clause.vagueness, -errors(clause))
    ):
        place = "" if set(one.tests) <= set(clause.questions) else f"On {where(one, clause.questions)}, "
        by_place.setdefault(place, []).append(clause.does)
    return [
        f"{place}{'it' if place else 'It'} {', and '.join(does[:3])}." for place, does in by_place.items()
    ]


def _clauses(one: Judgement) -> Iterator[Clause]:
    alike: dict[str, list[Finding]] = {}
    for finding in one.findings:
        alike.setdefault(finding.does, []).append(finding)
    for does, findings in alike.items():
        largest = findings[0]
        if largest.size < MOSTLY and not largest.is_graded:
            does = f"{'often' if largest.size >= OFTEN else 'sometimes'} {does}"
        questions = [question for question in one.questions if any(question in f.questions for f in findings)]
        is_vague = largest.size < SLIGHT or (largest.is_lapse and not largest.shown_by)
        yield Clause(does, questions, 3 if is_vague else 1 if largest.rivals else 0)
    for words in dict.fromkeys(region.kind.words for region in one.failures.values()):
        questions = [question for question, region in one.failures.items() if region.kind.words == words]
        yield Clause(f"fails most {words}", questions, 2)
    if one.relabelled:
        yield Clause(_by_a_rule(one), list(one.relabelled), 0)
    if one.below_chance:
        yield Clause(WRONG.does, one.below_chance, 2)
    for level in dict.fromkeys(question.level for question in one.shapeless):
        questions = [question for question in one.shapeless if question.level == level]
        score = one.accuracy(rows_of(questions)).size
        pooled = ", taken together" if len(questions) > 1 else ""
        yield Clause(f"is right on only {score:.0%} of trials{pooled}", questions, 3)


def _by_a_rule(one: Judgement) -> str:
    rule = next(iter(one.relabelled.values()))
    examples = [f"{answer} for {target}" for target, answer in rule.items()][:2]
    return f"swaps the right answer for another by a fixed rule, such as {listed(examples)}"


def where(one: Judgement, questions: Sequence[Question], partly: str = "") -> str:
    """Such as "Level 1 and Level 2 (left or right)". `partly` marks a level that has other questions."""
    tests = [question for question in questions if not question.is_control]
    is_short = len(tests) <= 2 and not any(question.level for question in tests)
    if len(tests) > 1 and set(tests) == set(one.tests) and not is_short:
        return "every test" + " and on controls" * (len(tests) < len(questions))
    parts = []
    for level in dict.fromkeys(question.level for question in tests):
        own = [question.label for question in tests if question.level == level]
        is_whole = len(own) == sum(question.level == level for question in one.tests)
        if not level:
            parts += own
        elif is_whole and len(own) > 1:
            parts.append(f"every {level} question")
        else:
            parts.append(f"{'' if is_whole else partly}{level} ({', '.join(own)})")
    if controls := [question.label for question in questions if question.is_control]:
        parts.append(f"the control{'s' * (len(controls) > 1)} ({', '.join(controls)})")
    return listed(parts)


def finding_in_words(one: Judgement, finding: Finding) -> str:
    interval = f"{100 * finding.lower:.0f} to {100 * finding.upper:.0f}"
    place = where(one, finding.questions)
    return f"It {finding.does}: {finding.size:.0%} {finding.of} ({interval}), on {place}."


def notes(one: Judgement) -> list[str]:
    """What else a reader needs: rates, errors that no finding fits, sight, and what is still open."""
    return [*_skills(one), *_unfitted(one), *_sight(one), *_open_matters(one)]


def _skills(one: Judgement) -> Iterator[str]:
    for question in one.tests:
        rates = [
            f"{skill} {rate.size:.0%} ({100 * rate.lower:.0f} to {100 * rate.upper:.0f})"
            for skill, own, rate in one.skills
            if own is question
        ]
        if rates:
            yield f"On {question.label}, apart from random slips, it {listed(rates)}."


def _unfitted(one: Judgement) -> Iterator[str]:
    for question, region in one.failures.items():
        yield (
            f"No finding fits its errors on {where(one, [question])}: it is right on {1 - region.rate:.0%} "
            f"{region.kind.words}, and on {1 - region.elsewhere:.0%} otherwise."
        )
    if one.relabelled:
        yield f"No finding fits its errors on {where(one, list(one.relabelled))}: it {_by_a_rule(one)}."
    if one.below_chance:
        yield f"No finding fits its errors on {where(one, one.below_chance)}: it {WRONG.does}."
    if one.shapeless and one.takes_perspective != "unknown":
        yield f"No finding or pattern stands out in its errors on {where(one, one.shapeless)}."
    for question, (kind, observed, fitted) in one.misfits.items():
        place = f"{where(one, [question])} {kind.words}".strip()
        yield f"The fit is poor on {place}: it is right on {observed:.0%}, and the fit expects {fitted:.0%}."
    told = {*one.fits, *one.relabelled}
    unfitted = [question for question in one.tests if question not in told and one.valid[question.rows].any()]
    if unfitted:
        yield f"No finding can be fitted on {where(one, unfitted)}, for want of the scenes."
    if invalid := int((~one.valid).sum()):
        yield f"{invalid:,} of its {len(one.valid):,} replies name no option, and count as wrong."


def _sight(one: Judgement) -> Iterator[str]:
    def having(state: str) -> list[Control]:
        return [control for control in one.controls if control.state == state]

    def scores(controls: Sequence[Control]) -> str:
        return listed([f"{c.skill} ({c.right} of {c.total}, chance {c.chance:.0%})" for c in controls], "or")

    if faults := having("fault"):
        yield f"Controls: it can't reliably {scores(faults)}."
    if doubtful := having("doubtful"):
        yield f"Controls: it may be unable to {scores(doubtful)}."
    if passed := having("passed"):
        yield f"Controls: it can {listed([f'{c.skill} ({c.right} of {c.total})' for c in passed])}."
    if not one.controls and one.takes_perspective in ("no", "partly") and not one.findings:
        yield "No control shows whether it can make out the scene."


def _open_matters(one: Judgement) -> Iterator[str]:
    for finding in one.findings:
        if finding.rivals:
            place, rivals = where(one, finding.questions), listed(finding.rivals, "or")
            yield f"On {place}, its trials are too few or too alike to rule out that it just {rivals}."
    if one.findings and not any(axis.findings for axis in one.model.axes[:-1]):
        yield "This task declares no strategies, so a shortcut may pass for guessing."
    if one.untested and one.takes_perspective != "unknown":
        yield f"These trials can't show whether it {listed(one.untested, 'or')}."
    if one.takes_perspective == "unknown":
        return
    sizes = dict.fromkeys(one.suspected, 0.0) | {found.name: found.size for found in reversed(one.findings)}
    for follow_up in one.model.error_model.follow_ups:
        rows = rows_of([question for question in one.questions if question.set == follow_up.set])
        if not follow_up.wanted(sizes):
            continue
        if len(rows) < 4:
            yield f"These trials can't tell {follow_up.tells}. `vpt run --set {follow_up.set}` would."
        elif follow_up.passed and len(rows) >= 2 * FEWEST:
            score = one.accuracy(rows)
            if score.size >= PASS or score.upper < PASS:
                said = follow_up.passed if score.size >= PASS else follow_up.failed
                yield f"{said.removesuffix('.')} ({score.size:.0%} of {len(rows):,} right)."


def listed(words: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)

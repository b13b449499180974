"""A diagnosis in plain words: perception first, then strategy, then what the verdict rests on."""

import math
import textwrap
from collections.abc import Sequence

from vpt.analysis.diagnosis.check import ALPHA
from vpt.analysis.diagnosis.controls import Control
from vpt.analysis.diagnosis.design import FIXED
from vpt.analysis.diagnosis.fit import FEWEST, Diagnosis, Fit, Weight
from vpt.tasks.declaration import Task

WIDTH = 100
SLIVER = 0.05  # a weight that may be smaller than this is not worth a further sentence
FIXED_MEANING = "it gives the same answer whatever the scene"


def verdicts(diagnoses: Sequence[Diagnosis]) -> str:
    """A heading and a few lines for each model and task."""
    blocks = []
    for one in diagnoses:
        lines = [
            textwrap.fill(line, WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
            for line in map(_printable, verdict(one))
        ]
        blocks.append("\n".join([_printable(f"{one.model}, {one.task} ({one.source})"), *lines]))
    return "\n\n".join(blocks) or "There are no replies to diagnose. Collect some with `vpt run`."


def verdict(one: Diagnosis) -> list[str]:
    """The verdict's statements, in the order in which to read them."""
    lines = [_perception(one), *_strategy(one), _basis(one)]
    if one.fit and one.invalid > one.replies / 2:
        lines.insert(1, "Most replies name no option, so what follows describes only the rest.")
    return [line for line in lines if line]


def headline(one: Diagnosis) -> str:
    """The verdict in a few words."""
    if not one.fit or one.fit.answers < FEWEST:
        outcome = "too few answers"
    else:
        outcome = "unexplained" if one.unexplained else one.named or "no one strategy"
    return f"perception fault; {outcome}" if one.perception_fault else outcome


def _perception(one: Diagnosis) -> str:
    def having(state: str) -> list[Control]:
        return [control for control in one.controls if control.state == state]

    def scores(controls: list[Control]) -> str:
        return _listed([f"{c.skill} ({c.right} of {c.total}, chance {c.chance:.0%})" for c in controls], "or")

    skills, passed = one.declared.skills, having("passed")
    can = _listed([f"{c.skill} ({c.right} of {c.total})" for c in passed]) if passed else ""
    also = f" It can {can}." if can else ""
    if faults := having("fault"):
        caution = "Its errors elsewhere need not be failures of perspective taking."
        return f"Perception fault: it can't reliably {scores(faults)}.{also} {caution}"
    if doubtful := having("doubtful"):
        return f"Perception in doubt: it may be unable to {scores(doubtful)}.{also} More controls would help."
    if not passed:
        why = "too few valid answers to controls" if one.controls else "no valid answers to controls"
        return f"Perception unchecked: {why if skills else 'this task has no controls'}."
    unchecked = " The other controls have too few answers." if len(passed) < len(skills) else ""
    return f"Perception: it can {can}.{unchecked}"


def _strategy(one: Diagnosis) -> list[str]:
    fit = one.fit
    if not fit:
        why = "these trials come without scenes to work one out from"
        return [
            f"No strategy can be fitted: {why if one.without_scene else 'no test trial has a valid answer'}."
        ]
    if fit.answers < FEWEST:
        return [
            f"Too few answers to name a strategy: that takes at least {FEWEST}, and a few hundred do better."
        ]
    misfit = fit.misfit
    gap = (
        f"on trials {misfit.where}, it {misfit.event} {misfit.observed:.0%} of the time, where the best "
        f"mixture expects {misfit.fitted:.0%} ({misfit.trials:,} trials)"
    )
    if misfit.unexplained:
        size = f"The typical gap is {100 * misfit.size:.0f} points."
        return [f"Unexplained: no mixture of strategies fits. For example, {gap}. {size}", _parts(one.parts)]
    slight = f"The fit is close but not exact (typical gap {100 * misfit.size:.1f} points): {gap}."
    return [_mixture(fit, one.declared), slight if misfit.p < ALPHA else ""]


def _mixture(fit: Fit, task: Task) -> str:
    shares = [f"{_name(name, fit)}, {_share(fit.weights[name])}" for name in fit.present]
    if fit.named:
        meaning = FIXED_MEANING if fit.named == FIXED else task.all_strategies[fit.named].meaning
        said = f"Strategy: {shares[0]}: {meaning}."
        said += f" Also {'; '.join(shares[1:])}." if shares[1:] else ""
    else:
        said = "No one strategy stands out" + (f": {'; '.join(shares)}." if shares else ".")
    for group, weight in fit.tied.items():
        if weight.lower >= SLIVER or not shares:
            said += f" These trials can't tell {_listed(group)} apart: together they make {_share(weight)}."
    return said


def _parts(parts: dict[str, Fit]) -> str:
    questions: dict[str, list[str]] = {}
    for question, fit in parts.items():
        questions.setdefault(_brief(fit), []).append(question)
    if set(questions) <= {"unexplained", "undecided"}:
        return ""
    return f"Question by question: {'; '.join(f'{name} on {_listed(on)}' for name, on in questions.items())}."


def _brief(fit: Fit) -> str:
    if fit.answers < FEWEST:
        return "undecided"
    if fit.misfit.unexplained:
        return "unexplained"
    if fit.named:
        return _name(fit.named, fit)
    clear = [_name(name, fit) for name, lower in fit.present.items() if name != "guess" and lower >= SLIVER]
    return f"partly {_listed(clear)}" if clear else "undecided"


def _basis(one: Diagnosis) -> str:
    said = [f"From {one.replies:,} {'reply' if one.replies == 1 else 'replies'}"]
    if one.screen:
        said[0] += f", {'all' if one.screen == one.replies else f'{one.screen:,}'} to the screen preset"
    if one.fit:
        said.append(f"{one.fit.answers:,} answers to test trials fitted")
    if one.invalid:
        said.append(f"{one.invalid:,} invalid ({one.invalid / one.replies:.0%}) and left out")
    if one.without_scene:
        said.append(f"{one.without_scene:,} left out for want of a scene")
    return f"{'; '.join(said)}."


def _name(component: str, fit: Fit) -> str:
    if component != FIXED or not fit.favourites:
        return component
    shown = [*fit.favourites[:5], "..."] if len(fit.favourites) > 5 else fit.favourites
    return f"{FIXED} ({', '.join(shown)})"


def _share(weight: Weight) -> str:
    lower, upper = math.floor(100 * weight.lower + 1e-3), math.ceil(100 * weight.upper - 1e-3)
    return f"{weight.weight:.0%} (95% interval {lower} to {upper})"


def _listed(words: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]


def _printable(text: str) -> str:
    """Names come from outside, and must not steer a terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)

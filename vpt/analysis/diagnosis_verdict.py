"""A diagnosis in plain words: perception first, then strategy, then what the verdict rests on."""

import math
import textwrap
from collections.abc import Sequence

from vpt.analysis.diagnosis_check import ALPHA
from vpt.analysis.diagnosis_controls import SKILLS, Control
from vpt.analysis.diagnosis_design import FIXED
from vpt.analysis.diagnosis_fit import FEWEST, Diagnosis, Fit, Weight

WIDTH = 100
MEANINGS = {
    "perspective": "it takes the other's point of view",
    "egocentric": "it answers from its own point of view",
    "mirror": "it treats the figure as facing straight away or straight back, whichever is nearer",
    "ignores_occlusion": "it reverses left and right, but picks items that the director can't see",
    "ignores_reversal": "it heeds what the director can't see, but keeps its own left and right",
    "guess": "its answers follow no strategy",
    FIXED: "it gives the same answer whatever the scene",
}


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
    return [line for line in (_perception(one), *_strategy(one), _basis(one)) if line]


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

    if faults := having("fault"):
        return (
            f"Perception fault: it can't reliably {scores(faults)}. "
            "Its errors elsewhere need not be failures of perspective taking."
        )
    if doubtful := having("doubtful"):
        return f"Perception in doubt: it may be unable to {scores(doubtful)}. More controls would settle it."
    if not (passed := having("passed")):
        why = "too few valid answers to controls" if one.controls else "no valid answers to controls"
        return f"Perception unchecked: {'this task has no controls' if one.task == 'avatar' else why}."
    said = _listed([f"{control.skill} ({control.right} of {control.total})" for control in passed])
    unchecked = " The other controls have too few answers." if len(passed) < len(SKILLS[one.task]) else ""
    return f"Perception: it can {said}.{unchecked}"


def _strategy(one: Diagnosis) -> list[str]:
    fit = one.fit
    if not fit:
        why = "these trials come without scenes to work one out from"
        return [
            f"No strategy can be fitted: {why if one.without_scene else 'no test trial has a valid answer'}."
        ]
    if fit.answers < FEWEST:
        return [f"Too few answers to name a strategy: that takes at least {FEWEST}. Try `--preset screen`."]
    misfit = fit.misfit
    gap = (
        f"on trials {misfit.where}, it {misfit.event} {misfit.observed:.0%} of the time, where the best "
        f"mixture expects {misfit.fitted:.0%} ({misfit.trials:,} trials)"
    )
    if misfit.unexplained:
        size = f"The typical gap is {100 * misfit.size:.0f} points."
        return [f"Unexplained: no mixture of strategies fits. For example, {gap}. {size}", _parts(one.parts)]
    slight = f"The fit is close but not exact (typical gap {100 * misfit.size:.1f} points): {gap}."
    return [_mixture(fit), slight if misfit.p < ALPHA else ""]


def _mixture(fit: Fit) -> str:
    present = sorted((n for n, w in fit.weights.items() if w.lower > 0), key=lambda n: -fit.weights[n].weight)
    shares = [f"{_name(name, fit)}, {_share(fit.weights[name])}" for name in present]
    ties = [
        f"These trials can't tell {_listed(group)} apart: together they make {_share(weight)}."
        for group, weight in fit.tied.items()
        if not fit.named or weight.lower >= 0.05  # beside a clear winner, a sliver is not worth a sentence
    ]
    if fit.named:
        said = [f"Strategy: {shares.pop(0)}: {MEANINGS[fit.named]}.", *ties]
    elif ties:
        said = ["No one strategy can be named.", *ties]
    else:
        return "No one strategy stands out" + (f": {'; '.join(shares)}." if shares else ".")
    return " ".join([*said, f"Also {'; '.join(shares)}."] if shares else said)


def _parts(parts: dict[str, Fit]) -> str:
    if not any(fit.named for fit in parts.values()):
        return ""
    questions: dict[str, list[str]] = {}
    for question, fit in sorted(parts.items(), key=lambda part: not part[1].named):
        undecided = "unexplained" if fit.misfit.unexplained else "undecided"
        questions.setdefault(_name(fit.named, fit) if fit.named else undecided, []).append(question)
    return f"Question by question: {'; '.join(f'{name} on {_listed(on)}' for name, on in questions.items())}."


def _basis(one: Diagnosis) -> str:
    said = [f"From {one.replies:,} {'reply' if one.replies == 1 else 'replies'}"]
    if one.screen:
        said[0] += f", {one.screen:,} of them to the screen preset"
    if one.fit:
        said.append(f"{one.fit.answers:,} fitted")
    if one.invalid:
        said.append(f"{one.invalid:,} invalid ({one.invalid / one.replies:.0%}) and left out")
    if one.without_scene:
        said.append(f"{one.without_scene:,} left out for want of a scene")
    return f"{'; '.join(said)}."


def _name(component: str, fit: Fit) -> str:
    if component != FIXED or not fit.favourites:
        return component
    return f"{FIXED} ({', '.join(fit.favourites[:5])}{', ...' * (len(fit.favourites) > 5)})"


def _share(weight: Weight) -> str:
    lower, upper = math.floor(100 * weight.lower + 1e-3), math.ceil(100 * weight.upper - 1e-3)
    return f"{weight.weight:.0%} (95% interval {lower} to {upper})"


def _listed(words: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else words[0]


def _printable(text: str) -> str:
    """Names come from outside, and must not steer a terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)

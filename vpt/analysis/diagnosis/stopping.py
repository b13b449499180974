"""The `adaptive` preset: asks each question's trials in their balanced order, until it is settled."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import pandas as pd

from vpt import tasks
from vpt.analysis.diagnosis.levels import Level
from vpt.analysis.diagnosis.likelihood import AskedQuestion, Fitted, Grid
from vpt.analysis.diagnosis.verdict import Verdict
from vpt.tasks.trial import TrialId

STEPS = 12  # a round asks a multiple of a twelfth of a question's trials, and at least 8
PATIENCE = 1 / 3  # the share of a question's trials after which doubt about a finding asks no more
CONFIRMED = 0.8  # where each question's interval must start before `yes` ends a run early
SURE = 0.9  # the chance at which a finding is no longer in doubt
WORTH_FINDING = 0.3  # the size of a finding that is worth more trials
UNLIKELY = 0.15  # unless its chance of being that large is no more than this

# Asks these trials, and gives the results table of all that have been asked so far; or None to stop.
Ask = Callable[[list[TrialId]], pd.DataFrame | None]


def ask_until_settled(screen: Sequence[TrialId], ask: Ask) -> bool:
    """Asks some of `screen` in rounds, and says whether that came to an end. The same replies always lead to
    the same rounds."""
    trials: dict[tuple[str, str, str], list[TrialId]] = defaultdict(list)
    for key in screen:
        trials[key.task, key.set, key.question].append(key)
    grids = {name: Grid(tasks.get(name, keys[0].version)) for (name, *_), keys in trials.items()}
    asked, unsettled = dict.fromkeys(trials, 0), list(trials)
    while unsettled := [question for question in unsettled if asked[question] < len(trials[question])]:
        ends = {question: _next_end(asked[question], len(trials[question])) for question in unsettled}
        table = ask(list(tasks.take_turns(trials[one][asked[one] : end] for one, end in ends.items())))
        if table is None:
            return False
        asked |= ends
        done = {question: asked[question] / len(keys) for question, keys in trials.items()}
        unsettled = []
        for name in dict.fromkeys(name for name, *_ in ends):
            verdict = Verdict(grids[name], table[table["task"] == name])
            for question in verdict.questions:
                which = name, question.set, question.question
                if _is_unsettled(verdict, question, done[which]):
                    unsettled.append(which)
    return True


def _next_end(asked: int, total: int) -> int:
    """Two steps at first, and then a third as many again."""
    step = max(8, total // STEPS // 8 * 8)
    if not asked:
        return step if total < 4 * step else 2 * step
    return asked + step * max(1, asked // step // 3)


def _is_unsettled(verdict: Verdict, question: AskedQuestion, share_asked: float) -> bool:
    word = verdict.word.value
    if not question.is_control and verdict.word.reason in ("few trials", "few at a turn"):
        return True
    if word == "yes" and not question.is_control:  # a level can pass while one of its questions falls short
        own = Level.of(question.name, verdict.table.iloc[question.rows])
        if own.lower < CONFIRMED:
            return True
    needed = {name for axis in verdict.grid.axes for one in axis.stage.error_types for name in one.needs}
    if question.is_control and question.set not in needed:
        return False  # one round shows whether it sees the scene
    is_patient = share_asked < PATIENCE or word == "yes" or question.is_control
    return is_patient and question in verdict.fits and _is_in_doubt(verdict.grid, verdict.fits[question])


def _is_in_doubt(grid: Grid, fit: Fitted) -> bool:
    """Whether some finding is not yet sure, and yet may well be large."""
    axes = grid.axes[:-1] if fit.question.is_control else grid.axes
    for place, axis in enumerate(axes):
        belief = fit.marginals[place]
        in_doubt = (belief @ axis.present < SURE) & (belief @ (axis.sizes >= WORTH_FINDING) > UNLIKELY)
        if (axis is grid.axes[-1] or fit.evidence.bears_on(place)) and in_doubt.any():
            return True
    return False

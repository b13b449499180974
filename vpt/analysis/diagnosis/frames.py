"""Diagnoses as tidy frames, to tabulate and to draw."""

from collections.abc import Iterable

import pandas as pd

from vpt.analysis.diagnosis.check import ALPHA
from vpt.analysis.diagnosis.fit import Diagnosis
from vpt.analysis.diagnosis.wording import headline


def weights_table(diagnoses: Iterable[Diagnosis]) -> pd.DataFrame:
    """A row for each model, task and strategy, with its weight and 95% interval."""
    rows = [
        (one.model, one.task, name, *weight)
        for one in diagnoses
        if one.fit
        for name, weight in one.fit.weights.items()
    ]
    return pd.DataFrame(rows, columns=["model", "task", "strategy", "weight", "lower", "upper"])


def verdicts_table(diagnoses: Iterable[Diagnosis]) -> pd.DataFrame:
    """A row for each model and task: the `verdict` in a few words, the `answers` fitted and the check of fit.

    `gap` is the size of the misfit where that is significant.
    """
    rows: list[tuple] = []
    for one in diagnoses:
        if one.fit:
            misfit = one.fit.misfit
            gap = misfit.size if misfit.p < ALPHA else None
            rows.append((one.model, one.task, headline(one), one.fit.answers, gap, misfit.p))
        else:
            rows.append(
                (one.model, one.task, "no scenes" if one.without_scene else headline(one), 0, None, None)
            )
    table = pd.DataFrame(rows, columns=["model", "task", "verdict", "answers", "gap", "p"])
    return table.astype({"gap": float, "p": float})


def fitted_trials(one: Diagnosis) -> pd.DataFrame:
    """The trials fitted, with the chance that the mixture gets each right, `expected`.

    `condition` is what the trial demands, if the task declares that, or else its set.
    """
    condition = one.fitted["set"]
    if demands := one.declared.breakdown.demands:
        demanded = demands(one.fitted)
        condition = demanded if demanded.notna().all() else condition
    return one.fitted.assign(condition=condition)

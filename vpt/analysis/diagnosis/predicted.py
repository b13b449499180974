"""What each strategy would have answered on the trials of a results table."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from vpt import tasks
from vpt.errors import VptError
from vpt.tasks.trial import Trial

_DECIDING = ["task", "set", "question", "options", "target", "scene"]  # all that a prediction depends on
_TRIAL = ["trial_id", "system", "prompt", "file_name", *_DECIDING]

Answers = tuple[str, ...]


class Predicted(NamedTuple):
    trial: Trial
    answers: dict[str, Answers]  # by strategy, without `guess`; empty if the scene does not say enough


def predictions(table: pd.DataFrame) -> tuple[list[Predicted], np.ndarray]:
    """The distinct trials with their predictions, and which of them each row is."""
    which = table.groupby(_DECIDING, sort=False, observed=True, dropna=False).ngroup().to_numpy()
    first = table[_TRIAL].iloc[np.unique(which, return_index=True)[1]]
    rows = zip(*(first[column].tolist() for column in _TRIAL), strict=True)
    trials = (Trial.from_row(dict(zip(_TRIAL, row, strict=True))) for row in rows)
    return [Predicted(trial, _predict(trial)) for trial in trials], which


def error_kinds(table: pd.DataFrame) -> pd.Series:
    """For each wrong answer, the strategies that predict it, joined by "|", or "other" if none does.

    A reply that names no option is "invalid". A right answer and a failed call are "".
    """
    status = table["status"].to_numpy()
    wrong = (status == "answered") & ~table["correct"].fillna(True).to_numpy(bool)
    kinds = np.where(status == "invalid", "invalid", "").astype(object)
    predicted, which = predictions(table[wrong])
    kinds[wrong] = [
        "|".join(name for name, answers in predicted[place].answers.items() if answer in answers) or "other"
        for place, answer in zip(which, table["answer"][wrong].tolist(), strict=True)
    ]
    return pd.Series(kinds, index=table.index, name="error_kind", dtype="str")


def _predict(trial: Trial) -> dict[str, Answers]:
    if trial.task not in tasks.TASKS or not trial.scene:
        return {}
    try:
        answers = {
            name: tasks.predict(trial, name) for name in tasks.strategies(trial.task) if name != "guess"
        }
    except (VptError, LookupError, TypeError, ValueError, AttributeError):
        return {}  # other people's scenes can hold anything
    options = set(trial.options)
    return answers if all(given and options.issuperset(given) for given in answers.values()) else {}

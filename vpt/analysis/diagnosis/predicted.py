"""What each strategy would have answered on the trials of a results table."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from vpt import tasks
from vpt.errors import VptError
from vpt.results.table import RESULT_COLUMNS, TRIAL_COLUMNS
from vpt.tasks.declaration import Answers, Task
from vpt.tasks.trial import DECLARATION, Trial

_DECIDING = ["task", "set", "question", "options", "target", "scene", DECLARATION]  # all that predicts
_NOT_CONDITIONS = {"trial_id", "task", "set", "question", *TRIAL_COLUMNS}


class Predicted(NamedTuple):
    trial: Trial
    answers: dict[str, Answers]  # by strategy, without `guess`; empty if the scene does not say enough


def predictions(table: pd.DataFrame) -> tuple[list[Predicted], np.ndarray]:
    """The distinct trials with their predictions, and which of them each row is."""
    deciding = [column for column in _DECIDING if column in table]
    which = table.groupby(deciding, sort=False, observed=True, dropna=False).ngroup().to_numpy()
    first = table.iloc[np.unique(which, return_index=True)[1]].drop(columns=RESULT_COLUMNS, errors="ignore")
    declared = {name: tasks.declared(name, first) for name in first["task"].unique()}
    conditions = [name for name in first.dropna(axis=1, how="all") if name not in _NOT_CONDITIONS]
    columns = first.to_dict("list")
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    trials = (Trial.from_row(row, conditions) for row in rows)
    return [Predicted(trial, _predict(declared[trial.task], trial)) for trial in trials], which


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


def _predict(task: Task, trial: Trial) -> dict[str, Answers]:
    if not task.sets or not trial.scene:
        return {}
    try:
        answers = {name: task.predict(trial, name) for name in task.all_strategies if name != "guess"}
    except (VptError, LookupError, TypeError, ValueError, AttributeError):
        return {}  # other people's scenes can hold anything
    options = set(trial.options)
    return answers if all(given and options.issuperset(given) for given in answers.values()) else {}

"""Which strategies predict each wrong answer of a results table."""

import numpy as np
import pandas as pd

from vpt import tasks
from vpt.results.table import TRIAL_COLUMNS
from vpt.tasks.task import Answers, NoPrediction, Task
from vpt.tasks.trial import DECLARATION, Trial


def error_kinds(table: pd.DataFrame) -> pd.Series:
    """For each wrong answer, the strategies that predict it, joined by "|", or "other" if none does.

    A reply that names no option is "invalid". A right answer and a failed call are "".
    """
    status = table["status"].to_numpy()
    wrong = (status == "answered") & ~table["correct"].fillna(True).to_numpy(bool)
    kinds = np.where(status == "invalid", "invalid", "").astype(object)
    trials = table.filter(["trial_id", "task", "set", "question", *TRIAL_COLUMNS, DECLARATION])[wrong]
    numbers = trials.groupby(list(trials), sort=False, observed=True, dropna=False).ngroup()
    distinct = trials[~numbers.duplicated().to_numpy()]  # models share trials
    declared = {name: tasks.declared(name, distinct) for name in distinct["task"].unique()}
    predicted = [_predict(declared[row["task"]], Trial.from_row(row)) for row in distinct.to_dict("records")]
    kinds[wrong] = [
        "|".join(name for name, answers in predicted[number].items() if answer in answers) or "other"
        for number, answer in zip(numbers, table["answer"][wrong].tolist(), strict=True)
    ]
    return pd.Series(kinds, index=table.index, name="error_kind", dtype="str")


def _predict(task: Task, trial: Trial) -> dict[str, Answers]:
    try:
        return {name: task.predict(trial, name) for name in task.strategies}
    except NoPrediction:
        return {}

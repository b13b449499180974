"""`vpt.analysis.people`, on top of `vpt.analysis.participants`."""

from collections.abc import Sequence

import pandas as pd

from vpt import tasks
from vpt._compat import curves
from vpt.analysis.names import PEOPLE
from vpt.analysis.participants import MIXED, OUTCOMES, beside_people, people_trials, response_times  # noqa: F401
from vpt.analysis.participants import time_slopes as slopes  # noqa: F401
from vpt.analysis.participants import with_outcome as mark  # noqa: F401

LEVELS = {
    name: one.level
    for task in map(tasks.get, tasks.TASKS)
    for name, one in task.sets.items()
    if one.level and name in (task.people.sets or task.sets)
}


def human_trials(results: pd.DataFrame) -> pd.DataFrame:
    return people_trials(results).drop(columns="outcome").assign(model=PEOPLE)


def count_outcomes(trials: pd.DataFrame, by: str | Sequence[str] = "task") -> pd.DataFrame:
    keys = tasks.as_list(by)
    counts = trials[keys].assign(trials=1, **{name: trials["outcome"] == name for name in OUTCOMES})
    table = counts.groupby(keys).sum()
    if "participant" not in keys:
        table.insert(0, "participants", trials.groupby(keys)["participant"].nunique())
    return table.reset_index()


def mixed_settings(trials: pd.DataFrame) -> list[str]:
    return [str(task) for task, setups in trials.groupby("task")["setup"] if setups.nunique() > 1]


def beside(people: pd.DataFrame, models: pd.DataFrame, by: Sequence[str] = ("task",)) -> pd.DataFrame:
    return beside_people(people, models, by)


def accuracy(trials: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    return curves.accuracy(trials, [*by, "model"], "auto")

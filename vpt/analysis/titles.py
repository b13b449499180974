"""The further columns that figures group and label trials by."""

from collections.abc import Iterable
from functools import cache

import pandas as pd

from vpt import tasks
from vpt.analysis.display import task_order


def for_figures(trials: pd.DataFrame) -> pd.DataFrame:
    """Adds `task_title`, `set_title` and `question_title`, which read as a task declares them and sort in its
    order, and `demand`, such as the Director Task's "Occlusion".

    A turned scene is drawn facing up, so here it gets the `angle` and `disparity` of its plain twin.
    """
    names = sorted(trials["task"].unique(), key=task_order)
    trials = trials.iloc[pd.Categorical(trials["task"], names).argsort(kind="stable")]
    index, trials = trials.index, trials.reset_index(drop=True)
    keys = trials[["task", "set", "question"]].astype(str).fillna("")
    declared = {name: tasks.declared(name, trials) for name in names}
    titles = [
        row for name, task in declared.items() for row in _titles(name, task, keys[keys["task"] == name])
    ]
    columns = ["task_title", "set_title", "question_title"]
    titled = pd.DataFrame(titles, columns=[*keys, *columns], dtype="str")
    titled = titled.astype({name: pd.CategoricalDtype(titled[name].unique()) for name in columns})
    trials[columns] = keys.merge(titled, how="left")[columns]

    demands = [
        task.breakdown.demands(trials[keys["task"] == name])
        for name, task in declared.items()
        if task.breakdown.demands
    ]
    trials["demand"] = pd.concat(demands) if demands else pd.Series(dtype="category")

    is_turned = trials["variant"].astype(str).str.contains("turned=on") & trials["angle"].notna()
    is_turned &= (trials["stimuli"] == "vpt") & trials["task"].isin(tasks.TASKS)
    if is_turned.any():
        trials.loc[is_turned, ["angle", "disparity"]] = list(map(_angles, trials.loc[is_turned, "twin"]))
    return trials.set_axis(index)


def _titles(name: str, task: tasks.Task, keys: pd.DataFrame) -> Iterable[tuple[str, ...]]:
    """Lists the sets and questions that were asked: the task's own first, and then the user's."""
    asked = set(keys[["set", "question"]].drop_duplicates().itertuples(index=False, name=None))
    own = [(set_name, question) for set_name, one in task.sets.items() for question in one.questions]
    for set_name, question in dict.fromkeys([*filter(asked.__contains__, own), *sorted(asked)]):
        known = task.sets.get(set_name)
        title = known.title if known else set_name
        if known and known.is_control and "control" not in title.lower():
            title += " (control)"
        is_alone = not question or (known and known.questions == (question,))
        yield name, set_name, question, task.title, title, title if is_alone else f"{title}, {question}"


@cache
def _angles(trial_id: str) -> tuple[float, float]:
    conditions = tasks.make_trial(trial_id).conditions
    return conditions["angle"], conditions["disparity"]

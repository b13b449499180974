"""Leonard et al.'s published numbers, in the columns of the results table."""

import numpy as np
import pandas as pd

from vpt import tasks
from vpt.analysis.papers import published
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table


def avatar_counts() -> pd.DataFrame:
    """GPT-4o's `correct` and `total` for each `picture`, which is a set, a `target` and an angle.

    `anticlockwise` is the angle as the paper gives it. `angle` runs clockwise, as in every results table.
    """
    counts = _read("leonard_accuracy").rename(columns={"answer": "target"})
    shown = counts.groupby([counts["set"].str.removesuffix("_cot"), "target", "angle"]).ngroup()
    return counts.assign(target=counts["target"].replace("INFRONT", "FRONT"), chance=0.5, picture=shown)


def avatar_replies() -> pd.DataFrame:
    """The counts as a results table: a picture has two options, so its count fixes its ten answers.

    The chain-of-thought counts at 90° and 270° are left out. Those replies chose neither side, and the
    paper's rule scored them by their last word.
    """
    counts = avatar_counts().query("set != 'left_right_cot' or disparity != 90")
    correct = counts.set_index(["set", "target", "angle"])["correct"].to_dict()
    run, results = Run("gpt-4o", "measured", {}), []
    for trial in map(tasks.make_trial, tasks.select("avatar", "paper", sets=list(counts["set"].unique()))):
        if (right := correct.get((trial.set, trial.target, trial.conditions["angle"]))) is not None:
            (wrong,) = set(trial.options) - {trial.target}
            results.append(
                Result(run, trial, Reply(trial.target if trial.conditions["repeat"] <= right else wrong))
            )
    return results_table(results).assign(source="published")


def avatar_times() -> pd.DataFrame:
    """People's mean `rt_ms` for each set and angle. `lower` and `upper` are the ends of the paper's bars."""
    times = _read("leonard_human_rt")
    mean, error = 1000 * times.pop("mean_rt_s"), 1000 * times.pop("error_s")
    return times.assign(rt_ms=mean, lower=mean - error, upper=mean + error)


def _read(name: str) -> pd.DataFrame:
    table = published.read(name).rename(columns={"task": "set", "angle": "anticlockwise"})
    angle = -table["anticlockwise"] % 360
    return table.assign(angle=angle, disparity=np.minimum(angle, 360 - angle))

"""Which run each of a study's runs is compared with, and by how much it differs."""

from contextlib import suppress

import pandas as pd

from vpt.analysis.compare import compare
from vpt.analysis.display import checkpoints, ordered
from vpt.errors import VptError

_ESTIMATE = ["difference", "lower", "upper", "p"]


def ablations(trials: pd.DataFrame) -> pd.DataFrame:
    """Lists each variant's run that has a plain run among these trials: `task`, `model` and `plain`.

    Any other ablation is two names that you give to `vpt.compare`.
    """
    replied = trials.loc[trials["status"] != "failed", ["task", "model", "plain_model"]]
    runs = replied.drop_duplicates().astype("str").rename(columns={"plain_model": "plain"})
    return runs.merge(runs[["task", "model"]].drop_duplicates().rename(columns={"model": "plain"}))


def first_model(trials: pd.DataFrame) -> str | None:
    """Names the default reference: the first of several checkpoints, or else the first plain run."""
    models = ordered(trials.loc[trials["source"] != "human", "model"])
    steps = checkpoints(models).sort_values("step", kind="stable")
    variants = set(ablations(trials)["model"])
    plain = [model for model in models if model not in variants]
    return next(iter([*steps.loc[steps["series"].duplicated(keep=False), "model"], *plain, *models]), None)


def differences(trials: pd.DataFrame, reference: str | None) -> pd.DataFrame:
    """Gives each run's accuracy less its `baseline`'s on each task, by `vpt.compare`.

    The baseline of a variant is its plain run, and of any other run `reference`. A run that shares no scene
    with its baseline has no row. One that leaves some trials unchanged has a second row for the changed ones,
    which `trials` tells apart.
    """
    plain = ablations(trials).set_index(["task", "model"])["plain"].to_dict()
    rows = []
    for task, of_task in trials[trials["source"] != "human"].groupby("task", sort=False):
        for model in ordered(of_task["model"].unique()):
            baseline = plain.get((task, model), reference)
            both = of_task[of_task["model"].isin([baseline, model])]
            source = both.loc[both["model"] == model, "source"].iloc[0]
            with suppress(VptError):  # the reference itself, or no scene in common
                found = compare(str(baseline), model, both).iloc[0]
                names = task, model, source, baseline
                rows.append((*names, "All pairs", found["pairs"], *found[_ESTIMATE]))
                if pd.notna(found["changed_p"]):
                    changed = found[[f"changed_{name}" for name in _ESTIMATE]]
                    rows.append((*names, "Changed trials", found["pairs"] - found["unchanged"], *changed))
    return pd.DataFrame(rows, columns=["task", "model", "source", "baseline", "trials", "pairs", *_ESTIMATE])

"""People's trials: which are kept, their response times, and their accuracy beside models'.

A person is the unit of every estimate here, so a mean is a mean of participants' means.
"""

import json
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from vpt.analysis import curves

PEOPLE = "People"
OUTCOMES = ("time-out", "seen twice", "anticipation", "too slow", "kept")  # the first that applies
LEVELS = {
    "test_1": "Level 1",
    "front_behind": "Level 1",
    **dict.fromkeys(("test_2", "left_right", "six_nine", "m_w"), "Level 2"),
    "test_3": "Level 2, two symbols",  # much slower, so not pooled with the others
}
SLOPE_COLUMNS = ["slope", "lower", "upper", "participants", "trials", "method"]
MIXED = "mixed model"


def human_trials(results: pd.DataFrame) -> pd.DataFrame:
    """People's rows of the results table, with `participant`, `rt_ms`, `showings` and `level`.

    Two sittings under one code are one participant.
    """
    trials = results[results["source"] == "human"]
    return trials.assign(
        participant=[name.removeprefix("human:") for name in trials["model_name"]],
        rt_ms=(1000 * trials["seconds"]).round(6),
        showings=[_showings(transcript) for transcript in trials["transcript"]],
        level=trials["set"].map(LEVELS),
        model=PEOPLE,
    )


def mark(trials: pd.DataFrame, fastest_ms: float = 200, slowest_ms: float | None = None) -> pd.DataFrame:
    """Adds `outcome`, one of OUTCOMES. A time of exactly `fastest_ms` or `slowest_ms` is kept."""
    applies = [
        trials["status"] == "failed",
        trials["showings"] > 1,
        trials["rt_ms"] < fastest_ms,
        trials["rt_ms"] > (np.inf if slowest_ms is None else slowest_ms),
    ]
    return trials.assign(outcome=pd.Categorical(np.select(applies, OUTCOMES[:-1], "kept"), OUTCOMES))


def count_outcomes(trials: pd.DataFrame, by: str | Sequence[str] = "task") -> pd.DataFrame:
    keys = [by] if isinstance(by, str) else list(by)
    counts = trials[keys].assign(trials=1, **{name: trials["outcome"] == name for name in OUTCOMES})
    table = counts.groupby(keys).sum()
    if "participant" not in keys:
        table.insert(0, "participants", trials.groupby(keys)["participant"].nunique())
    return table.reset_index()


def mixed_settings(trials: pd.DataFrame) -> list[str]:
    """The tasks whose sittings differ in more than being different sittings."""
    runs = trials[["task", "settings"]].drop_duplicates()
    setups = pd.Series([str({**json.loads(one), "sitting": 0}) for one in runs["settings"]], runs["task"])
    return [str(task) for task, setup in setups.groupby(level=0) if setup.nunique() > 1]


def response_times(trials: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Columns: `by`, rt_ms (the mean of participants' means), participants, lower, upper (t, 95%)."""
    means = trials.groupby([*by, "participant"], observed=True)["rt_ms"].mean().dropna()
    table = means.groupby(list(by), observed=True).agg(rt_ms="mean", participants="size", error="sem")
    reach = table.pop("error") * stdtrit(table["participants"] - 1.0, 0.975)
    return table.assign(lower=table["rt_ms"] - reach, upper=table["rt_ms"] + reach).reset_index()


def slopes(
    trials: pd.DataFrame, by: Sequence[str] = ("task", "level"), formula: str = "rt_ms ~ disparity"
) -> pd.DataFrame:
    """Milliseconds per degree of disparity, with a 95% interval. `formula` gives the fixed effects.

    Each participant has their own intercept and slope. Where that model cannot be fitted, `method` says so.
    """
    groups = trials.dropna(subset=["rt_ms", "disparity"]).groupby(list(by), observed=True)
    rows = [dict(zip(by, key, strict=True)) | _slope(group, formula) for key, group in groups]
    return pd.DataFrame(rows, columns=[*by, *SLOPE_COLUMNS])


def beside(people: pd.DataFrame, models: pd.DataFrame, by: Sequence[str] = ("task",)) -> pd.DataFrame:
    """Each model's accuracy and people's, on just the trials that both answered, with 95% intervals."""
    keys, rows = [*by, "model"], []
    models = models[models["trial_id"].isin(people["trial_id"])]
    for key, theirs in models.groupby(keys, observed=True):
        row: dict[str, Any] = dict(zip(keys, key, strict=True)) | {"trials": len(theirs)}
        ours = people[people["trial_id"].isin(theirs["trial_id"])]
        for who, table in (("model", accuracy(theirs, [])), ("people", accuracy(ours, []))):
            row |= {f"{who} {part}": table[part].item() for part in ("accuracy", "lower", "upper")}
        rows.append(row)
    return pd.DataFrame(rows)


def accuracy(trials: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """`curves.accuracy` for each model and `by`. People's trials cluster by person, a model's by picture."""
    several = "participant" in trials and trials["participant"].nunique() > 1
    unit = trials["participant"].fillna(trials["file_name"]) if several else trials["file_name"]
    return curves.accuracy(trials.assign(unit=unit), [*by, "model"], "unit")


def _slope(trials: pd.DataFrame, formula: str) -> dict[str, Any]:
    # Importing statsmodels takes a second, which a notebook with no participants need not spend.
    from statsmodels.formula.api import mixedlm, ols

    people = trials.groupby("participant")
    size = {"participants": people.ngroups, "trials": len(trials)}

    def result(slope: float, error: float, df: float, method: str) -> dict[str, Any]:
        reach = error * stdtrit(df, 0.975)
        return size | {"slope": slope, "lower": slope - reach, "upper": slope + reach, "method": method}

    def alone(rows: pd.DataFrame) -> Any:
        fit = ols(formula, rows).fit()
        return fit if fit.df_resid > 0 and fit.model.rank == len(fit.params) else None

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # `method` reports what statsmodels would warn of
        own = [fit for _, rows in people if (fit := alone(rows)) is not None]
        if not own:
            return size | {"method": "too few trials or angles for a slope"}
        if len(own) == 1:
            size = {"participants": 1, "trials": int(own[0].nobs)}
            method = "one participant: least squares, which says nothing of other people"
            return result(own[0].params["disparity"], own[0].bse["disparity"], own[0].df_resid, method)
        # Centred and scaled for the optimiser's sake, which leaves the model the same.
        model = mixedlm(formula, trials, groups="participant", re_formula="~ I(disparity / 90 - 1)")
        try:
            fit = model.fit(method=["bfgs", "nm"], maxiter=400)
            slope, error = fit.fe_params["disparity"], fit.bse_fe["disparity"]
            if fit.converged and np.isfinite([slope, error]).all():
                # statsmodels' own interval is normal, which is too narrow for a handful of people.
                return result(slope, error, people.ngroups - 1, MIXED)
        except (np.linalg.LinAlgError, ValueError):
            pass
    each = pd.Series([fit.params["disparity"] for fit in own])
    size = {"participants": len(own), "trials": int(sum(fit.nobs for fit in own))}
    method = "the mixed model did not converge: mean of participants' own slopes"
    return result(each.mean(), each.sem(), len(own) - 1, method)


def _showings(transcript: Any) -> int:
    """How often the picture was shown. Only vpt's own site records it."""
    try:
        return int(json.loads(transcript)["showings"])
    except (ValueError, KeyError, TypeError):
        return 1

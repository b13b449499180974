"""People's trials of any task: which are kept, their response times, and their accuracy beside models'.

A person is the unit of every estimate here, so a mean is a mean of participants' means.
"""

import json
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from patsy import PatsyError, dmatrices
from scipy.special import stdtrit

from vpt.analysis.accuracy import accuracy, require_columns, without_unused_levels
from vpt.errors import VptError
from vpt.tasks import as_list

OUTCOMES = ("time-out", "seen twice", "anticipation", "too slow", "kept")  # the first that applies
_SLOPE_COLUMNS = ["slope", "lower", "upper", "participants", "trials", "method"]


def people_trials(
    table: pd.DataFrame, fastest_ms: float = 200, slowest_ms: float | None = None
) -> pd.DataFrame:
    """People's rows of a results table, with `rt_ms`, `showings`, `outcome`, `number` and `setup`.

    `number` counts participants in the order of their first rows, and is what to show in place of their code.
    `setup` is a sitting's timing and wording. Two sittings under one code are one participant.
    `outcome` is one of OUTCOMES. A time of exactly `fastest_ms` or `slowest_ms` is kept.
    """
    trials = table[table["source"] == "human"]
    setups = {one: json.dumps(json.loads(one) | {"sitting": None}) for one in trials["settings"].unique()}
    trials = trials.assign(
        rt_ms=(1000 * trials["seconds"]).round(6),
        showings=[_showings(transcript) for transcript in trials["transcript"]],
        number=pd.factorize(trials["participant"])[0] + 1,
        setup=trials["settings"].map(setups),
    )
    applies = [
        trials["status"] == "failed",
        trials["showings"] > 1,
        trials["rt_ms"] < fastest_ms,
        trials["rt_ms"] > (np.inf if slowest_ms is None else slowest_ms),
    ]
    return trials.assign(outcome=pd.Categorical(np.select(applies, OUTCOMES[:-1], "kept"), OUTCOMES))


def response_times(trials: pd.DataFrame, by: str | Sequence[str]) -> pd.DataFrame:
    """Columns: `by`, rt_ms (the mean of participants' means), participants, lower, upper (t, 95%)."""
    keys = require_columns(trials, by)
    timed = trials.dropna(subset="rt_ms")
    means = timed.groupby([*keys, "participant"], observed=True)["rt_ms"].mean()
    table = means.groupby(keys, observed=True).agg(rt_ms="mean", participants="size", error="sem")
    reach = table.pop("error") * stdtrit(table["participants"] - 1.0, 0.975)
    table = table.assign(lower=table["rt_ms"] - reach, upper=table["rt_ms"] + reach)
    return without_unused_levels(table.reset_index())


def time_slopes(
    trials: pd.DataFrame, by: str | Sequence[str] = ("task", "level"), formula: str = "rt_ms ~ disparity"
) -> pd.DataFrame:
    """Milliseconds per degree of disparity, with a 95% interval. `formula` gives the fixed effects.

    Each participant has their own intercept and slope. Where that model cannot be fitted, `method` says so.
    """
    keys = require_columns(trials, by)
    groups = trials.dropna(subset=["rt_ms", "disparity"]).groupby(keys, observed=True)
    rows = [dict(zip(keys, key, strict=True)) | _slope(group, formula) for key, group in groups]
    return pd.DataFrame(rows, columns=[*keys, *_SLOPE_COLUMNS])


def beside_people(
    people: pd.DataFrame, models: pd.DataFrame, by: str | Sequence[str] = ("task",)
) -> pd.DataFrame:
    """Each model's accuracy and people's, on just the trials that both answered, with 95% intervals."""
    keys, same_trial = require_columns(models, [*as_list(by), "model"]), ["task", "stimuli", "trial_id"]
    theirs = models.merge(people[same_trial].drop_duplicates())
    asked = theirs[list(dict.fromkeys([*keys, *same_trial]))].drop_duplicates()
    answers = people.filter([*same_trial, "file_name", "picture", "participant", "correct"])
    # Each answer is repeated for every model, so its text is held as categories.
    names = dict.fromkeys(set(keys) - set(same_trial), "category")
    ours = asked.astype(names).merge(answers, on=same_trial)

    def scores(who: str, trials: pd.DataFrame) -> pd.DataFrame:
        return accuracy(trials, keys).set_index(keys)[["accuracy", "lower", "upper"]].add_prefix(f"{who} ")

    sizes = theirs.groupby(keys, observed=True).size().rename("trials")
    return pd.concat([sizes, scores("model", theirs), scores("people", ours)], axis="columns").reset_index()


def _slope(trials: pd.DataFrame, formula: str) -> dict[str, Any]:
    # Importing statsmodels takes a second, which a notebook with no participants need not spend.
    from statsmodels.regression.linear_model import OLS
    from statsmodels.regression.mixed_linear_model import MixedLM

    trials = trials.reset_index(drop=True)
    try:
        times, design = dmatrices(formula, trials, return_type="dataframe")
    except PatsyError as fault:
        raise VptError(f"Cannot fit {formula!r}: {fault.message}. Correct the formula.") from None
    if "disparity" not in design:
        raise VptError(f"{formula!r} has no slope to report. Add the term `disparity`.")
    person = trials.loc[design.index, "participant"]

    def result(slope: float, error: float, df: float, method: str, used: list[int]) -> dict[str, Any]:
        reach = error * stdtrit(df, 0.975)
        estimate = {"slope": slope, "lower": slope - reach, "upper": slope + reach}
        return estimate | {"participants": len(used), "trials": sum(used), "method": method}

    everyone = person.value_counts().tolist()
    own = [OLS(times.loc[rows.index], rows).fit() for _, rows in design.groupby(person) if _has_slope(rows)]
    own_sizes = [int(fit.nobs) for fit in own]
    if not own:
        return result(np.nan, np.nan, np.nan, "too few trials or angles for a slope", everyone)
    if len(own) == 1:
        (fit,), method = own, "one participant: least squares, which says nothing of other people"
        return result(fit.params["disparity"], fit.bse["disparity"], fit.df_resid, method, own_sizes)

    # Centred and scaled for the optimiser's sake, which leaves the model the same.
    varying = np.column_stack([np.ones(len(design)), design["disparity"] / 90 - 1])
    with warnings.catch_warnings(), suppress(np.linalg.LinAlgError, ValueError):
        warnings.simplefilter("ignore")  # `method` reports what statsmodels would warn of
        fit = MixedLM(times, design, person, varying).fit(method=["bfgs", "nm"], maxiter=400)
        slope, error = fit.fe_params["disparity"], fit.bse_fe["disparity"]
        if fit.converged and np.isfinite([slope, error]).all():
            # statsmodels' own interval is normal, which is too narrow for a handful of people.
            return result(slope, error, len(everyone) - 1, "mixed model", everyone)
    each = pd.Series([fit.params["disparity"] for fit in own])
    method = "the mixed model did not converge: mean of participants' own slopes"
    return result(each.mean(), each.sem(), len(own) - 1, method, own_sizes)


def _has_slope(design: pd.DataFrame) -> bool:
    """Whether one person's trials tell disparity from the other terms, with a trial to spare."""
    return np.linalg.matrix_rank(design.assign(disparity=0)) < np.linalg.matrix_rank(design) < len(design)


def _showings(transcript: Any) -> int:
    """How often the picture was shown. Only vpt's own site records it."""
    try:
        return int(json.loads(transcript)["showings"])
    except (ValueError, KeyError, TypeError):
        return 1

"""`vpt.analysis.director`, on top of `vpt.analysis.prunty_director`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from vpt._compat.curves import with_invalid as scores  # noqa: F401
from vpt.analysis import prunty_director
from vpt.analysis.fit_tables import contrast_table as measured_contrasts  # noqa: F401
from vpt.analysis.fit_tables import regression_table as measured_regression  # noqa: F401
from vpt.analysis.names import PEOPLE
from vpt.analysis.prunty_director import LEVELS, derived_contrasts, fitted_cells  # noqa: F401
from vpt.analysis.published import printed_regression  # noqa: F401

CHANCE = 1 / 16


def prepare(trials: pd.DataFrame) -> pd.DataFrame:
    people = trials["source"] == "human"
    pooled = prunty_director.director_factors(trials.assign(model=trials["model"].mask(people, PEOPLE)))
    return pooled.assign(unit=pooled["shelf"].mask(people, trials.get("participant", trials["model"])))


def fitted_means(cells: pd.DataFrame, by: Sequence[str]) -> pd.Series:
    return expit(cells.groupby(list(by), observed=True)["logit"].mean())


def odds_ratios(cells: pd.DataFrame, factor: str, by: Sequence[str]) -> pd.Series:
    logits = cells.pivot_table("logit", list(by), factor, observed=True)
    return np.exp(logits.iloc[:, 0] - logits.iloc[:, 1])


def error_offsets(trials: pd.DataFrame, adjective: str) -> pd.DataFrame:
    return prunty_director.error_offsets(trials, adjective)[["model", "view", "word", "right", "down"]]

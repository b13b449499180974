"""How sure an accuracy is."""

import re
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vpt.tasks.trial import twin_of

Z = 1.959963984540054  # two-sided 95%

_VARIANTS_IN_FILE = re.compile(r"(--\w+-\w+)+(?=\.\w+$)")
_QUESTION_IN_ID = re.compile(r"(-s\d+-\d+)-\w+$")


def wilson(correct: Any, total: Any) -> tuple[Any, Any]:
    """Wilson's 95% interval, for numbers or arrays. The counts may be fractions, as effective sizes are.

    It is written out because importing statsmodels takes longer than scoring a whole battery.
    """
    share = correct / total
    middle = (correct + Z**2 / 2) / (total + Z**2)
    reach = Z * np.sqrt(total * share * (1 - share) + Z**2 / 4) / (total + Z**2)
    # Rounding can leave a share of 0 or 1 just outside, which an error bar refuses.
    return np.clip(middle - reach, 0, share), np.clip(middle + reach, share, 1)


def design_effect(sums: ArrayLike, sizes: ArrayLike, variance: float) -> float:
    """How many trials are worth one independent trial: the cluster-robust variance over the plain one.

    It takes each cluster's sum and size, and the variance of a single trial. It is never taken to be below 1.
    """
    of_cluster, size = np.asarray(sums, float), np.asarray(sizes, float)
    if variance < 1e-12:  # trials that are all alike say nothing of dependence, so each cluster counts once
        return float((size**2).sum() / size.sum())
    spread = of_cluster - size * of_cluster.sum() / size.sum()
    return max(1.0, float((spread**2).sum() / (size.sum() * variance)))


def picture_name(trial_id: str, file_name: str) -> str:
    """What trials of one picture share. A variant's is its twin's, and a text trial's is its scene's."""
    twin = twin_of(trial_id) if "--" in trial_id else trial_id
    if not file_name:
        found = _QUESTION_IN_ID.search(twin)
        return f"{twin[: found.end(1)]}.png" if found else twin
    return file_name if twin == trial_id else _VARIANTS_IN_FILE.sub("", file_name)

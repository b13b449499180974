"""How sure an accuracy is."""

import re
from typing import Any

import numpy as np

from vpt.tasks.trial import twin_of

Z = 1.959963984540054  # two-sided 95%

_VARIANTS_IN_FILE = re.compile(r"(--\w+-\w+)+(?=\.\w+$)")
_QUESTION_IN_ID = re.compile(r"(-s\d+-\d+)-\w+$")


def wilson(correct: Any, total: Any) -> tuple[Any, Any]:
    """Wilson's 95% interval, for numbers or arrays. The counts may be fractions.

    It is written out because importing statsmodels takes longer than scoring a whole battery.
    """
    share = correct / total
    middle = (correct + Z**2 / 2) / (total + Z**2)
    reach = Z * np.sqrt(total * share * (1 - share) + Z**2 / 4) / (total + Z**2)
    # Rounding can leave a share of 0 or 1 just outside, which an error bar refuses.
    return np.clip(middle - reach, 0, share), np.clip(middle + reach, share, 1)


def clustered(right: np.ndarray, asked: np.ndarray) -> tuple[float, float]:
    """The 95% interval of an accuracy, from each cluster's right answers and trials. See docs/statistics.md.

    It is Wilson's, widened to hold the mean of any distribution of scores that Pearson's test accepts.
    """
    lower, upper = wilson(right.sum(), asked.sum())
    scores, weights = right[asked > 0] / asked[asked > 0], asked[asked > 0] / asked.sum()
    return float(min(lower, _least(scores, weights))), float(max(upper, 1 - _least(1 - scores, weights)))


def _least(scores: np.ndarray, weights: np.ndarray) -> float:
    """The least such mean. By duality, it is the peak of (Σ weight √(score + shift))² / limit - shift."""
    limit = 1 + Z**2 * (weights @ weights)
    low, high = -40.0, 20.0  # the logarithm of the shift
    for _ in range(30):
        middle = (low + high) / 2
        roots = np.sqrt(scores + np.exp(middle))
        is_rising = (weights @ roots) * (weights @ (1 / roots)) > limit
        low, high = (middle, high) if is_rising else (low, middle)
    return max(0.0, (weights @ roots) ** 2 / limit - np.exp(middle))


def picture_name(trial_id: str, file_name: str) -> str:
    """What trials of one picture share. A variant's is its twin's, and a text trial's is its scene's."""
    twin = twin_of(trial_id) if "--" in trial_id else trial_id
    if not file_name:
        found = _QUESTION_IN_ID.search(twin)
        return f"{twin[: found.end(1)]}.png" if found else twin
    return file_name if twin == trial_id else _VARIANTS_IN_FILE.sub("", file_name)

"""How sure an accuracy is."""

from typing import Any

import numpy as np

Z = 1.959963984540054  # two-sided 95%


def wilson(correct: Any, total: Any) -> tuple[Any, Any]:
    """Wilson's 95% interval, for numbers or arrays. The counts may be fractions, as effective sizes are."""
    from statsmodels.stats.proportion import proportion_confint  # slow to import

    lower, upper = proportion_confint(correct, total, method="wilson")
    share = correct / total  # rounding can leave a share of 0 or 1 just outside, which an error bar refuses
    return np.minimum(lower, share), np.maximum(upper, share)

"""How sure an accuracy is."""

from typing import Any

import numpy as np

Z = 1.959963984540054  # two-sided 95%


def wilson(correct: Any, total: Any) -> tuple[Any, Any]:
    """Wilson's 95% interval. Importing statsmodels for it would slow each notebook, and swell a run."""
    share = correct / total
    centre = (correct + Z**2 / 2) / (total + Z**2)
    reach = Z * np.sqrt(total * share * (1 - share) + Z**2 / 4) / (total + Z**2)
    return np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1)

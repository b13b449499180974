"""Which models are checkpoints of one training run, as far as their names tell."""

import re
from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from vpt.analysis.names import is_simulated, ordered

FEWEST = 3  # two names that differ in a number may as well be two sizes or versions


def checkpoints(models: Iterable[str]) -> pd.DataFrame:
    """`model`, `series` and `step`, for each of three or more names that differ in one number alone.

    step-2000 is step 2000 of the series "step-N". A name that fits several series joins the longest.
    """
    steps: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for model in ordered(map(str, models)):
        numbers = [] if is_simulated(model) else re.finditer(r"\d+(\.\d+)?", model)
        for number in reversed(list(numbers)):
            steps[model[: number.start()], model[number.end() :]][model] = float(number[0])
    rows: dict[str, tuple[str, str, float]] = {}
    for (before, after), members in sorted(steps.items(), key=lambda series: -len(series[1])):
        free = {model: step for model, step in members.items() if model not in rows}
        if len(set(free.values())) >= FEWEST:
            rows |= {model: (model, f"{before}N{after}", step) for model, step in free.items()}
    return pd.DataFrame(list(rows.values()), columns=["model", "series", "step"]).astype({"step": float})

"""The mixture's weights as a tidy frame."""

from collections.abc import Iterable

import pandas as pd

from vpt.analysis.diagnosis.fit import Diagnosis


def weights_table(diagnoses: Iterable[Diagnosis]) -> pd.DataFrame:
    """A row for each model, task and strategy, with its weight and 95% interval."""
    rows = [
        (one.model, one.task, name, *weight)
        for one in diagnoses
        if one.fit
        for name, weight in one.fit.weights.items()
    ]
    return pd.DataFrame(rows, columns=["model", "task", "strategy", "weight", "lower", "upper"])

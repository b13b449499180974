"""The old `vpt.analysis.diagnosis_controls`."""

import numpy as np
import pandas as pd

from vpt.analysis.diagnosis.controls import Control

__all__ = ["Control", "is_control_set"]


def is_control_set(table: pd.DataFrame) -> np.ndarray:
    return table["is_control"].to_numpy(bool)

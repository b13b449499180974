"""Leonard et al.'s published numbers, in the columns of the results table."""

import numpy as np
import pandas as pd

from vpt.analysis import published


def avatar_counts() -> pd.DataFrame:
    """GPT-4o's `correct` and `total` for each picture, which is a set, a `target` and an angle.

    `anticlockwise` is the angle as the paper gives it. `angle` runs clockwise, as in every results table.
    """
    counts = _read("leonard_accuracy").rename(columns={"answer": "target"})
    return counts.assign(target=counts["target"].replace("INFRONT", "FRONT"), chance=0.5)


def avatar_times() -> pd.DataFrame:
    """People's mean `rt_ms` for each set and angle. `lower` and `upper` are the ends of the paper's bars."""
    times = _read("leonard_human_rt")
    mean, error = 1000 * times.pop("mean_rt_s"), 1000 * times.pop("error_s")
    return times.assign(rt_ms=mean, lower=mean - error, upper=mean + error)


def _read(name: str) -> pd.DataFrame:
    table = published.read(name).rename(columns={"task": "set", "angle": "anticlockwise"})
    angle = -table["anticlockwise"] % 360
    return table.assign(angle=angle, disparity=np.minimum(angle, 360 - angle))

"""Strategy mixtures for Prunty et al.'s four models, from the Rotating Figure counts recovered from them."""

import math
from functools import cache
from random import Random

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from vpt.analysis import published
from vpt.analysis.diagnosis.check import ALPHA, TOLERANCE
from vpt.analysis.diagnosis.fit import weight_of
from vpt.analysis.diagnosis.mixture import Mixture
from vpt.results.intervals import wilson
from vpt.tasks import rotating
from vpt.tasks.rotating.scene import answers
from vpt.tasks.trial import Trial

BINS = ("0-45", "45-90", "90-135", "135-180")
# `wrong` never scores: the counts can't tell an invalid reply from a wrong answer.
COMPONENTS = (*rotating.STRATEGIES, "guess", "wrong")
SCENES_PER_BIN = 1000
NEAREST, FARTHEST, ROOM = 40, 240, 175  # pixels from the figure; ROOM is to the edge of the floor


@cache
def strategy_accuracies(test: int, question: str) -> pd.DataFrame:
    """Each component's accuracy in the paper's disparity bins, on scenes laid out as the authors' are."""
    name, rows = f"test_{test}", []
    for scene in _scenes(test):
        heading = scene["heading"]
        right = answers(name, question, scene, heading)[0]
        trial = Trial("", "rotating", name, question, "", "", (), right, "", scene)
        given = (strategy.predict(trial) for strategy in rotating.TASK.strategies.values())
        rows.append([BINS[int(heading // 45)], 1, *(one.count(right) / len(one) for one in given)])
    table = pd.DataFrame(rows, columns=["bin", *rotating.STRATEGIES]).groupby("bin").mean().loc[list(BINS)]
    return table.assign(guess=0.25 if test == 3 else 0.5, wrong=0.0)


def fit_published(counts: pd.DataFrame | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each model and question, and the counts with their fitted accuracy (`expected`).

    `gap` is the root mean square of observed less fitted accuracy, and `p` tests it. The weights of the
    other three components are not given, since guessing scores just as a blend of right and wrong does.
    `dip` is the depth of the model's M. `pure_mirror` is mirroring's accuracy, and `pure_mirror_dip` its dip.
    """
    counts = published.read("prunty_rotating_counts") if counts is None else counts
    fits, curves = [], []
    for (test, question, model), cells in counts.groupby(["test", "question", "model"], observed=True):
        cells = cells.sort_values("bin", key=lambda names: names.astype(str).map(BINS.index))
        chances = strategy_accuracies(test, question).loc[cells["bin"]].to_numpy()
        right, total = cells["correct"].to_numpy(), cells["total"].to_numpy()
        seen = np.concatenate([right, total - right])
        mixture = Mixture(np.vstack([chances, 1 - chances]), seen)
        expected, pure = chances @ mixture.weights, chances[:, COMPONENTS.index("mirror")]
        deviance = max(0, 2 * (xlogy(seen, seen / np.tile(total, 2)).sum() - mixture.loglik))
        # Any weight that is not 0 could have been fitted, up to the three that shape a curve of four points.
        shapes = np.linalg.matrix_rank(chances[:, mixture.weights > 1e-4].T - expected, tol=1e-3)
        p = float(chdtrc(len(cells) - min(shapes, 3), deviance))
        gap = float(np.sqrt(np.average((right / total - expected) ** 2, weights=total)))
        mirror, egocentric = (weight_of(mixture, [COMPONENTS.index(n)]) for n in ("mirror", "egocentric"))
        fits.append(
            {"test": test, "question": question, "model": model}
            | dict(zip(("mirror", "mirror_lower", "mirror_upper"), mirror, strict=True))
            | dict(zip(("egocentric", "egocentric_lower", "egocentric_upper"), egocentric, strict=True))
            | {"gap": gap, "p": p, "explained": p >= ALPHA or gap < TOLERANCE}
            | {"dip": dip(right / total), "pure_mirror_dip": dip(pure)}
        )
        lower, upper = wilson(right, total)
        observed = cells.assign(accuracy=right / total, lower=lower, upper=upper)
        curves.append(observed.assign(expected=expected, pure_mirror=pure))
    return pd.DataFrame(fits), pd.concat(curves, ignore_index=True)


def dip(accuracies: pd.Series | np.ndarray) -> float:
    """The depth of the M: accuracy in the two outer disparity bins, less that in the two inner ones."""
    return float(np.dot(accuracies, [0.5, -0.5, -0.5, 0.5])) if len(accuracies) == len(BINS) else math.nan


@cache
def _scenes(test: int) -> list[dict]:
    """The authors' code puts symbols in 60-degree wedges: ahead or behind in Test 1, else 35 degrees aside.

    Headings run from 0 to 180 only, as the other half is its mirror image.
    """
    random, scenes = Random(test), []
    for step in range(len(BINS) * SCENES_PER_BIN):
        heading, first = (step + 0.5) * 45 / SCENES_PER_BIN, step % 2
        side = 35 if first else -35
        wedges = {1: [180 * first], 2: [side], 3: [side, -side]}[test]
        symbols = [_symbol(g, heading, wedge, random) for g, wedge in zip("6m", wedges, strict=False)]
        scenes.append({"heading": heading, "symbols": symbols, "side": "right" if first else "left"})
    return scenes


def _symbol(glyph: str, heading: float, wedge: float, random: Random) -> dict:
    while True:  # uniform by area, in the part of the wedge that is on the floor
        bearing = math.radians(heading + wedge + random.uniform(-30, 30))
        distance = math.sqrt(random.uniform(NEAREST**2, FARTHEST**2))
        x, y = distance * math.sin(bearing), -distance * math.cos(bearing)
        if max(abs(x), abs(y)) <= ROOM:
            lean = random.uniform(-rotating.JITTER, rotating.JITTER)
            return {
                "glyph": glyph,
                "x": rotating.CENTRE + x,
                "y": rotating.CENTRE + y,
                "rotation": heading + lean,
            }

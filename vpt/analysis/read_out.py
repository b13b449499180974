"""What a linear read-out can tell from each layer's activations, on scenes that it has not seen."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler

from vpt.analysis.accuracy import clustered
from vpt.errors import VptError

FOLDS, SHUFFLES, RESAMPLES = 5, 5, 1000
PENALTIES = np.logspace(-4, 3, 15)  # for each feature


def decode(
    activations: Mapping[str, ArrayLike],
    target: ArrayLike,
    groups: ArrayLike | None = None,
    circular: bool = False,
) -> pd.DataFrame:
    """Gives a row for each layer: its held-out `score`, a 95% interval, and the score with `shuffled` labels.

    The score is an accuracy, or with `circular` the median error of an angle, in degrees. The read-out is
    ridge regression, in five balanced folds. Trials of one of the `groups`, such as a scene, are never on
    both sides of a split, and each fold's scaling and penalty are chosen on its own training trials.
    """
    target = np.asarray(target)
    scenes = pd.factorize(np.arange(len(target)) if groups is None else np.asarray(groups))[0]
    if len(scenes) != len(target) or pd.isna(target).any() or (scenes < 0).any():
        raise VptError("Give a target, and a group, for every trial.")
    if len(set(scenes)) < 2 * FOLDS or len(set(target.tolist())) < 2:
        raise VptError(f"A read-out needs at least {2 * FOLDS} groups, and a target that varies.")
    # A label that is rare in a fold is common in its training, which puts a blind read-out below chance.
    strata = target % 360 // 90 if circular else pd.factorize(target)[0]
    if np.unique(strata, return_counts=True)[1].min() < FOLDS:  # too few to balance
        strata = np.zeros(len(target))
    splits = list(StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0).split(target, strata, scenes))
    labels, random = np.array([target] * (1 + SHUFFLES)), np.random.default_rng(0)
    for _, fold in splits:
        labels[1:, fold] = random.permuted(labels[1:, fold], axis=1)
    rows = []
    for layer, values in activations.items():
        values = np.asarray(values, float)
        if len(values) != len(target) or not np.isfinite(values).all():
            raise VptError(f"The layer {layer!r} must have a row of finite numbers for each of the trials.")
        true, *shuffled = _held_out(values.reshape(len(target), -1), labels, splits, circular)
        if circular:
            found = np.median(true), *_median_interval(true, scenes), np.median(shuffled)
        else:
            found = true.mean(), *clustered(np.bincount(scenes, true), np.bincount(scenes)), np.mean(shuffled)
        rows.append((layer, *found))
    return pd.DataFrame(rows, columns=["layer", "score", "lower", "upper", "shuffled"])


def _held_out(
    values: np.ndarray, labels: np.ndarray, splits: list[tuple[np.ndarray, np.ndarray]], circular: bool
) -> np.ndarray:
    """For each row of `labels`, gives each trial's error in degrees, or whether it was classed rightly."""
    if circular:
        radians = np.radians(labels.astype(float))
        coded = np.stack([np.cos(radians), np.sin(radians)], axis=-1)
    else:
        coded = (labels[..., None] == np.unique(labels)).astype(float)
    wanted = np.hstack(list(coded))  # side by side, so that one decomposition serves them all
    predicted = np.empty_like(wanted)
    for train, test in splits:
        scaler = StandardScaler().fit(values[train])
        ridge = RidgeCV(PENALTIES * values.shape[1], alpha_per_target=True)
        ridge.fit(scaler.transform(values[train]), wanted[train])
        predicted[test] = ridge.predict(scaler.transform(values[test]))
    read = np.array(np.hsplit(predicted, len(labels)))
    if circular:
        return abs((np.degrees(np.arctan2(read[..., 1], read[..., 0]) - radians) + 180) % 360 - 180)
    return (read.argmax(-1) == coded.argmax(-1)).astype(float)


def _median_interval(errors: np.ndarray, scenes: np.ndarray) -> np.ndarray:
    """Bootstraps whole scenes."""
    count = scenes.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.percentile([np.median(errors.repeat(times[scenes])) for times in draws], [2.5, 97.5])

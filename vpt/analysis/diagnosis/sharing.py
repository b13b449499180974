"""Questions share their settings unless the replies say otherwise.

The task has a setting of each stage. Each level of it inherits that, and each question inherits its level's,
but any of them may change a stage's sizes or draw the stage afresh. That is a tree, so passing messages up
it and down again gives the exact posterior.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from vpt.analysis.diagnosis.grid import Axis

# The chances that a stage is resized, and that it is drawn afresh.
FOR_LEVEL = (0.05, 0.15)
FOR_QUESTION = (0.05, 0.1)
_DEEPEST = -200  # in log likelihood. Lower would change nothing, and numbers near underflow are slow.
_UNSTEADY = 1e-6  # how much less likely a steady error type is to change


class Level(NamedTuple):
    name: str
    is_control: bool


def borrowed(
    axes: Sequence[Axis], log_likelihoods: Sequence[np.ndarray], levels: Sequence[Level]
) -> list[np.ndarray]:
    """For each question, the chance of each setting given the replies to all the other questions."""
    to_question = [_inheriting(axis, *FOR_QUESTION) for axis in axes]
    from_question = [_along(likelihood(one), to_question) for one in log_likelihoods]
    members = {level: [n for n, one in enumerate(levels) if one == level] for level in levels}
    to_level = {
        level: [_inheriting(axis, *FOR_LEVEL, level.is_control) for axis in axes] for level in members
    }
    from_level = {
        level: _along(_product([from_question[n] for n in own]), to_level[level])
        for level, own in members.items()
    }
    prior = reduce(np.multiply.outer, [axis.prior for axis in axes])
    found = {}
    for level, own in members.items():
        task = _product([prior, *(message for other, message in from_level.items() if other != level)])
        inherited = _along(task, [kernel.T for kernel in to_level[level]])
        for question in own:
            rest = _product([inherited, *(from_question[n] for n in own if n != question)])
            found[question] = _along(rest, [kernel.T for kernel in to_question])
    return [found[n] / found[n].sum() for n in range(len(levels))]


def likelihood(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(logs - logs.max(), _DEEPEST))


def _inheriting(axis: Axis, resized: float, afresh: float, is_control: bool = False) -> np.ndarray:
    """The chance of a child's setting, by its parent's and then its own."""
    changes = resized * axis.resizing + afresh * axis.prior
    changes[:, axis.steady] *= _UNSTEADY
    if not is_control:  # which asks directly, and may be seen rightly all the same
        changes[axis.steady] *= _UNSTEADY
    return changes + np.diag(1 - changes.sum(axis=1))


def _along(values: np.ndarray, kernels: Sequence[np.ndarray]) -> np.ndarray:
    shape = values.shape
    for kernel in kernels:  # each takes the first axis and leaves it last
        values = values.reshape(len(kernel), -1).T @ kernel.T
    return values.reshape(shape)


def _product(factors: Sequence[np.ndarray]) -> np.ndarray:
    product = factors[0]
    for factor in factors[1:]:
        product = product * factor
        product /= product.max()
    return product

"""Turns a formula into columns, with R's names and order. patsy parses it; nothing in it is evaluated."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from patsy import ModelDesc, PatsyError

from vpt.errors import VptError

Term = tuple[str, ...]  # the variables that interact; the intercept has none
MOST_COEFFICIENTS = 1000
_EXAMPLE = "such as 'correct ~ model * visual'"


def parse(formula: str) -> tuple[str, list[Term]]:
    """The outcome, and the terms in R's order: by degree, their variables as the formula first names them."""
    if isinstance(formula, str) and "|" in formula:
        raise VptError("Leave (1 | group) out of the formula, and name random intercepts in groups=[...].")
    try:
        parsed = ModelDesc.from_formula(formula.replace("^", "**"))
    except (PatsyError, AttributeError, TypeError, ValueError, SyntaxError):
        raise VptError(f"Cannot read the formula {formula!r}. Write one {_EXAMPLE}.") from None
    left, right = (
        [tuple(factor.name() for factor in term.factors) for term in side]
        for side in (parsed.lhs_termlist, parsed.rhs_termlist)
    )
    if len(left) != 1 or len(left[0]) != 1 or not right:
        raise VptError(f"The formula needs one outcome, a ~ and at least one term, {_EXAMPLE}.")
    for name in (name for term in left + right for name in term):
        if not name.isidentifier():
            raise VptError(
                f"A formula takes plain column names, not {name!r}. Make the column first, "
                "as a pandas Categorical if it is a factor."
            )
    if any(left[0][0] in term for term in right):
        raise VptError(f"{left[0][0]!r} is on both sides of the formula. Remove it from the right.")
    written = re.findall(r"\w+", formula)
    return left[0][0], sorted((tuple(sorted(term, key=written.index)) for term in right), key=len)


@dataclass(frozen=True)
class Design:
    terms: list[Term]
    levels: dict[str, list[Any]]  # of each factor, the reference first
    means: dict[str, float]  # of each numeric variable

    @classmethod
    def of(cls, terms: list[Term], data: pd.DataFrame) -> "Design":
        """Levels that do not occur are dropped, and a factor with one level drops out of its terms."""
        levels, means = {}, {}
        for name in dict.fromkeys(name for term in terms for name in term):
            column = data[name]
            if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
                if not np.isfinite(column.to_numpy(float)).all():
                    raise VptError(f"{name!r} holds an infinite value. Remove those rows.")
                means[name] = float(column.mean())
            else:
                levels[name] = list(column.astype("category").cat.remove_unused_categories().cat.categories)
        contrasts = {name: len(values) - 1 for name, values in levels.items()} | dict.fromkeys(means, 1)
        varying = (tuple(name for name in term if contrasts[name]) for term in terms)
        design = cls(sorted(dict.fromkeys(varying), key=len), levels, means)
        size = sum(math.prod(contrasts[name] for name in term) for term in design.terms)
        if size > MOST_COEFFICIENTS:
            largest = max(levels, key=lambda name: len(levels[name]))
            raise VptError(
                f"The formula has {size:,} coefficients, as {largest!r} has {len(levels[largest]):,} levels. "
                "Simplify it, or move that column to groups."
            )
        return design

    def matrix(self, rows: pd.DataFrame, coding: str) -> np.ndarray:
        """A row for each of `rows`. A variable that they lack is averaged, its levels weighted equally."""
        blocks = []
        for term in self.terms:
            block = np.ones((len(rows), 1))
            for name in term:
                if name in self.means:
                    part = rows[[name]].to_numpy(float) if name in rows else np.full((1, 1), self.means[name])
                else:
                    codes = self._codes(term, name, coding)[0]
                    known = pd.Index(self.levels[name])
                    part = codes[known.get_indexer(rows[name])] if name in rows else codes.mean(0)[None]
                block = (part[:, :, None] * block[:, None, :]).reshape(len(rows), -1)
            blocks.append(block)
        return np.hstack(blocks)

    def columns(self, coding: str) -> list[tuple[str, str]]:
        """The term and the name of each column."""
        named = self._names(coding)
        return [(":".join(term) or "(Intercept)", ":".join(parts) or "(Intercept)") for term, parts in named]

    def labels(self) -> dict[str, str]:
        """For a reader: `modelo3:questionspatial` is "o3 × spatial". Treatment coding only."""
        labels = {}
        for term, parts in self._names("treatment"):
            levels = (part.removeprefix(name) or name for name, part in zip(term, parts, strict=True))
            labels[":".join(parts) or "(Intercept)"] = " × ".join(levels) or "Intercept"
        return labels

    def _names(self, coding: str) -> Iterator[tuple[Term, tuple[str, ...]]]:
        """Each column's term, and the parts of its name. The first variable's levels change fastest."""
        for term in self.terms:
            parts = [[name] if name in self.means else self._codes(term, name, coding)[1] for name in term]
            for choice in product(*reversed(parts)):
                yield term, choice[::-1]

    def _codes(self, term: Term, name: str, coding: str) -> tuple[np.ndarray, list[str]]:
        """R's rule: contrasts where an earlier term covers the rest of this one, else a column a level."""
        levels = self.levels[name]
        names = [name + (str(level).upper() if isinstance(level, bool) else str(level)) for level in levels]
        identity, rest = np.eye(len(levels)), set(term) - {name}
        earlier = self.terms[: self.terms.index(term)]
        if not rest:  # what is left is the intercept, which any term of factors alone covers
            earlier = [other for other in earlier if set(other) <= set(self.levels)]
        if not any(rest <= set(other) for other in earlier):
            return identity, names
        if coding == "treatment":
            return identity[:, 1:], names[1:]
        return identity[:, :-1] - identity[:, -1:], [f"{name}{i}" for i in range(1, len(levels))]


def grid(levels: Mapping[str, list[Any]]) -> pd.DataFrame:
    """Every combination of these levels, the last factor's changing fastest."""
    rows = pd.DataFrame(list(product(*levels.values())), columns=list(levels))
    return rows.astype({name: pd.CategoricalDtype(values) for name, values in levels.items()})


def independent(matrix: np.ndarray) -> list[int]:
    """The columns that earlier ones do not determine, which are those that lme4 keeps."""
    basis, kept = np.empty((len(matrix), 0)), []
    for index, column in enumerate(matrix.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)
        if (size := np.linalg.norm(rest)) > 1e-7 * np.linalg.norm(column):
            basis = np.column_stack([basis, rest / size])
            kept.append(index)
    return kept


def null_space(matrix: np.ndarray) -> np.ndarray:
    """Orthonormal columns that `matrix`, whose entries are of order 1, sends to zero."""
    _, sizes, directions = np.linalg.svd(matrix, full_matrices=len(matrix) < matrix.shape[1])
    return directions[int((sizes > 1e-7).sum()) :].T

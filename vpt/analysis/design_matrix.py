"""From a regression's formula to its design matrix, which patsy builds, with R's names and order.

A variable, such as `C(angle)` or `I(angle / 90)`, may use only its own row's columns. So it means the same in
the data and in a marginal mean, and a misspelt column is never taken from the caller's variables.
"""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import patsy
from pandas.api.types import is_any_real_numeric_dtype

from vpt.errors import VptError

Term = tuple[str, ...]  # the variables that interact; the intercept has none
_EXAMPLE = "such as 'correct ~ model * visual'"
INTERCEPT = "(Intercept)"
MOST_COEFFICIENTS = 1000


def parse(formula: str) -> tuple[str, list[Term]]:
    """The outcome, and the terms on the right."""
    try:
        parsed = patsy.ModelDesc.from_formula(formula.replace("^", "**"))
    except (patsy.PatsyError, AttributeError, ValueError, SyntaxError):
        raise VptError(f"Cannot read the formula {formula!r}. Write one {_EXAMPLE}.") from None
    left, right = (
        [tuple(factor.name() for factor in term.factors) for term in side]
        for side in (parsed.lhs_termlist, parsed.rhs_termlist)
    )
    if len(left) != 1 or len(left[0]) != 1 or not right:
        raise VptError(f"The formula needs one outcome, a ~ and at least one term, {_EXAMPLE}.")
    outcome = left[0][0]
    if any(outcome in [variable, *columns_in(variable)] for term in right for variable in term):
        raise VptError(f"{outcome!r} is on both sides of the formula. Remove it from the right.")
    return outcome, right


def columns_in(variable: str) -> list[str]:
    """The columns that a variable uses. It is refused if it calls anything that could look beyond a row."""
    if variable.isidentifier():
        return [variable]
    if "|" in variable.partition("(")[0]:
        raise VptError("Leave (1 | group) out of the formula, and name random intercepts in groups=[...].")
    try:
        nodes = list(ast.walk(ast.parse(variable)))
    except SyntaxError:
        raise VptError(f"Cannot read {variable!r} in the formula. Write one {_EXAMPLE}.") from None
    calls = [node.func for node in nodes if isinstance(node, ast.Call)]
    lookups = [node for node in nodes if isinstance(node, ast.Attribute | ast.Subscript)]
    if not set(map(ast.unparse, calls + lookups)) <= _FUNCTIONS:
        raise VptError(
            f"Cannot use {variable!r}: a formula takes columns, C(), I() and NumPy's element-wise functions, "
            "such as np.log(). Make that column first."
        )
    return [node.id for node in nodes if isinstance(node, ast.Name) and node not in calls and node.id != "np"]


def evaluate(variable: str, data: pd.DataFrame) -> pd.Series:
    """A variable's value in each row."""
    if variable in data:
        return data[variable]
    names = {"__builtins__": {}, "np": np, **_HELPERS}
    try:
        with np.errstate(all="ignore"):  # the caller refuses values that are not finite
            return pd.Series(eval(variable, names, dict(data[columns_in(variable)])), data.index)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise VptError(f"Cannot work out {variable}: {error}. Correct the formula.") from None


def _factor(values: pd.Series, reference: Any = None, levels: Sequence[Any] | None = None) -> pd.Series:
    """A formula's `C()`: the values as a Categorical, with the `reference` level first."""
    factor = values.astype("category")
    levels = list(factor.cat.categories if levels is None else levels)
    if reference is not None and reference not in levels:
        raise ValueError(f"{reference!r} is not one of its levels, {levels}")
    return factor.cat.set_categories(sorted(levels, key=lambda level: level != reference))


_HELPERS = {"C": _factor, "I": lambda values: values, "Treatment": lambda reference: reference}
_FUNCTIONS = {*_HELPERS, *(f"np.{name}" for name, f in vars(np).items() if isinstance(f, np.ufunc))}


@dataclass(frozen=True)
class Design:
    terms: list[Term]  # in R's order, by degree
    levels: dict[str, list[Any]]  # of each factor, the reference first
    means: dict[str, float]  # each covariate's value where its columns are at their means

    def matrix(self, rows: pd.DataFrame, coding: str) -> np.ndarray:
        return np.asarray(patsy.dmatrix(self._info(coding), rows))

    def margins(self, factors: list[str], coding: str) -> np.ndarray:
        """A row for each combination of these factors' levels, averaged over the other factors' levels."""
        info, blocks = self._info(coding), []
        size = math.prod(len(self.levels[name]) for name in factors)
        for term in info.terms:  # one at a time, as the grid of all the factors can be huge
            names = [*factors, *(factor.name() for factor in term.factors)]
            rows = self.grid([name for name in names if name in self.levels]).assign(**self.means)
            block = np.asarray(patsy.dmatrix(info.subset([term]), rows))
            blocks.append(block.reshape(size, -1, block.shape[1]).mean(axis=1))
        return np.hstack(blocks)

    def grid(self, factors: list[str]) -> pd.DataFrame:
        """Every combination of these factors' levels, the last factor's changing fastest."""
        levels = {name: self.levels[name] for name in factors}
        rows = list(product(*levels.values()))
        columns = zip(levels, zip(*rows, strict=True), strict=True)
        return pd.DataFrame(
            {name: pd.Categorical(column, levels[name]) for name, column in columns}, range(len(rows))
        )

    def columns(self, coding: str) -> list[tuple[str, dict[str, str]]]:
        """Each column's term, and the level that it takes of each variable ("" for a covariate)."""
        columns = []
        for term, subterms in self._info(coding).term_codings.items():
            term_name = term.name() if term.factors else INTERCEPT
            for subterm in subterms:
                codes = [subterm.contrast_matrices.get(factor) for factor in subterm.factors]
                labels = [[label[1:-1] for label in code.column_suffixes] if code else [""] for code in codes]
                names = [factor.name() for factor in subterm.factors]
                for levels in product(*labels[::-1]):  # the first variable changes fastest
                    columns.append((term_name, dict(zip(names, levels[::-1], strict=True))))
        return columns

    def _info(self, coding: str) -> patsy.DesignInfo:
        factors = {name: patsy.LookupFactor(name) for name in self.means}
        for name, levels in self.levels.items():
            factors[name] = patsy.LookupFactor(name, True, _Coding(coding), tuple(levels))
        terms = [patsy.Term([factors[name] for name in term]) for term in self.terms]
        (info,) = patsy.design_matrix_builders([terms], lambda: iter([self.means | self.levels]), 0)
        return info.subset(terms)  # patsy would put the terms with covariates last


@dataclass(frozen=True)
class _Coding:
    """R's contrasts. patsy's own sum coding differs where a factor needs a column for each level."""

    name: str

    def code_with_intercept(self, levels: list[Any]) -> patsy.ContrastMatrix:
        names = [str(level).upper() if isinstance(level, bool) else level for level in levels]
        return patsy.ContrastMatrix(np.eye(len(levels)), [f"[{name}]" for name in names])

    def code_without_intercept(self, levels: list[Any]) -> patsy.ContrastMatrix:
        full = self.code_with_intercept(levels)
        if self.name == "sum":
            numbers = [f"[{number}]" for number in range(1, len(levels))]
            return patsy.ContrastMatrix(full.matrix[:, :-1] - full.matrix[:, -1:], numbers)
        return patsy.ContrastMatrix(full.matrix[:, 1:], full.column_suffixes[1:])


def build_design(terms: list[Term], data: pd.DataFrame) -> tuple[Design, pd.DataFrame]:
    """The design, and its variables' values in each row. The factor `C(angle)` is called `angle`.

    Levels that do not occur are dropped, and a factor with one level drops out of its terms.
    """
    names, values, levels, means = {}, {}, {}, {}
    for variable in dict.fromkeys(variable for term in terms for variable in term):
        name = names[variable] = re.sub(r"^C\((\w+)(,.*)?\)$", r"\1", variable)
        values[name] = value = evaluate(variable, data)
        if value.isna().any() or value.isin([np.inf, -np.inf]).any():
            raise VptError(f"{variable} is infinite or undefined in some rows. Remove those rows.")
        if is_any_real_numeric_dtype(value):
            values[name] = value.astype(float)
        else:
            values[name] = value.astype("category").cat.remove_unused_categories()
            levels[name] = list(values[name].cat.categories)
    if len(values) < len(names):
        raise VptError("The formula has a column both with and without C(), or in two. Write it one way.")
    for name in values.keys() - levels.keys():
        used = data[list(set(columns_in(name)))]
        if any(column in levels or not is_any_real_numeric_dtype(used[column]) for column in used):
            raise VptError(f"{name} is a number made from a factor. Make it a column of its own first.")
        means[name] = float(evaluate(name, used.mean().to_frame().T).iloc[0])

    sizes = {name: len(found) - 1 for name, found in levels.items()} | dict.fromkeys(means, 1)
    varying = (
        tuple(name for name in values if sizes[name] and name in map(names.get, term)) for term in terms
    )
    design = Design(sorted(dict.fromkeys(varying), key=len), levels, means)
    if (size := sum(math.prod(sizes[name] for name in term) for term in design.terms)) > MOST_COEFFICIENTS:
        largest = max(levels, key=lambda name: len(levels[name]))
        raise VptError(
            f"The formula has {size:,} coefficients, as {largest!r} has {len(levels[largest]):,} levels. "
            "Simplify it, or move that column to groups."
        )
    return design, pd.DataFrame(values, data.index)


def column_name(levels: Mapping[str, str]) -> str:
    """As R spells it, such as `modelo3:questionspatial`."""
    return ":".join(name + level for name, level in levels.items()) or INTERCEPT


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

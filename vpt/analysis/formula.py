"""Reads a regression's formula, and works out its variables, such as `C(angle)` or `I(angle / 90)`.

A variable may use only its own row's columns. So it means the same in the data and in a marginal mean, and a
misspelt column is never taken from the caller's variables.
"""

import ast
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from patsy import ModelDesc, PatsyError

from vpt.errors import VptError

Term = tuple[str, ...]  # the variables that interact; the intercept has none
_EXAMPLE = "such as 'correct ~ model * visual'"


def parse(formula: str) -> tuple[str, list[Term]]:
    """The outcome, and the terms on the right."""
    try:
        parsed = ModelDesc.from_formula(formula.replace("^", "**"))
    except (PatsyError, AttributeError, ValueError, SyntaxError):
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
    names = {
        "__builtins__": {},
        "np": np,
        "C": _factor,
        "I": lambda x: x,
        "Treatment": lambda reference: reference,
    }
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


_FUNCTIONS = {
    "C",
    "I",
    "Treatment",
    *(f"np.{name}" for name, f in vars(np).items() if isinstance(f, np.ufunc)),
}

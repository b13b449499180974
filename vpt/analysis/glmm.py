"""Logistic regression with random intercepts, as lme4's `glmer` fits it (Laplace approximation)."""

import warnings
from collections.abc import Sequence
from typing import Any

import glmm
import numpy as np
import pandas as pd
from scipy import optimize, sparse

from vpt.analysis.accuracy import require_columns
from vpt.analysis.contrasts import CODINGS, Fit
from vpt.analysis.design_matrix import build_design, columns_in, evaluate, independent, null_space, parse
from vpt.errors import VptError, require_choice
from vpt.tasks import as_list

LARGEST_SD = 6.0  # in logits. Beyond it the groups all but fix the outcome, and Laplace's approximation fails
FEWEST_PER_COEFFICIENT = 5


def fit_glmm(
    formula: str,
    data: pd.DataFrame,
    groups: str | Sequence[str] | None = (),
    coding: str = "treatment",
    *,
    total: str | None = None,
) -> Fit:
    """Fits `formula`, such as "correct ~ model * visual", with a random intercept for each of `groups`.

    A row is a trial whose outcome is 0 or 1, or a count of right answers if `total` names the column of
    trials. The formula may use C(), I() and NumPy's element-wise functions.

    A factor's levels are in its Categorical order, or else sorted. `coding` is "treatment" or "sum".
    Whatever had to be done to get a finite result is said in the fit's `notes`.
    """
    require_choice("coding", coding, CODINGS)
    outcome, terms = parse(formula)
    used = [name for term in [(outcome,), *terms] for variable in term for name in columns_in(variable)]
    notes: list[str] = []
    data = _complete_rows(data, [*used, *as_list(groups), *as_list(total)], notes)
    right, asked = _counts(data, outcome, total)
    data, right, asked = data[asked > 0], right[asked > 0], asked[asked > 0]
    design, values = build_design(terms, data)
    notes += [
        f"Only one {name} ({levels[0]}) has trials, so {name} is left out of the regression."
        for name, levels in design.levels.items()
        if len(levels) == 1
    ]

    # Trials that the model cannot tell apart become one count, and a cell is a row of the design.
    cell = _numbered(values)
    members = {name: _numbered(data[[name]]) for name in as_list(groups)}
    keys = np.column_stack([cell, *members.values()])
    _, first, row = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    cells = values.iloc[np.unique(cell, return_index=True)[1]]
    cell, right, asked = cell[first], np.bincount(row, right), np.bincount(row, asked)
    members = {name: member[first] for name, member in members.items()}
    trials = round(asked.sum())

    columns = design.matrix(cells, "treatment")
    if not (kept := independent(columns)):
        raise VptError("Every term of the formula is zero in every row. Give it an intercept.")
    if lost := columns.shape[1] - len(kept):
        notes.append(
            f"Some conditions have no trials or are confounded, so {lost} of the {columns.shape[1]} "
            "coefficients cannot be estimated. They are left out, as are the means and tests that need them."
        )
    if trials < FEWEST_PER_COEFFICIENT * len(kept):
        notes.append(
            f"With {trials} trials for {len(kept)} coefficients, intervals and tests are only rough."
        )
    basis = columns[:, kept] / np.abs(columns[:, kept]).max(axis=0)

    in_cell = np.bincount(cell, asked)
    separated = _separated(basis, np.bincount(cell, right), in_cell)
    if separated.any():
        # Firth's correction in a saturated model, given only to the cells that need it.
        leverage = (np.linalg.qr(basis)[0] ** 2).sum(axis=1)
        extra = (separated * leverage / in_cell)[cell] * asked
        right, asked = right + extra / 2, asked + extra
        notes.append(
            f"In {separated.sum()} of {len(cells)} cells the answers are all right or all wrong, which makes "
            "their log odds infinite. Each was given up to half a right and half a wrong answer. Flagged "
            "estimates rest on that, and their Wald tests can miss a large effect."
        )

    beta, covariance, sds, loglik = _estimate(basis[cell], right, asked, members, trials, notes)
    return Fit(
        formula=formula,
        coding=coding,
        random_sd=sds,
        loglik=loglik,
        trials=trials,
        notes=notes,
        design=design,
        cells=cells,
        separated=separated,
        basis=basis,
        beta=beta,
        covariance=covariance,
    )


def _complete_rows(data: pd.DataFrame, columns: list[str], notes: list[str]) -> pd.DataFrame:
    """These columns, without the rows that lack a value in any."""
    needed = require_columns(data, columns)
    complete = data[needed].dropna()
    if dropped := len(data) - len(complete):
        lacking = " or ".join(name for name in needed if data[name].isna().any())
        if complete.empty:
            raise VptError(f"Every row lacks {lacking}, so there is nothing to fit. Check the selection.")
        notes.append(f"{dropped:,} of {len(data):,} rows lack {lacking}, and are left out.")
    return complete


def _counts(data: pd.DataFrame, outcome: str, total: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The right answers and the trials in each row."""
    try:
        right = evaluate(outcome, data).to_numpy(float)
        asked = data[total].to_numpy(float) if total else np.ones(len(data))
        valid = np.isfinite([right, asked]).all() and not (np.array([right, asked]) % 1).any()
    except (TypeError, ValueError):
        valid = False
    if not valid or (right < 0).any() or (right > asked).any():
        wanted = f"a whole number from 0 to {total!r}" if total else "0 or 1 (or True or False)"
        raise VptError(f"The outcome {outcome!r} must be {wanted} in every row.")
    if not asked.any():
        raise VptError("There are no trials to fit. Check the selection.")
    if right.sum() in (0, asked.sum()):
        raise VptError(
            f"Every answer ({asked.sum():,.0f} in all) is {'right' if right.any() else 'wrong'}, so a "
            "regression has nothing to explain. Report the accuracy and its interval instead."
        )
    return right, asked


def _numbered(rows: pd.DataFrame) -> np.ndarray:
    """The same number, from 0, for rows that are the same."""
    return rows.groupby(list(rows) or np.zeros(len(rows)), observed=True).ngroup().to_numpy()


def _separated(basis: np.ndarray, right: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The cells whose fitted probability goes to 0 or 1. A perfect cell that others pin down is not one."""
    side = (right == asked).astype(int) - (right == 0)
    free, pure = null_space(basis[side == 0]), side != 0
    separated = np.zeros(len(basis), bool)
    if free.size and pure.any():
        # Konis's (2007) linear programme: along the free directions, push out as many pure cells as can be.
        pushes = side[pure, None] * basis[pure] @ free
        count, directions = pushes.shape
        best = optimize.linprog(
            c=np.r_[np.zeros(directions), -np.ones(count)],
            A_ub=sparse.hstack([sparse.csr_array(-pushes), sparse.eye_array(count)]),
            b_ub=np.zeros(count),
            bounds=[(None, None)] * directions + [(0, 1)] * count,
        )
        separated[pure] = best.x[directions:] > 0.5 if best.success else True
    return separated


def _estimate(
    columns: np.ndarray,
    right: np.ndarray,
    asked: np.ndarray,
    members: dict[str, np.ndarray],
    trials: int,
    notes: list[str],
) -> tuple[np.ndarray, np.ndarray, dict[str, float], float]:
    """Coefficients, their covariance, SDs and log-likelihood, giving up any group that cannot be fitted."""
    live = dict(members)

    def give_up(name: str, why: str) -> None:
        del live[name]
        notes.append(f"The random intercept of {name} is held at zero, because {why}.")

    for name, member in members.items():
        if member.max() == 0:
            give_up(name, "it has only one level")
        elif member.max() + 1 == trials:
            give_up(name, "each of its levels has only one trial")
    while True:
        result = _laplace(columns, right, asked, list(live.values()))
        sound = result.converged and np.isfinite(result.vcov).all() and (np.diag(result.vcov) > 0).all()
        sds = {name: float(np.sqrt(v[0])) for name, v in zip(live, result.varcorr, strict=False)}
        if sound and max(sds.values(), default=0) <= LARGEST_SD:
            break
        if not live:
            raise VptError("The regression did not converge. Try a simpler formula, or more trials.")
        give_up(
            max(live, key=lambda name: np.nan_to_num(sds.get(name, 0))),
            "the fit diverges with it, as happens when the answers within a level nearly always agree. Its "
            "trials count as independent, so the standard errors may be too small",
        )
    notes += [f"The random variance of {name} is estimated at zero." for name in live if sds[name] < 1e-4]
    return result.beta, result.vcov, dict.fromkeys(members, 0.0) | sds, float(result.loglik)


def _laplace(columns: np.ndarray, right: np.ndarray, asked: np.ndarray, members: list[np.ndarray]) -> Any:
    """Fits the model with the `glmm` package, under our own names, so no user's text reaches its parser."""
    # A row's right and wrong answers go in apart: glmm refuses as many coefficients as rows, and the
    # likelihood is then that of single trials.
    weights = np.r_[right, asked - right]
    used = np.flatnonzero(weights > 0)
    rows, outcome = used % len(right), (used < len(right)).astype(float)
    fixed = {f"x{i}": column[rows] for i, column in enumerate(columns.T)}
    random = {f"g{i}": pd.Categorical(member[rows]) for i, member in enumerate(members)}
    formula = " + ".join(["y ~ 0", *fixed, *(f"(1 | {name})" for name in random)])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", glmm.DiagnosticWarning)  # the caller checks the result itself
        return glmm.fit({"y": outcome, **fixed, **random}, formula, "binomial", weights=weights[used])

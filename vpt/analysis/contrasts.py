"""What a fitted regression says: coefficients, Wald tests, marginal means and contrasts, as R's car and
emmeans give them. Each is a set of linear functions of the coefficients.

A row that the data cannot determine is left out. A row is `flagged` if it rests on cells that are all right
or all wrong, or if missing cells change its meaning.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit, ndtr, ndtri

from vpt.analysis.design_matrix import Design, column_name, independent, null_space
from vpt.errors import VptError, require_choice
from vpt.tasks import as_list

CODINGS = ("treatment", "sum")
Names = str | Sequence[str]


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted regression, from `fit_glmm`. Read `notes` before quoting it."""

    formula: str
    coding: str
    random_sd: dict[str, float]
    loglik: float  # of the single trials, even if they came as counts
    trials: int
    notes: list[str]
    design: Design = field(repr=False)
    cells: pd.DataFrame = field(repr=False)  # the combinations of predictors that have trials
    separated: np.ndarray = field(repr=False)  # for each cell
    basis: np.ndarray = field(repr=False)  # the cells' logits are basis @ beta, whatever the coding
    beta: np.ndarray = field(repr=False)
    covariance: np.ndarray = field(repr=False)

    @property
    def description(self) -> str:
        """Says what was fitted, for a caption: the formula, the reference levels and the notes."""
        groups = "".join(f" + (1 | {name})" for name in self.random_sd)
        firsts = "; ".join(f"{name} {levels[0]}" for name, levels in self.design.levels.items())
        references = [f"Reference levels: {firsts}."] if firsts and self.coding == "treatment" else []
        return " ".join([f"Logistic regression, {self.formula}{groups}.", *references, *self.notes])

    @property
    def coefficients(self) -> pd.DataFrame:
        """term, estimate, se, z, p, flagged"""
        names = [column_name(levels) for _, levels in self.design.columns(self.coding)]
        rows = np.eye(len(names))[self._kept]
        estimate, se = self._evaluate(rows / self._scale)
        z = estimate / se
        values = {"estimate": estimate, "se": se, "z": z, "p": 2 * ndtr(-abs(z))}
        return pd.DataFrame(
            {"term": [names[i] for i in self._kept], **values, "flagged": self._flagged(rows)}
        )

    def recoded(self, coding: str) -> "Fit":
        """The same fit under the other coding, which changes `coefficients` and `anova` and nothing else."""
        require_choice("coding", coding, CODINGS)
        return replace(self, coding=coding)

    def anova(self) -> pd.DataFrame:
        """Type III Wald tests: term, chi2, df, p, flagged.

        Under treatment coding a term is tested at the other factors' reference levels; under sum coding,
        averaged over their levels.
        """
        terms = np.array([term for term, _ in self.design.columns(self.coding)])
        identity = np.eye(len(terms))
        tests = [{"term": str(t), **self._wald(identity[terms == t])} for t in dict.fromkeys(terms)]
        return _determined(pd.DataFrame(tests), [test["df"] > 0 for test in tests], "test")

    def emmeans(self, factors: Names = ()) -> pd.DataFrame:
        """Marginal means: the factors, prob, se, lower, upper (95%), flagged.

        Other factors are averaged with equal weights on the logit scale, at a random intercept of zero.
        """
        table, rows = self._margins(as_list(factors))
        logit, se = self._evaluate(rows)
        prob, reach = expit(logit), ndtri(0.975) * se
        table = table.assign(prob=prob, se=se * prob * (1 - prob), lower=expit(logit - reach))
        table = table.assign(upper=expit(logit + reach), flagged=self._flagged(rows))
        return _determined(table, self._estimable(rows), "marginal mean")

    def simple_effects(self, factor: str, by: Names = ()) -> pd.DataFrame:
        """The joint test of `factor` at each level of `by`: those factors, chi2, df, p, flagged."""
        table, families = self._families(factor, by)
        tests = pd.DataFrame([self._wald(means[1:] - means[0]) for means in families])
        return _determined(table.join(tests), tests["df"] > 0, "simple effect")

    def contrasts(self, factor: str, by: Names = ()) -> pd.DataFrame:
        """Each pair of levels of `factor`, at each level of `by`: those factors, level_1, level_2,
        odds_ratio (of level_1 over level_2), se (on that scale), lower, upper, z, p, flagged.

        p and the 95% interval are Bonferroni-adjusted for the pairs within one level of `by`.
        """
        table, families = self._families(factor, by)
        levels = self.design.levels[factor]
        first, second = np.array(list(combinations(range(len(levels)), 2))).T
        family = np.repeat(np.arange(len(table)), len(first))
        rows = (families[:, first] - families[:, second]).reshape(len(family), -1)
        estimable = self._estimable(rows)
        size = np.bincount(family, estimable)[family].clip(min=1)
        difference, se = self._evaluate(rows)
        z = np.divide(difference, se, out=np.zeros(len(se)), where=se > 0)
        reach = ndtri(1 - 0.025 / size) * se
        with np.errstate(over="ignore"):
            ratio, lower, upper = np.exp([difference, difference - reach, difference + reach])
        table = table.iloc[family].assign(
            level_1=[levels[i] for i in first] * len(table),
            level_2=[levels[i] for i in second] * len(table),
            odds_ratio=ratio,
            se=ratio * se,
            lower=lower,
            upper=upper,
            z=z,
            p=np.minimum(1, size * 2 * ndtr(-abs(z))),
            flagged=self._flagged(rows),
        )
        return _determined(table, estimable & (se > 0), "contrast")

    def _margins(self, factors: list[str]) -> tuple[pd.DataFrame, np.ndarray]:
        for name in factors:
            require_choice("factor", name, self.design.levels)
        if len(set(factors)) < len(factors):
            raise VptError(f"Name each factor once, not {', '.join(factors)}.")
        return self.design.grid(factors), self.design.margins(factors, self.coding) / self._scale

    def _families(self, factor: str, by: Names) -> tuple[pd.DataFrame, np.ndarray]:
        table, rows = self._margins([*as_list(by), factor])
        if (size := len(self.design.levels[factor])) == 1:
            raise VptError(f"Only one {factor} has trials, so there is nothing to compare it with.")
        families = table[::size].drop(columns=factor).reset_index(drop=True)
        return families, rows.reshape(-1, size, rows.shape[1])

    def _wald(self, rows: np.ndarray) -> dict[str, Any]:
        """Tests as much of the hypothesis `rows @ coefficients = 0` as the data determine."""
        whole = rows[independent(rows.T)]
        rows = null_space((whole @ self._unknown).T).T @ whole
        weights = rows @ self._transform
        value = weights @ self.beta
        chi2 = float(value @ np.linalg.solve(weights @ self.covariance @ weights.T, value))
        flagged = len(rows) < len(whole) or bool(self._flagged(rows).any())
        return {"chi2": chi2, "df": len(rows), "p": float(chdtrc(len(rows), chi2)), "flagged": flagged}

    def _evaluate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = rows @ self._transform
        return weights @ self.beta, np.sqrt(((weights @ self.covariance) * weights).sum(axis=1))

    def _estimable(self, rows: np.ndarray) -> np.ndarray:
        return np.linalg.norm(rows @ self._unknown, axis=1) < 1e-6

    def _flagged(self, rows: np.ndarray) -> np.ndarray:
        return np.linalg.norm(rows @ self._unsupported, axis=1) > 1e-6

    @cached_property
    def _scale(self) -> np.ndarray:
        """Each column's largest value. Dividing by it frees the tolerances from a covariate's unit."""
        largest = np.abs(self.design.matrix(self.cells, self.coding)).max(axis=0)
        return np.where(largest > 0, largest, 1)

    @cached_property
    def _matrix(self) -> np.ndarray:
        return self.design.matrix(self.cells, self.coding) / self._scale

    @cached_property
    def _kept(self) -> list[int]:
        return independent(self._matrix)

    @cached_property
    def _unknown(self) -> np.ndarray:
        return null_space(self._matrix)

    @cached_property
    def _unsupported(self) -> np.ndarray:
        return null_space(self._matrix[~self.separated])

    @cached_property
    def _transform(self) -> np.ndarray:
        """From `beta` to this coding's coefficients, with zeros for those left out."""
        transform = np.zeros((self._matrix.shape[1], len(self.beta)))
        transform[self._kept] = np.linalg.lstsq(self._matrix[:, self._kept], self.basis)[0]
        return transform


def _determined(table: pd.DataFrame, keep: Any, what: str) -> pd.DataFrame:
    if not np.any(keep):
        raise VptError(f"Too many conditions have no trials for any such {what}. Run them, or drop a term.")
    return table[np.asarray(keep)].reset_index(drop=True)

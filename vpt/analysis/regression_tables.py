"""A fitted regression as the tables that a paper prints."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from vpt.analysis.contrasts import Fit
from vpt.analysis.design_matrix import INTERCEPT, column_name
from vpt.analysis.display import display_name
from vpt.errors import VptError

COEFFICIENT, WALD, RANDOM = "Coefficient", "Wald χ², treatment", "Random variance"
Contrast = tuple[str, Sequence[str]]  # a factor of two levels, and the factors within which it is compared


def regression_table(fit: Fit) -> pd.DataFrame:
    """Coefficients, Type III tests under treatment and sum coding, and random variances."""
    coefficients = fit.recoded("treatment").coefficients.rename(columns={"estimate": "value"})
    parts = [coefficients.assign(panel=COEFFICIENT, term=coefficients["term"].map(_term_names(fit)))]
    for coding in ("treatment", "sum"):
        with suppress(VptError):  # too many empty cells, as the fit's notes say
            tests = fit.recoded(coding).anova().rename(columns={"chi2": "value"})
            terms = tests["term"].replace(INTERCEPT, "Intercept").str.replace(":", " × ")
            parts.append(tests.assign(panel=f"Wald χ², {coding}", term=terms))
    for group, sd in fit.random_sd.items():
        held = any(f"{group} is held at zero" in note for note in fit.notes)
        parts.append(pd.DataFrame([{"panel": RANDOM, "term": group, "value": sd**2, "flagged": held}]))
    columns = ["panel", "term", "value", "se", "z", "df", "p", "flagged"]
    return pd.concat(parts, ignore_index=True).reindex(columns=columns).astype({"df": "Int64"})


def effect_table(fit: Fit, factor: str) -> pd.DataFrame:
    """The marginal mean at each level of `factor`, and the test that they are equal, within the others."""
    by = [name for name in reversed(fit.design.levels) if name != factor]
    means = fit.emmeans([*by, factor]).assign(formula=fit.formula)
    rows = by or ["formula"]
    table = means.pivot(index=rows, columns=factor, values="prob").rename(columns=str)
    flagged = means.groupby(rows, observed=True)["flagged"].any() | table.isna().any(axis="columns")
    tests = fit.simple_effects(factor, by).assign(formula=fit.formula).set_index(rows)
    table = table.join(tests[["chi2", "df", "p"]]).astype({"df": "Int64"}).assign(flagged=flagged)
    return table.rename(columns={"chi2": "χ²"}).rename_axis(columns=None).reset_index()


def contrast_table(fit: Fit, comparisons: Sequence[Contrast]) -> pd.DataFrame:
    """Two levels' marginal means and their odds ratio. What the fit cannot determine is left out."""
    parts = []
    for factor, within in comparisons:
        by = [name for name in within if name in fit.design.levels]
        with suppress(VptError):
            means = fit.emmeans([*by, factor]).rename(columns={factor: "level"})[[*by, "level", "prob"]]
            tests = fit.contrasts(factor, by)
            for level, column in (("level_1", "first"), ("level_2", "second")):
                tests = tests.merge(means.rename(columns={"level": level, "prob": column}), how="left")
            tests["contrast"] = [f"{factor}: {a} / {b}" for a, b in tests[["level_1", "level_2"]].to_numpy()]
            parts.append(tests.assign(within=describe_rows(tests[by])))
    columns = ["contrast", "within", "first", "second", "odds_ratio", "lower", "upper", "se", "z", "p"]
    table = pd.concat(parts or [pd.DataFrame()], ignore_index=True).reindex(columns=[*columns, "flagged"])
    return table.rename(columns={"odds_ratio": "odds ratio", "se": "SE"})


def describe_rows(levels: pd.DataFrame) -> list[str]:
    """Each row in words, such as "o3, view director"."""
    return [
        ", ".join(
            display_name(level) if name == "model" else f"{name} {level}" for name, level in row.items()
        )
        for _, row in levels.iterrows()
    ]


def _term_names(fit: Fit) -> dict[str, str]:
    """Each coefficient's name for a reader: `modelo3:questionspatial` is "o3 × spatial".

    A level comes with its factor's name if it is no word, or if two factors have a level of the same name.
    """
    every = [str(level) for levels in fit.design.levels.values() for level in levels]
    distinct = len(set(every)) == len(every)

    def label(name: str, level: str) -> str:
        if name not in fit.design.levels:
            return name
        return level if distinct and level in fit.design.levels[name] else f"{name}: {level}"

    return {
        column_name(levels): " × ".join(label(*pair) for pair in levels.items()) or "Intercept"
        for _, levels in fit.design.columns("treatment")
    }

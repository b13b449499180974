"""The Director Task's tables: derived from Prunty et al.'s coefficients, and for the models run here."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from vpt.analysis import curves, published, style
from vpt.analysis.inference import Fit
from vpt.analysis.rotating import regression_table
from vpt.errors import VptError
from vpt.tasks.director import ADJECTIVES, CELLS, SUPERLATIVES

CHANCE = 1 / len(CELLS)
LEVELS = {  # the paper's reference level first
    "format": ("ascii", "image"),
    "visual": ("shared", "different"),
    "spatial": ("shared", "different"),
    "adjective": ADJECTIVES,
    "view": ("participant", "director"),
}
Comparison = tuple[str, Sequence[str]]  # a factor of two levels, and the factors within which it is compared

_PRINTED_FACTORS = {"Model": "model", "Format": "format", "Visual PT": "visual", "Spatial PT": "spatial"}
_PRINTED_FACTORS |= {"Rel. Adj": "adjective", "Persp. Reversal": "view"}
_PRINTED_LEVELS = {"Spatial": "vertical", "Director POV": "director"}


def prepare(trials: pd.DataFrame) -> pd.DataFrame:
    """Adds `spatial`, `shelf`, and `unit`, within which trials are not independent: a shelf, or a person.

    All people become one model, "People". Outside the default set a model's name also gives the set, so
    that nothing grouped by model pools two system prompts.
    """
    people = trials["source"] == "human"
    model = trials["model"].mask(people, "People")
    model = model.where(trials["set"] == "explained", model + " [" + trials["set"] + "]")
    # An id without its set and format names the shelf. Other people's ids have no such parts.
    ours = trials["trial_id"].str.extract(r"^director-(v\d+)-\w+-(s\d+-\d+)-\w+$")
    shelf = trials["stimuli"] + "/" + (ours[0] + ours[1]).fillna(trials["trial_id"])
    spatial = trials["adjective"].map(dict.fromkeys(ADJECTIVES, "shared") | {"horizontal": "different"})
    trials = trials.assign(spatial=spatial, shelf=shelf, unit=shelf.mask(people, trials["model"]))
    factors = {
        name: pd.Categorical(trials[name].where(trials[name].isin(levels)), levels)
        for name, levels in LEVELS.items()
    }
    return trials.assign(model=pd.Categorical(model, style.ordered(model)), **factors)


def scores(trials: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Observed accuracy with its interval, and the share of invalid replies."""
    return curves.with_invalid(trials, by)


def fitted_cells(number: int) -> pd.DataFrame:
    """The `logit` of every cell of Table 15, 17, 19 or 21: the sum of the printed coefficients that apply."""
    printed = published.prunty_table(number).query("panel == 'coefficient'")
    terms = [_conditions_of(term) for term in printed["term"]]
    levels = {
        factor: [level for level in known if level == known[0] or {factor: level} in terms]
        for factor, known in {"model": style.PAPER_MODELS, **LEVELS}.items()
        if any(factor in term for term in terms)
    }
    cells = [dict(zip(levels, cell, strict=True)) for cell in product(*levels.values())]
    applies = np.array([[term.items() <= cell.items() for term in terms] for cell in cells])
    table = pd.DataFrame(cells).astype({name: pd.CategoricalDtype(found) for name, found in levels.items()})
    return table.assign(logit=applies @ printed["estimate"].to_numpy())


def fitted_means(cells: pd.DataFrame, by: Sequence[str]) -> pd.Series:
    """Marginal means as the paper takes them: logits are averaged, then turned into probabilities."""
    return expit(cells.groupby(list(by), observed=True)["logit"].mean())


def odds_ratios(cells: pd.DataFrame, factor: str, by: Sequence[str]) -> pd.Series:
    """The odds at the factor's first level over those at its second."""
    logits = cells.pivot_table("logit", list(by), factor, observed=True)
    return np.exp(logits.iloc[:, 0] - logits.iloc[:, 1])


def derived_contrasts(cells: pd.DataFrame, comparisons: Sequence[Comparison], number: int) -> pd.DataFrame:
    """Table 3, 14, 16, 18 or 20 from `cells`, beside the printed values. `comparisons` are in its order."""
    parts = []
    for factor, by in comparisons:
        means = fitted_means(cells, [*by, factor]).unstack()
        parts.append(_rows(factor, means).assign(**{"odds ratio": odds_ratios(cells, factor, by).array}))
    derived = pd.concat(parts, ignore_index=True)
    names = {"emm_1": "first", "shared": "first", "emm_2": "second", "different": "second"}
    printed = published.prunty_table(number).rename(columns=names | {"odds_ratio": "odds ratio", "se": "SE"})
    if len(printed) != len(derived):
        raise VptError(f"Table {number} has {len(printed)} rows, but these comparisons make {len(derived)}.")
    table = derived[["contrast", "within"]].copy()
    for column in ("first", "second", "odds ratio"):
        table[f"{column} derived"], table[f"{column} printed"] = derived[column], printed[column]
    return table.join(printed.filter(["SE", "z", "p"]).add_suffix(" printed"))


def measured_contrasts(fit: Fit, comparisons: Sequence[Comparison]) -> pd.DataFrame:
    """The same table from a fit. What the trials cannot determine is left out, so it may be empty."""
    parts = []
    for factor, by in comparisons:
        with suppress(VptError):
            tests = fit.contrasts(factor, by).set_index(list(by))
            means = fit.emmeans([*by, factor]).pivot(index=list(by), columns=factor, values="prob")
            tests = tests[["odds_ratio", "lower", "upper", "se", "z", "p", "flagged"]]
            rows = _rows(factor, means.reindex(index=tests.index, columns=LEVELS[factor]))
            parts.append(rows.join(tests.reset_index(drop=True)))
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return table.rename(columns={"odds_ratio": "odds ratio", "se": "SE"})


def printed_regression(number: int) -> pd.DataFrame:
    """Table 15, 17, 19 or 21 as printed, in one column of values."""
    table = published.prunty_table(number)
    panels = {"coefficient": "Coefficient", "wald": "Wald χ², treatment", "random": "Random variance"}
    return table.assign(
        panel=table["panel"].map(panels),
        value=table["estimate"].fillna(table["chisq"]).fillna(table["variance"]),
        df=table["df"].astype("Int64"),
    )[["panel", "term", "value", "se", "z", "df", "p"]]


def measured_regression(fit: Fit) -> pd.DataFrame:
    """The same table from a fit. Its terms name their factors, as two factors have a level "different"."""
    labels, terms = fit.design.labels(), {}
    for term, column in fit.design.columns("treatment")[1:]:
        factors = term.split(":")
        levels = labels[column].rsplit(" × ", len(factors) - 1)
        terms[column] = " × ".join(map(": ".join, zip(factors, levels, strict=True)))
    table, columns = regression_table(fit), fit.recoded("treatment").coefficients["term"]
    table.loc[columns.index, "term"] = columns.map(terms).fillna("Intercept")
    return table


def error_offsets(trials: pd.DataFrame, adjective: str) -> pd.DataFrame:
    """A row for each wrong answer that names a cell: model, view, `word` (the superlative spoken), and how
    many columns `right` and rows `down` of the right answer it lies, as the participant sees the shelf."""
    wrong = trials[(trials["adjective"] == adjective) & ~trials["correct"]]
    wrong = wrong[wrong["answer"].isin(CELLS) & wrong["target"].isin(CELLS)]
    answer, target = (wrong[name].map(CELLS.index).astype(int) for name in ("answer", "target"))
    word = wrong["prompt"].str.extract(f"({'|'.join(SUPERLATIVES[adjective])})")[0]
    offsets = {"right": answer % 4 - target % 4, "down": answer // 4 - target // 4}
    # The scene has the word even where a user's own prompt has translated it.
    word = wrong["scene"].str.extract(r'"superlative": ?"(\w+)"')[0].fillna(word)
    return wrong[["model", "view"]].assign(word=word, **offsets).dropna()


def _conditions_of(term: str) -> dict[str, str]:
    """The term "Model: o3 × Format: Image" applies where model is o3 and format is image."""
    pairs = (part.split(": ") for part in term.split(" × ") if part != "Intercept")
    return {_PRINTED_FACTORS[name]: _PRINTED_LEVELS.get(level, level.lower()) for name, level in pairs}


def _rows(factor: str, means: pd.DataFrame) -> pd.DataFrame:
    """`means` has a row for each context, and a column for each of the two levels of `factor`."""
    within = [
        ", ".join(style.name(level) if name == "model" else f"{name} {level}" for name, level in row.items())
        for row in means.index.to_frame().to_dict("records")
    ]
    contrast = f"{factor}: {' / '.join(LEVELS[factor])}"
    first, second = means.to_numpy(float).T
    return pd.DataFrame({"contrast": contrast, "within": within, "first": first, "second": second})

"""Prunty et al.'s Director results, as their printed coefficients imply them, and trials in their terms."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from vpt.analysis.accuracy import pictures
from vpt.analysis.display import PAPER_MODELS, ordered
from vpt.analysis.papers import published
from vpt.analysis.regression_tables import Contrast, describe_rows
from vpt.errors import require_choice
from vpt.tasks.director import ADJECTIVES, CELLS, SUPERLATIVES

LEVELS = {  # the paper's reference level first
    "format": ("ascii", "image"),
    "visual": ("shared", "different"),
    "spatial": ("shared", "different"),
    "adjective": ADJECTIVES,
    "view": ("participant", "director"),
}
REGRESSIONS = {
    15: "model × format × visual, from the director's view and without horizontal adjectives",
    17: "model × adjective × visual + format, from the director's view and without horizontal adjectives",
    19: "model × spatial × view + format, on visual-shared trials with a spatial adjective",
    21: "model × visual × spatial + format, on spatial adjectives from the director's view",
}
_BY_MODEL = [("visual", ["model"]), ("spatial", ["model"])]
CONTRASTS: dict[int, tuple[int, Sequence[Contrast]]] = {  # a table's regression, and its rows in order
    3: (21, _BY_MODEL),
    14: (15, [("visual", ["format"]), ("format", ["visual"]), ("visual", ["model"]), ("format", ["model"])]),
    16: (17, [("visual", ["model", "adjective"])]),
    18: (19, [("spatial", ["model", "view"])]),
    20: (21, [("visual", ["spatial"]), ("spatial", ["visual"]), *_BY_MODEL]),
}
_PRINTED_FACTORS = {"Model": "model", "Format": "format", "Visual PT": "visual", "Spatial PT": "spatial"}
_PRINTED_FACTORS |= {"Rel. Adj": "adjective", "Persp. Reversal": "view"}
_PRINTED_LEVELS = {"Spatial": "vertical", "Director POV": "director"}


def director_factors(trials: pd.DataFrame) -> pd.DataFrame:
    """Adds the paper's factors in its order, `spatial` among them, and the `shelf` that all sets share.

    Outside the default set a model's name also gives the set, so that nothing pools two system prompts.
    """
    model = trials["model"].astype(str)
    model = model.where(trials["set"] == "explained", model + " [" + trials["set"].astype(str) + "]")
    shelf = pictures(trials).str.replace(r"(/director-v\d+)-\w+-", r"\1-", regex=True)
    spatial = trials["adjective"].map(dict.fromkeys(ADJECTIVES, "shared") | {"horizontal": "different"})
    trials = trials.assign(spatial=spatial, shelf=shelf, model=pd.Categorical(model, ordered(model)))
    for name, levels in LEVELS.items():
        trials[name] = pd.Categorical(trials[name].where(trials[name].isin(levels)), levels)
    return trials


def director_means(table: int, by: Sequence[str]) -> pd.DataFrame:
    """The marginal means that Table 15, 17, 19 or 21 implies: `by`, logit, accuracy and chance.

    As in the paper, logits are averaged, then turned into probabilities.
    """
    require_choice("regression table", str(table), [str(number) for number in REGRESSIONS])
    cells = fitted_cells(table)
    for name in by:
        require_choice(f"factor of Table {table}", name, list(cells.columns.drop("logit")))
    means = cells.groupby(list(by), observed=True, as_index=False)["logit"].mean()
    return means.assign(accuracy=expit(means["logit"]), chance=1 / len(CELLS))


def fitted_cells(number: int) -> pd.DataFrame:
    """The `logit` of every cell of a regression: the sum of the printed coefficients that apply."""
    printed = published.prunty_table(number).query("panel == 'coefficient'")
    terms = [_conditions_of(term) for term in printed["term"]]
    levels = {
        factor: [level for level in known if level == known[0] or {factor: level} in terms]
        for factor, known in {"model": PAPER_MODELS, **LEVELS}.items()
        if any(factor in term for term in terms)
    }
    cells = [dict(zip(levels, cell, strict=True)) for cell in product(*levels.values())]
    applies = np.array([[term.items() <= cell.items() for term in terms] for cell in cells])
    table = pd.DataFrame(cells).astype({name: pd.CategoricalDtype(found) for name, found in levels.items()})
    return table.assign(logit=applies @ printed["estimate"].to_numpy())


def derived_contrasts(number: int) -> pd.DataFrame:
    """Table 3, 14, 16, 18 or 20, worked out from its regression's coefficients, beside the printed values."""
    regression, comparisons = CONTRASTS[number]
    cells = fitted_cells(regression)
    parts = []
    for factor, by in comparisons:
        logits = cells.pivot_table("logit", list(by), factor, observed=True)
        first, second = logits.to_numpy().T
        rows = {
            "contrast": f"{factor}: {' / '.join(LEVELS[factor])}",
            "within": describe_rows(logits.index.to_frame()),
        }
        values = {"first": expit(first), "second": expit(second), "odds ratio": np.exp(first - second)}
        parts.append(pd.DataFrame(rows | values))
    derived = pd.concat(parts, ignore_index=True)
    names = {"emm_1": "first", "shared": "first", "emm_2": "second", "different": "second"}
    printed = published.prunty_table(number).rename(columns=names | {"odds_ratio": "odds ratio", "se": "SE"})
    table = derived[["contrast", "within"]].copy()
    for column in ("first", "second", "odds ratio"):
        table[f"{column} derived"], table[f"{column} printed"] = derived[column], printed[column]
    return table.join(printed.filter(["SE", "z", "p"]).add_suffix(" printed"))


def error_offsets(trials: pd.DataFrame, adjective: str) -> pd.DataFrame:
    """The wrong answers that name a cell, with `word` (the superlative spoken), and how many columns `right`
    and rows `down` of the right answer each lies, as the participant sees the shelf."""
    wrong = trials[(trials["adjective"] == adjective) & (trials["answer"] != trials["target"])]
    wrong = wrong[wrong["answer"].isin(CELLS) & wrong["target"].isin(CELLS)]
    answer, target = (wrong[name].map(CELLS.index).astype(int) for name in ("answer", "target"))
    in_prompt = wrong["prompt"].astype(str).str.extract(f"({'|'.join(SUPERLATIVES[adjective])})")[0]
    # The scene has the word even where a user's own prompt has translated it.
    word = wrong["scene"].astype(str).str.extract(r'"superlative": ?"(\w+)"')[0].fillna(in_prompt)
    offsets = {"right": answer % 4 - target % 4, "down": answer // 4 - target // 4}
    return wrong.assign(word=word, total=wrong.get("total", 1), **offsets).dropna(subset=["word", "view"])


def _conditions_of(term: str) -> dict[str, str]:
    """Reads a printed term: "Model: o3 × Format: Image" is {"model": "o3", "format": "image"}."""
    pairs = (part.split(": ") for part in term.split(" × ") if part != "Intercept")
    return {_PRINTED_FACTORS[name]: _PRINTED_LEVELS.get(level, level.lower()) for name, level in pairs}

"""Prunty et al.'s results: as printed, refitted to recovered counts, or derived from their coefficients.

Nothing that a user runs or edits enters their tables. The last functions put a user's trials in their terms.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from vpt.analysis.accuracy import pictures
from vpt.analysis.contrasts import Fit
from vpt.analysis.display import PAPER_MODELS, ordered
from vpt.analysis.glmm import fit_glmm
from vpt.analysis.papers import published
from vpt.analysis.regression_tables import (
    COEFFICIENT,
    RANDOM,
    WALD,
    Contrast,
    describe_rows,
    effect_table,
    regression_table,
)
from vpt.errors import require_choice
from vpt.tasks.director import ADJECTIVES, CELLS, SUPERLATIVES

NUMBERS = (1, 3, *range(7, 22))
_REFITTED = "published (printed); refitted to counts recovered from the paper's tables."
_MEANS = "Estimated accuracy in each bin of disparity, and the Wald test of disparity within the row."

# The Rotating Figure Task
BINS = ["0–45°", "45–90°", "90–135°", "135–180°"]
QUESTION = pd.CategoricalDtype(["visual", "spatial", "visuospatial"])
FORMULAS = {
    1: "correct ~ model * question * disparity",
    2: "correct ~ model * question * disparity",
    3: "correct ~ model * disparity",
}
_PRINTED_BINS = dict(zip(["acc_0_45", "acc_45_90", "acc_90_135", "acc_135_180"], BINS, strict=True))
_ROW = ["set", "question", "model"]

# The Director Task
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


class PaperTable(NamedTuple):
    """The arguments of `Outputs.table`, in its order."""

    frame: pd.DataFrame
    name: str
    caption: str
    source: str
    digits: int | dict[str, int] = 3


def prunty_table(number: int) -> PaperTable:
    """Table 1, 3, or 7 to 21: what the paper prints, beside what we refit or derive from it."""
    require_choice("result table", str(number), [str(known) for known in NUMBERS])
    name = f"prunty_table{number:02d}"
    if number == 1:
        digits = {**dict.fromkeys(BINS, 2), "χ²": 1, "χ² printed": 1}
        return PaperTable(summary_beside_printed(), name, _MEANS, _REFITTED, digits)
    if number == 7:
        caption = (
            "Accuracy in the controls, and the share of invalid replies. Chance is 0.5 in Control 1 and 0.25 "
            "in Control 2. 'No corners' leaves out figures that face within 10° of a corner."
        )
        source = "published, as printed (3,000 trials a rate, before exclusions)."
        return PaperTable(printed_controls(), name, caption, source)
    if number in (8, 9, 10):
        test = number - 7
        return PaperTable(means_beside_printed(test), name, f"Test {test}. {_MEANS}", _REFITTED, {"χ²": 2})
    if number in (11, 12, 13):
        test = number - 10
        caption = (
            f"Test {test}: {FORMULAS[test]}. Coefficients are log odds against GPT-4o-mini at "
            "0–45°, on the visual question where there are two. The paper's tests are treatment-coded."
        )
        return PaperTable(regression_beside_printed(test), name, caption, _REFITTED)
    if number in REGRESSIONS:
        caption = (
            f"The regression of {REGRESSIONS[number]}. Coefficients are log odds. Its tests hold at "
            "the reference levels only, and its variance is larger than its own standard errors allow."
        )
        return PaperTable(printed_regression(number), name, caption, "published, as printed.")
    regression, _ = CONTRASTS[number]
    caption = (
        f"Contrasts of {REGRESSIONS[regression]}. First and second are the two levels' marginal "
        "means, and the odds ratio is first over second."
    )
    source = f"derived from the published coefficients of Table {regression}, beside the printed values."
    return PaperTable(derived_contrasts(number), name, caption, source)


def printed_table(number: int) -> pd.DataFrame:
    return published.read(f"prunty_table_{number:02d}")


def printed_regression(number: int) -> pd.DataFrame:
    """A regression as printed, in the form of `regression_table`."""
    table = printed_table(number)
    return table.assign(
        panel=table["panel"].map({"coefficient": COEFFICIENT, "wald": WALD, "random": RANDOM}),
        value=table["estimate"].fillna(table["chisq"]).fillna(table["variance"]),
        df=table["df"].astype("Int64"),
    )[["panel", "term", "value", "se", "z", "df", "p"]]


def rotating_counts() -> pd.DataFrame:
    """The 80 cells recovered from the paper: set, question, model, disparity, correct, total, chance."""
    counts = published.read("prunty_rotating_counts")
    return counts.assign(
        set="test_" + counts["test"].astype(str),
        question=counts["question"].astype(QUESTION),
        disparity=pd.Categorical(counts["bin"].str.replace("-", "–") + "°", BINS),
        chance=counts["test"].map({1: 0.5, 2: 0.5, 3: 0.25}),
    )[[*_ROW, "disparity", "correct", "total", "chance"]]


@cache
def refit(test: int) -> Fit:
    """Fits a test's regression to the counts. It needs no groups, as the paper's random variance is zero."""
    counts = rotating_counts()
    return fit_glmm(FORMULAS[test], counts[counts["set"] == f"test_{test}"], total="total")


def printed_controls() -> pd.DataFrame:
    """Table 7: a row for each model and question, and a column for each rate."""
    headings = {
        (1, "accuracy"): "Control 1",
        (1, "invalid"): "Control 1, invalid",
        (2, "accuracy"): "Control 2",
        (2, "accuracy_corners_removed"): "Control 2, no corners",
    }
    rates = printed_table(7).astype({"question": QUESTION})
    table = rates.pivot(index=["model", "question"], columns=["control", "measure"], values="value")
    return table[list(headings)].set_axis(list(headings.values()), axis="columns").sort_index().reset_index()


def printed_means(number: int) -> pd.DataFrame:
    """Table 1, 8, 9 or 10 as printed. `p` is text."""
    table = printed_table(number).rename(columns={**_PRINTED_BINS, "chisq": "χ²"})
    table = table.assign(set="test_" + table["test"].astype(str), df=3, p=table["p"].map(_as_we_print))
    return table.astype({"question": QUESTION})[[*_ROW, *BINS, "χ²", "df", "p"]]


def refitted_means(test: int) -> pd.DataFrame:
    """One test's rows of the same tables, refitted."""
    table = effect_table(refit(test), "disparity").assign(set=f"test_{test}")
    if "question" not in table:
        table["question"] = "visuospatial"
    return table.astype({"question": QUESTION})[[*_ROW, *BINS, "χ²", "df", "p"]]


def summary_beside_printed() -> pd.DataFrame:
    """Table 1 refitted, with the printed tests after ours."""
    refitted = pd.concat(map(refitted_means, FORMULAS))
    return refitted.merge(printed_means(1)[[*_ROW, "χ²", "p"]], on=_ROW, suffixes=("", " printed"))


def means_beside_printed(test: int) -> pd.DataFrame:
    """Table 8, 9 or 10, with each refitted row under the printed one."""
    both = pd.concat({"printed": printed_means(7 + test), "refitted": refitted_means(test)}, names=["source"])
    both = both.reset_index("source").sort_values(["question", "model", "source"], ignore_index=True)
    return both[["question", "model", "source", *BINS, "χ²", "df", "p"]]


def regression_beside_printed(test: int) -> pd.DataFrame:
    """Table 11, 12 or 13, with each refitted value after the printed one. Both have R's order of terms."""
    refitted, printed = regression_table(refit(test)), printed_regression(10 + test)
    printed["p"] = printed["p"].map(_as_we_print, na_action="ignore")
    for side in (refitted, printed):
        side["row"] = side.groupby("panel").cumcount()
    table = refitted.merge(
        printed.drop(columns=["term", "df"]), "left", ["panel", "row"], suffixes=(" refitted", " printed")
    )
    variance = printed[printed["panel"] == RANDOM][["panel", "term", "value"]]
    table = pd.concat([table, variance.rename(columns={"value": "value printed"})], ignore_index=True)
    pairs = [f"{column} {side}" for column in ("value", "se", "z", "p") for side in ("printed", "refitted")]
    return table[["panel", "term", *pairs[:6], "df", *pairs[6:]]]


def _as_we_print(p: str) -> str:
    return p.replace("0.", ".", 1) if p.lstrip("<").startswith("0.") else p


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
    printed = printed_table(number).query("panel == 'coefficient'")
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


def _conditions_of(term: str) -> dict[str, str]:
    """Reads a printed term: "Model: o3 × Format: Image" is {"model": "o3", "format": "image"}."""
    pairs = (part.split(": ") for part in term.split(" × ") if part != "Intercept")
    return {_PRINTED_FACTORS[name]: _PRINTED_LEVELS.get(level, level.lower()) for name, level in pairs}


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
    printed = printed_table(number).rename(columns=names | {"odds_ratio": "odds ratio", "se": "SE"})
    table = derived[["contrast", "within"]].copy()
    for column in ("first", "second", "odds ratio"):
        table[f"{column} derived"], table[f"{column} printed"] = derived[column], printed[column]
    return table.join(printed.filter(["SE", "z", "p"]).add_suffix(" printed"))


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

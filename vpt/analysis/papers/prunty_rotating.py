"""Prunty et al.'s Rotating Figure results: the recovered counts, and their tables as printed and refitted."""

from functools import cache

import pandas as pd

from vpt.analysis.contrasts import Fit
from vpt.analysis.glmm import fit_glmm
from vpt.analysis.papers import published
from vpt.analysis.regression_tables import RANDOM, effect_table, regression_table

BINS = ["0–45°", "45–90°", "90–135°", "135–180°"]
QUESTION = pd.CategoricalDtype(["visual", "spatial", "visuospatial"])
FORMULAS = {
    1: "correct ~ model * question * disparity",
    2: "correct ~ model * question * disparity",
    3: "correct ~ model * disparity",
}
_PRINTED_BINS = dict(zip(["acc_0_45", "acc_45_90", "acc_90_135", "acc_135_180"], BINS, strict=True))
_ROW = ["set", "question", "model"]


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
    rates = published.prunty_table(7).astype({"question": QUESTION})
    table = rates.pivot(index=["model", "question"], columns=["control", "measure"], values="value")
    return table[list(headings)].set_axis(list(headings.values()), axis="columns").sort_index().reset_index()


def printed_means(number: int) -> pd.DataFrame:
    """Table 1, 8, 9 or 10 as printed. `p` is text."""
    table = published.prunty_table(number).rename(columns={**_PRINTED_BINS, "chisq": "χ²"})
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
    refitted, printed = regression_table(refit(test)), published.printed_regression(10 + test)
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

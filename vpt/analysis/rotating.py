"""The Rotating Figure Task's tables: Prunty et al.'s as printed, refitted, and for the models run here."""

import numpy as np
import pandas as pd

from vpt.analysis import curves, published, style
from vpt.analysis.inference import Fit
from vpt.errors import VptError
from vpt.tasks.rotating import QUESTIONS

BINS = ["0–45°", "45–90°", "90–135°", "135–180°"]
CHANCE = {"control_1": 1 / 2, "control_2": 1 / 4, "test_1": 1 / 2, "test_2": 1 / 2, "test_3": 1 / 4}
CORNER = 10  # degrees either side of a corner, within which the paper calls the wall ahead ambiguous

_QUESTION = pd.CategoricalDtype(["visual", "spatial", "visuospatial"])
_PRINTED_BINS = dict(zip(["acc_0_45", "acc_45_90", "acc_90_135", "acc_135_180"], BINS, strict=True))
_PRINTED_WORDS = {
    **{"Model": "model", "Question Type": "question", "Angular Disparity": "disparity"},
    **{"GPT-4o": "gpt-4o", "Spatial": "spatial", "67.5°": BINS[1], "112.5°": BINS[2], "157.5°": BINS[3]},
}
_COEFFICIENT, _WALD, _SUM, _RANDOM = "Coefficient", "Wald χ², treatment", "Wald χ², sum", "Random variance"


def title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def prepare(trials: pd.DataFrame) -> pd.DataFrame:
    """The paper's nine conditions, with `disparity` in its four bins and all people as one model, "People".

    Adds `picture`, `corner`, and `unit`, within which trials are not independent: a picture, or a person.
    """
    conditions = [(name, question) for name, questions in QUESTIONS.items() for question in questions]
    trials = trials[pd.MultiIndex.from_frame(trials[["set", "question"]]).isin(conditions)]
    people = trials["source"] == "human"
    picture = (
        trials["stimuli"] + "/" + trials["file_name"].where(trials["file_name"] != "", trials["trial_id"])
    )
    model = trials["model"].mask(people, "People")
    return trials.assign(
        model=pd.Categorical(model, style.ordered(model)),
        question=trials["question"].astype(_QUESTION),
        # As in the paper, a bin includes its upper edge.
        disparity=pd.cut(trials["disparity"], range(0, 181, 45), labels=BINS, include_lowest=True),
        corner=(trials["angle"] % 90 - 45).abs() <= CORNER,
        picture=picture,
        unit=picture.mask(people, trials["model"]),
    )


def recovered_counts() -> pd.DataFrame:
    """The paper's 80 cells: set, question, model, disparity, correct, total."""
    counts = published.read("prunty_rotating_counts")
    return counts.assign(
        set="test_" + counts["test"].astype(str),
        question=counts["question"].astype(_QUESTION),
        disparity=pd.Categorical(counts["bin"].str.replace("-", "–") + "°", BINS),
    )[["set", "question", "model", "disparity", "correct", "total"]]


def scores(trials: pd.DataFrame) -> pd.DataFrame:
    """Each model's accuracy in each condition, beside chance and its share of invalid replies."""
    table = curves.with_invalid(trials, ["model", "set", "question"])
    return table.assign(chance=table["set"].map(CHANCE))


def control_rates(trials: pd.DataFrame) -> pd.DataFrame:
    """Table 7's rates for these trials, in the form of the printed table."""
    first, second = (trials[trials["set"] == name] for name in ("control_1", "control_2"))
    measures = {
        (1, "accuracy"): first,
        (1, "invalid"): first.assign(correct=first["status"] == "invalid"),
        (2, "accuracy"): second,
        (2, "accuracy_corners_removed"): second[second["angle"].notna() & ~second["corner"]],
    }
    return pd.concat(
        curves.accuracy(rows, ["model", "question"])
        .assign(control=control, measure=measure)
        .rename(columns={"accuracy": "value"})
        for (control, measure), rows in measures.items()
    )


def control_table(rates: pd.DataFrame, source: str) -> pd.DataFrame:
    """Table 7: a row for each model and question, and a column for each rate."""
    headings = {
        (1, "accuracy"): "Control 1",
        (1, "invalid"): "Control 1, invalid",
        (2, "accuracy"): "Control 2",
        (2, "accuracy_corners_removed"): "Control 2, no corners",
    }
    rates = rates.assign(
        rate=[headings[key] for key in zip(rates["control"], rates["measure"], strict=True)],
        question=rates["question"].astype(_QUESTION),
    )
    table = rates.pivot(index=["model", "question"], columns="rate", values="value")
    table = table.reindex(columns=list(headings.values())).sort_index().reset_index()
    table.insert(2, "source", source)
    return named(table)


def disparity_table(fit: Fit, name: str, source: str) -> pd.DataFrame:
    """Tables 1 and 8 to 10: marginal means in the four bins, and the test of disparity within each row."""
    by = [factor for factor in ("question", "model") if factor in fit.design.levels]
    means = fit.emmeans([*by, "disparity"])
    table = means.pivot(index=by, columns="disparity", values="prob").reindex(columns=BINS)
    try:
        tests = fit.simple_effects("disparity", by).set_index(by)
    except VptError:  # no row has trials in two bins
        tests = pd.DataFrame(np.nan, index=table.index, columns=["chi2", "df", "p"])
    table = table.join(tests[["chi2", "df", "p"]]).astype({"df": "Int64"})
    shaky = means.groupby(by, observed=True)["flagged"].any() | table.isna().any(axis="columns")
    table = table.assign(set=name, source=source, flagged=shaky).reset_index()
    if "question" not in table:
        table["question"] = QUESTIONS[name][0]
    table["question"] = table["question"].astype(_QUESTION)
    return table[["set", "question", "model", "source", *BINS, "chi2", "df", "p", "flagged"]]


def printed_disparity_table(number: int) -> pd.DataFrame:
    """Table 1, 8, 9 or 10 as printed, in the form of `disparity_table`. `p` is text."""
    table = published.prunty_table(number).rename(columns={**_PRINTED_BINS, "chisq": "chi2"})
    table = table.assign(set="test_" + table["test"].astype(str), source="printed", df=3, flagged=False)
    table = table.astype({"question": _QUESTION}).assign(p=table["p"].map(_as_we_print))
    return table[["set", "question", "model", "source", *BINS, "chi2", "df", "p", "flagged"]]


def regression_table(fit: Fit) -> pd.DataFrame:
    """Tables 11 to 13: coefficients, Type III tests under each coding, and random variances."""
    coefficients = fit.recoded("treatment").coefficients.rename(columns={"estimate": "value"})
    parts = [coefficients.assign(panel=_COEFFICIENT, term=coefficients["term"].map(fit.design.labels()))]
    for panel, coding in ((_WALD, "treatment"), (_SUM, "sum")):
        try:
            tests = fit.recoded(coding).anova().rename(columns={"chi2": "value"})
        except VptError:  # too many empty cells, as the fit's notes say
            continue
        parts.append(tests.assign(panel=panel, term=tests["term"].str.strip("()").str.replace(":", " × ")))
    for group, sd in fit.random_sd.items():
        held = any(f"{group} is held at zero" in note for note in fit.notes)
        parts.append(pd.DataFrame([{"panel": _RANDOM, "term": group, "value": sd**2, "flagged": held}]))
    table = pd.concat(parts, ignore_index=True)
    return table.reindex(columns=["panel", "term", "value", "se", "z", "df", "p", "flagged"]).astype(
        {"df": "Int64"}
    )


def beside_printed(fit: Fit, number: int) -> pd.DataFrame:
    """`regression_table` of a refit, with each value after the one that the paper prints for that term."""
    printed = published.prunty_table(number)
    panels = printed["panel"].map({"coefficient": _COEFFICIENT, "wald": _WALD, "random": _RANDOM})
    terms = []
    for panel, term in zip(panels, printed["term"], strict=True):
        words = [_PRINTED_WORDS.get(word, word) for word in term.split(" × ")]
        terms.append(" × ".join(words[1::2] if panel == _COEFFICIENT and words[1:] else words))
    printed = printed.assign(
        panel=panels,
        term=terms,
        value=printed["estimate"].fillna(printed["chisq"]).fillna(printed["variance"]),
        p=printed["p"].map(_as_we_print, na_action="ignore"),
    )[["panel", "term", "value", "se", "z", "p"]]
    table = regression_table(fit).merge(
        printed, "left", ["panel", "term"], suffixes=(" refitted", " printed")
    )
    variance = printed[printed["panel"] == _RANDOM][["panel", "term", "value"]]
    table = pd.concat([table, variance.rename(columns={"value": "value printed"})], ignore_index=True)
    pairs = [f"{column} {side}" for column in ("value", "se", "z", "p") for side in ("printed", "refitted")]
    return table[["panel", "term", *pairs[:6], "df", *pairs[6:]]]


def named(table: pd.DataFrame) -> pd.DataFrame:
    """With models, sets and statistics as a reader knows them, and `flagged` only where it is true."""
    table = table.rename_axis(columns=None).reset_index(drop=True)
    for column, rename in (("model", style.name), ("set", title)):
        if column in table:
            table[column] = [rename(value) for value in table[column]]
    if "flagged" in table:
        marks = np.where(table.pop("flagged").astype(bool), "flagged", "")
        table = table.assign(note=marks) if any(marks) else table
    return table.rename(columns=lambda column: column.replace("chi2", "χ²"))


def _as_we_print(p: str) -> str:
    return p.replace("0.", ".", 1) if p.lstrip("<").startswith("0.") else p

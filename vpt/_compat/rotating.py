"""`vpt.analysis.rotating`, on top of the tables that any fit and the paper have."""

import numpy as np
import pandas as pd

from vpt._compat import curves, style
from vpt.analysis import prunty_rotating
from vpt.analysis.fit_tables import effect_table, regression_table  # noqa: F401
from vpt.analysis.inference import Fit
from vpt.analysis.proportions import pictures
from vpt.analysis.prunty_rotating import BINS, QUESTION, beside_printed  # noqa: F401
from vpt.errors import VptError
from vpt.tasks.rotating import QUESTIONS

CHANCE = {"control_1": 1 / 2, "control_2": 1 / 4, "test_1": 1 / 2, "test_2": 1 / 2, "test_3": 1 / 4}
CORNER = 10  # degrees either side of a corner, within which the paper calls the wall ahead ambiguous

_COLUMNS = ["set", "question", "model", "source", *BINS, "chi2", "df", "p", "flagged"]


def title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def prepare(trials: pd.DataFrame) -> pd.DataFrame:
    """The paper's nine conditions, with `disparity` in its four bins and all people as one model, "People".

    Adds `picture`, `corner`, and `unit`, within which trials are not independent: a picture, or a person.
    """
    conditions = [(name, question) for name, questions in QUESTIONS.items() for question in questions]
    trials = trials[pd.MultiIndex.from_frame(trials[["set", "question"]]).isin(conditions)]
    people = trials["source"] == "human"
    picture = pictures(trials)
    model = trials["model"].mask(people, "People")
    return trials.assign(
        model=pd.Categorical(model, style.ordered(model)),
        question=trials["question"].astype(QUESTION),
        # As in the paper, a bin includes its upper edge.
        disparity=pd.cut(trials["disparity"], range(0, 181, 45), labels=BINS, include_lowest=True),
        corner=(trials["angle"] % 90 - 45).abs() <= CORNER,
        picture=picture,
        unit=picture.mask(people, trials.get("participant", trials["model"])),
    )


def recovered_counts() -> pd.DataFrame:
    return prunty_rotating.rotating_counts().drop(columns="chance")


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
        question=rates["question"].astype(QUESTION),
    )
    table = rates.pivot(index=["model", "question"], columns="rate", values="value")
    table = table.reindex(columns=list(headings.values())).sort_index().reset_index()
    table.insert(2, "source", source)
    return named(table)


def disparity_table(fit: Fit, name: str, source: str) -> pd.DataFrame:
    try:
        table = effect_table(fit, "disparity").rename(columns={"χ²": "chi2"})
    except VptError:  # no row has trials in two bins
        table = fit.emmeans(["model"]).assign(flagged=True)
    question = table.get("question", QUESTIONS[name][0])
    table = table.assign(set=name, source=source, question=question).reindex(columns=_COLUMNS)
    return table.astype({"question": QUESTION, "df": "Int64"})


def printed_disparity_table(number: int) -> pd.DataFrame:
    table = prunty_rotating.printed_means(number).rename(columns={"χ²": "chi2"})
    return table.assign(source="printed", flagged=False)[_COLUMNS]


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

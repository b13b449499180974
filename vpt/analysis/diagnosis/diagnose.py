"""`diagnose`: does each model take the other's point of view, and if not, what does it do instead?"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from vpt import tasks
from vpt.analysis.accuracy import bin_middles
from vpt.analysis.diagnosis import text
from vpt.analysis.diagnosis.findings import Finding, skill_rate
from vpt.analysis.diagnosis.likelihood import AskedQuestion, Grid
from vpt.analysis.diagnosis.verdict import Verdict
from vpt.analysis.display import display_name, ordered, task_order
from vpt.analysis.papers.leonard import avatar_replies
from vpt.analysis.score import estimate
from vpt.analysis.selection import select_models, table_of
from vpt.errors import VptError

COLUMNS = ["model", "task", "takes_perspective", "headline", "levels", "findings", "skills", "notes", "cells"]
COLUMNS += ["title", "source", "replies", "failed"]
SIDES_DIFFER = 0.005  # the p value at which left and right turns are shown apart


class Verdicts(pd.DataFrame):
    """A row for each model and task. It prints as the verdicts; anything made from it is a plain frame."""

    def __repr__(self) -> str:
        return text.as_text(self.to_dict("records")) if set(COLUMNS) <= set(self) else super().__repr__()

    def _repr_html_(self) -> None:
        return None


def diagnose(
    results: str | Path | pd.DataFrame = "results",
    *,
    model: str | Sequence[str] | None = None,
    task: tasks.TaskOrFile | Sequence[tasks.TaskOrFile] | None = None,
    published: bool = False,
) -> Verdicts:
    """Gives a verdict for each model and task of a results folder, an export or a results table.

    `model` is one or more globs. All people are one model, "People". Failed calls are counted and not scored,
    and invalid replies are wrong. `published` diagnoses GPT-4o's counts in Leonard et al. in place of
    `results`. docs/diagnosis.md describes the columns.
    """
    names = tasks.load_named(task)
    table = avatar_replies() if published else table_of(results)
    if unasked := set(names) - set(table["task"]):
        raise VptError(f"There are no results of the task {min(unasked)!r}. Collect some with `vpt run`.")
    table = select_models(table[table["task"].isin(names)] if names else table, model)
    folder = table.attrs.get("results") if isinstance(results, pd.DataFrame) else str(results)
    grids = {name: Grid(tasks.declared(name, table)) for name in table["task"].unique()}
    groups = table.groupby(["model", "task"], observed=True).indices
    models = ordered(name for name, _ in groups)
    keys = sorted(groups, key=lambda key: (models.index(key[0]), task_order(key[1])))
    rows = [_row(Verdict(grids[key[1]], table.iloc[groups[key]]), key[0], folder) for key in keys]
    return Verdicts(rows, columns=COLUMNS)


def findings_table(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Gives a row for each finding, beside its verdict. A verdict with no finding has one row."""
    rows = [
        verdict
        | {"notes": " ".join(verdict["notes"]), "levels": text.for_page(verdict)["levels"]}
        | {"finding": finding.get("name"), **finding, "where": "|".join(finding.get("where", ()))}
        for verdict in verdicts.to_dict("records")
        for finding in verdict["findings"] or [{}]
    ]
    of_verdict = ["model", "task", "takes_perspective", "headline", "levels"]
    of_finding = ["finding", "where", "size", "lower", "upper", "text"]
    return pd.DataFrame(rows, columns=[*of_verdict, *of_finding, "notes", "source", "replies", "failed"])


def verdict_table(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Gives each verdict's model, word and levels, as a paper would print them."""
    rows = [
        (display_name(verdict["model"]), verdict["takes_perspective"], text.for_page(verdict)["levels"])
        for verdict in verdicts.to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["Model", "Verdict", "Levels"])


def _row(verdict: Verdict, model: str, folder: str | None) -> dict[str, Any]:
    task, findings = verdict.grid.task, verdict.findings
    faulted = {question for finding in findings for question in finding.questions}
    conditions = _conditions(verdict, folded=not _sides_differ(verdict))
    return {
        "model": model,
        "task": task.name,
        "takes_perspective": verdict.word.value,
        "headline": text.headline(verdict),
        "levels": [
            {"level": level.name, "accuracy": level.accuracy, "lower": level.lower, "upper": level.upper}
            | {"n": len(level.rows), "outcome": level.outcome}
            for level in verdict.levels
        ],
        "findings": [_finding(verdict, finding, model, folder) for finding in findings],
        "skills": list(_skills(verdict)),
        "notes": text.notes(verdict),
        "cells": [
            {"question": _title(question), **cell}
            for question in verdict.questions
            if not question.is_control or question in faulted
            for cell in _cells(verdict, [question], conditions)
        ],
        "title": task.title,
        "source": pd.concat([verdict.table, verdict.failed])["source"].iloc[0],
        "replies": len(verdict.table),
        "failed": len(verdict.failed),
    }


def _finding(verdict: Verdict, finding: Finding, model: str, folder: str | None) -> dict[str, Any]:
    where = [question.name for question in finding.questions]
    filters = {"model": model, "task": verdict.grid.task.name, "where": where, "outcome": "wrong"}
    filters |= finding.shown_by
    is_counts = verdict.table["source"].iloc[0] == "published"  # so there are no trials to show
    return {
        "name": finding.name,
        "where": where,
        **{name: round(float(getattr(finding, name)), 3) for name in ("size", "lower", "upper")},
        "does": finding.does,
        "place": text.place(verdict, finding.questions),
        "text": text.finding_in_words(verdict, finding),
        "explorer": {} if is_counts else filters,
        "pointer": "" if is_counts else text.pointer(filters, folder),
        "curve": _cells(verdict, finding.questions, _conditions(verdict, folded=False)),
    }


def _skills(verdict: Verdict) -> Iterator[dict[str, Any]]:
    """For a task of several steps, how often each is taken on each test question, lapses aside."""
    steps = {place: axis.stage.skill for place, axis in enumerate(verdict.grid.axes) if axis.stage.skill}
    for question in verdict.tests if len(steps) > 1 else ():
        for place, skill in steps.items() if question in verdict.fits else ():
            rate, lower, upper = map(float, skill_rate(verdict.grid, verdict.fits[question], place))
            yield {"skill": skill, "where": question.name, "rate": rate, "lower": lower, "upper": upper}


def _title(question: AskedQuestion) -> str:
    kind = "Control" if question.is_control else question.level
    return f"{kind}: {question.label}" if kind else question.label


def _sides_differ(verdict: Verdict) -> bool:
    """Whether it is clearly righter with the figure turned one way, on some test question or on all."""
    angle, groups = verdict.table["angle"].to_numpy(float), [question.rows for question in verdict.tests]
    for rows in [*groups, np.concatenate(groups)] if groups else []:
        sides = [rows[(start < angle[rows]) & (angle[rows] < start + 180)] for start in (0, 180)]
        counts = [[verdict.weights[side] @ (verdict.right[side] == one) for one in (0, 1)] for side in sides]
        gap = np.ptp([right / max(wrong + right, 1) for wrong, right in counts])
        if gap >= 0.15 and fisher_exact(np.round(counts).astype(int)).pvalue < SIDES_DIFFER:
            return True
    return False


def _conditions(verdict: Verdict, folded: bool) -> pd.DataFrame:
    """Each reply's `condition`, such as its demand or its bin of angles, with its `order` and `angle`."""
    table, demands = verdict.table, verdict.grid.task.breakdown.demands
    angle = table["disparity" if folded else "angle"].astype(float)
    if demands:
        names, angle = demands(table), angle * np.nan
        order = names.cat.codes.where(names.notna())
        names = names.astype("str").str.lower()
    elif (angle.dropna() % 45 == 0).all():
        order, names = angle // 45, angle.map("{:g}°".format)
    else:
        angle = bin_middles(angle, 45)
        order, names = angle // 45, angle.map(lambda middle: f"{middle - 22.5:g}–{middle + 22.5:g}°")
    names = names.where(order.notna(), "other" if order.notna().any() else "all trials")
    return pd.DataFrame({"condition": names, "order": order.fillna(99).astype(int), "angle": angle})


def _cells(
    verdict: Verdict, questions: Sequence[AskedQuestion], conditions: pd.DataFrame
) -> list[dict[str, Any]]:
    """The observed and the fitted accuracy of these questions together, in each condition."""
    rows = np.concatenate([question.rows for question in questions])
    trials = verdict.table[["correct", "chance", "picture", "participant"]].join(conditions)
    is_fitted, cells = any(question in verdict.fits for question in questions), []
    for order, cell in trials.assign(fitted=verdict.fitted_accuracy).iloc[rows].groupby("order"):
        angle, chance, fitted = (float(cell[name].mean()) for name in ("angle", "chance", "fitted"))
        where = {"condition": cell["condition"].iloc[0], "order": order, "angle": _or_none(angle)}
        beside = {"chance": chance, "fitted": _or_none(fitted) if is_fitted else None}
        cells.append(where | estimate(cell) | beside)
    return cells


def _or_none(number: float) -> float | None:
    return None if np.isnan(number) else number

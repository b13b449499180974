"""`diagnose`: does each model take the other's point of view, and if not, what does it do instead?"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vpt import tasks
from vpt.analysis.diagnosis import cells, telling
from vpt.analysis.diagnosis.findings import Finding
from vpt.analysis.diagnosis.judging import Judgement
from vpt.analysis.diagnosis.printing import as_text
from vpt.analysis.diagnosis.staged import Staged
from vpt.analysis.names import ordered
from vpt.analysis.papers.leonard import avatar_replies
from vpt.analysis.selection import select_models, table_of
from vpt.errors import VptError
from vpt.results.table import RESULT_COLUMNS, TRIAL_COLUMNS
from vpt.tasks.trial import DECLARATION, Trial

COLUMNS = ["model", "task", "takes_perspective", "headline", "findings", "skills", "notes", "cells"]
COLUMNS += ["title", "source", "replies"]
_NEEDED = ["trial_id", "task", "set", "question", *TRIAL_COLUMNS]
CHOSEN = (
    "{:,} of its trials were picked to tell faults apart, so these accuracies are not comparable with the "
    "papers'."
)


class Verdicts(pd.DataFrame):
    """A row for each model and task. It prints as the verdicts; anything made from it is a plain frame."""

    def __repr__(self) -> str:
        return as_text(self.to_dict("records")) if set(COLUMNS) <= set(self) else super().__repr__()

    def _repr_html_(self) -> None:
        return None


def diagnose(
    results: str | Path | pd.DataFrame = "results",
    *,
    model: str | Sequence[str] | None = None,
    task: tasks.TaskOrFile | Sequence[tasks.TaskOrFile] | None = None,
    published: bool = False,
) -> Verdicts:
    """A verdict for each model and task of a results folder, an export or a results table.

    `model` is one or more globs. All people are one model, "People". Failed calls are ignored, and invalid
    replies are wrong. `published` diagnoses GPT-4o's counts in Leonard et al. in place of `results`.
    docs/diagnosis.md describes the columns.
    """
    table = _replies_in(results, model, task, published)
    found: list[dict[str, Any]] = []
    for name in table["task"].unique():  # `groupby` would first copy the whole table
        rows = table[table["task"] == name]
        found += _of_task(Staged(tasks.declared(name, rows)), rows)
    models = ordered(verdict["model"] for verdict in found)
    order = list(dict.fromkeys([*tasks.TASKS, *sorted(verdict["task"] for verdict in found)]))
    found.sort(key=lambda verdict: (models.index(verdict["model"]), order.index(verdict["task"])))
    return Verdicts(found, columns=COLUMNS)


def findings_table(verdicts: pd.DataFrame) -> pd.DataFrame:
    """A row for each finding, beside its verdict. A verdict with no finding has one row."""
    rows = [
        verdict
        | {"notes": " ".join(verdict["notes"]), "finding": finding.get("name")}
        | finding
        | {"where": "|".join(finding.get("where", ()))}
        for verdict in verdicts.to_dict("records")
        for finding in verdict["findings"] or [{}]
    ]
    columns = ["model", "task", "takes_perspective", "headline", "finding", "where", "size", "lower", "upper"]
    return pd.DataFrame(rows, columns=[*columns, "text", "notes", "source", "replies"])


def _replies_in(
    results: str | Path | pd.DataFrame,
    model: str | Sequence[str] | None,
    task: tasks.TaskOrFile | Sequence[tasks.TaskOrFile] | None,
    published: bool,
) -> pd.DataFrame:
    """The rows that `diagnose` reads."""
    names = tasks.load_named(task)
    table = avatar_replies() if published else table_of(results, needs=["answer"])
    replied = table["status"] != "failed"
    if unasked := set(names) - set(table.loc[replied, "task"]):
        raise VptError(f"There are no results of the task {min(unasked)!r}. Collect some with `vpt run`.")
    read = ("model", "model_name", "source", "answer", "status", "correct", "stimuli", "screen")
    unread = [name for name in RESULT_COLUMNS if name not in read]
    table = table.drop(columns=unread, errors="ignore")  # so that each copy of its rows is smaller
    return select_models(table[replied & table["task"].isin(names or table["task"])], model)


def _of_task(staged: Staged, table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    trials = _trials(table, list(staged.task.breakdown.conditions))
    given = zip(trials, table["answer"].tolist(), strict=True)
    answers = np.array([trial.options.index(one) if one in trial.options else -1 for trial, one in given])
    for name, rows in table.groupby("model", sort=False, observed=True).indices.items():
        facts = table.iloc[rows].reset_index(drop=True)
        one = Judgement(staged, [trials[row] for row in rows], facts, answers[rows])
        chosen = int(facts["screen"].sum())
        yield {
            "model": str(name),
            "task": staged.task.name,
            "takes_perspective": one.takes_perspective,
            "headline": telling.headline(one),
            "findings": [_as_dict(one, finding, str(name)) for finding in one.findings],
            "skills": [
                {"skill": skill, "where": question.name, "rate": size, "lower": lower, "upper": upper}
                for skill, question, (size, lower, upper) in one.skills
            ],
            "notes": telling.notes(one) + [CHOSEN.format(chosen)] * bool(chosen),
            "cells": cells.accuracy_cells(one),
            "title": staged.task.title,
            "source": facts["source"].iloc[0],
            "replies": len(rows),
        }


def _trials(table: pd.DataFrame, conditions: Sequence[str]) -> list[Trial]:
    """Each row's. Models share trials, so each is read once."""
    conditions = [name for name in conditions if name in table]
    columns = [*_NEEDED, *conditions, *([DECLARATION] if DECLARATION in table else [])]
    which = table.groupby(columns, sort=False, observed=True, dropna=False).ngroup().to_numpy()
    first = table[columns].iloc[np.unique(which, return_index=True)[1]]
    rows = zip(*(first[name].tolist() for name in columns), strict=True)
    distinct = [Trial.from_row(dict(zip(columns, row, strict=True)), conditions) for row in rows]
    return [distinct[place] for place in which]


def _as_dict(one: Judgement, finding: Finding, model: str) -> dict[str, Any]:
    is_counts = one.facts["source"].iloc[0] == "published"  # so there are no trials to show
    filters = {"model": model, "task": one.model.task.name} | _narrowed(one, finding)
    return {
        "name": finding.name,
        "where": [question.name for question in finding.questions],
        "size": round(finding.size, 3),
        "lower": round(finding.lower, 3),
        "upper": round(finding.upper, 3),
        "does": finding.does,
        "place": telling.where(one, finding.questions),
        "text": telling.finding_in_words(one, finding),
        "explorer": {} if is_counts else filters | {"outcome": "wrong"} | dict(finding.shown_by),
        "curve": cells.curve(one, finding),
    }


def _narrowed(one: Judgement, finding: Finding) -> dict[str, str]:
    """The widest choice of set and question whose errors are all on the finding's own questions."""
    worst = min(finding.questions, key=lambda question: one.accuracy(question.rows).size)
    others = [other for other in one.questions if other not in finding.questions]
    erring = [other for other in others if not one.right[other.rows].all()]
    if not erring and any(question.set != worst.set for question in finding.questions):
        return {}
    if any(other.set == worst.set for other in erring):
        return {"set": worst.set, "question": worst.question}
    return {"set": worst.set}

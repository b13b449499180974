"""`score`: each model's accuracy on each task's test trials, and what to read it against."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vpt import tasks
from vpt.analysis.accuracy import clustered, people_or_pictures, pictures
from vpt.analysis.display import ordered, printable, task_order
from vpt.analysis.selection import MARKED, by_columns, fair_sample, select_models, shows_controls, table_of
from vpt.analysis.strategies import baseline
from vpt.errors import VptError
from vpt.tasks import BASELINE

_COLUMNS = ["accuracy", "lower", "upper", "n", "chance", BASELINE, "controls", "invalid", "screen"]
_COLUMNS += ["sets", "source", "pictures", "controls_n", "failed", "left_out", "levels", "task_version"]
_COLUMNS += ["seeds"]
_HEADINGS = {"measured": "Measured", "simulated": "Simulated", "human": "People's"}
_MOST_NAMED = 3  # models in a note


def score(
    results: str | Path | pd.DataFrame = "results",
    *,
    model: str | Sequence[str] | None = None,
    by: str | Sequence[str] | None = None,
    scoring: str = "careful",
) -> pd.DataFrame:
    """Gives a row for each model and task, or for each group of the columns `by` within them: `accuracy` on
    its `n` test trials, with a 95% interval that allows for repeated pictures, beside `chance`, the
    egocentric baseline, the `controls` and the share `invalid`. `levels` gives each level apart.

    `results` is a folder, an export or a results table, which is taken as it was scored. `model` is one glob
    or several. Trials that were chosen to diagnose count only if there are no others, and `screen` is then
    true. `attrs["notes"]` has any cautions. docs/study.md lists the columns.
    """
    table = select_models(table_of(results, scoring), model)
    groups = by_columns(table, by)
    if taken := [name for name in groups if name in (*_COLUMNS, "baseline")]:
        raise VptError(f"A score has its own column {taken[0]!r}. To group by yours, rename it.")
    return scores(marks(table).assign(**groups), list(groups))


def marks(table: pd.DataFrame) -> pd.DataFrame:
    """Keeps only what `scores` needs of a results table. The marks of several tables can be concatenated."""
    made = table["trial_id"].str.extract(r"^\w+-v(\d{1,4})-\w+-s(\d+)")
    return table[MARKED].assign(
        picture=pictures(table),
        baseline=baseline(table),
        task_version=made[0].astype("category"),
        seeds=made[1].astype("category"),
    )


def scores(marks: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Gives the frame that `score` describes, from `marks`. `by` names further columns of them."""
    rows = []
    for (model, task, source), own in marks.groupby(["model", "task", "source"], observed=True):
        own = own.reset_index(drop=True)
        failed = own["status"] == "failed"
        is_fair = fair_sample(own, failed)
        counts = is_fair & ~failed
        controls = own.loc[counts & own["is_control"], "correct"].astype(float)
        for labels, group in _groups(own, by):
            tests = group if shows_controls(by) else group[~group["is_control"]]
            counted = tests[counts[tests.index]]
            by_question = not by and is_uneven(tests[is_fair[tests.index]])
            versions = counted["task_version"].dropna().unique()
            rows.append(
                {
                    "model": model,
                    "task": task,
                    **labels,
                    **estimate(counted, by_question=by_question),
                    "chance": mean_of(counted, "chance", by_question=by_question),
                    BASELINE: mean_of(counted, "baseline", by_question=by_question),
                    "controls": controls.mean(),
                    "invalid": (counted["status"] == "invalid").mean(),
                    "screen": counted["screen"].any(),
                    "source": source,
                    "sets": ", ".join(sorted(counted["set"].unique())),
                    "pictures": counted["picture"].nunique(),
                    "controls_n": len(controls),
                    "failed": (group["status"] == "failed").sum(),
                    "left_out": (tests["status"] != "failed").sum() - len(counted),
                    "levels": [{"level": name, **estimate(part)} for name, part in counted.groupby("level")],
                    "task_version": int(versions[0]) if len(versions) == 1 else None,
                    "seeds": sorted(map(int, counted["seeds"].dropna().unique())),
                }
            )
    if not rows:
        raise VptError("Only controls have been asked. Add --by set to score those.")
    models = ordered(row["model"] for row in rows)
    rows.sort(key=lambda row: (models.index(row["model"]), task_order(row["task"])))
    table = pd.DataFrame(rows).astype({"task_version": "Int64"}).round(dict.fromkeys(_COLUMNS, 12))
    table.attrs["notes"] = list(_cautions(table))
    return table


def _groups(marks: pd.DataFrame, by: Sequence[str]) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    if not by:
        return [({}, marks)]
    marks = marks if shows_controls(by) else marks[~marks["is_control"]]
    groups = marks.groupby(list(by), observed=True, dropna=False)
    return [(dict(zip(by, labels, strict=True)), group) for labels, group in groups]


def estimate(marks: pd.DataFrame, *, by_question: bool = False) -> dict[str, Any]:
    """Gives the accuracy of some replies, with its interval and `n`.

    `by_question` weighs the questions equally, as the papers do, however often each was asked.
    """
    if marks.empty:
        return {"accuracy": math.nan, "lower": math.nan, "upper": math.nan, "n": 0}
    weights = _weights(marks, by_question)
    weights *= weights.sum() / (weights**2).sum()  # Kish's effective sample size
    clusters = pd.factorize(people_or_pictures(marks), sort=True)[0]
    right = np.bincount(clusters, weights * marks["correct"].to_numpy(float))
    asked = np.bincount(clusters, weights)
    lower, upper = clustered(right, asked)
    return {"accuracy": float(right.sum() / asked.sum()), "lower": lower, "upper": upper, "n": len(marks)}


def _weights(marks: pd.DataFrame, by_question: bool) -> np.ndarray:
    if not by_question:
        return np.ones(len(marks))
    questions = marks.groupby(["set", "question"], observed=True).ngroup().to_numpy()
    return 1 / np.bincount(questions)[questions]


def mean_of(marks: pd.DataFrame, column: str, *, by_question: bool) -> float:
    """Gives a column's mean, weighed as in `estimate`. It is missing if any value is."""
    return float(np.average(marks[column], weights=_weights(marks, by_question))) if len(marks) else math.nan


def is_uneven(tests: pd.DataFrame) -> bool:
    """Whether a run asked some of its task's questions more often than others, as `adaptive` does."""
    asked = tests.groupby(["set", "question"], observed=True).size()
    is_ours = set(tests["set"]) <= set(tasks.declared(tests["task"].iloc[0]).sets) if len(tests) else False
    return is_ours and tests["participant"].isna().all() and asked.max() - asked.min() > 1


def card(scores: pd.DataFrame, named: bool = True) -> str:
    """Writes out scores as a table for each source, and then any cautions. `named` lists the models."""
    by = _by(scores)
    keys = ["model", "task", *by] if named else ["task", *by]
    what = "each set, the controls too" if shows_controls(by) else "test trials, without the controls"
    beside = ["chance", BASELINE, "controls", "invalid"]
    lines = []
    for source, of_source in scores.groupby("source", sort=False):
        cells = [[*keys, "accuracy", "95% interval", "n", *beside]]
        for row in of_source.to_dict("records"):
            names = ["-" if pd.isna(row[key]) else str(row[key]) for key in keys]
            cells.append([*names, *_cells(row, row["screen"]), *(_share(row[name]) for name in beside)])
            for level in row["levels"] if len(row["levels"]) > 1 else ():
                names = [*[""] * (len(keys) - 1), f"  {level['level']}"]
                cells.append([*names, *_cells(level, row["screen"]), *[""] * len(beside)])
        lines += [f"{_HEADINGS.get(str(source), source)} accuracy on {what}:", *aligned(cells, len(keys))]
    return "\n".join([*lines, *_cautions(scores, named, advise=True)])


def _by(scores: pd.DataFrame) -> list[str]:
    """Names the columns that the scores were grouped by, beside the model and the task."""
    columns = list(scores.columns)
    return columns[2 : columns.index("accuracy")]


def _cells(row: dict[Any, Any], starred: bool) -> list[str]:
    interval = f"{_share(row['lower'])} to {_share(row['upper'])}" if row["n"] else "-"
    return ["*" * starred + _share(row["accuracy"]), interval, f"{row['n']:,}"]


def _share(share: float) -> str:
    return "-" if math.isnan(share) else f"{share:.3f}"


def aligned(rows: Sequence[Sequence[str]], words: int) -> list[str]:
    """Lays out a table for a terminal. The first `words` columns are set left, and the others right."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        left = map(str.ljust, row[:words], widths)
        right = map(str.rjust, row[words:], widths[words:])
        lines.append("  " + "  ".join([*left, *right]).rstrip())
    return lines


def _cautions(scores: pd.DataFrame, named: bool = True, advise: bool = False) -> Iterator[str]:
    """Says what would mislead someone who read the accuracy alone. `advise` adds the commands that help."""

    def whose(some: pd.DataFrame) -> str:
        names = list((some["model"] + " on " + some["task"] if named else some["task"]).unique())
        further = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        return ", ".join(names[:_MOST_NAMED]) + further

    by, tested, human = _by(scores), scores["n"] > 0, scores["source"] == "human"
    if scores["screen"].any():
        advice = " For one, run --preset quick." if advise else ""
        yield f"* Not a score to quote: these trials were chosen to diagnose, and are no fair sample.{advice}"
    if left_out := scores["left_out"].sum():
        yield f"{_are(left_out, 'test trial', ' chosen to diagnose')} left out."
    if not by:  # a group may be one set, or none
        if not tested.all():
            yield f"No test trial has a reply: {whose(scores[~tested])}."
        usual = scores["task"].map(_usual_sets)
        for sets, some in scores[tested & (usual != "") & (usual != scores["sets"])].groupby("sets"):
            yield f"Not the task's usual sets, but {sets}: {whose(some)}."
    for some, noun in ((scores[~human], "failed call"), (scores[human], "unanswered trial")):
        if named and (failed := some["failed"].sum()):
            yield f"{_are(failed, noun)} not scored: {whose(some[some['failed'] > 0])}."
    sizes = scores[tested & ~human].groupby(["task", "model"])["n"].sum()
    if (sizes.groupby("task").nunique() > 1).any():
        advice = " `vpt compare A B` uses those that two share." if advise else ""
        yield f"The models have not all answered the same trials.{advice}"


def _are(count: int, noun: str, which: str = "") -> str:
    return f"1 {noun}{which} is" if count == 1 else f"{count:,} {noun}s{which} are"


def _usual_sets(task: str) -> str:
    sets = tasks.declared(task).sets
    return ", ".join(sorted(name for name in sets if sets[name].by_default and not sets[name].is_control))

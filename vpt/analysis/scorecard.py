"""`score`: each model's accuracy on each task's test trials."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from vpt.analysis.gathering import chosen, require_columns
from vpt.analysis.names import ordered, pooled_names
from vpt.errors import require_choice
from vpt.formats.loading import stored_results
from vpt.results.card import Score, Tally, cautions, facts_of, task_order
from vpt.results.marking import Mark, Marked, MarkingStore, marked
from vpt.results.scoring import SCORINGS
from vpt.tasks.trial import DECLARATION, Trial

_TRIAL = [
    "trial_id",
    "task",
    "set",
    "question",
    "system",
    "prompt",
    "options",
    "target",
    "file_name",
    "scene",
]
_ARM = ["model", "model_name", "source", "task"]


def score(
    results: str | Path | pd.DataFrame = "results",
    *,
    model: str | Sequence[str] | None = None,
    scoring: str = "careful",
) -> pd.DataFrame:
    """A row for each model and task: `accuracy` on its `n` test trials, with a 95% interval that allows for
    repeated pictures, beside `chance`, the egocentric baseline, the `controls` and the share `invalid`.

    `results` is a folder, an export or a results table, which is taken as it was scored. `model` is one glob
    or several. Trials that were chosen to diagnose count only if there are no others, and `screen` is then
    true. `attrs["notes"]` has any cautions. docs/study.md lists the columns.
    """
    rows = scores(results, model, scoring)
    table = pd.DataFrame(rows, columns=list(Score._fields))
    table = table.astype(
        {name: float for name in table if table[name].dtype == object}
    )  # shares, all missing
    table.attrs["notes"] = list(cautions(rows))
    return table


def scores(
    results: str | Path | pd.DataFrame, model: str | Sequence[str] | None, scoring: str
) -> list[Score]:
    require_choice("scoring", scoring, SCORINGS)
    arms = pd.DataFrame(_marked(results, scoring), columns=list(Marked._fields))
    arms = chosen(arms.assign(model=pooled_names(arms)), model)
    found = []
    for (name, task, source), group in arms.groupby(["model", "task", "source"]):
        tally, several_people = Tally(), source == "human" and group["model_name"].nunique() > 1
        for person, marks in zip(group["model_name"], group["marks"], strict=True):
            for mark in marks:
                tally.add(*mark, person if several_people else "")
        found.append(tally.score(str(name), str(task), str(source)))
    models = ordered(row.model for row in found)
    return sorted(found, key=lambda row: (models.index(row.model), task_order(row.task)))


def _marked(results: str | Path | pd.DataFrame, scoring: str) -> list[Marked]:
    if isinstance(results, pd.DataFrame):
        return list(_in_table(results))
    if not Path(results).is_dir():
        return marked(stored_results(results), scoring)
    with MarkingStore(results) as store:
        return store.marked(scoring)


def _in_table(table: pd.DataFrame) -> Iterator[Marked]:
    require_columns(table, [*_TRIAL, *_ARM, "status", "correct", "screen", "is_control"])
    described = table.filter([*_TRIAL, DECLARATION, "is_control"]).astype(object).fillna("")
    numbers = described.groupby(list(described), sort=False).ngroup().to_numpy()  # models share trials
    facts = [
        facts_of(Trial.from_row(row))._replace(is_control=row["is_control"])
        for row in described[~pd.Series(numbers).duplicated().to_numpy()].to_dict("records")
    ]
    table = table.assign(
        facts=[facts[number] for number in numbers], correct=table["correct"].eq(True).fillna(False)
    )
    for _, rows in table.groupby(_ARM, observed=True):
        marks = map(Mark, *(rows[name].tolist() for name in Mark._fields))
        yield Marked._make([*rows[[*_ARM, "trial_id"]].iloc[0], list(marks)])

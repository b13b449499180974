"""The parts of `score` that need pandas."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from vpt.analysis.gathering import chosen, require_columns
from vpt.analysis.names import pooled_names
from vpt.results.card import facts_of
from vpt.results.loading import stored_results
from vpt.results.marking import Mark, Marked, marked
from vpt.results.table import TRIAL_COLUMNS
from vpt.tasks.trial import DECLARATION, Trial

_TRIAL = ["trial_id", "task", "set", "question", *TRIAL_COLUMNS]
_ARM = ["model", "model_name", "source", "task"]


def marked_in(results: str | Path | pd.DataFrame, scoring: str) -> list[Marked]:
    """Of an export, or of a results table as it was scored."""
    if isinstance(results, pd.DataFrame):
        return list(_in_table(results))
    return marked(stored_results(results), scoring)


def pooled_and_chosen(arms: list[Marked], globs: str | Sequence[str] | None) -> list[Marked]:
    """With all people as one, and only the models that the globs name."""
    table = pd.DataFrame(arms, columns=list(Marked._fields))
    table = chosen(table.assign(model=pooled_names(table)), globs)
    return list(map(Marked._make, table.itertuples(index=False)))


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

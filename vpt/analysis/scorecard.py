"""`score`: each model's accuracy on each task's test trials."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from vpt.analysis.gathering import chosen, require_columns
from vpt.analysis.names import ordered, pooled_names
from vpt.errors import require_choice
from vpt.formats.loading import stored_results
from vpt.results import scoring as scorings
from vpt.results.card import Facts, Score, Tally, cautions, facts_of, task_order
from vpt.results.labels import labels_of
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


class _Reply(NamedTuple):
    """As much of the results table as a score needs."""

    model: str
    model_name: str
    source: str
    task: str
    trial_id: str
    status: str
    correct: bool
    screen: bool
    facts: Facts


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
    require_choice("scoring", scoring, scorings.SCORINGS)
    found = _in_table(results) if isinstance(results, pd.DataFrame) else _stored(results, scoring)
    replies = pd.DataFrame(list(found), columns=list(_Reply._fields))
    replies = chosen(replies.assign(model=pooled_names(replies)), model)
    people = replies["model_name"].where(replies["source"] == "human")
    several = people.groupby([replies["model"], replies["task"]]).transform("nunique") > 1
    replies = replies.assign(person=people.where(several, ""))
    tallies: dict[tuple[str, str, str], Tally] = defaultdict(Tally)
    columns = ["model", "task", "source", "facts", "status", "correct", "screen", "person"]
    for name, task, source, *reply in zip(*(replies[column].tolist() for column in columns), strict=True):
        tallies[name, task, source].add(*reply)
    places = {name: place for place, name in enumerate(ordered(name for name, _, _ in tallies))}
    in_order = sorted(tallies, key=lambda key: (places[key[0]], task_order(key[1])))
    return [tallies[key].score(*key) for key in in_order]


def _stored(path: str | Path, scoring: str) -> Iterator[_Reply]:
    """Without making the results table, which takes longer than all the rest."""
    results = list(stored_results(path))
    trials = {id(result.trial): result.trial for result in results}  # models share trials
    facts = {key: facts_of(trial) for key, trial in trials.items()}
    for result, label in zip(results, labels_of(results), strict=True):
        run, trial = result.run, result.trial
        answer, status = scorings.score(result.reply, trial.options, scoring)
        outcome = status, answer == trial.target, result.screen
        yield _Reply(label, run.model, run.source, trial.task, trial.trial_id, *outcome, facts[id(trial)])


def _in_table(table: pd.DataFrame) -> Iterator[_Reply]:
    own = [name for name in _Reply._fields if name != "facts"]
    require_columns(table, [*_TRIAL, *own, "is_control"])
    described = table.filter([*_TRIAL, DECLARATION, "is_control"]).fillna("")
    numbers = described.groupby(list(described), sort=False, observed=True).ngroup()
    facts = [
        facts_of(Trial.from_row(row))._replace(is_control=row["is_control"])
        for row in described[~numbers.duplicated().to_numpy()].to_dict("records")
    ]
    replies = table[own].assign(correct=table["correct"].fillna(False).astype(bool))
    for reply, number in zip(replies.itertuples(index=False, name=None), numbers, strict=True):
        yield _Reply._make([*reply, facts[number]])

"""The results table: a row for each trial that someone was asked."""

import json
import sys
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import pandas as pd

from vpt import tasks
from vpt.errors import require_choice
from vpt.results import probabilities
from vpt.results.names import Runs, participants_of, plain_run
from vpt.results.reply import Reply
from vpt.results.run import Result, Run
from vpt.results.scoring import SCORINGS, score
from vpt.results.store import Store
from vpt.tasks.trial import COMMON_CONDITIONS, DECLARATION, Trial, twin_of, variant_in, variant_name

LEADING_COLUMNS = ["trial_id", "task", "set", "question", *COMMON_CONDITIONS]
TRIAL_COLUMNS = ["system", "prompt", "options", "target", "file_name", "scene"]
_REPLY_DETAILS = [field.name for field in fields(Reply) if field.name != "text"]
RESULT_COLUMNS = ["model", "source", "reply", "answer", "status", "correct", "read_by", *_REPLY_DETAILS]
RESULT_COLUMNS += [
    *probabilities.COLUMNS,
    "model_name",
    "settings",
    "stimuli",
    "plain_model",
    "copied",
    "screen",
]
# Worked out on loading, and not in every saved table.
DERIVED_COLUMNS = ["chance", "is_control", "level", "variant", "twin", "participant", "read_by"]
CONDITIONS = "trial_conditions"  # the export's exact copy of a trial's further columns
# A stimulus column that has one of our names is kept under another.
_RENAMED = {name: f"stimulus_{name}" for name in (*DERIVED_COLUMNS, *RESULT_COLUMNS)}
_TYPES = {
    **dict.fromkeys(
        ["angle", "disparity", "chance", "cost", "seconds", "p_target", "option_mass"], "float64"
    ),
    **dict.fromkeys(["input_tokens", "cached_tokens", "output_tokens", "max_tokens"], "Int64"),
    **dict.fromkeys(["reply", "answer", "format", "visual", "adjective", "view", "participant"], "str"),
    **dict.fromkeys(["read_by", "plain_model", "probabilities"], "str"),
    "correct": "boolean",
    **dict.fromkeys(["screen", "copied", "is_control"], "bool"),
}

_Answered = tuple[Any, Run, Reply, bool, bool]  # a `Result`, with a key in place of its trial


def results_table(results: Iterable[Result], scoring: str = "careful") -> pd.DataFrame:
    """The table of results that are in memory. Their runs are named as a store would name them."""
    results, runs = list(results), Runs()
    keys = [runs.place(result) for result in results]
    answered = [(id(one.trial), runs.by_key[key], *one[2:]) for one, key in zip(results, keys, strict=True)]
    trials = {id(result.trial): result.trial for result in results}  # models share trials
    return _table(trials.items(), answered, scoring)


def stored_table(store: Store, scoring: str, task: str | None, conditions: bool = False) -> pd.DataFrame:
    """The table of a store. `conditions` adds the export's further column."""
    answered = store.replies(task)
    with store.reading():
        return _table(store.trials({key for key, *_ in answered}), answered, scoring, conditions)


def _table(
    trials: Iterable[tuple[Any, Trial]], answered: list[_Answered], scoring: str, conditions: bool = False
) -> pd.DataFrame:
    require_choice("scoring", scoring, SCORINGS)
    trial_rows = {key: _row(trial, conditions) for key, trial in trials}
    runs = {id(run): run for _, run, *_ in answered}
    plain = {key: plain_run(run, runs.values()) for key, run in runs.items()}
    rows = []
    for key, run, reply, screen, copied in answered:
        trial, twin_run = trial_rows[key], plain[id(run)]
        answer, status, rule = score(reply, tuple(trial["options"].split("|")), scoring, trial["prompt"])
        correct = None if status == "failed" else answer == trial["target"]
        details = [getattr(reply, name) for name in _REPLY_DETAILS]
        details += probabilities.columns(reply, trial["target"])
        origin = (
            run.model,
            run.settings_json,
            run.stimuli or "vpt",
            twin_run and twin_run.name,
            copied,
            screen,
        )
        rows.append((run.name, run.source, reply.text, answer, status, correct, rule, *details, *origin))
    asked = pd.DataFrame(list(trial_rows.values()), index=list(trial_rows)).rename(columns=_RENAMED)
    further = sorted(set(asked) - {*LEADING_COLUMNS, *TRIAL_COLUMNS})
    asked = asked.reindex(columns=[*LEADING_COLUMNS, *further, *TRIAL_COLUMNS])
    asked = asked.join(_design(asked)).loc[[key for key, *_ in answered]].reset_index(drop=True)
    table = pd.concat([asked, pd.DataFrame(rows, columns=RESULT_COLUMNS)], axis=1)
    people = table.loc[table["source"] == "human", "model_name"].astype("str")
    return table.assign(participant=people.map(participants_of(people.unique()))).astype(_TYPES)


def _row(trial: Trial, conditions: bool) -> dict[str, Any]:
    """The trial's row. Text that many trials repeat is held once."""
    row = trial.row() | (
        {CONDITIONS: json.dumps(trial.conditions, separators=(",", ":"))} if conditions else {}
    )
    return {sys.intern(name): sys.intern(cell) if type(cell) is str else cell for name, cell in row.items()}


def _design(trials: pd.DataFrame) -> pd.DataFrame:
    """The derived columns of a trial. A stimulus folder's own `level` and `variant` stand."""
    design = pd.DataFrame({"is_control": False, "level": pd.Series(index=trials.index, dtype="str")})
    design.insert(0, "chance", 1 / (trials["options"].astype("str").str.count(r"\|") + 1))
    for task, rows in trials.filter(["task", "set", DECLARATION]).groupby("task"):
        sets = tasks.declared(str(task), rows).sets
        for name, of_set in rows.groupby("set").groups.items():
            if one := sets.get(str(name)):
                design.loc[of_set, "is_control"] = one.is_control
                design.loc[of_set, "level"] = one.level
    ids = trials["trial_id"].astype("str")
    design["variant"] = ids.map(lambda one: variant_name(variant_in(one)) or "plain").astype("str")
    design["twin"] = ids.map(twin_of).astype("str")
    for name in ("level", "variant"):
        if f"stimulus_{name}" in trials:
            design[name] = trials[f"stimulus_{name}"].astype(object).fillna(design[name]).infer_objects()
    return design

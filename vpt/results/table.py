"""The results table: a row for each trial that someone was asked."""

from collections.abc import Iterable
from dataclasses import fields

import pandas as pd

from vpt import tasks
from vpt.errors import require_choice
from vpt.results.codes import participants_of
from vpt.results.labels import labels_of
from vpt.results.reply import Reply
from vpt.results.scoring import SCORINGS, score_with_rule
from vpt.results.store import Result
from vpt.tasks.trial import DECLARATION, twin_of, variant_in, variant_name

LEADING_COLUMNS = ["trial_id", "task", "set", "question", "angle", "disparity"]
LEADING_COLUMNS += ["format", "visual", "adjective", "view"]
TRIAL_COLUMNS = ["system", "prompt", "options", "target", "file_name", "scene"]
_REPLY_DETAILS = [field.name for field in fields(Reply) if field.name != "text"]
RESULT_COLUMNS = ["model", "source", "reply", "answer", "status", "correct", "read_by", *_REPLY_DETAILS]
RESULT_COLUMNS += ["model_name", "settings", "stimuli", "screen"]
# Worked out on loading, and not in every saved table.
DERIVED_COLUMNS = ["chance", "is_control", "level", "variant", "twin", "participant", "read_by"]
# A stimulus column that has one of our names is kept under another.
_RENAMED = {name: f"stimulus_{name}" for name in (*DERIVED_COLUMNS, *RESULT_COLUMNS)}
_TYPES = {
    **dict.fromkeys(["angle", "disparity", "chance", "cost", "seconds"], "float64"),
    **dict.fromkeys(["input_tokens", "cached_tokens", "output_tokens", "max_tokens"], "Int64"),
    **dict.fromkeys(["reply", "answer", "format", "visual", "adjective", "view", "participant"], "str"),
    "read_by": "str",
    "correct": "boolean",
    **dict.fromkeys(["screen", "is_control"], "bool"),
}


def results_table(results: Iterable[Result], scoring: str = "careful") -> pd.DataFrame:
    require_choice("scoring", scoring, SCORINGS)
    results = list(results)
    trials = {id(result.trial): result.trial for result in results}  # models share trials: make each row once
    trial_rows = pd.DataFrame([trial.row() for trial in trials.values()], index=list(trials))
    trial_rows = trial_rows.rename(columns=_RENAMED)
    further = sorted(set(trial_rows) - {*LEADING_COLUMNS, *TRIAL_COLUMNS})
    trial_rows = trial_rows.reindex(columns=[*LEADING_COLUMNS, *further, *TRIAL_COLUMNS])
    trial_rows = trial_rows.join(_design(trial_rows))
    rows = []
    for (run, trial, reply, screen), label in zip(results, labels_of(results), strict=True):
        answer, status, rule = score_with_rule(reply, trial.options, scoring, trial.prompt)
        correct = None if status == "failed" else answer == trial.target
        details = [getattr(reply, name) for name in _REPLY_DETAILS]
        origin = (run.model, run.settings_json, run.settings.get("stimuli", "vpt"), screen)
        rows.append((label, run.source, reply.text, answer, status, correct, rule, *details, *origin))
    asked = trial_rows.loc[[id(result.trial) for result in results]].reset_index(drop=True)
    table = pd.concat([asked, pd.DataFrame(rows, columns=RESULT_COLUMNS)], axis=1)
    people = table.loc[table["source"] == "human", "model_name"].astype("str")
    return table.assign(participant=people.map(participants_of(people.unique()))).astype(_TYPES)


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

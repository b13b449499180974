"""The results table: a row for each trial that someone was asked."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from typing import Any, NamedTuple

import pandas as pd

from vpt import tasks
from vpt.errors import require_choice
from vpt.query.reply import Reply
from vpt.results.scoring import SCORINGS, score
from vpt.results.store import Result, Run
from vpt.tasks.trial import DECLARATION, Choices, twin_of, variant_in, variant_name, version_in

LEADING_COLUMNS = ["trial_id", "task", "set", "question", "angle", "disparity"]
LEADING_COLUMNS += ["format", "visual", "adjective", "view"]
TRIAL_COLUMNS = ["system", "prompt", "options", "target", "file_name", "scene"]
_REPLY_DETAILS = [field.name for field in fields(Reply) if field.name != "text"]
RESULT_COLUMNS = ["model", "source", "reply", "answer", "status", "correct", *_REPLY_DETAILS]
RESULT_COLUMNS += ["model_name", "settings", "stimuli", "screen"]
DERIVED_COLUMNS = ["chance", "is_control", "level", "variant", "twin", "participant"]  # worked out on loading
# A stimulus column that has one of our names is kept under another.
_RENAMED = {name: f"stimulus_{name}" for name in (*DERIVED_COLUMNS, *RESULT_COLUMNS)}
_TYPES = {
    **dict.fromkeys(["angle", "disparity", "chance", "cost", "seconds"], "float64"),
    **dict.fromkeys(["input_tokens", "cached_tokens", "output_tokens", "max_tokens"], "Int64"),
    **dict.fromkeys(["reply", "answer", "format", "visual", "adjective", "view", "participant"], "str"),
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
    for (run, trial, reply, screen), label in zip(results, _labels(results), strict=True):
        answer, status = score(reply, trial.options, scoring)
        correct = None if status == "failed" else answer == trial.target
        details = [getattr(reply, name) for name in _REPLY_DETAILS]
        origin = (run.model, run.settings_json, run.settings.get("stimuli", "vpt"), screen)
        rows.append((label, run.source, reply.text, answer, status, correct, *details, *origin))
    asked = trial_rows.loc[[id(result.trial) for result in results]].reset_index(drop=True)
    table = pd.concat([asked, pd.DataFrame(rows, columns=RESULT_COLUMNS)], axis=1)
    people = table.loc[table["source"] == "human", "model_name"].astype("str")
    return table.assign(participant=people.str.removeprefix("human:")).astype(_TYPES)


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


class _Arm(NamedTuple):
    """Results that may be pooled."""

    model: str
    task: str
    run: str
    model_version: str
    task_version: int | None
    variant: Choices


def _labels(results: list[Result]) -> list[str]:
    """For each result, the model's name, then whatever tells this run from its like, then its variant."""
    arms = [
        _Arm(
            run.model,
            trial.task,
            run.id,
            reply.model_version,
            version_in(trial.trial_id),
            variant_in(trial.trial_id),
        )
        for run, trial, reply, _ in results
    ]
    runs = {result.run.id: result.run for result in results}
    rivals = defaultdict(list)
    for arm in set(arms):
        rivals[arm.model, arm.task].append(arm)
    labels = {}
    for arm in set(arms):
        # Only the plain runs and those of its own variant, so that adding a variant renames nothing.
        group = [other for other in rivals[arm.model, arm.task] if other.variant in ((), arm.variant)]
        described = {other: _described(other, runs[other.run], group) for other in group}
        differences = [
            f"{name}={_brief(value)}"
            for name, value in sorted(described[arm].items())
            if value is not None and any(other.get(name) != value for other in described.values())
        ]
        differences += [variant_name(arm.variant)] if arm.variant else []
        labels[arm] = f"{arm.model} ({', '.join(differences)})" if differences else arm.model
    return [labels[arm] for arm in arms]


def _described(arm: _Arm, run: Run, group: list[_Arm]) -> dict[str, Any]:
    model_versions = {other.model_version for other in group if other.run == arm.run} - {""}
    task_versions = {other.task_version for other in group} - {None}
    return {
        **run.settings,
        "variant": None,  # the label ends with it
        "source": run.source,
        "version": arm.model_version if arm.model_version and len(model_versions) > 1 else None,
        "task_version": arm.task_version if len(task_versions) > 1 else None,
    }


def _brief(value: Any) -> str:
    if isinstance(value, dict | list):
        return f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"
    return str(value)

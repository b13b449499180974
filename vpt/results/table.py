"""The results table: a row for each trial that someone was asked."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import pandas as pd

from vpt import tasks
from vpt.errors import require_choice
from vpt.query.reply import Reply
from vpt.results.scoring import SCORINGS, score
from vpt.results.store import Result, Run
from vpt.tasks.trial import DECLARATION

LEADING_COLUMNS = ["trial_id", "task", "set", "question", "angle", "disparity"]
LEADING_COLUMNS += ["format", "visual", "adjective", "view"]
TRIAL_COLUMNS = ["system", "prompt", "options", "target", "file_name", "scene"]
_REPLY_DETAILS = [field.name for field in fields(Reply) if field.name != "text"]
RESULT_COLUMNS = ["model", "source", "reply", "answer", "status", "correct", *_REPLY_DETAILS]
RESULT_COLUMNS += ["model_name", "settings", "stimuli", "screen"]
# These are worked out on loading. A stimulus column of such a name is kept as `stimulus_chance`, and so on.
DERIVED_COLUMNS = ["chance", "is_control", "level", "participant"]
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
    labels = _labels(results)
    trials = {id(result.trial): result.trial for result in results}  # models share trials: make each row once
    trial_rows = pd.DataFrame([trial.row() for trial in trials.values()], index=list(trials))
    trial_rows = trial_rows.rename(columns={name: f"stimulus_{name}" for name in DERIVED_COLUMNS})
    further = sorted(set(trial_rows) - {*LEADING_COLUMNS, *TRIAL_COLUMNS, *RESULT_COLUMNS})
    trial_rows = trial_rows.reindex(columns=[*LEADING_COLUMNS, *further, *TRIAL_COLUMNS])
    trial_rows = trial_rows.join(_design(trial_rows))
    rows = []
    for run, trial, reply, screen in results:
        answer, status = score(reply, trial.options, scoring)
        correct = None if status == "failed" else answer == trial.target
        label = labels[run.id, trial.task, reply.model_version]
        details = [getattr(reply, name) for name in _REPLY_DETAILS]
        origin = (run.model, run.settings_json, run.settings.get("stimuli", "vpt"), screen)
        rows.append((label, run.source, reply.text, answer, status, correct, *details, *origin))
    asked = trial_rows.loc[[id(result.trial) for result in results]].reset_index(drop=True)
    table = pd.concat([asked, pd.DataFrame(rows, columns=RESULT_COLUMNS)], axis=1)
    people = table.loc[table["source"] == "human", "model_name"].astype("str")
    return table.assign(participant=people.str.removeprefix("human:")).astype(_TYPES)


def _design(trials: pd.DataFrame) -> pd.DataFrame:
    """`chance`, `is_control` and `level`. A stimulus folder's own `level` stands."""
    design = pd.DataFrame({"is_control": False, "level": pd.Series(index=trials.index, dtype="str")})
    design.insert(0, "chance", 1 / (trials["options"].astype("str").str.count(r"\|") + 1))
    for task, rows in trials.filter(["task", "set", DECLARATION]).groupby("task"):
        sets = tasks.declared(str(task), rows).sets
        for name, of_set in rows.groupby("set").groups.items():
            if one := sets.get(str(name)):
                design.loc[of_set, "is_control"] = one.is_control
                design.loc[of_set, "level"] = one.level
    if "stimulus_level" in trials:
        design["level"] = trials["stimulus_level"].astype(object).fillna(design["level"]).infer_objects()
    return design


def _labels(results: list[Result]) -> dict[tuple[str, str, str], str]:
    """A model's name, then whatever tells this run from its other runs of the same task."""
    variants: dict[tuple[str, str], dict[tuple[str, str], Run]] = defaultdict(dict)
    for run, trial, reply, _ in results:
        variants[run.model, trial.task][run.id, reply.model_version] = run
    labels = {}
    for (model, task), runs in variants.items():
        described = {}
        for (run_id, version), run in runs.items():
            moved = version and any(other == run_id and v not in ("", version) for other, v in runs)
            described[run_id, version] = {
                **run.settings,
                "source": run.source,
                "version": version if moved else None,
            }
        for (run_id, version), settings in described.items():
            differences = [
                f"{name}={_brief(value)}"
                for name, value in sorted(settings.items())
                if value is not None and any(other.get(name) != value for other in described.values())
            ]
            labels[run_id, task, version] = f"{model} ({', '.join(differences)})" if differences else model
    return labels


def _brief(value: Any) -> str:
    if isinstance(value, dict | list):
        return f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"
    return str(value)

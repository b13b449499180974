"""What the results table calls each run, so that runs which must not be pooled have different names."""

import json
import zlib
from collections import defaultdict
from typing import Any, NamedTuple

from vpt.results.store import Result, Run
from vpt.tasks.trial import Choices, variant_in, variant_name, version_in


class _Arm(NamedTuple):
    """Results that may be pooled."""

    model: str
    task: str
    run: str
    model_version: str
    task_version: int | None
    variant: Choices


def labels_of(results: list[Result]) -> list[str]:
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

"""What the results table calls each run, so that runs which must not be pooled have different names."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from vpt.results.store import Result, Run
from vpt.tasks.trial import Choices, variant_in, variant_name, version_in


class Arm(NamedTuple):
    """Results that may be pooled."""

    run: str
    task: str
    model_version: str
    task_version: int | None
    variant: Choices

    @classmethod
    def of(cls, run: str, task: str, model_version: str, trial_id: str) -> "Arm":
        return cls(run, task, model_version, version_in(trial_id), variant_in(trial_id))


def labels_of(results: list[Result]) -> list[str]:
    """For each result, its run's label, or else the model's name and what tells the run from its like."""
    arms = [
        Arm.of(one.run.id, one.trial.task, one.reply.model_version, one.trial.trial_id) for one in results
    ]
    answered = [arm for arm, result in zip(arms, results, strict=True) if result.reply.text is not None]
    names = names_of([*answered, *arms], {result.run.id: result.run for result in results})
    return [names[arm] for arm in arms]


def names_of(arms: Iterable[Arm], runs: Mapping[str, Run]) -> dict[Arm, str]:
    """`arms` are in the order of their first replies. Labelled arms are no rivals of the others."""
    labelled, unlabelled = defaultdict(list), defaultdict(list)
    for arm in dict.fromkeys(arms):
        if label := runs[arm.run].label:
            labelled[label, arm.task].append(arm)
        else:
            unlabelled[runs[arm.run].model, arm.task].append(arm)
    names: dict[Arm, str] = {}
    for (label, _), group in labelled.items():
        names |= _under_label(label, group, runs)
    taken = {(name, arm.task) for arm, name in names.items()}
    for (model, task), group in unlabelled.items():
        for arm in group:
            name = _named(model, _unlike_its_rivals(arm, group, runs))
            names[arm] = f"{name} (unlabelled)" if (name, task) in taken else name
    return names


def _under_label(label: str, group: list[Arm], runs: Mapping[str, Run]) -> dict[Arm, str]:
    """The first plain arm is called by the label alone. Any other also says how it differs from that one.

    Others are the label's variants, a later version of the model, and a namesake from another folder.
    """
    first = min(group, key=lambda arm: bool(arm.variant))
    versions = (arm.model_version for arm in group if arm.run == first.run and arm.model_version)
    version = next(versions, "")

    def described(arm: Arm) -> dict[str, Any]:
        run = runs[arm.run]
        own = {"model": run.model, "source": run.source, "task_version": arm.task_version}
        return {**run.settings, **own, "variant": None, "version": arm.model_version or version}

    names, usual = {}, described(first)
    for arm in group:
        own = described(arm)
        differing = [name for name in sorted({*own, *usual}) if own.get(name) != usual.get(name)]
        differences = [f"{name}={_brief(own.get(name))}" for name in differing]
        differences += [variant_name(arm.variant)] if arm.variant != first.variant else []
        names[arm] = _named(label, differences)
    return names


def _unlike_its_rivals(arm: Arm, rivals: list[Arm], runs: Mapping[str, Run]) -> list[str]:
    # Only the plain runs and those of its own variant, so that adding a variant renames nothing.
    group = [other for other in rivals if other.variant in ((), arm.variant)]
    described = {other: _described(other, runs[other.run], group) for other in group}
    differences = [
        f"{name}={_brief(value)}"
        for name, value in sorted(described[arm].items())
        if value is not None and any(other.get(name) != value for other in described.values())
    ]
    return [*differences, variant_name(arm.variant)] if arm.variant else differences


def _described(arm: Arm, run: Run, group: list[Arm]) -> dict[str, Any]:
    model_versions = {other.model_version for other in group if other.run == arm.run} - {""}
    task_versions = {other.task_version for other in group} - {None}
    return {
        **run.settings,
        "variant": None,  # the name ends with it
        "source": run.source,
        "version": arm.model_version if arm.model_version and len(model_versions) > 1 else None,
        "task_version": arm.task_version if len(task_versions) > 1 else None,
    }


def _named(name: str, differences: list[str]) -> str:
    return f"{name} ({', '.join(differences)})" if differences else name


def _brief(value: Any) -> str:
    if isinstance(value, dict | list):
        return f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"
    return str(value)

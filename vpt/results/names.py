"""Gives each run a name when it is first stored. docs/models.md has the rules."""

import json
import zlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain, count
from typing import Any

from vpt.errors import VptError
from vpt.results.run import Result, Run, short_hash, without_path
from vpt.tasks.trial import variant_in, variant_name, version_in

LONGEST_NAME = 200


class Runs:
    """The runs of a store, by their keys and in the order stored."""

    def __init__(self, stored: Iterable[tuple[int, Run]] = ()) -> None:
        self.by_key = dict(stored)
        self._keys: dict[tuple[Any, ...], int] = {}

    def place(self, result: Result) -> int:
        """The key of the run that a result belongs to. A new run is added, and named."""
        run, trial, version = result.run, result.trial, result.reply.model_version
        of_trial = trial.task, version_in(trial.trial_id), variant_in(trial.trial_id)
        known = (run.model, run.source, run.settings_json, run.id, *of_trial, version)
        if known not in self._keys:
            task, task_version, variant = of_trial
            run = replace(run, task=task, task_version=task_version, variant=variant_name(variant))
            self._keys[known] = self._place(replace(run, model_version=version))
        return self._keys[known]

    def _place(self, run: Run) -> int:
        runs = self.by_key.values()
        if not run.id:
            same = [other for other in runs if other.asks_as(run)]
            same_label = (other.id for other in same if other.label == run.label)
            since_renamed = (other.id for other in same if other.id == run.first_id())
            run = replace(run, id=next(chain(same_label, since_renamed), "") or free_id(run, runs))
        versions = {key: other for key, other in self.by_key.items() if is_same_run(other, run)}
        for key, other in versions.items():
            if run.model_version in ("", other.model_version) or not other.model_version:
                self.by_key[key] = replace(other, model_version=other.model_version or run.model_version)
                return key
        if first := next(iter(versions.values()), None):  # another version of the model has answered
            is_named = run.name not in ("", first.name)
            name = run.name if is_named else bracketed(first.name, [difference("version", run.model_version)])
            run = replace(first, model_version=run.model_version, name=name)
        key = max(self.by_key, default=0) + 1
        self.by_key[key] = replace(run, name=free_name(run, runs))
        return key


def is_same_run(first: Run, second: Run) -> bool:
    return (first.id, first.task, first.task_version) == (second.id, second.task, second.task_version)


def is_one_run(first: Run, second: Run) -> bool:
    """Whether one is just the other's trials whose ids give no version, such as a user's own."""
    has_one_version = (first.task_version is None) != (second.task_version is None)
    return has_one_version and replace(first, task_version=second.task_version).asks_as(second)


def is_same_model(first: Run, second: Run) -> bool:
    """Of two runs that have one name. A function is known by that name, unless both say where it lives."""
    both_imported = first.model.startswith("python:") and second.model.startswith("python:")
    if first.is_function and second.is_function and not both_imported:
        return True
    return (first.model, first.source) == (second.model, second.source)


def free_id(run: Run, runs: Collection[Run]) -> str:
    candidate = run.first_id()
    while any(is_same_run(other, replace(run, id=candidate)) for other in runs):
        candidate = short_hash(candidate)[:12]
    return candidate


def free_name(run: Run, runs: Collection[Run]) -> str:
    """The name that the run came with if that is free; or else its label or model, and how it differs."""

    def is_free(name: str) -> bool:
        holders = (other for other in runs if other.name == name and not is_one_run(other, run))
        return not any(other.task == run.task or not is_same_model(other, run) for other in holders)

    if run.name and is_free(run.name):
        return run.name
    stem = run.label or without_path(run.model)
    holders = [other for other in runs if other.name == stem]
    joins_plain = not run.label or any(other.variant != run.variant for other in holders)
    variant = [run.variant] if run.variant and joins_plain else []
    holders += [other for other in runs if other.name == bracketed(stem, variant)]
    holder = min(holders, key=lambda other: other.task != run.task, default=run)
    unlike, server = differences(run, holder), [f"server {server_number(run, runs)}"]
    options = [unlike] if unlike or holder.address == run.address else []
    options += [server + unlike] if holder.address != run.address else []
    numbered = ([*unlike, str(number)] for number in count(2))
    return next(filter(is_free, (bracketed(stem, parts + variant) for parts in chain(options, numbered))))


def differences(run: Run, other: Run) -> list[str]:
    """How `run` differs from the holder of a name, apart from its address and variant."""
    if not is_same_model(run, other) and without_path(run.model) != without_path(other.model):
        return [difference("model", run.model)]
    if run.task != other.task:  # each task has its own settings
        return []

    def described(one: Run) -> dict[str, Any]:
        settings = (one if run.variant == other.variant else one.plain()).settings
        version = run.task_version and other.task_version and one.task_version
        own = {"source": one.source, "task_version": version, "stimuli": one.stimuli or "vpt"}
        return settings | own | dict.fromkeys(["label", "base_url"])

    ours, theirs = described(run), described(other)
    differing = [key for key in sorted(ours | theirs) if ours.get(key) != theirs.get(key)]
    return [difference(key, ours.get(key, "default")) for key in differing]


def difference(setting: str, value: Any) -> str:
    if isinstance(value, dict | list):
        value = f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}"
    return f"{setting}={without_path(str(value))}"


def bracketed(name: str, parts: list[str]) -> str:
    return f"{name} ({', '.join(parts)})" if parts else name


def server_number(run: Run, runs: Iterable[Run]) -> int:
    """The place of the run's address among its model's addresses, in the order stored."""
    addresses = dict.fromkeys(other.address for other in (*runs, run) if other.model == run.model)
    return list(addresses).index(run.address) + 1


def plain_run(run: Run, runs: Iterable[Run]) -> Run | None:
    """For a variant: the plain run with its settings, if there is just one, or one with its label."""
    if not run.variant:
        return None
    plain = replace(run.plain(), label="")
    fitting = [other for other in runs if other.asks_as(plain)]
    fitting = [other for other in fitting if other.label == run.label] or fitting
    fitting = [other for other in fitting if other.model_version == run.model_version] or fitting
    return fitting[0] if len(fitting) == 1 else None


def require_name(argument: str, name: str, source: str = "measured") -> None:
    is_text = isinstance(name, str) and name.isprintable()
    if not is_text or name != name.strip() or not 0 < len(name) <= LONGEST_NAME:
        raise VptError(
            f"{argument} must be 1 to {LONGEST_NAME} printable characters, with no space at either end, "
            f"not {name!r:.80}."
        )
    passes_for_people = name.startswith("human:") or name.partition(" (")[0] == "People"
    if passes_for_people or (name.startswith("strategy:") and source != "simulated"):
        raise VptError(f"{name!r} would pass for people or a simulated strategy. Choose another {argument}.")


def participants_of(models: Iterable[str]) -> dict[str, str]:
    """For each name such as `human:P01`, the person's code as first spelt. `P01` and `p01` are one."""
    codes = {model: model.removeprefix("human:") for model in models}
    spellings: dict[str, str] = {}
    return {model: spellings.setdefault(code.lower(), code) for model, code in codes.items()}

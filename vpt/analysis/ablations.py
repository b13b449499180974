"""Which arms are ablations of which, and which of their trials they leave as they were."""

import hashlib
import json
from typing import Any, NamedTuple

import pandas as pd

from vpt import tasks
from vpt.analysis.checkpoints import checkpoints
from vpt.analysis.names import bare, ordered
from vpt.errors import VptError
from vpt.tasks.trial import Trial

_OF_THE_REPLY = ["reply", "reasoning", "seconds", "input_tokens", "output_tokens"]
_drawn_hashes: dict[tuple[str, str], str | None] = {}  # drawing is slow, and a report asks several times


class _Arm(NamedTuple):
    name: str
    model: str
    changes: frozenset[tuple[str, str]]  # to the trials: variants, reworded prompts and a stimulus folder
    settings: dict[str, Any]  # the others, and the version that answered
    twins: frozenset[str]


def ablations(trials: pd.DataFrame) -> pd.DataFrame:
    """`task`, `model` and `plain`, for each arm that asks a model in another way than its plain arm does.

    That is a variant, reworded prompts or an edited folder; or another setting than that of the arm which
    bears the model's own name. An arm that shares no scene with a plainer one is plain itself.
    """
    trials = trials[(trials["source"] != "human") & (trials["status"] != "failed")].astype({"model": str})
    found = []
    for task, rows in trials.groupby("task", sort=False, observed=True):
        arms = [_arm(name, rows[rows["model"] == name]) for name in ordered(rows["model"].unique())]
        steps = set(checkpoints(arm.name for arm in arms)["model"])
        for arm in arms:
            if plainer := [other for other in arms if _is_plainer(other, arm, arm.name in steps)]:
                found.append((task, arm.name, min(plainer, key=lambda other: _distance(other, arm)).name))
    return pd.DataFrame(found, columns=["task", "model", "plain"])


def _arm(name: str, rows: pd.DataFrame) -> _Arm:
    first = rows.iloc[0]
    settings = json.loads(first["settings"]) | {"version": first["model_version"]}
    changes = {("variant", part) for part in settings.pop("variant", "").split(", ") if part}
    changes |= set(dict(settings.pop("prompts", {})).items())
    if folder := settings.pop("stimuli", None):
        changes.add(("stimuli", folder))
    settings.pop("label", None)
    return _Arm(name, first["model_name"], frozenset(changes), settings, frozenset(rows["twin"]))


def _is_plainer(other: _Arm, arm: _Arm, is_checkpoint: bool) -> bool:
    if other.model != arm.model or other.twins.isdisjoint(arm.twins):
        return False
    if other.changes != arm.changes:
        return other.changes < arm.changes
    return other.name == other.model and other.settings != arm.settings and not is_checkpoint


def _distance(other: _Arm, arm: _Arm) -> tuple[bool, int, bool, bool]:
    return (
        other.settings != arm.settings,
        len(other.changes),
        bare(other.name) != bare(arm.name),
        other.name != other.model,
    )


def edits(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """For two sides of the same pairs: whether each one's `picture`, `prompt` and `key` differ."""
    return pd.DataFrame(
        {
            "picture": _pictures_differ(first, second),
            "prompt": _differ(first, second, ["system", "prompt"]),
            "key": _differ(first, second, ["options", "target"]),
        }
    )


def copied(first: pd.DataFrame, second: pd.DataFrame) -> pd.Series:
    """Which pairs are one call. A copy bears no mark, so it is the unchanged pairs, if every one of them
    has the same reply in the same time and tokens."""
    unchanged = ~edits(first, second).any(axis="columns")
    return unchanged & (not _differ(first, second, _OF_THE_REPLY)[unchanged].any())


def _differ(first: pd.DataFrame, second: pd.DataFrame, columns: list[str]) -> pd.Series:
    a, b = (side.reindex(columns=columns).astype(object).fillna("") for side in (first, second))
    return (a != b).any(axis="columns")


def _pictures_differ(first: pd.DataFrame, second: pd.DataFrame) -> pd.Series:
    """A folder's picture is known by its file's hash. One of ours has none, but a variant renames it."""
    a, b = (
        side.reindex(columns=["picture_hash"])["picture_hash"].astype(object).fillna("")
        for side in (first, second)
    )
    by_name = (a == "") & (b == "")
    for hashes, side in ((a, first), (b, second)):
        ours = (hashes == "") & ~by_name
        hashes[ours] = [_hash_as_drawn(row) for row in side[ours].to_dict("records")]
    return _differ(first, second, ["file_name"]).where(by_name, a != b)


def _hash_as_drawn(row: dict[Any, Any]) -> str | None:
    """The hash that the picture has in a folder of `vpt stimuli`, if it can still be drawn."""
    if row["stimuli"] != "vpt" or not row.get("file_name") or not row.get("scene"):
        return None
    key = row["file_name"], row["scene"]
    if key not in _drawn_hashes:
        try:
            _drawn_hashes[key] = hashlib.sha256(tasks.picture(Trial.from_row(row)) or b"").hexdigest()[:16]
        except VptError:  # a task whose file is not loaded
            return None
    return _drawn_hashes[key]

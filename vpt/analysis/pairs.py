"""Pairs two runs' trials by scene. A variant's trial pairs with its plain twin."""

import hashlib
from typing import Any

import pandas as pd

from vpt import tasks
from vpt.analysis.accuracy import pictures
from vpt.errors import VptError
from vpt.tasks.trial import Trial, version_in

_SAME_SCENE = ["task", "twin"]
_drawn_hashes: dict[tuple[str, str], str] = {}  # drawing is slow, and a report asks several times


def ablations(trials: pd.DataFrame) -> pd.DataFrame:
    """Lists each variant's run that has a plain run among these trials: `task`, `model` and `plain`.

    Any other ablation is two names that you give to `vpt.compare`.
    """
    replied = trials.loc[trials["status"] != "failed", ["task", "model", "plain_model"]]
    runs = replied.drop_duplicates().astype("str").rename(columns={"plain_model": "plain"})
    return runs.merge(runs[["task", "model"]].drop_duplicates().rename(columns={"model": "plain"}))


def sides_of(table: pd.DataFrame, a: str, b: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Gives each model's rows for the trials that both were asked, in one order.

    One of our ids names a scene for good, but anyone's trial may be "1". So two such pair only if they have
    one key in one folder, or in two folders one file name or prompt.
    """
    first, second = (table[table["model"] == model] for model in (a, b))
    columns = [*_SAME_SCENE, "stimuli", "target", "file_name", "prompt"]
    left, right = (rows[columns].assign(row=range(len(rows))) for rows in (first, second))
    both = left.merge(right, on=_SAME_SCENE, suffixes=("_a", "_b"))

    def same(column: str) -> pd.Series:
        return (both[f"{column}_a"] == both[f"{column}_b"]) & (both[f"{column}_a"] != "")

    ours = both["twin"].map(version_in).notna()
    alike = same("target").where(same("stimuli"), same("file_name") | same("prompt"))
    both = both[ours | alike].drop_duplicates("row_a").drop_duplicates("row_b")
    return first.iloc[both["row_a"]].reset_index(drop=True), second.iloc[both["row_b"]].reset_index(drop=True)


def pairs_of(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Gives a row for each pair of these sides, with each side's `correct`, `failed` and `stimuli`.

    Its other columns are the first side's, unless the second's trial is the plainer one.
    """
    varied = [2 * (side["variant"] != "plain") + (side["stimuli"] != "vpt") for side in (first, second)]
    use_second = varied[1] < varied[0]
    pairs = pd.concat([first[~use_second], second[use_second]]).sort_index()
    for letter, side in (("a", first), ("b", second)):
        pairs[f"correct_{letter}"] = side["correct"].fillna(False).astype(bool)
        pairs[f"failed_{letter}"] = side["status"] == "failed"
        pairs[f"stimuli_{letter}"] = side["stimuli"]
    return pairs.assign(
        failed=pairs["failed_a"] | pairs["failed_b"],
        screen=first["screen"] | second["screen"],
        unchanged=~edits(first, second).any(axis="columns"),
        picture=pictures(pairs[["trial_id", "file_name"]]),
    )


def edits(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Says whether the `picture`, the `prompt` and the `key` differ between the two sides of each pair."""

    def differ(*columns: str) -> pd.Series:
        a, b = (side[list(columns)].astype(object).fillna("") for side in (first, second))
        return (a != b).any(axis="columns")

    # A folder's picture is known by its file's hash. One of ours has none, but a variant renames it.
    a, b = (
        side.reindex(columns=["picture_hash"]).iloc[:, 0].astype(object).fillna("")
        for side in (first, second)
    )
    by_name = (a == "") & (b == "")
    for hashes, side in ((a, first), (b, second)):
        ours = (hashes == "") & ~by_name
        hashes[ours] = [_hash_as_drawn(row) for row in side[ours].to_dict("records")]
    picture = differ("file_name").where(by_name, a != b)
    return pd.DataFrame(
        {"picture": picture, "prompt": differ("system", "prompt"), "key": differ("options", "target")}
    )


def _hash_as_drawn(row: dict[Any, Any]) -> str | None:
    """Gives the hash that the picture has in a folder of `vpt stimuli`, if it can still be drawn."""
    if row["stimuli"] != "vpt" or not row["file_name"]:
        return None
    key = row["file_name"], row["scene"]
    if key not in _drawn_hashes:
        try:
            _drawn_hashes[key] = hashlib.sha256(tasks.picture(Trial.from_row(row)) or b"").hexdigest()[:16]
        except VptError:  # a task whose file is not loaded
            return None
    return _drawn_hashes[key]

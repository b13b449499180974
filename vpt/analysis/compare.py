"""`compare`: two models, or two ways of asking one, on the scenes that both answered."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import NormalDist
from typing import Any

import pandas as pd

from vpt import tasks
from vpt.analysis.accuracy import pictures
from vpt.analysis.display import PEOPLE, ordered, task_order
from vpt.analysis.paired_test import Difference
from vpt.analysis.selection import by_columns, fair_sample, shows_controls, table_of
from vpt.errors import VptError, require_choice
from vpt.tasks.png import has_hash
from vpt.tasks.trial import Trial, version_in

ALPHA = 0.05
USUAL_DIFFERENCE = 0.05  # to say how many pairs it needs, unless another is stated
UNSAFE = 0.15  # a gate passes only if a loss of this much beyond its margin is ruled out
_OF_CHANGED = ["changed_difference", "changed_lower", "changed_upper", "changed_p"]
_as_drawn: dict[tuple[str, str, str], bool] = {}  # drawing is slow, and a report asks several times


def compare(
    a: str,
    b: str,
    results: str | Path | pd.DataFrame = "results",
    *,
    by: str | Sequence[str] | None = None,
    task: str | Sequence[str] | None = None,
    detect: float | None = None,
    fail_if_worse: float | None = None,
    scoring: str = "careful",
) -> pd.DataFrame:
    """Gives a row for each task, or each group of the columns `by` within it: the `difference` in accuracy,
    B less A, on the `pairs` of test trials that both answered, with a 95% interval and a `p` that allow for
    repeated pictures.

    `results` is a folder, an export or a results table. `detectable` is the smallest difference that these
    pairs would find 80% of the time, and `pairs_needed` is for a difference of `detect`. `fail_if_worse` adds
    `fails`: whether B is shown to be worse by more than that. Too few pairs to tell is an error. If some
    pairs are `unchanged` trials and others are not, `changed_difference` is that of the others.
    `attrs["notes"]` says what was left out. docs/study.md has the rules.
    """
    if fail_if_worse is not None and not (isinstance(fail_if_worse, int | float) and 0 <= fail_if_worse < 1):
        raise VptError(
            f"--fail-if-worse must be from 0 to below 1, not {fail_if_worse!r}. Two points are 0.02."
        )
    if detect is None:
        detect = max(fail_if_worse or USUAL_DIFFERENCE, 1e-6)
    elif not (isinstance(detect, int | float) and 1e-6 <= detect <= 1):
        raise VptError(f"--detect must be from 0.000001 to 1, not {detect!r}. Two points are 0.02.")
    table = table_of(results, scoring)
    rows = _rows_of(table, a, b, tasks.as_list(task), shows_controls(tasks.as_list(by)))
    groups = by_columns(rows, by)
    keys = ["task", *groups]
    pairs, notes = _pairs(rows.assign(**groups), a, b, is_gate=fail_if_worse is not None)
    result = _table(pairs, keys, detect)
    if fail_if_worse is not None:
        result["fails"] = result["worse_by"] > fail_if_worse
        _require_settled(bool(result["fails"].any()), pairs, keys, fail_if_worse, a, b)
        if not result["fails"].any():
            _require_enough(pairs, keys, fail_if_worse)
    result.attrs["notes"] = notes
    return result


def _rows_of(table: pd.DataFrame, a: str, b: str, names: list[str], controls: bool) -> pd.DataFrame:
    """Gives the two models' rows of these tasks, with or without the controls."""
    people = set(table.loc[table["source"] == "human", "model"])
    if people and {a, b} & {PEOPLE, *people}:
        raise VptError("People answer one trial many times, so they can't be paired. Name two models.")
    for model in (a, b):
        require_choice("model", model, ordered(table["model"].unique()))
    if a == b:
        raise VptError(f"Both models are {a!r}. Name two different ones.")
    rows = table[table["model"].isin([a, b])].astype({"model": str, "task": str}).reset_index(drop=True)
    for name in names:
        require_choice("task", name, sorted(set(rows["task"])))
    rows = rows[rows["task"].isin(names)] if names else rows
    if not controls and rows["is_control"].all():
        raise VptError(f"{a} and {b} have answered only controls. Add --by set to compare them on those.")
    return rows if controls else rows[~rows["is_control"]]


def _pairs(rows: pd.DataFrame, a: str, b: str, is_gate: bool) -> tuple[pd.DataFrame, list[str]]:
    """Gives the pairs that count or, but for a failed call, would; and notes on whatever does not count."""
    everything, kept, notes = _pairs_of(*_sides_of(rows, a, b)), [], []
    for task in sorted(set(rows["task"]), key=task_order):
        asked, pairs = rows[rows["task"] == task], everything[everything["task"] == task]
        if pairs["failed"].all():
            why = _why_unpaired(asked, a, b)
            notes.append(f"{task} is left out: {why}")
            if is_gate and not everything["failed"].all() and asked["model"].nunique() == 2:
                raise VptError(f"The gate cannot check {task}: {why} Or name the other tasks with --task.")
            continue
        kept.append(pairs[fair_sample(pairs, pairs["failed"])])
        notes += [f"{task}: {note}" for note in _cautions(asked, _answered(pairs), _answered(kept[-1]), a, b)]
    if not kept:
        raise VptError(" ".join([f"{a} and {b} have answered no trial in common.", *notes]))
    return pd.concat(kept), notes


def _answered(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs[~pairs["failed"]]


def _why_unpaired(asked: pd.DataFrame, a: str, b: str) -> str:
    replied = asked[asked["status"] != "failed"]
    for model in (a, b):
        if model not in set(replied["model"]):
            return f"{model} has no replies to its test trials. Run it on them."
    versions = set(map(version_in, replied["trial_id"]))
    if None in versions:
        return "their trials differ. Give a scene's row the same trial_id in each stimulus folder."
    if len(versions) > 1:
        return "they answered different versions, whose scenes differ. Run both with one --task-version."
    return "they answered different scenes. Run both with one preset and seed."


def _cautions(
    asked: pd.DataFrame, pairs: pd.DataFrame, counted: pd.DataFrame, a: str, b: str
) -> Iterator[str]:
    for model in (a, b):
        failed = asked.loc[asked["model"] == model, "status"] == "failed"
        if failed.any():
            yield f"failed calls of {model} are left out ({failed.sum():,}). Run it again to ask them."
        if unpaired := (~failed).sum() - len(pairs):
            yield f"{unpaired:,} replies of {model} have no partner, and are left out."
    if counted["screen"].any():
        yield "the only pairs were chosen to diagnose, so the difference holds for such trials alone."
    if len(counted) < len(pairs):
        yield f"{len(pairs) - len(counted):,} pairs that were chosen to diagnose are left out."
    folders = counted.loc[counted["stimuli_a"] != counted["stimuli_b"], ["stimuli_a", "stimuli_b"]]
    for first, second in folders.drop_duplicates().itertuples(index=False):
        yield f"the stimuli {first!r} and {second!r} are paired by trial_id."
    if counted[["picture", "set", "question", "prompt"]].duplicated().mean() > 0.5:
        yield (
            f"its {counted['picture'].nunique():,} pictures are asked again and again. More repeats may not "
            "find a smaller difference; the pairs needed assume new pictures."
        )


def _groups(pairs: pd.DataFrame, keys: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Gives the labels and the pairs of each row of the result, if both models answered any of them."""
    for _, of_task in pairs.groupby("task", sort=False):
        for labels, group in of_task.groupby(keys, observed=True, dropna=False):
            if not group["failed"].all():
                yield dict(zip(keys, labels, strict=True)), group


def _difference(pairs: pd.DataFrame) -> Difference:
    return Difference.of(pairs["correct_a"], pairs["correct_b"], pairs["picture"])


def _table(pairs: pd.DataFrame, keys: list[str], detect: float) -> pd.DataFrame:
    groups = list(_groups(pairs, keys))
    # Chance alone should fail a gate at most once in twenty, however many rows it has.
    alpha = min(ALPHA, 2 * ALPHA / len(groups))
    measures = pd.DataFrame([_measures(group, detect, alpha) for _, group in groups])
    measures = measures.astype(dict.fromkeys(["detectable", *_OF_CHANGED], float))
    return pd.DataFrame([labels for labels, _ in groups]).join(measures)


def _measures(tried: pd.DataFrame, detect: float, alpha: float) -> dict[str, Any]:
    pairs = _answered(tried)
    difference = _difference(pairs)
    lower, upper = difference.interval()
    _, at_best = difference.interval(NormalDist().inv_cdf(1 - alpha / 2))
    pictures, needed = len(difference.sizes), difference.pairs_needed(detect)
    of_changed: dict[str, float | None] = dict.fromkeys(_OF_CHANGED)
    if pairs["unchanged"].nunique() == 2:  # the trials that an ablation leaves alone dilute its effect
        changed = _difference(pairs[~pairs["unchanged"]])
        of_changed = dict(zip(_OF_CHANGED, (changed.estimate, *changed.interval(), changed.p), strict=True))
    return {
        "pairs": len(pairs),
        "pictures": pictures,
        "accuracy_a": pairs["correct_a"].mean(),
        "accuracy_b": pairs["correct_b"].mean(),
        "difference": difference.estimate,
        "lower": lower,
        "upper": upper,
        "p": difference.p,
        "detectable": difference.detectable(),
        "detect": detect,
        "pairs_needed": needed,
        "pictures_needed": math.ceil(needed * pictures / len(pairs)),
        "worse_by": max(0.0, -at_best) if difference.p < alpha else 0.0,
        "screen": bool(pairs["screen"].any()),
        "failed_a": int(tried["failed_a"].sum()),
        "failed_b": int(tried["failed_b"].sum()),
        "unchanged": int(pairs["unchanged"].sum()),
        **of_changed,
    }


def _require_settled(
    fails: bool, pairs: pd.DataFrame, keys: list[str], margin: float, a: str, b: str
) -> None:
    """Refuses a gate's outcome unless it would stand had every failed call gone against it."""
    failed = {a: pairs["failed_a"], b: pairs["failed_b"]}
    against = pairs.assign(
        correct_a=pairs["correct_a"].mask(failed[a], not fails),
        correct_b=pairs["correct_b"].mask(failed[b], fails),
        failed=False,
    )
    if (_table(against, keys, USUAL_DIFFERENCE)["worse_by"] > margin).any() != fails:
        counts = [f"{calls.sum():,} of {model}" for model, calls in failed.items() if calls.any()]
        raise VptError(
            f"The gate cannot decide: failed calls ({' and '.join(counts)}, in {len(pairs):,} pairs) could "
            "change its outcome. Repeat the run, which asks only those trials, and then the gate."
        )


def _require_enough(pairs: pd.DataFrame, keys: list[str], margin: float) -> None:
    """Refuses to pass a row that is too unsure, and says what it needs to pass or to fail."""
    wanted = []
    for labels, group in _groups(_answered(pairs), keys):
        difference = _difference(group)
        if (loss := -difference.interval()[0]) > margin + UNSAFE:
            spare = difference.estimate + margin
            more = difference.pairs_needed(min(1, max(spare + UNSAFE, -spare))) - len(group)
            where = " ".join(str(label) for label in labels.values() if pd.notna(label))
            wanted.append(
                f"{where} may be {loss:.3f} worse on its {len(group):,} pairs, "
                f"and needs about {max(1, more):,} more pairs"
            )
    if wanted:
        raise VptError(
            f"The gate cannot decide: {'; '.join(wanted)}. Finish both runs (`vpt runs` counts their "
            "replies), or add new pictures with a larger --limit or --preset. "
            "If there are no more, widen the margin."
        )


def _sides_of(table: pd.DataFrame, a: str, b: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Gives each model's rows for the trials that both were asked, in one order.

    One of our ids names a scene for good, but anyone's trial may be "1". So two such pair only if they have
    one key in one folder, or in two folders one file name or prompt.
    """
    first, second = (table[table["model"] == model] for model in (a, b))
    columns = ["task", "twin", "stimuli", "target", "file_name", "prompt"]
    left, right = (rows[columns].assign(row=range(len(rows))) for rows in (first, second))
    both = left.merge(right, on=["task", "twin"], suffixes=("_a", "_b"))

    def same(column: str) -> pd.Series:
        return (both[f"{column}_a"] == both[f"{column}_b"]) & (both[f"{column}_a"] != "")

    ours = both["twin"].map(version_in).notna()
    alike = same("target").where(same("stimuli"), same("file_name") | same("prompt"))
    both = both[ours | alike].drop_duplicates("row_a").drop_duplicates("row_b")
    return first.iloc[both["row_a"]].reset_index(drop=True), second.iloc[both["row_b"]].reset_index(drop=True)


def _pairs_of(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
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
        unchanged=_is_unchanged(first, second),
        picture=pictures(pairs[["trial_id", "file_name"]]),
    )


def _is_unchanged(first: pd.DataFrame, second: pd.DataFrame) -> pd.Series:
    """Marks the pairs whose two sides have one picture, prompt and key."""
    wording = ["system", "prompt", "options", "target"]
    columns = [*wording, "file_name", "picture_hash"]
    a, b = (side.reindex(columns=columns).astype(object).fillna("") for side in (first, second))
    # A folder's picture is known by its file's hash. One of ours has none, but a variant renames it.
    by_name = (a["picture_hash"] == "") & (b["picture_hash"] == "")
    for shown, other, side in ((a, b, first), (b, a, second)):
        ours = (shown["picture_hash"] == "") & ~by_name
        rows = zip(side[ours].to_dict("records"), other.loc[ours, "picture_hash"], strict=True)
        shown.loc[ours, "picture_hash"] = [known if _is_drawn_as(row, known) else None for row, known in rows]
    same = a == b
    return same[wording].all(axis="columns") & same["file_name"].where(by_name, same["picture_hash"])


def _is_drawn_as(row: dict[Any, Any], known: str) -> bool:
    """Tells whether the row's picture can still be drawn, and has this hash in a folder of `vpt stimuli`."""
    if row["stimuli"] != "vpt" or not row["file_name"]:
        return False
    key = row["file_name"], row["scene"], known
    if key not in _as_drawn:
        try:
            _as_drawn[key] = has_hash(tasks.picture(Trial.from_row(row)) or b"", known)
        except VptError:  # a task whose file is not loaded
            return False
    return _as_drawn[key]

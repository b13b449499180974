"""`compare`: two models, or two ways of asking one, on the scenes that both answered."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import NormalDist
from typing import Any

import pandas as pd

from vpt import tasks
from vpt.analysis.ablations import edits
from vpt.analysis.differences import Difference
from vpt.analysis.gathering import chosen, require_columns
from vpt.analysis.names import PEOPLE, task_order
from vpt.analysis.paired import pairs_of, require_two, sides_of
from vpt.analysis.proportions import bin_names
from vpt.errors import VptError, require_choice
from vpt.results.loading import load_results
from vpt.results.table import RESULT_COLUMNS
from vpt.tasks.trial import version_in

ALPHA = 0.05
USUAL_DIFFERENCE = 0.05  # to say how many pairs it needs, unless another is stated
UNSAFE = 0.15  # a gate passes only if a loss of this much beyond its margin is ruled out
ANGLES, BIN = ("angle", "disparity"), 45
_NEEDED = ["model", "source", "task", "trial_id", "stimuli", "target", "status", "correct", "screen"]
_MEASURES = ["pairs", "pictures", "accuracy_a", "accuracy_b", "difference", "lower", "upper", "p"]
_MEASURES += ["detectable", "detect", "pairs_needed", "pictures_needed", "worse_by", "screen"]
_OF_CHANGED = ["changed_difference", "changed_lower", "changed_upper", "changed_p"]
_MEASURES += ["failed_a", "failed_b", "unchanged", *_OF_CHANGED]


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
    """A row for each task, or each group of the columns `by` within it: the `difference` in accuracy, B less
    A, on the `pairs` of test trials that both answered, with a 95% interval and a `p` that allow for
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
    keys = list(dict.fromkeys(["task", *tasks.as_list(by)]))
    table = results if isinstance(results, pd.DataFrame) else load_results(results, scoring)
    rows = _rows_of(table, a, b, keys, tasks.as_list(task))
    pairs, notes = _pairs(rows, a, b, is_gate=fail_if_worse is not None)
    found = _table(pairs, keys, detect)
    if fail_if_worse is not None:
        found["fails"] = found["worse_by"] > fail_if_worse
        _require_settled(found["fails"].any(), pairs, keys, fail_if_worse, a, b)
        if not found["fails"].any() and (wanted := list(_pairs_wanted(pairs, keys, fail_if_worse))):
            raise VptError(
                f"The gate cannot decide: {'; '.join(wanted)}. Finish both runs, or add new pictures with a "
                "larger --preset. The avatar task has only 64: there, widen the margin or use --task."
            )
    found.attrs["notes"] = notes
    return found


def _table(pairs: pd.DataFrame, keys: list[str], detect: float) -> pd.DataFrame:
    groups = [(labels, group) for labels, group in _groups(pairs, keys) if len(_answered(group))]
    # Chance alone should fail a gate at most once in twenty, however many rows it has.
    alpha = min(ALPHA, 2 * ALPHA / len(groups))
    found = pd.DataFrame([labels | _measures(group, detect, alpha) for labels, group in groups])
    return found.astype(dict.fromkeys(["detectable", *_OF_CHANGED], float))


def _answered(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs[~pairs["failed_a"] & ~pairs["failed_b"]]


def _require_settled(
    fails: bool, pairs: pd.DataFrame, keys: list[str], margin: float, a: str, b: str
) -> None:
    """A gate's outcome must stand even if every failed call had gone against it."""
    failed = {a: pairs["failed_a"], b: pairs["failed_b"]}
    if not (failed[a] | failed[b]).any():
        return
    against = pairs.assign(
        correct_a=pairs["correct_a"].mask(failed[a], not fails),
        correct_b=pairs["correct_b"].mask(failed[b], bool(fails)),
        failed_a=False,
        failed_b=False,
    )
    if (_table(against, keys, USUAL_DIFFERENCE)["worse_by"] > margin).any() != fails:
        counts = [f"{calls.sum():,} of {model}" for model, calls in failed.items() if calls.any()]
        raise VptError(
            f"The gate cannot decide: failed calls ({' and '.join(counts)}, in {len(pairs):,} pairs) could "
            "change its outcome. Repeat the run, which asks only those trials, and then the gate."
        )


def _pairs_wanted(pairs: pd.DataFrame, keys: list[str], margin: float) -> Iterator[str]:
    """For each row too unsure to pass, what it needs to pass or to fail, whichever it would do first."""
    for labels, group in _groups(_answered(pairs), keys):
        difference = Difference.of(group["correct_a"], group["correct_b"], group["picture"])
        if (loss := -difference.interval()[0]) > margin + UNSAFE:
            spare = difference.estimate + margin
            more = difference.pairs_needed(min(1, max(spare + UNSAFE, -spare))) - len(group)
            where = " ".join(str(label) for label in labels.values() if pd.notna(label))
            yield f"{where} may be {loss:.3f} worse, and needs about {max(1, more):,} more pairs"


def _rows_of(table: pd.DataFrame, a: str, b: str, keys: list[str], names: list[str]) -> pd.DataFrame:
    """The two models' rows that are to be compared. Controls are, only where they get rows of their own."""
    require_columns(table, [*_NEEDED, "is_control"])
    people = set(chosen(table, None).loc[table["source"] == "human", "model"])
    if people and {a, b} & {PEOPLE, *people}:
        raise VptError("People answer one trial many times, so they can't be paired. Name two models.")
    require_two(table, a, b)
    outcomes = {*RESULT_COLUMNS, *_MEASURES, "fails", "participant"}
    for key in keys:
        require_choice("--by column", key, [name for name in table if name not in outcomes])
    rows = table[table["model"].isin([a, b])].astype({"model": str, "task": str})
    for name in names:
        require_choice("task", name, sorted(set(rows["task"])))
    rows = rows[rows["task"].isin(names)] if names else rows
    if {"set", "is_control"} & set(keys):
        return rows
    if rows["is_control"].all():
        raise VptError(f"{a} and {b} have answered only controls. Add --by set to compare them on those.")
    return rows[~rows["is_control"]]


def _pairs(rows: pd.DataFrame, a: str, b: str, is_gate: bool) -> tuple[pd.DataFrame, list[str]]:
    """The pairs that count or, but for a failed call, would; and notes on whatever does not count."""
    sides, kept, notes = sides_of(rows, a, b, failed=True), [], []
    everything = pairs_of(*sides).assign(unchanged=~edits(*sides).any(axis="columns"))
    for task in sorted(set(rows["task"]), key=task_order):
        asked, tried = rows[rows["task"] == task], everything[everything["task"] == task]
        pairs = _answered(tried)
        if pairs.empty:
            why = _why_unpaired(asked, a, b)
            notes.append(f"{task} is left out: {why}")
            if is_gate and len(_answered(everything)) and asked["model"].nunique() == 2:
                raise VptError(f"The gate cannot check {task}: {why} Or name the other tasks with --task.")
            continue
        counted = tried if pairs["screen"].all() else tried[~tried["screen"]]
        kept.append(counted)
        notes += [f"{task}: {note}" for note in _cautions(asked, pairs, _answered(counted), a, b)]
    if not kept:
        raise VptError(" ".join([f"{a} and {b} have answered no trial in common.", *notes]))
    return pd.concat(kept), notes


def _why_unpaired(asked: pd.DataFrame, a: str, b: str) -> str:
    replied = asked[asked["status"] != "failed"]
    ids = {model: replied.loc[replied["model"] == model, "trial_id"] for model in (a, b)}
    for model in (a, b):
        if ids[model].empty:
            return f"{model} has no replies to its test trials. Run it on them."
    first, second = (set(map(version_in, ids[model])) for model in (a, b))
    if None in first | second:
        return "their trials differ. Give a scene's row the same trial_id in each stimulus folder."
    if first.isdisjoint(second):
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
    elif len(counted) < len(pairs):
        yield f"{len(pairs) - len(counted):,} pairs that were chosen to diagnose are left out."
    folders = counted.loc[counted["stimuli_a"] != counted["stimuli_b"], ["stimuli_a", "stimuli_b"]]
    for first, second in folders.drop_duplicates().itertuples(index=False):
        yield f"the stimuli {first!r} and {second!r} are paired by trial_id."
    repeats = counted.filter(["picture", "set", "question", "prompt"]).duplicated()
    if repeats.mean() > 0.5:
        yield (
            f"its {counted['picture'].nunique():,} pictures are asked again and again. More repeats may not "
            "find a smaller difference; the pairs needed assume new pictures."
        )


def _groups(pairs: pd.DataFrame, keys: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    for _, of_task in pairs.groupby("task", sort=False):
        columns = [_in_bins(of_task[key]) if key in ANGLES else of_task[key] for key in keys]
        for labels, group in of_task.groupby(columns, observed=True, dropna=False):
            yield dict(zip(keys, labels, strict=True)), group


def _in_bins(degrees: pd.Series) -> pd.Series:
    """Angles as words, in bins unless all lie on the bins' edges."""
    if not pd.api.types.is_numeric_dtype(degrees):  # the user's own bins
        return degrees
    if (degrees.dropna() % BIN == 0).all():
        return degrees.astype("category").cat.rename_categories("{:g}°".format)
    return bin_names(degrees, BIN)


def _measures(tried: pd.DataFrame, detect: float, alpha: float) -> dict[str, Any]:
    pairs = _answered(tried)
    difference = Difference.of(pairs["correct_a"], pairs["correct_b"], pairs["picture"])
    lower, upper = difference.interval()
    _, at_best = difference.interval(NormalDist().inv_cdf(1 - alpha / 2))
    pictures, needed = len(difference.sizes), difference.pairs_needed(detect)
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
        **_of_changed(pairs),
    }


def _of_changed(pairs: pd.DataFrame) -> dict[str, float | None]:
    """The trials that an ablation leaves alone dilute its effect."""
    changed = pairs[~pairs["unchanged"]]
    if len(changed) in (0, len(pairs)):
        return dict.fromkeys(_OF_CHANGED)
    difference = Difference.of(changed["correct_a"], changed["correct_b"], changed["picture"])
    return dict(zip(_OF_CHANGED, (difference.estimate, *difference.interval(), difference.p), strict=True))

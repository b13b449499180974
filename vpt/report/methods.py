"""A methods paragraph, written from what is stored with the results."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from vpt import __version__, tasks
from vpt.analysis.names import display_name, ordered, task_order
from vpt.analysis.paired import ablations, edits, sides_of
from vpt.analysis.proportions import pictures
from vpt.errors import VptError
from vpt.report.references import cite, cite_task
from vpt.tasks import variants
from vpt.tasks.trial import TrialId, version_in

_APIS = {
    "python": "through a Python function",
    "chat": "through a Chat Completions API",
    "responses": "through the Responses API",
}
_PROTOCOLS = {"direct": "in one call a trial", "tools": "in a loop with think and submit tools"}
# These are said in words of their own. A server's address is no part of a paper.
_NOT_LISTED = {"api", "protocol", "prompts", "variant", "stimuli", "label", "base_url", "server"}
_MOST_QUOTED, _LONGEST_QUOTE = 3, 200  # reworded prompts, and characters of each
_SCORING = {
    "careful": "A reply was right if it clearly named the right option, as read by fixed rules",
    "exact": "A reply was right only if it was exactly the right option",
}


def methods(trials: pd.DataFrame, scoring: str, paired: bool) -> str:
    """`trials` includes failed calls and trials chosen to diagnose, so that they can be counted.

    The text has marks where it cites, which `references` fills in.
    """
    trials = trials.astype({"model": str, "task": str})
    replied = trials[trials["status"] != "failed"]
    sentences = [_who(trials), *_labels(trials)]
    ablated = ablations(replied)
    for task in sorted(set(replied["task"]), key=task_order):
        of_task = replied[replied["task"] == task]
        sentences += _task(task, of_task, trials["model"].nunique())
        for _, model, plain in ablated[ablated["task"] == task].itertuples(index=False):
            first, second = sides_of(of_task, plain, model)
            sentences += _ablation(first, second)
    sentences += _asking(replied[replied["source"] != "human"])
    sentences += _scoring(trials[~trials["copied"]], scoring)
    people = " (for people, by person)" if trials["participant"].nunique() > 1 else ""
    sentences.append(
        f"Accuracy is over test trials alone. Its 95% intervals are score intervals{cite('wilson1927')}, "
        f"widened for clustering by picture{people} by inverting Pearson's test on the clusters' scores."
    )
    if paired:
        sentences.append(
            "Models were compared on the scenes that both answered, by a two-sided permutation test that "
            f"swaps them on whole pictures, with adjusted Wald intervals{cite('bonett2012')} corrected for "
            "the design effect. Where one model's errors went by picture more than the other's, both "
            "allowed for three unseen pictures. No correction was made for the number of comparisons."
        )
    return " ".join(sentences)


def _who(trials: pd.DataFrame) -> str:
    groups = []
    for source, noun in (("measured", "model"), ("simulated", "simulated strategy")):
        rows = trials[trials["source"] == source]
        arms, models = rows["model"].nunique(), rows["model_name"].nunique()
        if models:
            groups.append(_count(models, noun) + (f" in {arms} arms" if arms > models else ""))
    if people := trials["participant"].nunique():
        groups.append(_count(people, "participant"))
    return f"We tested {_listed(groups)} with vpt {__version__}{cite('vpt')}."


def _labels(trials: pd.DataFrame) -> Iterator[str]:
    named = trials.loc[trials["source"] != "human", ["model_name", "model"]].drop_duplicates()
    for name, arms in named.groupby("model_name")["model"]:
        if labels := [arm for arm in arms if arm != name and not arm.startswith(f"{name} (")]:
            verb = "is an arm of" if len(labels) == 1 else "are arms of"
            yield f"{_listed([f'“{arm}”' for arm in ordered(labels)])} {verb} {display_name(str(name))}."


def _task(name: str, trials: pd.DataFrame, arms: int) -> Iterator[str]:
    task = tasks.declared(name, trials)
    balanced = trials[~trials["screen"]]
    # As in the scorecard, trials that were chosen to diagnose count only for a model that has no others.
    has_others = trials["model"].isin(balanced.loc[~balanced["is_control"], "model"])
    counted = trials[~(trials["screen"] & has_others)]
    tests, controls = counted[~counted["is_control"]], counted[counted["is_control"]]
    names, has_people = ordered(counted["model"]), (counted["source"] == "human").any()
    who = _models(names)
    if len(names) > 1:
        who = "each" if len(names) == arms else f"{who} each"
    answered = []
    if len(tests):
        asked = set(tests["set"])
        titles = [one.title for key, one in task.sets.items() if key in asked] + sorted(
            asked - set(task.sets)
        )
        shown = pictures(tests).groupby(tests["model"]).nunique()
        answered.append(
            f"{_range(tests['model'].value_counts())} test trials of {_range(shown)} scenes "
            f"({'; '.join(titles)})"
        )
    if len(controls):
        answered.append(f"{_range(controls['model'].value_counts())} control trials")
    yield f"In the {task.title} task{cite_task(name)}, {who} answered {_listed(answered)}."
    if has_people:
        yield "The participants' trials are counted together."
    yield _stimuli(counted)
    if diagnostic := ordered(tests.loc[tests["screen"], "model"]):
        yield f"The trials of {_models(diagnostic)} were chosen to diagnose, and are no fair sample."
    for variant, rows in counted[counted["variant"] != "plain"].groupby("variant"):
        known = [task.all_variants.get(key) for key, _ in variants.read(str(variant))]
        if meanings := [one.meaning for one in known if one]:
            yield f"For {_models(rows['model'])}, {_listed(meanings)} ({variant})."


def _ablation(plain: pd.DataFrame, ablated: pd.DataFrame) -> Iterator[str]:
    """From the two sides of their pairs."""
    changes = edits(plain, ablated)
    if ablated.empty or not changes.any(axis=None):
        return

    def trials(which: pd.Series) -> str:
        kinds = {"test": which & ~ablated["is_control"], "control": which & ablated["is_control"]}
        return _listed([_count(some.sum(), f"{kind} trial") for kind, some in kinds.items() if some.any()])

    nouns = {"picture": "the picture", "prompt": "the prompt", "key": "the options or answer key"}
    parts = [f"{noun} of {trials(changes[part])}" for part, noun in nouns.items() if changes[part].any()]
    folder = ablated["stimuli"].iloc[0]
    how = "changed" if folder == plain["stimuli"].iloc[0] else f"(“{folder}”) edited"
    name, other = _models(ablated["model"]), _models(plain["model"])
    yield f"Relative to {other}, the ablation {name} {how} {'; '.join(parts)}."
    if shared := ablated["copied"].sum():
        yield f"On {_count(shared, 'unchanged trial')} the two share one call and its reply, counted once."


def _stimuli(trials: pd.DataFrame) -> str:
    ids, seeds = trials.loc[trials["stimuli"] == "vpt", "trial_id"].unique(), set()
    for trial_id in ids:
        with suppress(VptError):
            seeds.add(TrialId.parse(trial_id).seed)
    origins = []
    if seeds:
        versions = {version for version in map(version_in, ids) if version}
        made = f"{_numbered('version', versions)} of the task, with {_numbered('seed', seeds)}"
        origins.append(f"from {made}")
    for folder, rows in trials[trials["stimuli"] != "vpt"].groupby("stimuli"):
        whom = (
            f" (for {_models(rows['model'])})" if rows["model"].nunique() < trials["model"].nunique() else ""
        )
        origins.append(f"from the stimulus set “{folder}”{whom}")
    return f"The trials came {_listed(origins or ['from vpt'])}."


def _asking(trials: pd.DataFrame) -> Iterator[str]:
    """A sentence for each way of asking, with the models, and if need be the tasks, that it holds for."""
    ways: dict[tuple[str, str], list[str]] = defaultdict(list)
    for model, rows in trials[trials["source"] == "measured"].groupby("model"):
        of_task = defaultdict(list)
        for (task, settings), some in rows.groupby(["task", "settings"]):
            of_task[_way(json.loads(str(settings)), some)].append(str(task))
        for way, names in of_task.items():
            titles = [tasks.declared(name, rows).title for name in sorted(set(names), key=task_order)]
            where = f" in the {_listed(titles)} task{'s' * (len(titles) > 1)}" if len(of_task) > 1 else ""
            ways[way, where].append(str(model))
    for (way, where), models in ways.items():
        if way:
            yield f"We asked {_models(models)}{where} {way}."
        else:
            yield f"The replies of {_models(models)}{where} were imported, without their settings."
    answered = defaultdict(set)
    described = trials[["model", "model_version", "settings"]].dropna().drop_duplicates()
    for model, version, settings in described.itertuples(index=False):
        if version and version != json.loads(settings).get("revision"):  # which has been given
            answered[model].add(version)
    versions = [f"{_listed(sorted(answered[one]))} for {display_name(one)}" for one in ordered(answered)]
    if versions:
        yield f"The versions that answered were {'; '.join(versions)}."


def _way(settings: dict[str, Any], trials: pd.DataFrame) -> str:
    phrases = [_APIS.get(str(settings.get("api"))), _PROTOCOLS.get(str(settings.get("protocol")))]
    details = [
        f"{name} {value if isinstance(value, str) else json.dumps(value)}"
        for name, value in sorted(settings.items())
        if name not in _NOT_LISTED
    ]
    if len(limits := trials["max_tokens"].dropna()):
        details.append(f"a limit of {_range(limits)} tokens a call")
    if reworded := [name for name in settings.get("prompts", ()) if not name.startswith("steps.")]:
        wordings = [f"{name} reworded as “{_brief(settings['prompts'][name])}”" for name in sorted(reworded)]
        if len(reworded) > _MOST_QUOTED:
            wordings = [f"{_listed(sorted(reworded))} reworded"]
        details.append(f"the prompt{'s' * (len(reworded) > 1)} {_listed(wordings)}")
    if details:
        phrases.append(f"with {_listed(details)}")
    return ", ".join(filter(None, phrases))


def _scoring(trials: pd.DataFrame, scoring: str) -> Iterator[str]:
    failed = trials["status"] == "failed"
    invalid = (trials["status"] == "invalid").sum()
    yield (
        f"{_SCORING[scoring]}; one that named no option counted as wrong "
        f"({invalid:,} of {(~failed).sum():,} replies)."
    )
    fair = (~trials["screen"] & ~trials["is_control"] & ~failed).groupby([trials["model"], trials["task"]])
    diagnostic = trials["screen"] & ~failed & fair.transform("any")
    excluded = [f"{_count(failed.sum(), 'trial')} that got no reply"] if failed.any() else []
    if diagnostic.any():
        excluded.append(f"{_count(diagnostic.sum(), 'trial')} chosen to diagnose (kept for verdicts)")
    yield f"We excluded {_listed(excluded)}." if excluded else "No trial was excluded."


def _brief(wording: str) -> str:
    wording = " ".join(wording.replace("\0", "").split())
    return wording if len(wording) <= _LONGEST_QUOTE else f"{wording[:_LONGEST_QUOTE]}…"


def _models(names: Iterable[str]) -> str:
    return _listed([display_name(name) for name in ordered(names)])


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _count(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def _numbered(noun: str, numbers: set[int]) -> str:
    return f"{noun}{'s' * (len(numbers) > 1)} {_listed([str(number) for number in sorted(numbers)])}"


def _range(counts: pd.Series) -> str:
    least, most = counts.min(), counts.max()
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"

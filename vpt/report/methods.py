"""The methods paragraph: `methods.txt.jinja`, filled in from a table of the stored runs."""

import json
import re
from contextlib import suppress
from typing import Any

import pandas as pd

from vpt import __version__, tasks
from vpt.analysis.accuracy import pictures
from vpt.analysis.display import display_name, ordered, task_order
from vpt.errors import VptError
from vpt.paths import DATA
from vpt.report.latex import escape
from vpt.report.page import TEMPLATES
from vpt.results.run import Run, without_path
from vpt.tasks import variants
from vpt.tasks.trial import TrialId, version_in

CITATIONS = {  # by their keys in data/references.bib
    "vpt": "(The vpt contributors, 2026)",
    "prunty2026": "(Prunty et al., 2026)",
    "leonard2024": "(Leonard et al., 2024)",
    "wilson1927": "(Wilson, 1927)",
    "bonett2012": "(Bonett and Price, 2012)",
}
_NOT_LISTED = {"api", "protocol", "harness", "base_url", "server"}  # said in words, or private
_PATH = r"(?<!\w)/|/.*/|\w:?\\+\w"
_HOST = r"localhost|\w:\d{2,5}\b|(\d+\.){3}\d|\b([a-z][\w-]*\.){2}[a-z]{2,}\b"


def methods(trials: pd.DataFrame, scoring: str, paired: bool, diagnosed: bool = False) -> str:
    """The paragraph as plain text. `trials` includes failed calls and trials chosen to diagnose."""
    trials = trials.astype({"model": str, "task": str}).sort_values("copied", kind="stable")
    replied = trials["status"] != "failed"
    # As in the scorecard, trials that were chosen to diagnose count only for a run that has no others.
    fair = replied & ~trials["screen"] & ~trials["is_control"]
    excluded = replied & trials["screen"] & fair.groupby([trials["model"], trials["task"]]).transform("any")
    counted = dict(iter(trials[replied & ~excluded].groupby(["task", "model"])))
    names = sorted(set(trials["task"]), key=task_order)
    order = [(task, model) for task in names for model in ordered(trials["model"].unique())]
    shared = trials["copied"] & trials.duplicated(["model_name", "task", "twin"])
    text = TEMPLATES.get_template("methods.txt.jinja").render(
        runs=pd.DataFrame(_facts(counted[key]) for key in order if key in counted),
        measured=trials[trials["source"] == "measured"],
        simulated=trials.loc[trials["source"] == "simulated", "model_name"].nunique(),
        people=trials["participant"].nunique(),
        statuses=trials.loc[~shared, "status"].value_counts(),
        shared=shared.sum(),
        excluded=(excluded & ~shared).sum(),
        scoring=scoring,
        paired=paired,
        diagnosed=diagnosed,
        version=__version__,
        cite=CITATIONS,
    )
    return re.sub(r" (?=[.,])", "", " ".join(text.split()))


def files(text: str) -> dict[str, str]:
    """The paragraph as text and as LaTeX, and the works that it may cite, by file name."""
    latex = escape(text)
    for key, citation in CITATIONS.items():
        latex = latex.replace(f" {citation}", rf"~\cite{{{key}}}")
    bibtex = (DATA / "references.bib").read_text("utf-8").replace("VERSION", __version__)
    return {"methods.txt": f"{text}\n", "methods.tex": f"{latex}\n", "references.bib": bibtex}


def _facts(rows: pd.DataFrame) -> dict[str, Any]:
    """One run's row of the table, from its trials of one task. Runs are grouped by these values."""
    first, tests = rows.iloc[0], rows[~rows["is_control"]]
    task = tasks.declared(first["task"], rows)
    run = Run.from_settings(first["model_name"], first["source"], json.loads(first["settings"]))
    ids, seeds = rows.loc[rows["stimuli"] == "vpt", "trial_id"].unique(), set()
    for trial_id in ids:
        with suppress(VptError):  # an id of the user's own
            seeds.add(TrialId.parse(trial_id).seed)
    asked = dict.fromkeys([*(name for name in task.sets if name in set(tests["set"])), *sorted(tests["set"])])
    variant = "" if first["variant"] == "plain" else str(first["variant"])
    known = [task.all_variants.get(key) for key, _ in variants.read(variant or None)]
    options = {name: value for name, value in run.options.items() if name not in _NOT_LISTED}
    versions = set(rows["model_version"].dropna()) - {"", options.get("revision")}
    return {
        "name": display_name(first["model"]),
        "model": "" if run.source == "human" else display_name(_public(run.model)),
        "source": run.source,
        "task": first["task"],
        "title": task.title,
        "tests": len(tests),
        "controls": len(rows) - len(tests),
        "scenes": pictures(tests).nunique(),
        "sets": tuple(task.sets[name].title if name in task.sets else name for name in asked),
        "screen": tests["screen"].any(),
        "task_versions": tuple(sorted(filter(None, set(map(version_in, ids))))),
        "seeds": tuple(sorted(seeds)),
        "folders": tuple(map(_public, sorted(set(rows["stimuli"]) - {"vpt", "outside"}))),
        "variant": variant,
        "meanings": tuple(one.meaning for one in known if one),
        **{name: _public(run.options.get(name, "")) for name in ("api", "protocol", "harness")},
        "options": tuple(f"{name} {_public(value)}" for name, value in sorted(options.items())),
        "limits": tuple(sorted(set(rows["max_tokens"].dropna()))),
        "prompts": tuple(sorted(item for item in run.prompts.items() if not item[0].startswith("steps."))),
        "reworded_outside": run.reworded_outside,
        "versions": tuple(map(_public, sorted(versions))),
    }


def _public(value: Any) -> str:
    """The value as text, with no server's address and no folder of the user's machine."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    is_private = "://" in text or re.search(f"{_PATH}|{_HOST}", without_path(text))
    return "(not shown)" if is_private else without_path(text)

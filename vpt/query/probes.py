"""Asks one changed trial as a stored run would have asked it."""

import json
from dataclasses import replace
from pathlib import Path

from tqdm.auto import tqdm

from vpt.errors import VptError
from vpt.query.budget import Budget
from vpt.query.faults import Stopped
from vpt.query.models import open_model
from vpt.query.options import SAMPLING, Options
from vpt.query.plan import Plan
from vpt.query.workers import open_workers
from vpt.results.reply import Reply
from vpt.results.run import Run
from vpt.results.store import Store
from vpt.tasks.prompts import default_prompts
from vpt.tasks.trial import Trial

OPTIONS = ("base_url", "api", "protocol", "temperature", "reasoning_effort", "extra_body")


def probe_id(trial: Trial) -> str:
    """Named by its content, so that one change is not paid for twice, and another is not mistaken for it."""
    content = replace(trial, trial_id=json.dumps(trial.scene, sort_keys=True)).digest()
    return f"{trial.trial_id}-probe-{content[:10]}"


def require_askable(run: Run) -> None:
    """A function is never imported by a stored name, which may have come from anyone's file."""
    if run.is_function or run.model.startswith("python:"):
        raise VptError(f"{run.model} was a Python function, so it cannot be asked again from here.")
    if server := run.options.get("server"):
        raise VptError(f"{run.model} ran on the server named {server!r}, whose address was not stored.")


def ask_again(
    trial: Trial, run: Run, folder: Path, max_tokens: int | None = None, budget: Budget | None = None
) -> Reply:
    """Keeps the reply in `folder`'s own store, and asks only if that has none, or one cut off sooner.

    After `budget.stop()` no further call is made, and the reply to one in flight is still kept.
    """
    require_askable(run)
    model, given = run.model, {name: run.options[name] for name in OPTIONS if name in run.options}
    if "api" in given:  # what the run did not send, the probe does not
        unsent = dict.fromkeys(name for name in SAMPLING if name not in run.options)
        given["extra_body"] = unsent | given.get("extra_body", {})
    if model.startswith("local:") and ":" not in run.options.get("revision", ":"):
        model = f"{model}@{run.options['revision']}"
    wording, probe = {**default_prompts(), **run.prompts}, replace(trial, trial_id=probe_id(trial))
    asked = open_model(model, Options(**given, max_tokens=max_tokens), wording)
    with Store(folder, create=True) as store:
        plan = Plan(asked, [probe], store, wording, label=run.label, stimuli="probes")
        plan.find_runs()
        with plan.lock(), open_workers(plan, budget or Budget(), tqdm(disable=True)) as workers:
            workers.ask(plan.items)
        if reply := plan.reply(probe):
            return reply
    raise Stopped

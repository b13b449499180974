"""Asks one changed trial as a stored run would have asked it."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from vpt.collect.plan import Plan
from vpt.errors import VptError
from vpt.query import function
from vpt.query.hosted import Hosted
from vpt.query.models import open_model
from vpt.query.options import Options
from vpt.query.pace import Pace
from vpt.query.resume import Resume
from vpt.results.reply import Reply
from vpt.results.store import Store
from vpt.tasks.prompts import default_prompts
from vpt.tasks.trial import Trial

OPTIONS = ("base_url", "api", "protocol", "temperature", "reasoning_effort", "extra_body")


def probe_id(trial: Trial) -> str:
    """Named by its content, so that one change is not paid for twice, and another is not mistaken for it."""
    content = replace(trial, trial_id=json.dumps(trial.scene, sort_keys=True)).digest()
    return f"{trial.trial_id}-probe-{content[:10]}"


def require_askable(model: str, settings: dict[str, Any]) -> None:
    """A function is never imported by a stored name, which may have come from anyone's file."""
    if settings.get("api") == function.API or model.startswith("python:"):
        raise VptError(f"{model} was a Python function, so it cannot be asked again from here.")
    if "server" in settings:
        raise VptError(
            f"{model} ran on the server named {settings['server']!r}, whose address was not stored."
        )


def ask_again(
    trial: Trial,
    model: str,
    settings: dict[str, Any],
    folder: Path,
    max_tokens: int | None = None,
    pace: Pace | None = None,
) -> Reply:
    """Keeps the reply in `folder`'s own store, and asks only if that has none, or one cut off sooner.

    After `pace.stop()` no further call is made, and the reply to one in flight is still kept.
    """
    require_askable(model, settings)
    options = Options(**{name: settings[name] for name in OPTIONS if name in settings}, max_tokens=max_tokens)
    if model.startswith("local:") and ":" not in settings.get("revision", ":"):
        model = f"{model}@{settings['revision']}"
    wording = {**default_prompts(), **settings.get("prompts", {})}
    asked, probe = open_model(model, options, wording), replace(trial, trial_id=probe_id(trial))
    plan, pace = Plan(asked, [probe], wording, "probes", label=settings.get("label", "")), pace or Pace()
    with Store(folder, create=True) as store:
        plan.name_runs(Resume(store), save=False)
        run = plan.run_of(probe)
        if pending := plan.start(probe, store):

            def keep(turns: list[Any]) -> None:
                store.keep_pending(pending._replace(turns=turns))

            if isinstance(asked, Hosted):
                _ = asked.service.client  # slow to make, and a stop meanwhile must still prevent the call
                new = asked.ask(probe, pace, pending.turns, keep, pending.max_tokens)
            else:
                new = asked.ask(probe)
            plan.finish(pending, new, store)
            return new
        stored = store.reply(run, probe)
    assert stored is not None
    return stored

"""Asks one changed trial as a stored run would have asked it."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from vpt.collect.plan import Plan
from vpt.collect.running import ask_now
from vpt.errors import VptError
from vpt.query.models import open_model
from vpt.query.options import Options
from vpt.query.reply import Reply
from vpt.results.store import Store
from vpt.tasks.prompts import default_prompts
from vpt.tasks.trial import Trial


def ask_again(trial: Trial, model: str, settings: dict[str, Any], folder: Path) -> Reply:
    """Asks one changed trial with a stored run's settings, and keeps the reply in `folder`'s own store."""
    if "server" in settings:
        raise VptError(
            f"{model} ran on the server named {settings['server']!r}, whose address was not stored."
        )
    names = ("base_url", "api", "protocol", "temperature", "reasoning_effort", "extra_body")
    options = Options(**{name: settings[name] for name in names if name in settings})
    if model.startswith("local:") and ":" not in settings.get("revision", ":"):
        model = f"{model}@{settings['revision']}"
    wording = {**default_prompts(), **settings.get("prompts", {})}
    # Named by its content, so that the same change is not paid for twice and another is not mistaken for it.
    content = replace(trial, trial_id=json.dumps(trial.scene, sort_keys=True)).digest()
    probe = replace(trial, trial_id=f"{trial.trial_id}-probe-{content[:10]}")
    plan = Plan(open_model(model, options, wording), [probe], wording, "probes")
    with Store(folder, create=True) as store:
        ask_now(plan, store, progress=False, concurrency=1, max_cost=None)
        reply = store.reply(plan.run_of(probe), probe)
    assert reply is not None
    return reply

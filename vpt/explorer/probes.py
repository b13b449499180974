"""A probe is a trial with one thing changed, put again to the model that answered the original."""

import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from vpt import tasks
from vpt.analysis.gathering import recorded_model
from vpt.errors import VptError
from vpt.explorer.card import prompts_of
from vpt.explorer.catalogue import as_row
from vpt.explorer.pictures import Row, own_trial
from vpt.query import providers
from vpt.query.budget import Budget
from vpt.query.probes import OPTIONS, ask_again, probe_id, require_askable
from vpt.results.loading import load_results
from vpt.results.reply import Reply
from vpt.results.run import Run
from vpt.results.store import FILE_NAME
from vpt.tasks.trial import Trial
from vpt.tasks.variants import probed


@dataclass(frozen=True)
class Probe:
    original: Row
    trial: Trial  # its condition `change` says in words what was changed

    def row(self) -> dict[str, Any]:
        """As a row of the results table that has not been asked, and so has no status."""
        no_result = dict.fromkeys([*asdict(Reply(None)), "reply", "answer", "status", "error_kind", "screen"])
        return {**self.original, **self.trial.row(), **no_result}

    def is_answered_by(self, stored: Row) -> bool:
        return stored["trial_id"] == probe_id(self.trial) and not differences(self.original, stored)

    def ask(self, folder: Path, max_tokens: int | None = None, budget: Budget | None = None) -> Reply:
        """May cost money, once: the reply is kept in `folder`, apart from the battery's results."""
        destination(self.original)  # which refuses a run that cannot be asked
        return ask_again(self.trial, _run(self.original), folder, max_tokens, budget)


def changed(row: Row, kind: tasks.Probe, choice: Any) -> Probe:
    """`kind` is a probe that the row's task declares. `choice` is a slider's value or a menu's label."""
    original = own_trial(row)
    tasks.picture(original)  # which refuses a task that has since been edited to draw it otherwise
    choices = kind.choices(original)
    value = choice if isinstance(choices, range) else choices[choice]
    trial, words = probed(tasks.maker_of(original), original, kind, value, prompts_of(row))
    return Probe(row, replace(trial, conditions=trial.conditions | {"change": words}))


def read_stored(folder: Path, scoring: str) -> list[Row]:
    if not (folder / FILE_NAME).exists():
        return []
    return [as_row(row) for _, row in load_results(folder, scoring).iterrows()]


def is_probe_of(original: Row, stored: Row) -> bool:
    same_model = stored["model_name"] == recorded_model(original["model_name"])
    return same_model and stored["trial_id"].rpartition("-probe-")[0] == original["trial_id"]


def differences(original: Row, stored: Row) -> list[str]:
    """The settings in which a stored probe is not of this row's run, but of another run of its model."""
    ours, theirs = _run(original).settings, _run(stored).settings
    return [name for name in (*OPTIONS, "label", "prompts", "revision") if ours.get(name) != theirs.get(name)]


def _run(row: Row) -> Run:
    return Run.from_settings(recorded_model(row["model_name"]), row["source"], json.loads(row["settings"]))


def title(original: Row, probe: Row) -> str:
    change, unlike = probe.get("change") or "An earlier probe", ", ".join(differences(original, probe))
    return f"{change}, with a different {unlike}" if unlike else change


def destination(row: Row) -> str:
    """Who would be asked, and where. The user must see this first: settings may be from an imported file."""
    if row["source"] == "human":
        raise VptError("A person answered this trial, and cannot be asked again from here.")
    require_askable(run := _run(row))
    model, settings = run.model, run.options
    kind = model.partition(":")[0]
    if kind == "strategy":
        return f"{model} (simulated, free)"
    if kind == "local" and not settings.get("base_url"):
        return f"{model} on this computer (may download it)"
    asked_openai = settings.get("api") == "responses" or providers.is_openais(model)
    if not settings.get("base_url") and (providers.hint(model) or not asked_openai):
        raise VptError(f"These results do not say where {model} is served, so it cannot be asked from here.")
    route = providers.route(model, settings.get("base_url"))
    server = providers.address(route.url) if route.url else "api.openai.com"
    is_withheld = route.key_variable is None and (route.provider or os.environ.get(providers.OPENAI_KEY))
    return f"{model} at {server}{', without your key' if is_withheld else ''} (may cost money)"

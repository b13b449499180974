"""A probe is a trial with one thing changed, put again to the model that answered the original."""

import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from vpt.analysis.data import recorded_model
from vpt.errors import VptError
from vpt.explorer.card import prompts_of
from vpt.explorer.pictures import Row, own_trial
from vpt.query.reply import Reply
from vpt.results.scoring import score
from vpt.tasks import avatar, director, rotating
from vpt.tasks.trial import Trial

SWAP = "swap"
TURN_STEPS = {"rotating": 15, "avatar": 45}  # degrees. Steps of 15 never bring a figure to face a corner


@dataclass(frozen=True)
class Probe:
    original: Row
    trial: Trial
    change: str  # in words

    def row(self, reply: Reply | None = None, scoring: str = "careful") -> dict[str, Any]:
        """As a row of the results table. Until it is asked, it has no status."""
        answer, status = score(reply, self.trial.options, scoring) if reply else (None, None)
        details = asdict(reply or Reply(None))
        result = {"reply": details.pop("text"), "answer": answer, "status": status, **details}
        scored = {"correct": answer == self.trial.target, "error_kind": None, "screen": False}
        return {**self.original, **self.trial.row(), **result, **scored}

    def ask(self, folder: str | Path) -> Reply:
        """May cost money, once: the reply is kept in `folder`, apart from the battery's results."""
        from vpt.collect.again import ask_again  # the SDK takes a second to import

        model, settings = recorded_model(self.original["model_name"]), json.loads(self.original["settings"])
        return ask_again(self.trial, model, settings, Path(folder))


def turn(row: Row, degrees: int) -> Probe:
    """Turns the figure clockwise. What lies around it turns too, so only the disparity changes."""
    trial = own_trial(row)
    if trial.task not in TURN_STEPS or degrees % TURN_STEPS[trial.task]:
        raise VptError("Turn a rotating trial by a multiple of 15 degrees, or an avatar trial by one of 45.")
    heading = round(trial.scene["heading"] + degrees, 1) % 360
    turned = (rotating if trial.task == "rotating" else avatar).turn_figure(trial, heading)
    return Probe(row, turned, f"The figure turned to {heading:g}°")


def shelf_changes(row: Row) -> dict[str, str]:
    """What `change_shelf` can do to this trial, by its description."""
    scene = own_trial(row).scene
    changes = {'Swap "my" and "your"': SWAP} if director.has_director(scene) else {}
    changes |= {f"Open the back of {cell}": cell for cell in sorted(scene["occluded"])}
    return changes | {
        f"Close the back of {c}": c for c in sorted(director.CELLS) if c not in scene["occluded"]
    }


def change_shelf(row: Row, change: str) -> Probe:
    """`change` is a cell, whose back is opened or closed, or SWAP."""
    trial, prompts = own_trial(row), prompts_of(row)
    if director.change(trial, prompts).prompt != trial.prompt:
        raise VptError("This trial's wording is not in its settings, so a probe would change that as well.")
    trial = replace(trial, conditions={"related": row.get("related")})
    swap = change == SWAP
    changed = director.change(trial, prompts, toggle_back=None if swap else change, swap_view=swap)
    verb = "opened" if change in trial.scene["occluded"] else "closed"
    return Probe(row, changed, '"My" and "your" swapped' if swap else f"The back of {change} {verb}")


def destination(row: Row) -> str:
    """Who would be asked, and where. The user must see this first: settings may be from an imported file."""
    if row["source"] == "human":
        raise VptError("A person answered this trial, and cannot be asked again from here.")
    model, settings = recorded_model(row["model_name"]), json.loads(row["settings"])
    kind = model.partition(":")[0]
    if kind == "strategy":
        return f"{model} (simulated, free)"
    if kind == "local" and not settings.get("base_url"):
        return f"{model} on this computer (may download it)"
    if "server" in settings:
        raise VptError(
            f"The address of the server {settings['server']!r} was not stored, so it cannot be asked."
        )
    server = settings.get("base_url") or os.environ.get("OPENAI_BASE_URL") or "api.openai.com"
    return f"{model} at {server} (may cost money)"

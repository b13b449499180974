"""A Director trial with something changed: its variants, and the explorer's probe."""

from dataclasses import replace

from vpt.errors import VptError, require_choice
from vpt.tasks.director.scene import best_matches, conditions_of, has_director, prompt_for
from vpt.tasks.director.shelf import CELLS, COLUMNS
from vpt.tasks.prompts import Prompts
from vpt.tasks.task import Probe, Variant, rewording
from vpt.tasks.trial import Trial

SWAP = "swap"
_OPPOSITE = {"leftmost": "rightmost", "rightmost": "leftmost"}


def _turned(trial: Trial, value: str, prompts: Prompts) -> Trial:
    """The participant stands beside the director, who asks for the same item. Column A is on their left.

    The conditions stay the plain trial's: they say which demands the turn has taken away.
    """
    plain, request = trial.scene, trial.scene["request"]
    if not has_director(plain):
        return trial
    word = request["superlative"]
    if request["view"] == "participant":
        word = _OPPOSITE.get(word, word)
    seen = {_across(cell): item for cell, item in plain["items"].items() if cell not in plain["occluded"]}
    scene = plain | {
        "occluded": sorted(map(_across, plain["occluded"])),
        "items": dict(sorted(seen.items())),
        "request": request | {"superlative": word, "view": "participant"},
        "director": False,  # nobody is across the shelf
        "turned": True,
    }
    return replace(
        trial,
        system=prompts[f"director.turned.{trial.question}"],
        prompt=prompt_for(scene, trial.question, prompts),
        target=best_matches(scene)[0],
        scene=scene,
    )


def _across(cell: str) -> str:
    return COLUMNS[::-1][COLUMNS.index(cell[0])] + cell[1]


def _sized(trial: Trial, value: str, prompts: Prompts) -> Trial:
    return replace(trial, scene=trial.scene | {"size": int(value)}) if trial.file_name else trial


def _asked_with(trial: Trial, prompts: Prompts) -> Trial:
    return replace(trial, prompt=prompt_for(trial.scene, trial.question, prompts))


VARIANTS = {
    "turned": Variant("the shelf is shown from the director's side", _turned),
    "size": Variant("the picture is drawn this many pixels wide", _sized, range(64, 2049)),
    "wording": rewording(_asked_with),
}


def _choices(trial: Trial) -> dict[str, str]:
    closed = trial.scene["occluded"]
    choices = {'Swap "my" and "your"': SWAP} if has_director(trial.scene) else {}
    choices |= {f"Open the back of {cell}": cell for cell in sorted(closed)}
    return choices | {f"Close the back of {cell}": cell for cell in sorted(CELLS) if cell not in closed}


def change(
    trial: Trial, prompts: Prompts, *, toggle_back: str | None = None, swap_view: bool = False
) -> Trial:
    """The trial with one cell's back opened or closed, or with "my" and "your" exchanged."""
    scene = dict(trial.scene)
    if scene.get("turned"):
        raise VptError("A turned trial does not say what is behind its backs. Change its plain twin instead.")
    if toggle_back is not None:
        require_choice("cell", toggle_back, CELLS)
        scene["occluded"] = sorted(set(scene["occluded"]) ^ {toggle_back})
    if swap_view:
        if not has_director(scene):
            raise VptError("This trial has no director, so it has one point of view. Choose another set.")
        view = "participant" if scene["request"]["view"] == "director" else "director"
        scene["request"] = scene["request"] | {"view": view}
    answers = best_matches(scene)
    if len(answers) != 1:
        found = (
            f"{' and '.join(answers)} fit it equally well"
            if answers
            else "the director sees nothing that fits"
        )
        raise VptError(f"That leaves the request with no single answer: {found}. Change something else.")
    conditions = conditions_of(scene, trial.question, trial.conditions.get("related"))
    prompt = prompt_for(scene, trial.question, prompts)
    return replace(trial, scene=scene, prompt=prompt, target=answers[0], conditions=conditions)


def _probed(trial: Trial, choice: str, prompts: Prompts) -> tuple[Trial, str]:
    if change(trial, prompts).prompt != trial.prompt:
        raise VptError("This trial's wording is not in its settings, so a probe would change that as well.")
    if choice == SWAP:
        return change(trial, prompts, swap_view=True), '"My" and "your" swapped'
    verb = "opened" if choice in trial.scene["occluded"] else "closed"
    return change(trial, prompts, toggle_back=choice), f"The back of {choice} {verb}"


PROBE = Probe("On the shelf", _choices, _probed)

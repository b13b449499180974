"""The Director Task's variants."""

from dataclasses import replace

from vpt.tasks.director.scene import best_matches, has_director, prompt_for
from vpt.tasks.director.shelf import COLUMNS
from vpt.tasks.prompts import Prompts
from vpt.tasks.task import Variant
from vpt.tasks.trial import Trial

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


VARIANTS = {
    "turned": Variant("the shelf is shown from the director's side", _turned),
    "size": Variant("the picture is drawn this many pixels wide", _sized, range(64, 2049)),
}

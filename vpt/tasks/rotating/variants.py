"""Other ways to show the same trials. Each changes the scene, and the key is then read from the new one."""

import json
import math
from dataclasses import replace
from random import Random

from vpt.errors import VptError
from vpt.tasks.prompts import Prompts, fill
from vpt.tasks.rotating.scene import (
    OTHER_TURNED,
    SIZE,
    SYMBOL_RADIUS,
    TURNED,
    WALLS,
    Symbol,
    carried,
    polar,
    prompt_for,
    quarter_turns,
    readings_of,
    showing,
)
from vpt.tasks.task import Variant, rewording
from vpt.tasks.trial import Trial

AUTHORS_OFFSETS = (5.3, 64.7)  # their 5 to 65 degrees, less what rounding to a pixel can add
APART = 2 * SYMBOL_RADIUS + 12  # pixels between two symbols' positions
DIRECTIONS = ("top", "top right", "right", "bottom right", "bottom", "bottom left", "left", "top left")


def _authors_layout(trial: Trial, value: str, prompts: Prompts) -> Trial:
    """Each symbol keeps its side, distance and rotation. Unlike the authors', two never overlap."""
    if trial.set not in ("test_2", "test_3", "mental_rotation"):
        return trial
    scene = trial.scene
    random = Random(json.dumps(scene["symbols"]))

    def moved(symbol: Symbol) -> Symbol:
        offset = (polar(symbol, scene)[0] - scene["heading"] + 180) % 360 - 180
        return carried(symbol, scene, math.copysign(random.uniform(*AUTHORS_OFFSETS), offset) - offset)

    while True:
        symbols = [moved(symbol) for symbol in scene["symbols"]]
        places = [(symbol["x"], symbol["y"]) for symbol in symbols]
        if len(places) == 1 or math.dist(*places) >= APART:
            return showing(trial, symbols=symbols)


def _mirrored(trial: Trial, value: str, prompts: Prompts) -> Trial:
    heading, walls = trial.scene["heading"], trial.scene["walls"]

    def reflected(symbol: Symbol) -> Symbol:
        """It leans the other way, and reads to the figure as it did."""
        reading = 90 * quarter_turns(symbol["rotation"] - heading)
        rotation = round((2 * reading - symbol["rotation"]) % 360, 1) % 360
        return symbol | {"x": SIZE - symbol["x"], "rotation": rotation}

    return showing(
        trial,
        heading=round(360 - heading, 1) % 360,
        walls=walls | {"left": walls["right"], "right": walls["left"]},
        symbols=[reflected(symbol) for symbol in trial.scene["symbols"]],
    )


def _turned(trial: Trial, value: str, prompts: Prompts) -> Trial:
    """The room stays square to the picture, with the wall that the figure faced at the top."""
    scene, heading = trial.scene, trial.scene["heading"]
    faced = quarter_turns(heading)
    return showing(
        trial,
        heading=0.0,
        walls={side: scene["walls"][WALLS[(n + faced) % 4]] for n, side in enumerate(WALLS)},
        symbols=[carried(symbol, scene, -heading, -heading) for symbol in scene["symbols"]],
    )


def _without_arrow(trial: Trial, value: str, prompts: Prompts) -> Trial:
    if not trial.scene.get("person", True):
        raise VptError(
            f"With arrow=off, {trial.set} has no answer: it has no person, so only its arrow shows a "
            "direction. Leave out the set or the variant."
        )
    return showing(trial, arrow=False)


def _other_look(trial: Trial, value: str, prompts: Prompts) -> Trial:
    """Each symbol keeps its place and rotation. Two in a scene still come from different pairs."""
    symbols, glyphs, renamed = [], list(OTHER_TURNED), dict[str, str]()
    for place, symbol in enumerate(trial.scene["symbols"]):
        if symbol["glyph"] in TURNED:
            first_pair = list(TURNED).index(trial.scene["symbols"][0]["glyph"])
            glyph = glyphs[(first_pair + place) % len(glyphs)]
            renamed |= zip(readings_of(symbol["glyph"]), readings_of(glyph), strict=True)
            symbol = symbol | {"glyph": glyph}
        symbols.append(symbol)
    options = tuple(renamed.get(option, option) for option in trial.options)
    redrawn = showing(replace(trial, options=options), look=value, symbols=symbols)
    return _asked_with(redrawn, prompts)


def _asked_with(trial: Trial, prompts: Prompts) -> Trial:
    return replace(trial, prompt=prompt_for(trial.set, trial.question, trial.options, trial.scene, prompts))


def _resized(trial: Trial, value: str, prompts: Prompts) -> Trial:
    size = int(value)
    symbols = [
        one | {axis: round(one[axis] * size / SIZE) for axis in "xy"} for one in trial.scene["symbols"]
    ]
    return showing(trial, size=size, centre=[size / 2, size / 2], symbols=symbols)


def _told(trial: Trial, value: str, prompts: Prompts) -> Trial:
    heading = trial.scene["heading"]
    wording = prompts["rotating.told.person" if trial.scene.get("person", True) else "rotating.told.arrow"]
    told = fill(wording, towards=DIRECTIONS[round(heading / 45) % 8], degrees=f"{heading:g}")
    context = prompts[f"rotating.{trial.set}.context"].strip()
    question = trial.prompt.removeprefix(context).strip()
    return replace(trial, prompt=f"{context} {told} {question}".strip())


# In the order in which they apply. The first three take a scene of the usual size.
VARIANTS = {
    "layout": Variant(
        "symbols lie 5° to 65° off the heading, as the authors' do", _authors_layout, ("authors",)
    ),
    "mirrored": Variant("the layout is reflected left to right", _mirrored),
    "turned": Variant("the scene is redrawn with the figure facing up", _turned),
    "arrow": Variant("the figure has no arrow", _without_arrow, ("off",)),
    "look": Variant("the person, the floor and the symbols are others", _other_look, ("other",)),
    "size": Variant("the picture is drawn this many pixels wide", _resized, range(64, 2049)),
    "wording": rewording(_asked_with),
    "told": Variant("the prompt says which way the figure faces", _told, ("heading",)),
}

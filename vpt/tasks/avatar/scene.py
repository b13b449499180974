"""The avatar task's sets, its 64 scenes and their answer keys.

Positions are metres from the middle of the floor: x to the picture's right, y away from the camera, z up.
The pictures ship in data/avatar, rendered from these scenes by scripts/render_avatar.py.
"""

import hashlib
import math
from copy import deepcopy
from dataclasses import replace
from functools import cache
from itertools import product

from vpt.errors import VptError
from vpt.paths import DATA
from vpt.tasks.headings import Arcs
from vpt.tasks.prompts import Prompts, fill
from vpt.tasks.task import Set
from vpt.tasks.trial import Scene, Trial, TrialId, angle_columns

VERSION = 1
SETS = {
    "front_behind": Set("Front/behind", ("spatial",), "Level 1"),
    "left_right": Set("Left/right", ("spatial",), "Level 2"),
    "six_nine": Set("6/9", ("visual",), "Level 2"),
    "m_w": Set("M/W", ("visual",), "Level 2"),
    "left_right_cot": Set("Left/right in steps", ("spatial",), "Level 2"),
    "six_nine_open": Set("6/9, open", ("visual",), "Level 2"),
    "m_w_open": Set("M/W, open", ("visual",), "Level 2"),
}
OPTIONS = {  # sets with the same options share their pictures, and differ in the prompt
    "front_behind": ("FRONT", "BEHIND"),
    **dict.fromkeys(["left_right", "left_right_cot"], ("LEFT", "RIGHT")),
    **dict.fromkeys(["six_nine", "six_nine_open"], ("6", "9")),
    **dict.fromkeys(["m_w", "m_w_open"], ("M", "W")),
}

ANGLES = (0, 180, 90, 270, 45, 225, 135, 315)  # opposites adjoin, so any pair has a mean disparity of 90
BEARINGS = {"FRONT": 0, "RIGHT": 90, "BEHIND": 180, "LEFT": 270}  # of the cube, clockwise from the heading
SYMBOLS = {"6": ("6", 0), "9": ("6", 180), "M": ("W", 180), "W": ("W", 0)}  # the glyph, and how far it turns
PICTURES = DATA / "avatar"

# Far enough apart, and seen from high enough, that nothing hides anything else.
OBJECT_DISTANCE, READING_DISTANCE = 2.28, 2.0
CAMERA = {"position": [0, -6.5, 7.3], "target": [0, 0.25, 0], "fov": 31}


def make(key: TrialId, prompts: Prompts) -> Trial:
    """Makes a trial. Every 2 of a set have both answers, every 8 all the angles, and 16 all its pictures."""
    options = OPTIONS[key.set]
    lap, place = divmod(key.number, 16)
    # Each set starts at another angle, so that a handful of trials vary too.
    place ^= list(SETS).index(key.set)
    heading, target = ANGLES[place % 8], options[(place.bit_count() + key.seed) % 2]
    return Trial.of(
        key,
        prompt=prompts[f"avatar.{key.set}"],
        options=options,
        target=target,
        file_name=_file_name(target, heading),
        scene=arrange(target, heading),
        conditions=angle_columns(float(heading)) | {"repeat": lap + 1},
    )


def picture(scene: Scene) -> bytes:
    for name, known in scenes().items():
        if known == scene:
            return (PICTURES / name).read_bytes()
    raise VptError("No avatar picture shows that scene. Use the scene of one of its trials.")


def turn_figure(trial: Trial, heading: float) -> Trial:
    """The trial with its figure facing `heading`. The objects turn with it, so the answer stays the same."""
    if heading % 45:
        raise VptError(f"There is no avatar picture at {heading} degrees. Choose a multiple of 45.")
    heading = int(heading % 360)
    return replace(
        trial,
        file_name=_file_name(trial.target, heading),
        scene=arrange(trial.target, heading),
        conditions=trial.conditions | angle_columns(float(heading)),
        picture_file=None,
    )


def tell_heading(trial: Trial, value: str, prompts: Prompts) -> Trial:
    facing = prompts[f"avatar.facing.{trial.scene['heading']:g}"]
    return replace(trial, prompt=f"{fill(prompts['avatar.told'], facing=facing)} {trial.prompt}")


@cache
def scenes() -> dict[str, Scene]:
    """All 64, by their picture's file name."""
    return {_file_name(*cell): arrange(*cell) for cell in product([*BEARINGS, *SYMBOLS], ANGLES)}


def arrange(answer: str, heading: float) -> Scene:
    """The scene in which `answer` is right for a figure facing `heading`."""
    things: Scene
    if answer in BEARINGS:
        cube, sphere = (_at(heading + BEARINGS[answer] + turn, OBJECT_DISTANCE) for turn in (0, 180))
        things = {"figure": [0.0, 0.0], "cube": cube, "sphere": sphere}
    else:
        glyph, turn = SYMBOLS[answer]
        symbol = {"glyph": glyph, "rotation": float((heading + turn) % 360)}
        things = {"figure": _at(heading + 180, READING_DISTANCE), "cube": [0.0, 0.0], "symbol": symbol}
    return {"heading": float(heading), **things, "camera": deepcopy(CAMERA)}


def _at(bearing: float, distance: float) -> list[float]:
    angle = math.radians(bearing)
    return [round(distance * part, 3) + 0.0 for part in (math.sin(angle), math.cos(angle))]  # never -0.0


def _file_name(answer: str, heading: float) -> str:
    """A hash, because people in an experiment can see a picture's name."""
    return f"avatar-v{VERSION}-{hashlib.sha256(f'{answer} {heading:g}'.encode()).hexdigest()[:8]}.jpg"


def answers(trial: Trial, heading: float) -> tuple[str, ...]:
    """What is right for a figure facing `heading`. Only a heading that is not the true one can tie."""
    return tuple(option for option, arcs in option_arcs(trial).items() if arcs.hold(heading))


def option_arcs(trial: Trial) -> dict[str, Arcs]:
    """For each option, the headings for which it would be right."""
    scene = trial.scene
    if "symbol" in scene:
        rotation = scene["symbol"]["rotation"]
        turns = {option: SYMBOLS[option][1] for option in trial.options}
        return {option: Arcs(rotation - turn, symbol=0, is_usual=turn == 0) for option, turn in turns.items()}
    (cube_x, cube_y), (x, y) = scene["cube"], scene["figure"]
    bearing = math.degrees(math.atan2(cube_x - x, cube_y - y))
    return {option: Arcs(bearing - BEARINGS[option]) for option in trial.options}

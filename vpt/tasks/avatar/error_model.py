"""How an answer to the avatar task comes about."""

import math
from functools import partial

from vpt.tasks import heading_error_model
from vpt.tasks.avatar.scene import BEARINGS, SYMBOLS
from vpt.tasks.error_model import ErrorModel
from vpt.tasks.heading_error_model import Arcs
from vpt.tasks.trial import Trial


def arcs(trial: Trial) -> list[Arcs]:
    """For each option, the headings for which it would be right."""
    scene = trial.scene
    if "symbol" in scene:
        turns = [SYMBOLS[option][1] for option in trial.options]
        return [Arcs(scene["symbol"]["rotation"] - turn, symbol=0, is_usual=turn == 0) for turn in turns]
    (cube_x, cube_y), (x, y) = scene["cube"], scene["figure"]
    bearing = math.degrees(math.atan2(cube_x - x, cube_y - y))
    return [Arcs(bearing - BEARINGS[option]) for option in trial.options]


ERROR_MODEL = ErrorModel(
    heading_error_model.STAGES,
    partial(heading_error_model.chances, arcs_of=arcs),
    names={
        ("front_behind", "spatial"): "front/behind",
        ("left_right", "spatial"): "left/right",
        ("six_nine", "visual"): "6/9",
        ("m_w", "visual"): "M/W",
        ("left_right_cot", "spatial"): "left/right with chain of thought",
        ("six_nine_open", "visual"): "6/9 with no options",
        ("m_w_open", "visual"): "M/W with no options",
    },
)

"""How an answer to the Rotating Figure Task comes about."""

import math
from collections.abc import Sequence

import numpy as np

from vpt.errors import VptError
from vpt.tasks import heading_error_model
from vpt.tasks.error_model import ErrorModel, FollowUp
from vpt.tasks.heading_error_model import Arcs
from vpt.tasks.rotating.scene import WALLS, WORDS, Symbol, polar, readings_of
from vpt.tasks.rotating.strategies import rule_of
from vpt.tasks.trial import Trial

_TURNING = {"egocentric", "falls_with_angle", "flips_when_faced", "mirror"}


def arcs(trial: Trial) -> list[Arcs]:
    """For each option, the headings for which it would be right."""
    rule, scene = rule_of(trial), trial.scene
    if rule == "control_1":
        raise VptError("Its answer does not depend on the heading.")
    if rule == "control_2":
        names = [scene["walls"][wall] if trial.question == "visual" else wall for wall in WALLS]
        found = {str(name).upper(): Arcs(90 * place, 45) for place, name in enumerate(names)}
    elif rule == "test_3":
        first, second = scene["symbols"]
        # The first is further left for a figure that faces a quarter turn clockwise of this line.
        line = math.degrees(math.atan2(first["x"] - second["x"], second["y"] - first["y"]))
        side = line + (90 if scene["side"] == "left" else -90)
        found = _reading(first, side) | _reading(second, side + 180, 1)
    elif words := WORDS.get((rule, trial.question)):
        middle = polar(scene["symbols"][0], scene)[0] + (0 if rule == "test_1" else 90)
        found = {words[0]: Arcs(middle), words[1]: Arcs(middle + 180)}
    else:
        found = _reading(scene["symbols"][0])
    return [found[option] for option in trial.options]


def _reading(symbol: Symbol, side: float | None = None, which: int = 0) -> dict[str, Arcs]:
    readings = readings_of(symbol["glyph"])
    step = 360 / len(readings)
    return {
        one: Arcs(symbol["rotation"] - step * n, step / 2, side, which, n == 0)
        for n, one in enumerate(readings)
    }


def _chances(trials: Sequence[Trial]) -> np.ndarray:
    return heading_error_model.chances(trials, arcs, with_view=trials[0].set != "control_2")


ERROR_MODEL = ErrorModel(
    heading_error_model.STAGES,
    _chances,
    names={
        ("control_1", "visual"): "reading the symbol",
        ("control_1", "spatial"): "locating the symbol",
        ("control_2", "visual"): "the colour ahead",
        ("control_2", "spatial"): "the side ahead",
        ("test_1", "visual"): "seen or unseen",
        ("test_1", "spatial"): "front or behind",
        ("test_2", "visual"): "how a symbol reads",
        ("test_2", "spatial"): "left or right",
        ("test_3", "visuospatial"): "side and reading together",
        ("four_way", "visual"): "E, M, 3 or W",
        ("mental_rotation", "visual"): "how a symbol reads, with no person",
        ("mental_rotation", "spatial"): "left or right, with no person",
    },
    follow_ups=(
        FollowUp(
            "four_way", lambda sizes: "wrong_way" in sizes, "whether it turns the scene the wrong way round"
        ),
        FollowUp(
            "mental_rotation",
            lambda sizes: bool(_TURNING & set(sizes)),
            "whether the trouble is with a person's view or with turning any picture",
            passed="It can turn the same scenes when they have no person, so turning is not the trouble.",
            failed="It also fails to turn scenes that have no person, so the trouble need not be social.",
        ),
    ),
)

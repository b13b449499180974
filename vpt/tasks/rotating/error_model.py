"""How an answer to the Rotating Figure Task comes about, in the simple strategies and in the error model."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from vpt.errors import VptError
from vpt.tasks import heading_error_model
from vpt.tasks.error_model import ErrorModel, FollowUp
from vpt.tasks.headings import Arcs, heading_strategies
from vpt.tasks.rotating.scene import SETS, answer_arcs, answers
from vpt.tasks.task import Answers
from vpt.tasks.trial import Trial

_TURNING = {"egocentric", "falls_with_angle", "flips_when_faced", "mirror"}


def _as_if_facing(trial: Trial, heading: float) -> Answers:
    """The answers for another heading. No strategy has poor sight, so all pass Controls 1 and 2."""
    if trial.set in ("control_1", "control_2"):
        return (trial.target,)
    return answers(_rule_of(trial), trial.question, trial.scene, heading)


def _rule_of(trial: Trial) -> str:
    """The set by whose rule a trial is answered: for a user's own set, the test that gives its key."""
    if trial.set in SETS:
        return trial.set
    for name in ("test_3", "test_1", "test_2"):
        with suppress(LookupError, TypeError):  # the scene lacks what this test needs
            if answers(name, trial.question, trial.scene, trial.scene["heading"]) == (trial.target,):
                return name
    raise VptError(
        f"The key of {trial.trial_id} does not follow from its scene as in Tests 1 to 3, so only the "
        "strategies perspective and guess can answer it."
    )


def _arcs(trial: Trial) -> dict[str, Arcs]:
    if trial.set == "control_1":
        raise VptError("Its answer does not depend on the heading.")
    return dict(answer_arcs(_rule_of(trial), trial.question, trial.scene))


def _chances(trials: Sequence[Trial]) -> np.ndarray:
    return heading_error_model.chances(trials, _arcs, with_view=trials[0].set != "control_2")


STRATEGIES = heading_strategies(_as_if_facing)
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

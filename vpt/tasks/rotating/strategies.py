"""How a responder that misjudges the figure's heading answers."""

from contextlib import suppress

from vpt.errors import VptError
from vpt.tasks.headings import heading_strategies
from vpt.tasks.rotating.scene import SETS, answers
from vpt.tasks.task import Answers
from vpt.tasks.trial import Trial


def _as_if_facing(trial: Trial, heading: float) -> Answers:
    """The answers for another heading. No strategy has poor sight, so all pass Controls 1 and 2."""
    if trial.set in ("control_1", "control_2"):
        return (trial.target,)
    return answers(rule_of(trial), trial.question, trial.scene, heading)


def rule_of(trial: Trial) -> str:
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


OWN_STRATEGIES = heading_strategies(_as_if_facing)

"""How a responder that misjudges the figure's heading answers."""

from vpt.tasks.declaration import Answers
from vpt.tasks.headings import heading_strategies
from vpt.tasks.rotating.scene import answers
from vpt.tasks.trial import Trial


def _as_if_facing(trial: Trial, heading: float) -> Answers:
    """Strategies differ in how they turn a scene, not in eyesight, so they all pass Controls 1 and 2."""
    if trial.set in ("control_1", "control_2"):
        return (trial.target,)
    return answers(trial.set, trial.question, trial.scene, heading)


OWN_STRATEGIES = heading_strategies(_as_if_facing)

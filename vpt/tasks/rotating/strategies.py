"""How a responder that misjudges the figure's heading answers."""

from vpt.tasks.declaration import Answers
from vpt.tasks.headings import heading_strategies
from vpt.tasks.rotating.scene import SETS, answers
from vpt.tasks.trial import Trial


def _as_if_facing(trial: Trial, heading: float) -> Answers:
    """Strategies differ in perspective taking, not in eyesight, so they all pass the controls."""
    if trial.set in SETS and SETS[trial.set].is_control:
        return (trial.target,)
    return answers(trial.set, trial.question, trial.scene, heading)


OWN_STRATEGIES = heading_strategies(_as_if_facing)

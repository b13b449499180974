"""What the tasks with a figure that turns have in common: their geometry, strategies and probe."""

from collections.abc import Callable
from typing import Any, NamedTuple

from vpt.errors import VptError
from vpt.tasks.prompts import Prompts
from vpt.tasks.task import Answers, Probe, Strategy, built_in_strategy
from vpt.tasks.trial import Trial


class Arcs(NamedTuple):
    """The headings for which an answer is right. `side` is a second condition, for two symbols."""

    middle: float
    reach: float = 90
    side: float | None = None
    symbol: int | None = None  # which symbol this answer is a reading of
    is_usual: bool = False  # the symbol's commonest reading, such as 6 and not 9

    def hold(self, heading: float) -> bool:
        """Whether they include the heading. Their ends count, so that a tie has both answers."""
        if self.side is not None and apart(heading, self.side) > 90 + 1e-6:
            return False
        return apart(heading, self.middle) < self.reach + 1e-6


def apart(first: Any, second: Any = 0) -> Any:
    """Degrees between two angles, or two arrays of them, from 0 to 180."""
    return abs((first - second + 180) % 360 - 180)


def heading_strategies(answers: Callable[[Trial, float], Answers]) -> dict[str, Strategy]:
    """`answers` gives what would be right if the figure had another heading."""

    def egocentric(trial: Trial) -> Answers:
        return answers(trial, 0)

    def mirror(trial: Trial) -> Answers:
        disparity = round(apart(trial.scene["heading"]), 6)
        if disparity == 90:  # it is torn
            return tuple(dict.fromkeys(answers(trial, 0) + answers(trial, 180)))
        return answers(trial, 0 if disparity < 90 else 180)

    return {
        "egocentric": built_in_strategy("it answers from its own point of view", egocentric),
        "mirror": built_in_strategy(
            "it treats the figure as facing straight away or straight back, whichever is nearer", mirror
        ),
    }


def turning(turn_figure: Callable[[Trial, float], Trial], step: int) -> Probe:
    """Turns the figure clockwise. What lies around it turns too, so only the disparity changes."""

    def turn(trial: Trial, degrees: int, prompts: Prompts) -> tuple[Trial, str]:
        if degrees % step:
            raise VptError(f"Turn this figure by a multiple of {step} degrees.")
        heading = round(trial.scene["heading"] + degrees, 1) % 360
        return turn_figure(trial, heading), f"The figure turned to {heading:g}°"

    return Probe("Turn the figure (degrees clockwise)", lambda trial: range(-180, 181, step), turn)

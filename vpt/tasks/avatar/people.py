"""The avatar task for people, with Leonard et al.'s timing."""

from collections.abc import Iterator
from itertools import cycle

from vpt.tasks.avatar.scene import CONDITIONS, PICTURES, arrange
from vpt.tasks.people import context_and_question
from vpt.tasks.prompts import Prompts
from vpt.tasks.task import People, Practice
from vpt.tasks.trial import Scene, Trial

_SETS = ("front_behind", "left_right", "six_nine", "m_w")  # the others differ only in a model's prompt
# All 64 avatar pictures are scored, so practice has its own, between their angles. The two answers take
# turns, so that each is practised once with the figure facing away and once with it facing the camera.
_PRACTICE_HEADINGS = (20, 200, 115, 295)


def wording(prompt: str) -> tuple[str, str]:
    """Keeps the context with the question, which alone would not say whose view to take."""
    question = context_and_question(prompt)[1]
    return "", prompt[: prompt.index(question) + len(question)]


def practice_scenes() -> dict[str, Scene]:
    """By their picture's path in data/avatar."""
    return {
        file: arrange(answer, heading) for name in _SETS for file, answer, heading in _practice_pictures(name)
    }


def practice_trials(scored: Trial, prompts: Prompts) -> Iterator[Practice]:
    prompt = prompts[f"avatar.{scored.set}"]  # the scored trial's may tell its own heading
    for file, answer, _ in cycle(_practice_pictures(scored.set)):
        yield Practice(prompt, scored.options, answer, (PICTURES / file).read_bytes())


def _practice_pictures(set_name: str) -> Iterator[tuple[str, str, int]]:
    for answer, heading in zip(cycle(CONDITIONS[set_name].options), _PRACTICE_HEADINGS):
        yield f"practice/{answer.lower()}-{heading}.jpg", answer, heading


PEOPLE = People(
    sets=_SETS,
    limit=256,
    fixation_ms=500,
    picture_ms=2000,
    deadline_ms=3000,
    wording=wording,
    practice_trials=practice_trials,
)

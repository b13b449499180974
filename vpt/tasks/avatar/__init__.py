"""The avatar task (Leonard et al. 2024, section 2)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle

from vpt.tasks import heading_error_model
from vpt.tasks.avatar import render, scene
from vpt.tasks.error_model import ErrorModel
from vpt.tasks.headings import heading_strategies, turning
from vpt.tasks.prompts import Prompts, context_and_question
from vpt.tasks.task import Breakdown, People, Practice, Task, Variant, View, rewording
from vpt.tasks.trial import Scene, Trial

_FOR_PEOPLE = ("front_behind", "left_right", "six_nine", "m_w")  # the others differ only in a model's prompt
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
        file: scene.arrange(answer, heading)
        for name in _FOR_PEOPLE
        for file, answer, heading in _practice_pictures(name)
    }


def practice_trials(scored: Trial, prompts: Prompts) -> Iterator[Practice]:
    prompt = prompts[f"avatar.{scored.set}"]  # the scored trial's may tell its own heading
    for file, answer, _ in cycle(_practice_pictures(scored.set)):
        yield Practice(prompt, scored.options, answer, (scene.PICTURES / file).read_bytes())


def _practice_pictures(set_name: str) -> Iterator[tuple[str, str, int]]:
    for answer, heading in zip(cycle(scene.OPTIONS[set_name]), _PRACTICE_HEADINGS):
        yield f"practice/{answer.lower()}-{heading}.jpg", answer, heading


def other_view(trial: Trial, answer: str | None) -> View:
    return View(render.draw(trial.scene), "From above, turned to the figure's heading")


ERROR_MODEL = ErrorModel(
    heading_error_model.STAGES,
    partial(heading_error_model.chances, arcs_of=scene.option_arcs),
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
PEOPLE = People(  # with Leonard et al.'s timing
    sets=_FOR_PEOPLE,
    limit=256,
    fixation_ms=500,
    picture_ms=2000,
    deadline_ms=3000,
    wording=wording,
    practice_trials=practice_trials,
)
TASK = Task(
    name="avatar",
    title="Avatar",
    version=scene.VERSION,
    sets=scene.SETS,
    make=scene.make,
    picture=scene.picture,
    strategies=heading_strategies(scene.answers),
    variants={
        "wording": rewording(lambda trial, prompts: replace(trial, prompt=prompts[f"avatar.{trial.set}"])),
        "told": Variant("the prompt says which way the figure faces", scene.tell_heading, ("heading",)),
    },
    scenes={"smoke": 4, "quick": 160, "paper": 160},
    error_model=ERROR_MODEL,
    other_view=other_view,
    probes=(turning(scene.turn_figure, step=45),),
    people=PEOPLE,
    breakdown=Breakdown(exact_angles=True),
    local_sample=7,
    sampling={"top_p": 0.5},
)

"""The Rotating Figure Task (Prunty et al. 2026, Tables 5 and 6)."""

import lazy_loader

from vpt.tasks.headings import turning
from vpt.tasks.prompts import context_and_question, without_format
from vpt.tasks.rotating.error_model import ERROR_MODEL, STRATEGIES
from vpt.tasks.rotating.scene import CENTRE, CONE, JITTER, SETS, VERSION, WORDS, make, turn_figure
from vpt.tasks.rotating.variants import VARIANTS
from vpt.tasks.rotating.worked import worked_answer
from vpt.tasks.task import People, Task, View
from vpt.tasks.trial import Scene, Trial

__all__ = ["CENTRE", "CONE", "JITTER", "TASK", "WORDS", "draw"]
# Drawing needs matplotlib, which is slow to import, and which reading results does without.
__getattr__, *_ = lazy_loader.attach(__name__, submod_attrs={"render": ["draw"]})


def picture(scene: Scene) -> bytes:
    from vpt.tasks.rotating import render

    return render.picture(scene)


def other_view(trial: Trial, answer: str | None) -> View:
    from vpt.tasks.rotating.render import draw

    if not trial.scene.get("person", True):
        return View(draw(trial.scene, own_view=True), "Turned so that the arrow points up")
    return View(draw(trial.scene, cone=True, own_view=True), "As the figure sees it, with its field of view")


TASK = Task(
    name="rotating",
    title="Rotating Figure",
    version=VERSION,
    sets=SETS,
    make=make,
    picture=picture,
    strategies=STRATEGIES,
    variants=VARIANTS,
    scenes={"smoke": 8, "quick": 96, "screen": 96, "paper": 3000},
    error_model=ERROR_MODEL,
    other_view=other_view,
    worked_answer=worked_answer,
    probes=(turning(turn_figure, step=15),),  # steps of 15 degrees never bring a figure to face a corner
    people=People(limit=288, wording=context_and_question, instructions=without_format),
    local_sample=72,
    protocol="tools",
)

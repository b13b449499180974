"""The Director Task (Prunty et al. 2026, section 2.2)."""

from functools import partial

from PIL import ImageDraw

from vpt.tasks.declaration import Answers, Strategy, Task, View
from vpt.tasks.director.breakdown import BREAKDOWN
from vpt.tasks.director.drawing import cell_box, draw, picture
from vpt.tasks.director.people import PEOPLE
from vpt.tasks.director.probes import SHELF, change
from vpt.tasks.director.scene import (
    ADJECTIVES,
    SETS,
    SHELVES,
    SUPERLATIVES,
    VERSION,
    best_matches,
    has_director,
    make,
    matches,
)
from vpt.tasks.director.screen import screen_ids
from vpt.tasks.director.shelf import CELLS
from vpt.tasks.trial import Trial

__all__ = ["ADJECTIVES", "CELLS", "SUPERLATIVES", "TASK", "cell_box", "change", "draw", "make", "matches"]
__all__ += ["picture", "predict", "trial_ids"]


def heeding(trial: Trial, *, occlusion: bool, reversal: bool) -> Answers:
    return best_matches(trial.scene, occlusion=occlusion, reversal=reversal)


def other_view(trial: Trial, answer: str | None) -> View:
    if not has_director(trial.scene):
        return View(None, "This set has no director, so there is no other view.")
    shelf = draw(trial.scene, from_behind=True)
    pen, caption = ImageDraw.Draw(shelf), "As the director sees it. Box: the right answer"
    pen.rectangle(cell_box(trial.target, from_behind=True), outline="#00805a", width=9)
    if answer and answer != trial.target:
        pen.ellipse(cell_box(answer, from_behind=True), outline="#ff6a3d", width=9)
        caption += "; ring: chosen"
    return View(shelf, caption)


TASK = Task(
    name="director",
    title="Director",
    version=VERSION,
    sets=SETS,
    make=make,
    picture=picture,
    strategies={
        "ignores_occlusion": Strategy(
            "it reverses left and right, but picks items that the director can't see",
            partial(heeding, occlusion=False, reversal=True),
        ),
        "ignores_reversal": Strategy(
            "it heeds what the director can't see, but keeps its own left and right",
            partial(heeding, occlusion=True, reversal=False),
        ),
        "egocentric": Strategy(
            "it answers from its own point of view", partial(heeding, occlusion=False, reversal=False)
        ),
    },
    scenes=SHELVES,
    screen=screen_ids,
    other_view=other_view,
    probes=(SHELF,),
    people=PEOPLE,
    breakdown=BREAKDOWN,
    protocol="tools",
)
predict, trial_ids = TASK.predict, TASK.trial_ids

"""The Director Task (Prunty et al. 2026, section 2.2)."""

from dataclasses import replace
from functools import partial

from PIL import ImageDraw

from vpt.tasks.director.breakdown import BREAKDOWN
from vpt.tasks.director.error_model import ERROR_MODEL
from vpt.tasks.director.people import PEOPLE
from vpt.tasks.director.probes import SHELF
from vpt.tasks.director.render import WIDTH, cell_box, draw, picture
from vpt.tasks.director.scene import ADJECTIVES, SETS, SHELVES, SUPERLATIVES, best_matches, has_director, make
from vpt.tasks.director.shelf import CELLS
from vpt.tasks.director.variants import VARIANTS
from vpt.tasks.task import Strategy, Task, View, built_in_strategy
from vpt.tasks.trial import Trial

__all__ = ["ADJECTIVES", "CELLS", "SUPERLATIVES", "TASK", "cell_box", "draw"]


def _heeding(meaning: str, *, occlusion: bool, reversal: bool) -> Strategy:
    return built_in_strategy(meaning, lambda t: best_matches(t.scene, occlusion=occlusion, reversal=reversal))


def other_view(trial: Trial, answer: str | None) -> View:
    if trial.scene.get("turned"):
        return View(None, "The picture is already the director's view.")
    if not has_director(trial.scene):
        return View(None, "This set has no director, so there is no other view.")
    shelf = draw(trial.scene, from_behind=True)
    box, line = partial(cell_box, from_behind=True, size=shelf.width), round(9 * shelf.width / WIDTH)
    pen, caption = ImageDraw.Draw(shelf), "As the director sees it. Box: the right answer"
    pen.rectangle(box(trial.target), outline="#00805a", width=line)
    if answer and answer != trial.target:
        pen.ellipse(box(answer), outline="#ff6a3d", width=line)
        caption += "; ring: chosen"
    return View(shelf, caption)


_FIRST = Task(
    name="director",
    title="Director",
    sets=SETS,
    make=make,
    picture=picture,
    strategies={
        "ignores_occlusion": _heeding(
            "it reverses left and right, but picks items that the director can't see",
            occlusion=False,
            reversal=True,
        ),
        "ignores_reversal": _heeding(
            "it heeds what the director can't see, but keeps its own left and right",
            occlusion=True,
            reversal=False,
        ),
        "egocentric": _heeding("it answers from its own point of view", occlusion=False, reversal=False),
    },
    variants=VARIANTS,
    scenes=SHELVES,
    screen_sets=("no_director",),
    error_model=ERROR_MODEL,
    other_view=other_view,
    probes=(SHELF,),
    people=PEOPLE,
    breakdown=BREAKDOWN,
    protocol="tools",
)
TASK = replace(_FIRST, version=2, earlier=(_FIRST,))  # `make` stocks the shelf by the version in its key

"""The avatar task (Leonard et al. 2024, section 2)."""

from vpt.tasks.avatar import render
from vpt.tasks.avatar.error_model import ERROR_MODEL
from vpt.tasks.avatar.people import PEOPLE
from vpt.tasks.avatar.scene import SETS, VERSION, answers, make, picture, tell_heading, turn_figure
from vpt.tasks.headings import heading_strategies, turning
from vpt.tasks.task import Breakdown, Task, Variant, View
from vpt.tasks.trial import Trial


def other_view(trial: Trial, answer: str | None) -> View:
    return View(render.draw(trial.scene), "From above, turned to the figure's heading")


TASK = Task(
    name="avatar",
    title="Avatar",
    version=VERSION,
    sets=SETS,
    make=make,
    picture=picture,
    strategies=heading_strategies(answers),
    variants={"told": Variant("the prompt says which way the figure faces", tell_heading, ("heading",))},
    scenes={"smoke": 4, "quick": 160, "paper": 160},
    error_model=ERROR_MODEL,
    other_view=other_view,
    probes=(turning(turn_figure, step=45),),
    people=PEOPLE,
    breakdown=Breakdown(exact_angles=True),
    local_sample=7,
    sampling={"top_p": 0.5},
)

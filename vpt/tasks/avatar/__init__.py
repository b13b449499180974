"""The avatar task (Leonard et al. 2024, section 2)."""

from functools import partial

from vpt.tasks import heading_error_model
from vpt.tasks.avatar import render
from vpt.tasks.avatar.people import PEOPLE
from vpt.tasks.avatar.scene import SETS, VERSION, answers, make, option_arcs, picture, tell_heading, turn_figure
from vpt.tasks.error_model import ErrorModel
from vpt.tasks.headings import heading_strategies, turning
from vpt.tasks.task import Breakdown, Task, Variant, View
from vpt.tasks.trial import Trial


def other_view(trial: Trial, answer: str | None) -> View:
    return View(render.draw(trial.scene), "From above, turned to the figure's heading")


ERROR_MODEL = ErrorModel(
    heading_error_model.STAGES,
    partial(heading_error_model.chances, arcs_of=option_arcs),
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

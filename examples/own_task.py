"""A task of one's own: which disc on a round table lies to the left of the person who sits at it?

vpt run --task examples/own_task.py --model strategy:egocentric
"""

from dataclasses import replace
from random import Random

from PIL import Image, ImageDraw

from vpt.tasks import Set, Strategy, Task, Trial, TrialId, Variant, View

COLOURS = {"RED": "#d92121", "GREEN": "#1a9c35", "BLUE": "#1f4fe0", "YELLOW": "#f5c400"}
PLACES = {"far": (400, 270), "right": (530, 400), "near": (400, 530), "left": (270, 400)}  # as they see it
QUESTIONS = {
    "near": "Which disc is nearest to the person?",
    "left": "From the person's point of view, which disc is furthest to the left?",
    "right": "From the person's point of view, which disc is furthest to the right?",
}


def make(key: TrialId, prompts: dict) -> Trial:
    random = Random(key.stimulus)  # so that an id always gives the same trial
    heading = (90 * key.number + random.randint(-35, 35)) % 360  # the four sides of the table take turns
    discs = dict(zip(PLACES, random.sample(list(COLOURS), 4), strict=True))
    return Trial.of(
        key,
        system="A person sits at a round table, seen from above, and faces its middle.",
        prompt=f"{QUESTIONS[key.question]} Answer with one word: RED, GREEN, BLUE or YELLOW.",
        options=tuple(COLOURS),
        target=discs[key.question],
        scene={"heading": heading, "discs": discs},
        conditions={"angle": heading},
    )


def picture(scene: dict) -> Image.Image:
    """Drawn as the person has it, then turned, then halved to smooth the edges."""
    image = Image.new("RGB", (800, 800), "white")
    pen = ImageDraw.Draw(image)
    pen.circle((400, 400), 230, "#e6d5b8", "#7a5a35", 4)
    for place, colour in scene["discs"].items():
        pen.circle(PLACES[place], 42, COLOURS[colour], "black", 3)
    pen.line([(335, 600), (320, 710), (480, 710), (465, 600)], "#777777", 44, "curve")  # arms and shoulders
    for x, y, radius in [(335, 595, 22), (465, 595, 22), (400, 652, 11), (400, 696, 44)]:  # hands, nose, head
        pen.circle((x, y), radius, "#eebb94", "black", 2)
    pen.circle((400, 708), 42, "#54331c")  # hair
    return image.rotate(-scene["heading"], fillcolor="white").reduce(2)


def egocentric(trial: Trial) -> str:
    """The disc that is furthest to that side of the picture."""
    quarter_turns = round(trial.scene["heading"] / 90) if trial.set == "sides" else 0
    places = list(PLACES)
    return trial.scene["discs"][places[(places.index(trial.question) - quarter_turns) % 4]]


def turned(trial: Trial, value: str, prompts: dict) -> Trial:
    """The discs turn with the person, so the target stays."""
    return replace(trial, scene=trial.scene | {"heading": 0}, conditions={"angle": 0})


TASK = Task(
    name="table",
    title="Round table",
    sets={
        "nearest": Set("Nearest disc", ("near",), is_control=True, checks={"near": "find the nearest disc"}),
        "sides": Set("Left and right", ("left", "right"), level="Level 2"),
    },
    make=make,
    picture=picture,
    strategies={"egocentric": Strategy("it answers from its own point of view", egocentric)},
    variants={"turned": Variant("the table is drawn from the person's side", turned)},
    other_view=lambda trial, answer: View(picture(trial.scene | {"heading": 0}), "From the person's side"),
)

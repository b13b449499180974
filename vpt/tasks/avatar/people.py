"""The avatar task for people, with Leonard et al.'s timing."""

import io
import math
from collections.abc import Iterator
from itertools import count

from PIL import Image, ImageChops, ImageDraw

from vpt.tasks.avatar.scene import BEARINGS, SYMBOLS
from vpt.tasks.declaration import People, Practice
from vpt.tasks.people import context_and_question
from vpt.tasks.prompts import Prompts
from vpt.tasks.rotating.scene import CENTRE, SIZE
from vpt.tasks.trial import Trial

_REACH, _CUBE, _SPHERE = 178, "#ffdf40", "#4f7fe0"


def wording(prompt: str) -> tuple[str, str]:
    """Without its context, the question would not say whose view to take."""
    question = context_and_question(prompt)[1]
    return "", prompt[: prompt.index(question) + len(question)]


def sketches(scored: Trial, prompts: Prompts) -> Iterator[Practice]:
    """All 64 avatar pictures are scored, so practice is on drawings from above, at other angles."""
    prompt = prompts[f"avatar.{scored.set}"]  # the scored trial's may tell its own heading
    for number in count():
        answer = scored.options[number.bit_count() % 2]
        heading = (20 + 180 * number + 100 * (number // 2)) % 360
        yield Practice(prompt, scored.options, answer, _sketch(answer, heading))


def _sketch(answer: str, heading: int) -> bytes:
    from vpt.tasks.rotating.drawing import WALL, draw  # matplotlib is slow to import

    bearing = heading + BEARINGS.get(answer, 0)
    x, y = _at(bearing)
    things = Image.new("RGB", (2 * SIZE, 2 * SIZE), "white")  # twice the size, to smooth the edges
    pen, symbols = ImageDraw.Draw(things), []
    pen.regular_polygon((2 * x, 2 * y, 96), 4, -heading, _CUBE, "#333333", 3)
    if answer in SYMBOLS:
        glyph, turn = SYMBOLS[answer]
        symbols.append({"glyph": glyph, "x": x, "y": y, "rotation": heading + turn})
    else:
        pen.circle([2 * part for part in _at(bearing + 180)], 70, _SPHERE, "#333333", 3)
    walls = dict.fromkeys(("top", "right", "bottom", "left"), "black")
    floor = draw({"heading": heading, "walls": walls, "symbols": symbols})
    inside = (WALL, WALL, SIZE - WALL, SIZE - WALL)
    file = io.BytesIO()
    ImageChops.multiply(floor, things.reduce(2)).crop(inside).save(file, "PNG")
    return file.getvalue()


def _at(bearing: float) -> tuple[float, float]:
    angle = math.radians(bearing)
    return CENTRE + _REACH * math.sin(angle), CENTRE - _REACH * math.cos(angle)


PEOPLE = People(
    sets=("front_behind", "left_right", "six_nine", "m_w"),  # the others differ only in a model's prompt
    limit=256,
    fixation_ms=500,
    picture_ms=2000,
    deadline_ms=3000,
    wording=wording,
    practice_trials=sketches,
    practice_note="The practice pictures are drawings, seen from above.",
)

"""Practice trials. The page holds their answers, for feedback, so none of them may be a scored trial."""

import io
import math
from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

from PIL import Image, ImageChops, ImageDraw

from vpt import tasks
from vpt.tasks import avatar
from vpt.tasks import rotating_picture as room
from vpt.tasks.prompts import Prompts
from vpt.tasks.trial import Trial, TrialId

FIRST_NUMBER = 2**20  # past the end of every preset, and at the start of each design's cycle
_REACH, _CUBE, _SPHERE = 178, "#ffdf40", "#4f7fe0"


class Practice(NamedTuple):
    prompt: str
    options: tuple[str, ...]
    answer: str
    picture: bytes


def practice_for(scored: Trial, how_many: int, prompts: Prompts) -> list[Practice]:
    """Other trials with the same question as `scored`."""
    source = _sketches(scored) if scored.task == "avatar" else _further_trials(scored, prompts)
    return list(islice(source, how_many))


def _further_trials(scored: Trial, prompts: Prompts) -> Iterator[Practice]:
    key = TrialId.parse(scored.trial_id)
    for number in count(FIRST_NUMBER):
        trial = tasks.make_trial(key._replace(number=number), prompts)
        # In this set the closed backs are for the participant to work out, and feedback would teach them.
        if not (trial.set == "inferred" and trial.conditions["visual"] == "different"):
            yield Practice(trial.prompt, trial.options, trial.target, tasks.picture(trial) or b"")


def _sketches(scored: Trial) -> Iterator[Practice]:
    """All 64 avatar pictures are scored, so practice is on drawings from above, at other angles."""
    for number in count():
        answer = scored.options[number.bit_count() % 2]
        heading = (20 + 180 * number + 100 * (number // 2)) % 360
        yield Practice(scored.prompt, scored.options, answer, _sketch(answer, heading))


def _sketch(answer: str, heading: int) -> bytes:
    bearing = heading + avatar.BEARINGS.get(answer, 0)
    x, y = _at(bearing)
    things = Image.new("RGB", (2 * room.SIZE, 2 * room.SIZE), "white")  # twice the size, to smooth the edges
    pen, symbols = ImageDraw.Draw(things), []
    pen.regular_polygon((2 * x, 2 * y, 96), 4, -heading, _CUBE, "#333333", 3)
    if answer in avatar.SYMBOLS:
        glyph, turn = avatar.SYMBOLS[answer]
        symbols.append({"glyph": glyph, "x": x, "y": y, "rotation": heading + turn})
    else:
        pen.circle([2 * part for part in _at(bearing + 180)], 70, _SPHERE, "#333333", 3)
    walls = dict.fromkeys(("top", "right", "bottom", "left"), "black")
    floor = room.draw({"heading": heading, "walls": walls, "symbols": symbols})
    inside = (room.WALL, room.WALL, room.SIZE - room.WALL, room.SIZE - room.WALL)
    file = io.BytesIO()
    ImageChops.multiply(floor, things.reduce(2)).crop(inside).save(file, "PNG")
    return file.getvalue()


def _at(bearing: float) -> tuple[float, float]:
    angle = math.radians(bearing)
    return room.CENTRE + _REACH * math.sin(angle), room.CENTRE - _REACH * math.cos(angle)

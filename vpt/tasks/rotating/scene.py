"""The Rotating Figure Task's sets, scenes and answer keys."""

import math
from dataclasses import replace
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

from vpt.errors import VptError
from vpt.tasks.headings import Arcs
from vpt.tasks.prompts import Prompts, fill
from vpt.tasks.task import Set
from vpt.tasks.trial import Scene, Trial, TrialId, angle_columns

VERSION = 1
_BOTH = ("visual", "spatial")
SETS = {
    "control_1": Set(
        "Control 1",
        _BOTH,
        is_control=True,
        checks={"visual": "read the symbol", "spatial": "locate the symbol"},
    ),
    "control_2": Set(
        "Control 2",
        _BOTH,
        is_control=True,
        checks={"spatial": "read the arrow", "visual": "name the colour that the arrow points at"},
    ),
    "test_1": Set("Test 1", _BOTH, "Level 1"),
    "test_2": Set("Test 2", _BOTH, "Level 2"),
    "test_3": Set("Test 3", ("visuospatial",), "Level 2, two symbols"),  # much slower for people than Test 2
    "four_way": Set("Four readings", ("visual",), "Level 2, four readings", by_default=False),
    "mental_rotation": Set("Mental rotation", _BOTH, is_control=True, by_default=False),
}

TURNED = {"6": "9", "m": "w", "n": "u", "p": "d"}  # each glyph, and how it reads upside down
OTHER_TURNED = {"b": "q", "7": "L"}  # likewise, under look=other
_ALL_TURNED = TURNED | OTHER_TURNED
FOUR_WAYS = ("E", "M", "3", "W")  # how one glyph reads after each quarter turn clockwise
WALLS = ("top", "right", "bottom", "left")
COLOURS = ("red", "green", "blue", "black")
WORDS = {
    ("control_1", "spatial"): ("LEFT", "RIGHT"),
    ("control_2", "visual"): ("RED", "GREEN", "BLUE", "BLACK"),
    ("control_2", "spatial"): ("LEFT", "RIGHT", "TOP", "BOTTOM"),
    ("test_1", "visual"): ("CAN SEE", "CANNOT SEE"),
    ("test_1", "spatial"): ("FRONT", "BEHIND"),
    ("test_2", "spatial"): ("LEFT", "RIGHT"),
    ("mental_rotation", "spatial"): ("LEFT", "RIGHT"),
}
SIZE = 512  # one tile for OpenAI's models, and SmolVLM's own input size
CENTRE = SIZE // 2
CONE = 60  # degrees in the figure's field of view
SYMBOL_RADIUS = 23  # no ink lies further than this from a symbol's position
JITTER = 20  # degrees that a symbol may lean, as in the authors' code
DISTANCE = (150, 205)  # pixels from the figure: past the arrow's tip, short of the walls
CLEARANCE = 14  # pixels between the line of sight and a symbol that is to one side of it
OCTANTS = (0, 6, 2, 4, 7, 1, 5, 3)  # in this order the first four span all disparities and both answers

Symbol = dict[str, Any]


class _Cell(NamedTuple):
    """A scene's place in the balanced design."""

    sector: int  # of 15 degrees
    first: bool  # left, or in front
    inverted: bool
    pair: int
    lap: int
    quarter_turns: int


def make(key: TrialId, prompts: Prompts) -> Trial:
    # Mental rotation has Test 2's very scenes and options, so that the two sets pair.
    source = key._replace(set="test_2") if key.set == "mental_rotation" else key
    scene = _scene(source)
    if key.set == "mental_rotation":
        scene["person"] = False
    options = WORDS.get((key.set, key.question)) or _symbol_options(source, scene)
    return Trial.of(
        key,
        system=prompts["rotating.system"],
        prompt=prompt_for(key.set, key.question, options, scene, prompts),
        options=options,
        target=answers(key.set, key.question, scene, scene["heading"])[0],
        scene=scene,
        conditions=angle_columns(scene["heading"]),
    )


def prompt_for(name: str, question: str, options: tuple[str, ...], scene: Scene, prompts: Prompts) -> str:
    listed = f"{', '.join(options[:-1])} or {options[-1]}"
    asked = fill(prompts[f"rotating.{name}.{question}"], options=listed, side=scene.get("side", ""))
    return f"{prompts[f'rotating.{name}.context']} {asked}".strip()


def turn_figure(trial: Trial, heading: float) -> Trial:
    """The trial with its figure facing `heading`. The symbols turn with it, so the scene stays well posed."""
    turn = heading - trial.scene["heading"]
    if trial.set == "control_1":
        turn = 0  # its symbol is placed for the viewer
    symbols = [carried(symbol, trial.scene, turn, turn) for symbol in trial.scene["symbols"]]
    return showing(trial, heading=heading % 360, symbols=symbols)


def showing(trial: Trial, **changes: Any) -> Trial:
    """The trial with these parts of its scene changed, and keyed again."""
    scene = trial.scene | changes
    target = answers(trial.set, trial.question, scene, scene["heading"])[0]
    return replace(
        trial, scene=scene, target=target, conditions=trial.conditions | angle_columns(scene["heading"])
    )


def polar(symbol: Symbol, scene: Scene) -> tuple[float, float]:
    """A symbol's bearing and distance from the figure."""
    x, y = symbol["x"] - centre(scene), centre(scene) - symbol["y"]
    return math.degrees(math.atan2(x, y)), math.hypot(x, y)


def carried(symbol: Symbol, scene: Scene, around: float, spin: float = 0) -> Symbol:
    """The symbol moved clockwise `around` the figure, and turned on the spot by `spin`."""
    bearing, distance = polar(symbol, scene)
    return _symbol(symbol["glyph"], bearing + around, distance, symbol["rotation"] + spin, centre(scene))


def centre(scene: Scene) -> float:
    return scene.get("size", SIZE) / 2


@lru_cache(maxsize=64)
def _first_lap(name: str, seed: int) -> int:
    return Random(f"{name}-{seed}").randrange(48)


def _cell(key: TrialId) -> _Cell:
    """Every 8 scenes cover each 45-degree octant, reading and side equally, and each answer equally at
    each disparity. Every 96 cross each 15-degree sector with both sides and both orientations."""
    lap, place = divmod(key.number, 8)
    lap += _first_lap(key.set, key.seed)
    octant = OCTANTS[place]
    half, band = octant // 4, min(octant, 7 - octant)
    return _Cell(
        sector=3 * octant + (lap + octant) % 3,
        first=bool((half + lap) % 2),
        inverted=bool((half + band + lap // 2) % 2),
        pair=(band + lap + lap // 4) % 4,
        lap=lap,
        quarter_turns=(octant + lap) % 4,
    )


def _scene(key: TrialId) -> Scene:
    cell, random = _cell(key), Random(key.stimulus)
    # Half a degree short of the sector's edges, so that no figure faces a corner or is side-on exactly.
    heading = 15 * cell.sector + random.uniform(0.5, 14.5)
    if key.set == "control_1":
        heading = (heading - 180) / 9 % 360  # the circle, squeezed into 20 degrees either side of up
    heading = round(heading, 1) % 360
    colours = random.sample(COLOURS, 4)
    if key.set == "control_2":
        faced = quarter_turns(heading)
        swap = colours.index(COLOURS[(faced + cell.lap) % 4])
        colours[faced], colours[swap] = colours[swap], colours[faced]
    scene = {
        "heading": heading,
        "centre": [CENTRE, CENTRE],
        "walls": dict(zip(WALLS, colours, strict=True)),
        "symbols": _symbols(key.set, cell, heading, random),
    }
    return scene | {"side": "left" if cell.first else "right"} if key.set == "test_3" else scene


def _symbols(name: str, cell: _Cell, heading: float, random: Random) -> list[Symbol]:
    glyphs = list(TURNED)
    side = -1 if cell.first else 1

    def place(glyph: str, turn: float, axis: float, side: int = 0) -> Symbol:
        """Wholly inside the cone around `axis`, and clear of the axis if it is to one side."""
        distance = random.uniform(*DISTANCE)
        widest = CONE / 2 - math.degrees(math.asin((SYMBOL_RADIUS + 1) / distance))
        narrowest = math.degrees(math.asin((SYMBOL_RADIUS + CLEARANCE) / distance))
        offset = side * random.uniform(narrowest, widest) if side else random.uniform(-widest, widest)
        upright = 0 if name == "control_1" else heading
        lean = 0 if name in ("control_1", "four_way") else random.uniform(-JITTER, JITTER)
        return _symbol(glyph, axis + offset, distance, upright + lean + turn)

    if name == "four_way":
        return [place("E", 90 * cell.quarter_turns, heading)]
    asked = glyphs.pop(cell.pair), 180 * cell.inverted
    if name == "control_1":
        return [place(*asked, heading + 90 * side)]
    if name == "control_2":
        return []
    if name == "test_1":
        return [place(*asked, heading if cell.first else heading + 180)]
    symbols = [place(*asked, heading, side)]
    if name == "test_3":
        symbols.append(place(random.choice(glyphs), 180 if random.random() < 0.5 else 0, heading, -side))
    return symbols


def _symbol(glyph: str, bearing: float, distance: float, rotation: float, middle: float = CENTRE) -> Symbol:
    return {
        "glyph": glyph,
        "x": round(middle + distance * math.sin(math.radians(bearing))),
        "y": round(middle - distance * math.cos(math.radians(bearing))),
        "rotation": round(rotation % 360, 1) % 360,
    }


def _symbol_options(key: TrialId, scene: Scene) -> tuple[str, ...]:
    readings = [reading for symbol in scene["symbols"] for reading in readings_of(symbol["glyph"])]
    return tuple(Random(str(key)).sample(readings, len(readings)))


def readings_of(glyph: str) -> tuple[str, ...]:
    """How a glyph reads at equal steps of a turn clockwise, from upright."""
    if glyph in FOUR_WAYS:
        first = FOUR_WAYS.index(glyph)
        return FOUR_WAYS[first:] + FOUR_WAYS[:first]
    if glyph not in _ALL_TURNED:
        known = ", ".join([*_ALL_TURNED, *FOUR_WAYS])
        raise VptError(f"It is not known how the glyph {glyph!r:.20} reads when turned. Use one of: {known}.")
    return glyph, _ALL_TURNED[glyph]


def quarter_turns(angle: float) -> int:
    """The nearest number of them, from 0 to 3."""
    return int((angle + 45) % 360 // 90)


def answers(name: str, question: str, scene: Scene, heading: float) -> tuple[str, ...]:
    """What is right for a figure facing `heading`. Only a heading that is not the true one can tie."""
    if name == "control_1":
        heading = 0  # the viewer's own
    return tuple(answer for answer, arcs in answer_arcs(name, question, scene) if arcs.hold(heading))


def answer_arcs(name: str, question: str, scene: Scene) -> list[tuple[str, Arcs]]:
    """Each answer to a set's question, with the headings for which it is right."""
    if name == "control_2":
        words = [scene["walls"][wall] if question == "visual" else wall for wall in WALLS]
        return [(str(word).upper(), Arcs(90 * place, 45)) for place, word in enumerate(words)]
    first = scene["symbols"][0]
    if name == "test_3":
        second = scene["symbols"][1]
        # The first is further left for a figure that faces a quarter turn clockwise of this line.
        line = math.degrees(math.atan2(first["x"] - second["x"], second["y"] - first["y"]))
        side = line + (90 if scene["side"] == "left" else -90)
        return _reading_arcs(first, side) + _reading_arcs(second, side + 180, 1)
    if question == "visual" and name != "test_1":
        return _reading_arcs(first)
    one, opposite = WORDS[name, question]
    middle = polar(first, scene)[0] + (0 if name == "test_1" else 90)
    return [(one, Arcs(middle)), (opposite, Arcs(middle + 180))]


def _reading_arcs(symbol: Symbol, side: float | None = None, which: int = 0) -> list[tuple[str, Arcs]]:
    """A symbol reads as whichever of its readings is nearest to upright."""
    readings = readings_of(symbol["glyph"])
    step = 360 / len(readings)
    return [
        (reading, Arcs(symbol["rotation"] - step * n, step / 2, side, which, n == 0))
        for n, reading in enumerate(readings)
    ]

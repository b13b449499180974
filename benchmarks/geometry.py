"""Answers worked out from a scene alone, with none of the package's answer keys or strategies."""

import math
from random import Random

from vpt.tasks import Trial

UPSIDE_DOWN = {"6": "9", "m": "w", "n": "u", "p": "d", "b": "q", "7": "L"}
QUARTER_TURNS_OF_E = "EM3W"
WALLS = ("top", "right", "bottom", "left")
COLUMNS, ROWS = "ABCD", "1234"


def apart(one: float, other: float = 0) -> float:
    """The angle between two directions, from 0 to 180."""
    return abs((one - other + 180) % 360 - 180)


def quarter(angle: float) -> int:
    return round(angle / 90) % 4


def seen_facing(trial: Trial, heading: float) -> str:
    """A Rotating Figure answer, for one who stands in the figure's place and faces `heading`."""
    scene = trial.scene
    if trial.set == "control_2":
        wall = WALLS[quarter(heading)]
        return (scene["walls"][wall] if trial.question == "visual" else wall).upper()
    if trial.set == "control_1":
        heading = 0  # it asks about the picture, not the figure

    def ahead_and_right(symbol: dict) -> complex:
        offset = complex(scene["centre"][1] - symbol["y"], symbol["x"] - scene["centre"][0])
        return offset / complex(math.cos(math.radians(heading)), math.sin(math.radians(heading)))

    left_to_right = sorted(scene["symbols"], key=lambda symbol: ahead_and_right(symbol).imag)
    symbol = left_to_right[-1 if scene.get("side") == "right" else 0]
    place = ahead_and_right(symbol)
    if trial.set == "test_1":
        yes, no = ("CAN SEE", "CANNOT SEE") if trial.question == "visual" else ("FRONT", "BEHIND")
        return yes if place.real > 0 else no
    if trial.question == "spatial":
        return "RIGHT" if place.imag > 0 else "LEFT"
    return reading(symbol, heading)


def reading(symbol: dict, heading: float) -> str:
    tilt = symbol["rotation"] - heading
    if symbol["glyph"] == "E":
        return QUARTER_TURNS_OF_E[quarter(tilt)]
    return symbol["glyph"] if apart(tilt) < 90 else UPSIDE_DOWN[symbol["glyph"]]


def has_director(trial: Trial) -> bool:
    return trial.scene.get("director", True)


def is_left_or_right(trial: Trial) -> bool:
    return trial.scene["request"]["superlative"] in ("leftmost", "rightmost")


def needs_reversal(trial: Trial) -> bool:
    return is_left_or_right(trial) and trial.scene["request"]["view"] == "director"


def words_missed(trial: Trial, cell: str) -> int:
    """How many words of the request do not fit this cell's item."""
    return len(set(trial.scene["request"]["tags"]) - set(trial.scene["items"][cell]["tags"]))


def ranked(trial: Trial, avoid_dark: bool, swap: bool) -> list[list[str]]:
    """The shelf's items in groups of equals: those that fit the most words first, then by the superlative."""
    scene, word = trial.scene, trial.scene["request"]["superlative"]
    rightward = -1 if swap else 1
    groups: dict[tuple[int, int], list[str]] = {}
    for cell, item in scene["items"].items():
        if avoid_dark and cell in scene["occluded"]:
            continue
        across, down = rightward * COLUMNS.index(cell[0]), ROWS.index(cell[1])
        shortfall = {None: 0, "smallest": item["size"], "largest": -item["size"]}
        shortfall |= {"topmost": down, "bottommost": -down, "leftmost": across, "rightmost": -across}
        groups.setdefault((words_missed(trial, cell), shortfall[word]), []).append(cell)
    return [groups[key] for key in sorted(groups)]


def pick(trial: Trial, random: Random, avoid_dark: bool, swap: bool) -> str:
    return random.choice(ranked(trial, avoid_dark, swap)[0])


def has_hidden_rival(trial: Trial) -> bool:
    best = ranked(trial, avoid_dark=False, swap=needs_reversal(trial))[0]
    return has_director(trial) and any(cell in trial.scene["occluded"] for cell in best)


def near_miss(trial: Trial, random: Random) -> str:
    """The runner-up among the items that the director can see, or one that fits all but a word."""
    best, runners_up, *_ = ranked(trial, has_director(trial), needs_reversal(trial))
    nearly = [cell for cell in trial.scene["items"] if words_missed(trial, cell) == 1 and cell not in best]
    return random.choice(random.choice([runners_up, nearly or runners_up]))


def neighbours(cell: str) -> list[str]:
    column, row = COLUMNS.index(cell[0]), ROWS.index(cell[1])
    steps = ((column - 1, row), (column + 1, row), (column, row - 1), (column, row + 1))
    return [COLUMNS[x] + ROWS[y] for x, y in steps if 0 <= x < len(COLUMNS) and 0 <= y < len(ROWS)]

"""Rotating Figure trials, checked by routes that share no code with the generator: complex numbers for the
keys, and pixels for the pictures."""

import cmath
import hashlib
import io
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from vpt import tasks
from vpt.tasks.rotating import turn_figure

UPSIDE_DOWN = {"6": "9", "m": "w", "n": "u", "p": "d"}
SIDES = {"top": 1j, "right": 1, "bottom": -1j, "left": -1}


@pytest.fixture(scope="module")
def paper():
    return [tasks.make_trial(key) for key in tasks.select("rotating", "paper")]


def direction(clockwise_from_up):
    return 1j * cmath.exp(-1j * math.radians(clockwise_from_up))


def as_seen(scene, symbol, heading):
    """Where a symbol lies for someone facing `heading`: real is ahead, imaginary is to their left."""
    return complex(symbol["x"] - scene["centre"][0], scene["centre"][1] - symbol["y"]) / direction(heading)


def solve(trial, heading):
    scene = trial.scene
    if trial.set == "control_2":
        wall = min(SIDES, key=lambda side: abs(SIDES[side] - direction(heading)))
        return (scene["walls"][wall] if trial.question == "visual" else wall).upper()
    heading = 0 if trial.set == "control_1" else heading
    left_to_right = sorted(scene["symbols"], key=lambda s: -as_seen(scene, s, heading).imag)
    symbol = left_to_right[-1 if scene.get("side") == "right" else 0]
    place = as_seen(scene, symbol, heading)
    if trial.set == "test_1":
        words = ("CAN SEE", "CANNOT SEE") if trial.question == "visual" else ("FRONT", "BEHIND")
        return words[place.real < 0]
    if trial.question == "spatial":
        return "LEFT" if place.imag > 0 else "RIGHT"
    upright = abs(direction(symbol["rotation"]) - direction(heading)) < math.sqrt(2)
    return symbol["glyph"] if upright else UPSIDE_DOWN[symbol["glyph"]]


def test_all_27000_keys_agree_with_an_independent_calculation(paper):
    assert len({trial.trial_id for trial in paper}) == 27_000
    assert [trial.trial_id for trial in paper if solve(trial, trial.scene["heading"]) != trial.target] == []


def test_the_prompt_asks_what_the_key_answers(paper):
    for trial in paper:
        assert trial.target in trial.options
        assert trial.prompt.endswith(f"{', '.join(trial.options[:-1])} or {trial.options[-1]}")
        if trial.set == "test_3":
            assert f"their {trial.scene['side']}?" in trial.prompt
            assert len(set(trial.options)) == 4


def test_strategies_answer_as_if_the_figure_faced_up_or_down(paper):
    for trial in (trial for trial in paper[:5000] if trial.set.startswith("test")):
        nearer = 180 if 90 < trial.scene["heading"] < 270 else 0
        assert solve(trial, 0) in tasks.predict(trial, "egocentric")
        assert solve(trial, nearer) in tasks.predict(trial, "mirror")


def test_symbols_lie_in_the_cone_legible_and_clearly_to_one_side(paper):
    for trial in (trial for trial in paper if trial.set.startswith("test")):
        scene = trial.scene
        places = [as_seen(scene, symbol, scene["heading"]) for symbol in scene["symbols"]]
        for symbol, place in zip(scene["symbols"], places, strict=True):
            off_axis = math.degrees(math.atan(abs(place.imag / place.real)) + math.asin(23 / abs(place)))
            assert off_axis <= 30
            assert abs((symbol["rotation"] - scene["heading"] + 90) % 180 - 90) <= 20.1
            assert trial.set == "test_1" or (place.real > 0 and abs(place.imag) > 35)
        assert len(places) == 1 or places[0].imag * places[1].imag < 0


@pytest.mark.parametrize(
    ("preset", "seed"), [("smoke", 0), ("smoke", 5), ("quick", 0), ("quick", 7), ("paper", 0)]
)
def test_answers_sides_and_angles_are_balanced(preset, seed, paper):
    trials = paper if preset == "paper" else map(tasks.make_trial, tasks.select("rotating", preset, seed))
    table = pd.DataFrame([trial.row() | {"side": trial.scene.get("side", "")} for trial in trials])
    for (name, _), rows in table.groupby(["set", "question"]):
        assert rows.target.value_counts().nunique() == 1
        assert rows.side.value_counts().nunique() == 1
        if name == "control_1":
            assert rows.disparity.max() <= 20
            continue
        width = 45 if preset == "smoke" else 15
        assert list(Counter(rows.angle // width).values()) == [len(rows) * width // 360] * (360 // width)
        if name != "control_2":
            by_disparity = pd.crosstab(
                rows.disparity // 45, rows.target.isin([*UPSIDE_DOWN, rows.target.max()])
            )
            assert rows.target.nunique() > 2 or by_disparity.stack().nunique() == 1


def test_neither_colour_nor_the_order_of_options_gives_the_answer_away(paper):
    walls = Counter(wall for trial in paper for wall in trial.scene["walls"].items())
    assert len(walls) == 16
    assert max(walls.values()) < 1.1 * min(walls.values())
    places = Counter(trial.options.index(trial.target) for trial in paper if trial.set == "test_3")
    assert all(680 < count < 820 for count in places.values())


def test_a_larger_preset_starts_with_a_smaller_one(paper):
    assert [tasks.make_trial(key) for key in tasks.select("rotating", "quick")] == paper[:864]
    assert tasks.make_trial(tasks.select("rotating", seed=1)[0]).scene != paper[0].scene


def test_version_1_stays_as_released(paper):
    """If this fails, raise VERSION: stored replies would otherwise be matched to other stimuli."""
    rows = repr([trial.row() for trial in paper[:864]])
    assert hashlib.sha256(rows.encode()).hexdigest()[:16] == "953ee17b7501b1f0"


def test_turning_the_figure_keeps_the_key_right(paper):
    for trial in paper[:90]:
        turned = turn_figure(trial, 200)
        assert (turned.scene["heading"], turned.conditions["disparity"]) == (200, 160)
        assert turned.target == solve(turned, 200)


def lettering(glyph, rotation):
    """The glyph by Pillow's own text engine, turned clockwise about the middle of its ink."""
    font = ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", 47 * 4)
    sheet = Image.new("L", (400, 400))
    ImageDraw.Draw(sheet).text((100, 80), glyph, fill=255, font=font)
    left, top, right, bottom = sheet.getbbox()
    x, y = (left + right) // 2, (top + bottom) // 2
    return np.asarray(sheet.crop((x - 112, y - 112, x + 112, y + 112)).rotate(-rotation).reduce(4), float)


def test_pictures_agree_with_their_scenes(paper):
    for trial in paper[::211]:
        scene = trial.scene
        pixels = np.asarray(Image.open(io.BytesIO(tasks.picture(trial))).convert("RGB"), int)
        edges = {"top": (8, 256), "right": (256, 503), "bottom": (503, 256), "left": (256, 8)}
        for side, point in edges.items():
            colour = "black" if pixels[point].max() < 40 else ("red", "green", "blue")[pixels[point].argmax()]
            assert colour == scene["walls"][side]
        red, green, blue = pixels.transpose(2, 0, 1)
        y, x = np.nonzero((red > 200) & (abs(green - 112) < 15) & (blue < 20))
        arrow = complex(x.mean() - 255.5, 255.5 - y.mean())
        assert abs(cmath.phase(arrow / direction(scene["heading"]))) < math.radians(1)
        ink = abs(pixels - pixels[30, 30]).sum(axis=2)
        _, separate_things = ndimage.label(ndimage.binary_dilation(ink > 30, iterations=3))
        assert separate_things == 2 + len(scene["symbols"])  # the walls, the figure, and nothing touching
        for symbol in scene["symbols"]:
            patch = ink[symbol["y"] - 28 : symbol["y"] + 28, symbol["x"] - 28 : symbol["x"] + 28].ravel()
            likeness = {
                (glyph, turn): np.corrcoef(patch, lettering(glyph, symbol["rotation"] + turn).ravel())[0, 1]
                for glyph in UPSIDE_DOWN
                for turn in (0, 180)
            }
            assert max(likeness, key=likeness.get) == (symbol["glyph"], 0)
            assert max(likeness.values()) > 0.95

"""Rotating Figure trials, checked by routes that share no code with the generator: complex numbers for the
keys, and pixels for the pictures."""

import cmath
import io
import math
from collections import Counter
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from vpt import VptError, tasks
from vpt.answers import parse_answer
from vpt.tasks.rotating import turn_figure

UPSIDE_DOWN = {"6": "9", "m": "w", "n": "u", "p": "d"}
SIDES = {"top": 1j, "right": 1, "bottom": -1j, "left": -1}
PRONGS = {"E": 1, "M": -1j, "3": -1, "W": 1j}  # which way they point in each reading
SETS = list(tasks.get("rotating").sets)
VARIANTS = ["layout=authors", "mirrored=on", "turned=on", "arrow=off", "size=301", "told=heading"]


@pytest.fixture(scope="module")
def paper():
    return [tasks.make_trial(key) for key in tasks.select("rotating", "paper")]


make_trial = cache(tasks.make_trial)


def made(sets, variant=None, limit=None, preset="quick"):
    return list(map(make_trial, tasks.select("rotating", preset, 0, limit, sets, variant=variant)))


def sets_under(variant):
    return [name for name in SETS if name != "mental_rotation" or "arrow=off" not in variant]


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
    if symbol["glyph"] == "E":
        prongs = direction(symbol["rotation"]) / direction(heading)
        return min(PRONGS, key=lambda reading: abs(PRONGS[reading] - prongs))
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


def test_turning_the_figure_keeps_the_key_right(paper):
    for trial in paper[:90]:
        turned = turn_figure(trial, 200)
        assert (turned.scene["heading"], turned.conditions["disparity"]) == (200, 160)
        assert turned.target == solve(turned, 200)


def test_keys_agree_with_their_scenes_under_every_combination_of_variants():
    for count in range(len(VARIANTS) + 1):
        for variant in combinations(VARIANTS, count):
            for trial in made(sets_under(variant), variant, preset="smoke"):
                assert trial.target == solve(trial, trial.scene["heading"]), trial.trial_id
                assert trial.target in trial.options
                assert trial.conditions["angle"] == trial.scene["heading"]


@pytest.mark.parametrize("variant", [*VARIANTS, "size=64"])
def test_a_variant_changes_only_the_answers_that_it_should(variant):
    swap = {"LEFT": "RIGHT", "RIGHT": "LEFT"}
    for plain, trial in zip(made(sets_under(variant)), made(sets_under(variant), variant), strict=True):
        assert trial.target == solve(trial, trial.scene["heading"])
        assert trial.options == plain.options
        assert (trial.prompt == plain.prompt) != (variant == "told=heading")
        if variant == "mirrored=on" and trial.set == "test_3":  # the other symbol is now on that side
            assert trial.target not in (plain.target, *UPSIDE_DOWN.get(plain.target, ""))
        elif variant == "mirrored=on":
            assert trial.target == swap.get(plain.target, plain.target)
        elif variant == "turned=on" and (trial.set, trial.question) == ("control_2", "spatial"):
            assert trial.target == "TOP"
        else:
            assert trial.target == plain.target


def test_a_turned_scene_needs_no_rotation():
    for trial in made(SETS, "turned=on, mirrored=on, size=200"):
        assert tasks.predict(trial, "egocentric") == (trial.target,)


def test_the_heading_that_is_told_is_the_one_that_is_drawn():
    def told(name, variant):
        return made(name, variant, limit=5)[4].prompt.split(". ")[2]

    words = "roughly towards the {} of the image: {} degrees clockwise from straight up"
    assert told("test_2", "told=heading") == "The person faces " + words.format("bottom right", 129.3)
    assert told("test_2", "told=heading, turned=on") == "The person faces " + words.format("top", 0)
    mirrored = told("mental_rotation", "told=heading, mirrored=on")
    assert mirrored == "The arrow points " + words.format("bottom left", 230.7)


def test_an_arrow_with_no_person_cannot_be_taken_away():
    with pytest.raises(VptError, match="mental_rotation has no answer"):
        tasks.select("rotating", sets=["test_2", "mental_rotation"], variant="arrow=off")


def test_the_authors_layout_spreads_symbols_and_sharpens_the_egocentric_pattern():
    trials = made(["test_2", "test_3"], "layout=authors", limit=4500, preset="paper")
    offsets = []
    for trial in trials:
        places = [as_seen(trial.scene, symbol, trial.scene["heading"]) for symbol in trial.scene["symbols"]]
        offsets += [abs(math.degrees(cmath.phase(place))) for place in places]
        assert len(places) == 1 or abs(places[0] - places[1]) > 2 * 23
    assert 5 <= min(offsets) < 6 and 64 < max(offsets) <= 65
    assert np.mean(np.array(offsets) > 30) == pytest.approx(0.58, abs=0.03)
    sides = [trial for trial in trials if trial.question == "spatial"]
    right = pd.Series([tasks.predict(trial, "egocentric") == (trial.target,) for trial in sides])
    by_bin = right.groupby([trial.conditions["disparity"] // 45 for trial in sides]).mean()
    assert list(by_bin) == pytest.approx([0.87, 0.53, 0.47, 0.13], abs=0.04)


@pytest.mark.parametrize("variant", [None, "layout=authors, mirrored=on"])
def test_mental_rotation_is_test_2_without_the_person(variant):
    for test, control in zip(made("test_2", variant), made("mental_rotation", variant), strict=True):
        assert control.scene == test.scene | {"person": False}
        assert (control.options, control.target) == (test.options, test.target)
        assert "so that the arrow points up" in control.prompt and "person" not in control.prompt
        assert tasks.predict(control, "egocentric") == (solve(control, 0),)


def test_four_way_crosses_each_reading_with_each_heading():
    trials = made("four_way")
    assert len({(trial.scene["heading"] // 15, trial.target) for trial in trials}) == 96
    for answers in ([trial.target for trial in trials[:8]], [solve(trial, 0) for trial in trials[:8]]):
        assert Counter(answers) == dict.fromkeys(PRONGS, 2)
    for trial in trials:
        assert tasks.predict(trial, "egocentric") == (solve(trial, 0),)
        assert tasks.predict(trial, "mirror") == (solve(trial, 180 * (90 < trial.scene["heading"] < 270)),)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        *[("E", "E"), ("m", "M"), ("a 3", "3"), ("The number three.", "3"), ("I'm sure it's a w", "W")],
        ("1. The person faces left.\n2. Turn it.\n3. The person sees an E.", "E"),
        ("It looks like a W to me, but the person sees an M.", "M"),
        ("M or W", None),
    ],
)
def test_replies_to_four_way_are_read(reply, answer):
    assert parse_answer(reply, made("four_way", limit=1)[0].options) == answer


def test_the_probe_keeps_the_key_right_in_the_further_sets_and_at_another_size():
    for trial in made(SETS, "size=301, layout=authors", preset="smoke"):
        turned = turn_figure(trial, 200)
        assert turned.target == solve(turned, 200)
        assert trial.set.startswith("control") or turned.target == trial.target


@cache
def glyph_sheet(glyph):
    """The glyph by Pillow's own text engine, about the middle of its ink."""
    font = ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", 47 * 4)
    sheet = Image.new("L", (400, 400))
    ImageDraw.Draw(sheet).text((100, 80), glyph, fill=255, font=font)
    left, top, right, bottom = sheet.getbbox()
    x, y = (left + right) // 2, (top + bottom) // 2
    return sheet.crop((x - 112, y - 112, x + 112, y + 112))


def lettering(glyph, rotation):
    return np.asarray(glyph_sheet(glyph).rotate(-rotation).reduce(4), float)


def check_picture(trial):
    scene = trial.scene
    picture = Image.open(io.BytesIO(tasks.picture(trial))).convert("RGB")
    assert picture.size == (2 * scene["centre"][0], 2 * scene["centre"][1])
    zoom = picture.width / 512
    pixels = np.asarray(picture.resize((512, 512), Image.Resampling.BILINEAR), np.int16)
    channels = pixels.transpose(2, 0, 1).copy()  # each in one piece, which is several times faster
    edges = {"top": (8, 256), "right": (256, 503), "bottom": (503, 256), "left": (256, 8)}
    for side, point in edges.items():
        colour = "black" if pixels[point].max() < 40 else ("red", "green", "blue")[pixels[point].argmax()]
        assert colour == scene["walls"][side]

    def distances(colour):
        return abs(channels - np.int16(colour)[:, None, None])

    def where(colour):
        y, x = np.nonzero((distances(colour) < 15).all(axis=0))
        return complex(x.mean() - 255.5, 255.5 - y.mean()) if len(x) > 50 else None

    arrow, shoes = where((224, 112, 0)), where((58, 43, 34))
    assert (arrow is None) == ("arrow-off" in trial.trial_id)
    assert (shoes is None) == (trial.set == "mental_rotation")
    assert abs(cmath.phase((arrow or shoes) / direction(scene["heading"]))) < math.radians(1 if arrow else 5)
    ink = distances(pixels[30, 30]).sum(axis=0, dtype=np.int16)
    _, separate_things = ndimage.label(ndimage.binary_dilation(ink > 30, iterations=3))
    assert separate_things == 2 + len(scene["symbols"])  # the walls, the figure, and nothing touching
    for symbol in scene["symbols"]:
        x, y = round(symbol["x"] / zoom), round(symbol["y"] / zoom)
        patch = ink[y - 28 : y + 28, x - 28 : x + 28]
        if symbol["glyph"] == "E":
            assert reading_of_prongs(patch, scene["heading"]) == trial.target
            continue
        likeness = {
            (glyph, turn): np.corrcoef(patch.ravel(), lettering(glyph, symbol["rotation"] + turn).ravel())[
                0, 1
            ]
            for glyph in UPSIDE_DOWN
            for turn in (0, 180)
        }
        assert max(likeness, key=likeness.get) == (symbol["glyph"], 0)
        assert max(likeness.values()) > (0.95 if zoom == 1 else 0.9)


def reading_of_prongs(patch, heading):
    """Turns the glyph as the figure sees it, and finds the side on which a line crosses three prongs."""
    upright = Image.fromarray(np.uint8(255 * (patch > 300))).rotate(heading, Image.Resampling.BILINEAR)
    ink = np.asarray(upright) > 127
    lines = {"E": ink[:, 36], "M": ink[36], "3": ink[:, 19], "W": ink[19]}
    depths = {"E": ink[:, 16], "M": ink[16], "3": ink[:, 39], "W": ink[39]}  # its back is mostly ink
    (reading,) = (one for one in lines if ndimage.label(lines[one])[1] == 3 and depths[one].sum() > 20)
    return reading


def test_pictures_agree_with_their_scenes(paper):
    for trial in paper[::211] + made("four_way")[::5] + made("mental_rotation")[::31]:
        check_picture(trial)


@pytest.mark.parametrize("variant", [*VARIANTS[:5], "layout=authors, mirrored=on, turned=on, size=640"])
def test_pictures_of_variants_agree_with_their_scenes(variant):
    for name in sets_under(variant):
        check_picture(tasks.make_trial(tasks.select("rotating", sets=name, variant=variant)[len(variant)]))

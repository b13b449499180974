import io
import json
import math
from collections import Counter

import numpy as np
import pytest
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from vpt.errors import VptError
from vpt.tasks import make_trial, picture, predict, select
from vpt.tasks.avatar import render as avatar_plan
from vpt.tasks.avatar import scene as avatar

TRIALS = [make_trial(key) for key in select("avatar", "paper")]
PICTURES = list({trial.file_name: trial for trial in TRIALS}.values())
OTHER = {"6": "9", "W": "M"}


def cell(trial):
    return f"{trial.target}-{trial.conditions['angle']:g}"


def solve(scene, options):
    """The key by another route: complex numbers, divided so that the figure faces along the real axis."""
    facing = 1j * np.exp(-1j * math.radians(scene["heading"]))
    cube = (complex(*scene["cube"]) - complex(*scene["figure"])) / facing
    if "symbol" in scene:
        assert cube.real > 1 and abs(cube.imag) < 0.01, "the figure must face the cube"
        top = 1j * np.exp(-1j * math.radians(scene["symbol"]["rotation"])) / facing
        assert abs(top.imag) < 0.01
        return scene["symbol"]["glyph"] if top.real > 0 else OTHER[scene["symbol"]["glyph"]]
    assert np.allclose(scene["sphere"], np.negative(scene["cube"]))
    along, across = (cube.real, cube.imag) if "FRONT" in options else (cube.imag, cube.real)
    assert abs(across) < 0.01
    return options[0] if along > 0 else options[1]


def test_every_key_follows_from_its_scene():
    assert len(TRIALS) == len({trial.trial_id for trial in TRIALS}) == 7 * 160
    for trial in TRIALS:
        assert solve(json.loads(trial.row()["scene"]), trial.options) == trial.target
        assert predict(trial, "perspective") == (trial.target,)
        assert trial.conditions["angle"] == trial.scene["heading"]


@pytest.mark.parametrize("seed", [0, 1, 7])
def test_each_set_is_balanced_wherever_it_is_cut(seed):
    trials = [make_trial(key) for key in select("avatar", "paper", seed)]
    for name in avatar.SETS:
        own = [trial for trial in trials if trial.set == name]
        assert len({(trial.file_name, trial.conditions["repeat"]) for trial in own}) == 160
        assert {trial.conditions["repeat"] for trial in own} == set(range(1, 11))
        for kinds, values in (
            (2, [trial.target for trial in own]),
            (8, [trial.conditions["angle"] for trial in own]),
            (16, [trial.file_name for trial in own]),
        ):
            assert all(len(set(values[start : start + kinds])) == kinds for start in range(0, 160, kinds))


def test_a_larger_preset_starts_with_a_smaller_one():
    smoke = select("avatar", "smoke")
    assert Counter(key.set for key in smoke) == dict.fromkeys(avatar.SETS, 4)
    assert select("avatar", "quick")[: len(smoke)] == smoke


def test_strategies_fail_where_they_should_and_toss_a_coin_side_on():
    for trial in PICTURES:
        disparity = trial.conditions["disparity"]
        right, wrong = (trial.target,), tuple(set(trial.options) - {trial.target})
        expected = (right, right) if disparity < 90 else (wrong, right)
        if disparity == 90:
            expected = (trial.options, trial.options)
        assert (predict(trial, "egocentric"), predict(trial, "mirror")) == expected


def test_turning_the_figure_keeps_the_answer_and_finds_the_picture():
    by_name = {trial.file_name: trial for trial in PICTURES}
    for trial in TRIALS[:14]:
        for heading in (-45, 0, 90.0, 405):
            turned = avatar.turn_figure(trial, heading)
            assert turned.conditions["angle"] == turned.scene["heading"] == heading % 360
            assert solve(turned.scene, trial.options) == turned.target == trial.target
            assert picture(turned) == picture(by_name[turned.file_name])


def test_what_does_not_exist_is_refused():
    with pytest.raises(VptError, match="multiple of 45"):
        avatar.turn_figure(TRIALS[0], 30)
    with pytest.raises(VptError, match="No avatar picture"):
        avatar.picture(TRIALS[0].scene | {"heading": 10})
    with pytest.raises(VptError, match="Choose one of: spatial"):
        make_trial("avatar-v1-left_right-s0-00000-visual")


def test_the_shipped_pictures_are_the_64_and_their_names_hold_no_answer():
    names = {trial.file_name for trial in PICTURES}
    assert {file.name for file in avatar.PICTURES.glob("*.jpg")} == names
    assert len({picture(trial) for trial in PICTURES}) == 64
    assert not any(word in name.upper() for name in names for word in avatar.BEARINGS)


def masks(image):
    """Each object's own colour, less specks."""
    hue, saturation, value = np.moveaxis(np.array(image.convert("HSV")).astype(int), 2, 0)
    found = {}
    for name, centre in {"jacket": 2, "cube": 34, "cap": 108, "sphere": 151}.items():
        patches, _ = ndimage.label((abs(hue - centre) < 8) & (saturation > 130) & (value > 60))
        sizes = np.bincount(patches.ravel())
        found[name] = (patches > 0) & (sizes[patches] > 100)
    return found


def middle(mask):
    return np.array(ndimage.center_of_mass(mask))[::-1] + 0.5  # pixel centres


def project(camera, point):
    """Where a pinhole camera puts a point, or several, in pixels."""
    forward = np.subtract(camera["target"], camera["position"])
    forward /= np.linalg.norm(forward)
    right = np.array([1, 0, 0])
    ray = np.subtract(point, camera["position"])
    scale = 256 / math.tan(math.radians(camera["fov"] / 2)) / (ray @ forward)
    return 256 + scale * np.array([ray @ right, -ray @ np.cross(right, forward)])


def glyph_seen(image, camera, rotations=range(0, 360, 45)):
    """The glyph and clockwise rotation that best match the cube's top, seen from straight above."""
    steps = np.linspace(-0.36, 0.36, 48)
    pixels = project(camera, [(x, -y, 0.84) for y in steps for x in steps]).T
    top = ndimage.map_coordinates(np.array(image)[..., 0], (pixels.T - 0.5)[::-1], order=1).reshape(48, 48)
    font, fits = ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", 49), {}
    for glyph in OTHER:
        ink = Image.new("L", (48, 48))
        ImageDraw.Draw(ink).text((24, 24), glyph, 255, font, "mm")
        for rotation in rotations:
            turned = np.ravel(ink.rotate(-rotation, Image.Resampling.BILINEAR))
            fits[glyph, rotation] = np.corrcoef(turned, top.ravel() < 110)[0, 1]
    assert max(fits.values()) > 0.7
    return max(fits, key=fits.get)


def facing_seen(image):
    """The signs of rightwards and away: skin lies ahead of hair, and a back view shows mostly hair."""
    hue, saturation, value = np.moveaxis(np.array(image.convert("HSV")).astype(int), 2, 0)
    warm = (abs(hue - 17) < 6) & (saturation > 75)
    skin, hair = (
        ndimage.binary_opening(warm & shade, np.ones((2, 2)))
        for shade in ((saturation < 125) & (value > 140), (saturation > 150) & (value < 120))
    )
    lead = middle(skin)[0] - middle(hair)[0] if min(skin.sum(), hair.sum()) > 10 else 0
    return np.sign(lead) * (abs(lead) > 10), int(hair.sum() > 2 * skin.sum()) - int(
        skin.sum() > 3 * hair.sum()
    )


@pytest.mark.parametrize("trial", PICTURES, ids=cell)
def test_the_pixels_show_the_scene(trial):
    image = Image.open(io.BytesIO(picture(trial)))
    scene, found = trial.scene, masks(image)
    sin, cos = math.sin(math.radians(scene["heading"])), math.cos(math.radians(scene["heading"]))
    assert image.size == (512, 512)

    def near(name, place, height, pixels):
        return np.linalg.norm(middle(found[name]) - project(scene["camera"], (*place, height))) < pixels

    assert near("jacket", scene["figure"], 0.8, 16)
    if "symbol" in scene:
        assert near("cube", scene["cube"], 0.42, 8) and not found["sphere"].any()
        glyph, rotation = glyph_seen(image, scene["camera"])
        assert {0: glyph, 180: OTHER[glyph]}[(rotation - trial.conditions["angle"]) % 360] == trial.target
    else:
        assert near("cube", scene["cube"], 0.23, 4) and near("sphere", scene["sphere"], 0.27, 4)
        x, y = middle(found["cube"]) - middle(found["sphere"])
        turn = 45 * round(math.degrees(math.atan2(x, -y)) / 45) - trial.conditions["angle"]
        assert {0: "FRONT", 90: "RIGHT", 180: "BEHIND", 270: "LEFT"}[turn % 360] == trial.target

    assert facing_seen(image) == tuple(np.sign(np.round([sin, cos], 6)))
    figure = ndimage.binary_dilation(found["cap"] | found["jacket"], iterations=3)
    assert not (figure & (found["cube"] | found["sphere"])).any()


@pytest.mark.parametrize("trial", [trial for trial in PICTURES if trial.question == "spatial"], ids=cell)
def test_the_plan_puts_the_cube_where_the_figure_has_it(trial):
    x, y = middle(masks(avatar_plan.draw(trial.scene))["cube"]) - 256
    expected = {"FRONT": (0, -1), "BEHIND": (0, 1), "LEFT": (-1, 0), "RIGHT": (1, 0)}[trial.target]
    assert (round(x / 150), round(y / 150)) == expected


def test_the_plan_shows_a_symbol_as_the_figure_reads_it():
    def top(answer, heading):
        plan = avatar_plan.draw(avatar.arrange(answer, heading))
        return np.array(plan.crop((230, 230, 282, 282)).convert("L"), float)

    assert abs(top("6", 135) - top("6", 0)).mean() < 2 < abs(top("9", 135) - top("6", 0)).mean()

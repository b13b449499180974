import math
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import vpt
from vpt.errors import VptError
from vpt.results.leonard_folder import is_leonard_folder, read_leonard
from vpt.tasks import picture, predict
from vpt.tasks.prompts import default_prompts

HEADER = "file_name,group,answer\n"
ROW = "left_right/left_cube_45.jpeg,level2_spatial,'left'\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images/left_right").mkdir(parents=True)
    Image.new("RGB", (8, 8)).save(tmp_path / "images/left_right/left_cube_45.jpeg")
    (tmp_path / "images/metadata.csv").write_text(HEADER + ROW)
    return tmp_path


@pytest.fixture(scope="module")
def originals(shared):
    return read_leonard(shared("outside/leonard"), default_prompts())


def test_a_row_becomes_a_trial_with_a_clockwise_angle(folder):
    assert is_leonard_folder(folder) and is_leonard_folder(folder / "images")
    (trial,) = read_leonard(folder, default_prompts())
    assert [trial] == read_leonard(folder / "images", default_prompts())
    assert trial.trial_id == "leonard-left_right-left_cube_45"
    assert (trial.task, trial.target, trial.file_name) == ("avatar", "LEFT", "left_right/left_cube_45.jpeg")
    assert trial.conditions == {"angle": 315, "disparity": 45, "repeat": 1}
    assert picture(trial) == (folder / "images" / trial.file_name).read_bytes()
    assert predict(trial, "egocentric") == ("LEFT",)


def test_other_sets_and_wordings_are_asked_on_request(folder):
    prompts = {**default_prompts(), "avatar.left_right_cot": "Think."}
    (trial,) = read_leonard(folder, prompts, ["left_right_cot"])
    assert (trial.trial_id, trial.prompt) == ("leonard-left_right_cot-left_cube_45", "Think.")
    with pytest.raises(VptError, match="Unknown avatar set"):
        read_leonard(folder, prompts, ["test_1"])
    with pytest.raises(VptError, match="no pictures of those sets"):
        read_leonard(folder, prompts, ["m_w"])


@pytest.mark.parametrize(
    "text", ["", HEADER, "file_name,prompt,options,target\na.png,Which?,A|B,A\n", HEADER + "a.png,pets,cat\n"]
)
def test_other_folders_are_not_taken_for_theirs(folder, text):
    (folder / "images/metadata.csv").write_text(text)
    assert not is_leonard_folder(folder) and not is_leonard_folder(folder / "absent")


@pytest.mark.parametrize(("old", "new"), [("45", "50"), ("left_right", ".."), ("'left'", "'right'")])
def test_a_bad_row_is_named(folder, old, new):
    (folder / "images/metadata.csv").write_text(HEADER + ROW + ROW.replace(old, new))
    with pytest.raises(VptError, match="line 3: it is not a row of Leonard"):
        read_leonard(folder, default_prompts())


def test_a_missing_picture_is_named(folder):
    (folder / "images/metadata.csv").write_text(HEADER + ROW.replace("45", "90"))
    with pytest.raises(VptError, match=r"left_cube_90\.jpeg is missing"):
        vpt.run("strategy:guess", stimuli=folder, results=folder)


def test_the_originals_give_one_trial_a_picture(originals):
    assert len({trial.trial_id for trial in originals}) == len({t.picture_file for t in originals}) == 64
    assert set(Counter((trial.set, trial.conditions["angle"]) for trial in originals).values()) == {2}
    assert len({(trial.set, trial.target) for trial in originals[:8]}) == 8


def test_the_originals_avatar_stands_where_the_converted_angle_says(originals):
    """It faces the central cube, so one that faces the picture's right stands on the left."""
    for trial in (trial for trial in originals if trial.question == "visual"):
        image = Image.open(trial.picture_file)
        image.draft("RGB", (480, 270))
        red, _, blue = np.moveaxis(np.array(image).astype(int), 2, 0)
        y, x = np.median(np.argwhere(blue > red + 15), axis=0)  # the jeans
        bearing = math.degrees(math.atan2(240 - x, (y - 150) / 0.6))
        assert 45 * round(bearing / 45) % 360 == trial.conditions["angle"], trial.trial_id

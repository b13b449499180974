import hashlib
import html
import io
import json
import re

import pytest
from PIL import Image, ImageColor

import vpt
from tests.server import Server
from vpt import tasks
from vpt.explorer import Catalogue
from vpt.explorer.card import card, system_prompt, views
from vpt.tasks import director


@pytest.fixture(scope="module")
def first(table):
    catalogue = Catalogue(table)
    return lambda **filters: catalogue.row(catalogue.find(filters)[0])


@pytest.mark.parametrize("task", tasks.TASKS)
def test_the_picture_is_the_one_that_was_sent(first, task):
    row = first(task=task)
    shown, other = views(row)
    assert shown.file == tasks.picture(tasks.make_trial(row["trial_id"]))
    assert other.file and other.file != shown.file


def test_from_behind_the_right_cell_is_marked_on_the_other_side(first):
    row = first(task="director")
    left, top, right, _ = director.cell_box(row["target"])
    behind = Image.open(io.BytesIO(views(row)[1].file))
    mirrored = director.cell_box("A1")[0] + director.cell_box("D1")[2] - (left + right) // 2
    assert behind.getpixel((mirrored, top + 3)) == ImageColor.getrgb("#00805a")


def test_a_text_trial_says_that_its_picture_was_not_shown(first):
    assert views(first(question="ascii"))[0].caption.startswith("Not shown")


def test_the_system_prompt_is_the_one_that_was_sent(tmp_path):
    (tmp_path / "words.json").write_text(json.dumps({"loop.system": "Call submit()."}))
    with Server() as server:
        options = {"base_url": server.url, "prompts": tmp_path / "words.json", "results": tmp_path}
        vpt.run("m", task="rotating", limit=1, **options)
    assert (
        system_prompt(Catalogue(vpt.load_results(tmp_path)).row(0))
        == server.calls[0]["messages"][0]["content"]
    )


def test_every_field_is_text(first):
    markup = "\"><i onclick='x()'>&amp;"
    fields = ["model", "set", "question", "system", "prompt", "reply", "reasoning", "error", "transcript"]
    fields += ["answer", "target", "trial_id", "ending", "stimuli", "file_name", "source", "error_kind"]
    row = first(task="rotating") | dict.fromkeys(fields, markup)
    page = card(row, [row])
    assert not re.search("<i[ >]", page)
    assert html.unescape(page).count(markup) >= len(fields)


def test_failed_and_screen_only_trials_are_marked(first):
    failed, screen = card(first(outcome="failed")), card(first(preset="screen only"))
    assert "no reply: not scored" in failed and "HTTP 500" in failed and "screen only" not in failed
    assert "screen only" in screen and "not scored" not in screen


def test_another_version_of_a_task_is_not_drawn(first):
    row = first(task="rotating")
    ((file, why),) = views(row | {"trial_id": row["trial_id"].replace("-v1-", "-v99-")})
    assert file is None and "version 99" in why


def test_an_outside_picture_is_shown_only_if_it_is_the_same_file(first, tmp_path):
    (folder := tmp_path / "theirs").mkdir()
    for file in (folder / "a.png", tmp_path / "a.png"):
        Image.new("RGB", (8, 8), "red").save(file)
    known = hashlib.sha256((folder / "a.png").read_bytes()).hexdigest()[:16]
    row = first() | {"stimuli": "theirs", "file_name": "a.png", "scene": "{}", "picture_hash": known}
    assert Image.open(io.BytesIO(views(row, folder)[0].file)).getpixel((0, 0)) == (255, 0, 0)
    for change, place, why in [
        ({}, None, "Set `stimuli`"),
        ({"file_name": "b.png"}, folder, "no such picture"),
        ({"file_name": "../a.png"}, folder, "leads out"),
        ({"picture_hash": "0" * 16}, folder, "not the one that was shown"),
    ]:
        ((file, caption),) = views(row | change, place)
        assert file is None and "not at hand" in caption and why in caption

import argparse
import io
import json
import re
import shutil
import tarfile

import numpy as np
import pytest
from PIL import Image

from vpt import tasks
from vpt.errors import VptError
from vpt.experiment import build_site, command
from vpt.experiment.jspsych import PINS, library
from vpt.experiment.practice import practice_for
from vpt.tasks.prompts import default_prompts

pytestmark = pytest.mark.filterwarnings("ignore:No consent text")


def page_data(site):
    script = (site.page.parent / "study.js").read_text()
    return json.loads(script.removeprefix("const STUDY = ").removesuffix(";\n"))


def run(*words):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.main(parser.parse_args([str(word) for word in words]))


@pytest.mark.parametrize("task", tasks.TASKS)
def test_people_get_the_models_trials_and_the_page_has_no_key(task, jspsych, tmp_path):
    site = build_site(task, tmp_path, seed=5, limit=12, practice=2, jspsych=jspsych)
    trials = (tasks.make_trial(key) for key in tasks.select(task, "quick", 5, limit=24))
    models = [t for t in trials if t.file_name and not t.set.endswith(("_cot", "_open"))][:12]
    named, blocks = site.study.trials(), page_data(site)["blocks"]
    assert list(named.values()) == models

    rounds = [one for block in blocks for one in block["rounds"]]
    assert sorted(shown["name"] for one in rounds for shown in one) == sorted(named)
    for one in rounds:
        assert one == sorted(one, key=lambda shown: shown["name"])
        for shown in one:
            trial = named[shown["name"]]
            assert set(shown) == {"name", "question", "keys", "picture"}
            assert re.fullmatch(
                r"[0-9a-f]{16} pictures/[0-9a-f]{16}\.\w+", "{name} {picture}".format(**shown)
            )
            assert (tmp_path / shown["picture"]).read_bytes() == tasks.picture(trial)
            assert shown["question"] in trial.prompt
            assert task == "director" or sorted(shown["keys"].values()) == sorted(trial.options)

    practice = [(tmp_path / shown["picture"]).read_bytes() for block in blocks for shown in block["practice"]]
    assert len(practice) == 2 * len(blocks) and not set(practice) & set(map(tasks.picture, models))
    assert not re.search(rf"{task}-v\d|target|heading|occluded", (tmp_path / "study.js").read_text())


@pytest.mark.parametrize("name", ["front_behind", "left_right", "six_nine", "m_w"])
def test_the_avatars_practice_answers_can_be_read_off_the_drawings(name):
    scored = tasks.make_trial(tasks.select("avatar", limit=1, sets=name)[0])
    trials = practice_for(scored, 4, default_prompts())
    assert sorted(trial.answer for trial in trials) == sorted(scored.options * 2)
    for trial in trials:
        red, green, blue = np.asarray(Image.open(io.BytesIO(trial.picture)), int).transpose(2, 0, 1)
        y, x = np.indices(red.shape) - len(red) // 2
        place = x - 1j * y
        arrow = place[(red > 200) & (green < 130) & (blue < 20)].mean()
        seen = place * abs(arrow) / arrow  # the figure looks along the real axis, and its left is positive
        cube = seen[(green > 200) & (blue < 80)].mean()
        ink = seen[(red + green + blue < 50) & (abs(seen - cube) < 28)]
        if name == "six_nine":  # a 6 has its loop at the bottom
            answer = "6" if ink.real.mean() < cube.real else "9"
        elif name == "m_w":  # a W is widest at the top
            answer = "W" if ink[np.argmax(abs(ink.imag))].real > cube.real else "M"
        else:
            answer = ("FRONT", "LEFT", "BEHIND", "RIGHT")[round(np.angle(cube, deg=True) / 90) % 4]
        assert trial.answer == answer


def test_practice_does_not_teach_what_the_inferred_set_withholds():
    scored = tasks.make_trial(tasks.select("director", limit=1, sets="inferred")[0])
    keys = [tasks.TrialId.parse(scored.trial_id)._replace(number=2**20 + n) for n in range(8)]
    shared = [t for t in map(tasks.make_trial, keys) if t.conditions["visual"] == "shared"]
    assert [t.picture for t in practice_for(scored, 4, default_prompts())] == list(map(tasks.picture, shared))


def test_the_command_builds_all_three_with_the_papers_avatar_timing(jspsych, tmp_path, capsys):
    assert run("--out", tmp_path, "--limit", 2, "--practice", 0, "--jspsych", jspsych) == 0
    assert sorted(page.parent.name for page in tmp_path.glob("*/index.html")) == sorted(tasks.TASKS)
    assert capsys.readouterr().err.count("placeholder") == 1
    assert '"picture_ms": 2000, "deadline_ms": 3000' in (tmp_path / "avatar/study.js").read_text()
    with pytest.raises(VptError, match="Unknown set for people 'm_w_open'"):
        run("--out", tmp_path, "--set", "m_w_open")


def test_a_rebuild_replaces_only_its_own_files(jspsych, tmp_path):
    build = {"limit": 1, "practice": 0, "jspsych": jspsych}
    with pytest.warns(UserWarning, match="placeholder"):
        build_site("rotating", tmp_path / "site", **build)
    (old,) = (tmp_path / "site/pictures").iterdir()
    (logo := old.with_name("logo.png")).write_text("the lab's")
    build_site("rotating", tmp_path / "site", seed=1, **build | {"jspsych": tmp_path / "site"})
    assert logo.exists() and not old.exists()
    (tmp_path / "index.html").write_text("the lab's")
    with pytest.raises(VptError, match="did not write"):
        build_site("rotating", tmp_path, **build)
    assert (tmp_path / "index.html").read_text() == "the lab's"


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("rotating", {"limit": 0}, "limit must be a whole number"),
        ("rotating", {"seed": 2**60}, "seed must be a whole number"),
        ("rotating", {"preset": "screen"}, "Unknown preset for people"),
        ("rotating", {"consent": "no such file.txt"}, "Cannot read"),
        ("avatar", {"deadline_ms": 1000}, "outlast the deadline"),
        ("director", {"sets": ["explained", "inferred"]}, "share their scenes"),
    ],
)
def test_bad_options_are_explained_and_write_nothing(task, options, message, tmp_path):
    with pytest.raises(VptError, match=message):
        build_site(task, tmp_path / "site", **options)
    assert not (tmp_path / "site").exists()


def test_jspsych_is_taken_from_packed_files_and_checked(jspsych, tmp_path):
    for package, version in {(pin.package, pin.version) for pin in PINS.values()}:
        name = f"{package.replace('@jspsych/', 'jspsych-')}-{version}.tgz"
        with tarfile.open(tmp_path / name, "w:gz", compresslevel=1) as archive:
            for file, pin in PINS.items():
                if pin.package == package:
                    archive.add(jspsych / file, f"package/{pin.path}")
    assert library(tmp_path) == library(jspsych)
    edited = shutil.copytree(jspsych, tmp_path / "edited")
    with (edited / "plugin-preload.js").open("a") as file:
        file.write(";")
    with pytest.raises(VptError, match=r"changed copy.*plugin-preload"):
        library(edited)


def test_without_npm_the_cache_serves_or_the_message_names_the_folder(jspsych, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(VptError, match=r"not installed.*npm pack jspsych@.*--jspsych DIR"):
        library()
    shutil.copytree(jspsych, tmp_path / "vpt/jspsych")
    assert library() == library(jspsych)

import io
import json
import re
import shutil
import tarfile

import numpy as np
import pytest
from PIL import Image

from tests.tasks.test_avatar import OTHER, facing_seen, glyph_seen, masks, middle
from vpt import tasks
from vpt.cli import main
from vpt.errors import VptError
from vpt.experiment import build_site
from vpt.experiment.jspsych import PINS, library
from vpt.experiment.practice import practice_for
from vpt.experiment.site import study_in
from vpt.tasks.avatar import scene as avatar
from vpt.tasks.prompts import default_prompts

pytestmark = pytest.mark.filterwarnings("ignore:No consent text")


def page_data(site):
    script = (site.page.parent / "study.js").read_text()
    return json.loads(script.removeprefix("const STUDY = ").removesuffix(";\n"))


def run(*words):
    return main(["experiment", *map(str, words)])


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
def test_the_avatars_practice_answers_can_be_read_off_the_pictures(name):
    scored = tasks.make_trial(tasks.select("avatar", limit=1, sets=name)[0])
    trials = practice_for(scored, 4, default_prompts())
    assert [trial.answer for trial in trials] == list(scored.options * 2)
    for trial, heading in zip(trials, (20, 200, 115, 295), strict=True):
        image = Image.open(io.BytesIO(trial.picture))
        found, angle = masks(image), np.radians(heading)
        assert facing_seen(image)[0] in (0, np.sign(np.sin(angle)))
        assert facing_seen(image)[1] in (0, np.sign(np.cos(angle))) and facing_seen(image) != (0, 0)
        if name in ("six_nine", "m_w"):
            glyph, rotation = glyph_seen(image, avatar.CAMERA, (heading, heading + 180))
            assert trial.answer == (glyph if rotation == heading else OTHER[glyph])
        else:
            x, y = middle(found["cube"]) - middle(found["sphere"])
            quarters = round((np.degrees(np.arctan2(x, -y)) - heading) / 90)
            assert trial.answer == ("FRONT", "RIGHT", "BEHIND", "LEFT")[quarters % 4]


@pytest.mark.parametrize("seed", range(4))
def test_rotating_practice_favours_no_answer_and_no_angle(seed, monkeypatch):
    monkeypatch.setattr(tasks, "picture", lambda trial: trial)  # in place of drawing it
    for scored in map(tasks.make_trial, tasks.select("rotating", "smoke", seed, limit=9)):
        trials = [one.picture for one in practice_for(scored, 8, default_prompts())]
        answers = [trial.target for trial in trials]
        if len(scored.target) > 1:
            assert sorted(answers[:4]) == sorted(scored.options * (4 // len(scored.options)))
        else:
            assert len(set(answers[:4])) == 4 and len(set(answers[:4]) & set("9wud")) == 2
            assert sorted(answers) == sorted("6mnp9wud")
        bands = {trial.conditions["disparity"] // 45 for trial in trials[:4]}
        if scored.set == "test_3":  # its second symbol leaves fewer trials to choose from
            assert min(bands) < 2 <= max(bands)
        elif scored.set != "control_1":  # whose figure faces up
            assert bands == {0, 1, 2, 3}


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
    assert run("--out", tmp_path, "--set", "m_w_open") == 1
    assert "Unknown set for people 'm_w_open'" in capsys.readouterr().err


def test_a_rebuild_replaces_only_its_own_files(jspsych, tmp_path):
    build = {"limit": 1, "practice": 0, "jspsych": jspsych}
    with pytest.warns(UserWarning, match="placeholder"):
        build_site("rotating", tmp_path / "site", **build)
    (old,) = (tmp_path / "site/pictures").iterdir()
    (logo := old.with_name("logo.png")).write_text("the lab's")
    page = (tmp_path / "site/index.html").read_text()
    with pytest.warns(UserWarning, match="other trials or timing|placeholder"):
        build_site("rotating", tmp_path / "site", seed=1, **build | {"jspsych": tmp_path / "site"})
    assert re.search(r'"study.js\?\w{16}"', page)[0] not in (tmp_path / "site/index.html").read_text()
    assert logo.exists() and not old.exists()
    (tmp_path / "index.html").write_text("the lab's")
    with pytest.raises(VptError, match="did not write"):
        build_site("rotating", tmp_path, **build)
    assert (tmp_path / "index.html").read_text() == "the lab's"


def test_a_rebuild_keeps_the_tasks_version_or_warns_that_sittings_stop(jspsych, tmp_path, capsys):
    def build(*more):
        small = ["--task", "director", "--limit", 1, "--practice", 0]
        assert run(*small, "--out", tmp_path, "--jspsych", jspsych, *more) == 0
        return study_in(tmp_path)["version"], "".join(capsys.readouterr())

    assert "other trials" not in build("--task-version", 1)[1]
    version, said = build("--break-every", 5)
    assert version == 1 and "stays on version 1" in said and "other trials" not in said
    version, said = build("--seed", 1)
    assert version == tasks.get("director").version > 1 and "held a site with other trials" in said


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

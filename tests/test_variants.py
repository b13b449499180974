"""Variants through every command. Each task's own tests check its variants' keys and pictures."""

import json
import math
import re
import zlib
from dataclasses import replace

import pandas as pd
import pytest

import vpt
from tests.experiment.test_site import page_data
from tests.server import BatchServer, Server, messages
from vpt import tasks
from vpt.analysis import gather
from vpt.analysis.accuracy import pictures
from vpt.cli import main
from vpt.errors import VptError
from vpt.experiment import build_site
from vpt.explorer import Catalogue, probes
from vpt.explorer.card import views
from vpt.results.export import export
from vpt.results.importers import import_files
from vpt.tasks import TrialId

pytestmark = pytest.mark.filterwarnings("ignore:No consent text")

EGOCENTRIC = "strategy:egocentric"
SIDES = {"task": "rotating", "sets": "test_2", "questions": "spatial", "preset": "smoke"}


def names(folder):
    return vpt.load_results(folder).model.value_counts().to_dict()


def participant_file(site, path):
    """Everyone answers rightly."""
    rows = [[name, trial.target, 900, 1] for name, trial in site.study.trials().items()]
    page = page_data(site)
    signed = json.dumps([page["id"], path.stem, "0a", rows], separators=(",", ":"))
    responses = [dict(zip(("trial", "answer", "ms", "showings"), row, strict=True)) for row in rows]
    body = {"participant": path.stem, "sitting": "0a", "responses": responses}
    path.write_text(json.dumps(page["header"] | body | {"checksum": f"{zlib.crc32(signed.encode()):08x}"}))
    return path


@pytest.mark.parametrize("preset", ["smoke", "screen"])
def test_a_variants_trials_follow_the_plain_ones_under_ids_of_their_own(preset):
    plain = tasks.select("rotating", preset, limit=20)
    keys = tasks.select("rotating", preset, limit=20, variant=["steps=on", "size=256", "mirrored=on"])
    assert keys == tasks.select("rotating", preset, limit=20, variant="mirrored=on, steps=on,size=256")
    assert [key._replace(variant=()) for key in keys] == plain
    for key, twin in zip(keys, plain, strict=True):
        trial = tasks.make_trial(str(key))
        assert trial.trial_id == f"{twin}--mirrored-on--size-256--steps-on"
        assert trial.file_name == f"{twin.stimulus}--mirrored-on--size-256.png"


@pytest.mark.parametrize("ending", ["--steps-on--size-256", "--steps-on--steps-on", "--size-0256", "--up-on"])
def test_a_trial_has_only_one_id(ending):
    with pytest.raises(VptError):
        tasks.make_trial(f"rotating-v1-test_2-s0-00000-visual{ending}")


@pytest.mark.parametrize(
    ("chosen", "said"),
    [
        ({"variant": "tuned=on"}, "'tuned=on' is no variant of .*rotating task has: layout=authors, mirr"),
        ({"task": "avatar", "variant": "told"}, "avatar task has: wording=2.3.4, told=heading, steps=on"),
        ({"task": "rotating", "variant": {"size": 5}}, r"size=N \(64 to 2048\)"),
        ({"task": ["rotating", "avatar"], "variant": "arrow=off"}, "of avatar. Leave out that task"),
        ({"variant": ["size=128", "size=256"]}, "two values"),
        ({"sets": "mental_rotation", "variant": "arrow=off"}, "has no answer"),
        ({"task": "director", "questions": "visual"}, "Choose one of: image, ascii"),
        ({"task": "avatar", "version": 7}, "no version 7. Choose one of: 1"),
    ],
)
def test_a_wrong_choice_gets_the_right_ones(chosen, said):
    with pytest.raises(VptError, match=said):
        tasks.select(preset="smoke", **chosen)


def test_with_no_task_named_those_that_have_the_variant_and_question_are_asked(tmp_path):
    vpt.run("strategy:mirror", preset="smoke", variant="told=heading", questions="visual", results=tmp_path)
    table = vpt.load_results(tmp_path)
    assert table.groupby(["task", "question"]).size().to_dict() == {
        ("avatar", "visual"): 16,
        ("rotating", "visual"): 32,
    }


def test_steps_changes_only_the_prompt_and_a_reply_in_steps_is_read(task_file):
    for name in (*tasks.TASKS, tasks.load(task_file).name):
        keys = tasks.select(name, "smoke", sets=list(tasks.get(name).sets), variant="steps=on", limit=14)
        for key in keys:
            trial, twin = tasks.make_trial(key), tasks.make_trial(key._replace(variant=()))
            assert replace(trial, trial_id=twin.trial_id, prompt=twin.prompt) == twin
            assert "step by step" in trial.prompt and not re.search("Answer (with|')", trial.prompt)
            wrong = next(option for option in trial.options if option != trial.target)
            reply = f"1. To me it is {wrong}.\n2. The person sees {wrong}? No.\n\nAnswer: {trial.target}"
            assert vpt.parse_answer(reply, trial.options) == trial.target


def test_the_avatar_is_told_the_way_that_its_scene_faces():
    """In the scenes with a symbol, the figure looks at the cube, and the camera is on the negative y axis."""
    for key in tasks.select("avatar", limit=16, sets="six_nine", variant="told=heading"):
        trial, twin = tasks.make_trial(key), tasks.make_trial(key._replace(variant=()))
        told = trial.prompt.removesuffix(twin.prompt)
        x, y = (round(a - b, 1) for a, b in zip(trial.scene["cube"], trial.scene["figure"], strict=True))
        said = [words in told for words in ("right of", "left of", "away from", "towards the camera")]
        assert said == [x > 0, x < 0, y > 0, y < 0]
        assert (trial.target, trial.file_name) == (twin.target, twin.file_name)


def test_a_variant_is_a_run_of_its_own_and_leaves_the_plain_run_alone(tmp_path):
    with Server(lambda body: "Answer: LEFT") as server:
        options = SIDES | {"base_url": server.url, "results": tmp_path}
        vpt.run("m", **options)
        before = vpt.load_results(tmp_path)
        summary = vpt.run("m", variant="mirrored=on", **options)
        vpt.run("m", variant="steps=on", temperature=1, **options)
        for variant in (None, "mirrored=on"):
            assert vpt.run("m", variant=variant, **options).already_stored == 8
    assert len(server.calls) == 24 and "step by step" in str(messages(server.calls[-1]))
    assert str(summary).startswith("m (mirrored=on) (measured): 8 of 8") and not summary.notes
    assert names(tmp_path) == {"m": 8, "m (mirrored=on)": 8, "m (temperature=1.0, steps=on)": 8}
    table = vpt.load_results(tmp_path)
    pd.testing.assert_frame_equal(table[:8], before)
    assert table.groupby("twin").variant.agg(list).tolist() == [["plain", "mirrored=on", "steps=on"]] * 8
    assert [json.loads(one).get("variant") for one in table.settings[::8]] == [
        None,
        "mirrored=on",
        "steps=on",
    ]
    assert pictures(table).nunique() == 8
    paired = vpt.compare("m", "m (mirrored=on)", table).iloc[0]  # LEFT is right for exactly one of each pair
    assert (paired.pairs, paired.accuracy_a, paired.accuracy_b) == (8, 0.5, 0.5)
    assert len(vpt.diagnose(table)) == 3


def test_a_trial_that_a_variant_leaves_alone_is_not_paid_for_again(tmp_path):
    with Server(lambda body: "Answer: LEFT") as server:
        options = {"sets": ["control_1", "test_2"], "limit": 8, "base_url": server.url, "results": tmp_path}
        vpt.run("m", **options)
        assert vpt.run("m", variant="layout=authors", **options).complete
        assert len(server.calls) == 8 + 4
        vpt.run("m", variant="size=256", **options)
        assert len(server.calls) == 12 + 8
    assert names(tmp_path) == {"m": 8, "m (layout=authors)": 8, "m (size=256)": 8}


def test_a_named_set_that_cannot_be_asked_is_mentioned(tmp_path):
    summary = vpt.run("strategy:guess", sets=["test_2", "test_3"], questions="visual", results=tmp_path)
    assert "Nothing of test_3 is asked" in str(summary)
    with pytest.raises(VptError, match="rotating task has no version 2"):
        tasks.select(sets="test_2", version=2)
    assert len(tasks.select("rotating", "smoke", limit=10**30)) == 72


def test_other_wording_of_steps_is_a_setting_only_where_it_is_sent(tmp_path):
    (file := tmp_path / "prompts.toml").write_text('[steps]\nrequest = "Think."')
    for prompts in (None, file):
        for variant in (None, "steps=on"):
            vpt.run(EGOCENTRIC, prompts=prompts, variant=variant, results=tmp_path, **SIDES)
    assert len(names(tmp_path)) == 3


def test_a_variants_folder_export_replies_and_batch_all_keep_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = "--task rotating --set test_2 --question spatial --preset smoke --limit 4 --variant turned=on"
    assert main(f"stimuli {flags} --out turned".split()) == 0
    assert main(f"run --model {EGOCENTRIC} --stimuli turned".split()) == 0
    assert vpt.run(EGOCENTRIC, variant="turned=on", limit=4, **SIDES).already_stored == 4
    with pytest.raises(VptError, match="Give --variant or --task-version to `vpt stimuli`"):
        vpt.run(EGOCENTRIC, stimuli="turned", variant="steps=on")
    trials = pd.read_csv("turned/metadata.csv")
    trials.assign(model="outside", reply=trials.target).to_csv("replies.csv")
    import_files(["replies.csv"], "results")
    with BatchServer(lambda body: "LEFT") as server:
        assert main(f"run --model m {flags} --batch --protocol direct --base-url {server.url}".split()) == 0
    export("results", "all.csv")
    import_files(["all.csv"], "copy")
    table = vpt.load_results("copy")
    pd.testing.assert_frame_equal(table, vpt.load_results("results"))
    assert names("copy") == {f"{name} (turned=on)": 4 for name in (EGOCENTRIC, "outside", "m")}
    assert table.settings.str.contains('"variant": "turned=on"').all() and table.correct[:8].all()


def test_inspect_takes_a_variant_and_a_question():
    inspect_tasks = pytest.importorskip("vpt.query.inspect_task")
    task = inspect_tasks.avatar(preset="smoke", question="visual", variant=["told=heading"], task_version=1)
    keys = tasks.select("avatar", "smoke", questions="visual", variant="told=heading")
    assert [sample.id for sample in task.dataset] == list(map(str, keys))
    assert task.metadata["vpt"] == {"protocol": "direct", "variant": "told=heading"}


def test_people_are_told_each_trials_heading_and_are_not_pooled_with_others(tmp_path, jspsych):
    files = []
    for code, variant in (("a", None), ("b", "told=heading")):
        site = build_site(out=tmp_path / code, variant=variant, limit=4, practice=1, jspsych=jspsych, **SIDES)
        files.append(participant_file(site, tmp_path / f"{code}.json"))
    (block,), trials = page_data(site)["blocks"], site.study.trials()
    assert block["context"] == "" and "degrees" in block["practice"][0]["question"]
    for shown in block["rounds"][0]:
        assert f"{trials[shown['name']].scene['heading']:g} degrees" in shown["question"]
    import_files(files, tmp_path / "results")
    table, expected = vpt.load_results(tmp_path / "results"), ["People", "People (told=heading)"]
    assert list(gather(results=tmp_path / "results").model.unique()) == expected
    assert list(vpt.diagnose(table).model) == Catalogue(table).values("model") == expected
    with pytest.raises(VptError, match="cannot write steps"):
        build_site("avatar", tmp_path / "c", variant="steps=on")


def test_a_smaller_shelf_is_clicked_in_the_same_places_and_practised_at_its_size(tmp_path, jspsych):
    options = {"limit": 1, "practice": 1, "jspsych": jspsych}
    plain = page_data(build_site("director", tmp_path / "plain", **options))
    small = page_data(build_site("director", tmp_path / "small", variant="size=256", **options))
    assert small["cells"] == plain["cells"]
    widths = [int.from_bytes(file.read_bytes()[16:20]) for file in tmp_path.glob("small/pictures/*")]
    assert widths == [256, 256]


def test_the_explorer_shows_a_trial_as_asked_and_a_probe_keeps_its_variant(tmp_path):
    variant = "mirrored=on, size=128, steps=on, told=heading"
    vpt.run(EGOCENTRIC, variant=variant, limit=1, results=tmp_path, **SIDES)
    row = Catalogue(vpt.load_results(tmp_path)).row(0)
    trial = tasks.make_trial(row["trial_id"])
    assert views(row)[0].file == tasks.picture(trial)
    probe = probes.changed(row, tasks.get("rotating").probes[0], 90)
    heading = probe.trial.scene["heading"]
    assert math.isclose(heading, (trial.scene["heading"] + 90) % 360)
    assert (probe.trial.scene["size"], probe.trial.target) == (128, trial.target)
    assert re.findall(r"([\d.]+) degrees", probe.trial.prompt) == [f"{heading:g}"]
    assert probe.trial.prompt.count("step by step") == 1
    probe.ask(tmp_path / "probes")
    (stored,) = probes.read_stored(tmp_path / "probes", "careful")
    assert probe.is_answered_by(stored) and probes.is_probe_of(row, stored) and stored["variant"] == variant
    assert views(stored)[0].file == tasks.picture(probe.trial)


def test_a_task_file_has_variants_whose_results_outlast_it(task_file):
    for variant in (None, "turned=on"):
        vpt.run(EGOCENTRIC, task=task_file, preset="smoke", sets="sides", variant=variant)
    tasks._loaded.clear()
    table = vpt.load_results("results")
    paired = vpt.compare(EGOCENTRIC, f"{EGOCENTRIC} (turned=on)", table).iloc[0]
    assert (paired.pairs, paired.accuracy_a, paired.accuracy_b) == (16, 0.25, 1)
    assert table.groupby("twin").file_name.nunique().eq(2).all() and len(vpt.diagnose(table)) == 2


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('{"turned": V', '{"steps": V', "one of vpt's own"),
        ('side", turned)', 'side", turned, ("On",))', "cannot be part of an id"),
        ('side", turned)', 'side", turned, "on")', "values must be"),
        ('conditions={"angle": 0}', 'target="PINK"', "The target .* is not among"),
        ("return replace(trial,", "replace(trial,", "must return its trial"),
    ],
)
def test_a_mistake_in_a_variant_is_named(task_file, old, new, said):
    task_file.write_text(task_file.read_text().replace(old, new))
    with pytest.raises(VptError, match=said):
        tasks.select(tasks.load(task_file).name, "smoke", variant="turned=on")


def test_a_task_file_can_keep_its_earlier_version(task_file):
    options = {"task": task_file, "preset": "smoke", "limit": 3}
    vpt.run(EGOCENTRIC, **options)
    first = tasks.make_trial(key := TrialId("table", 1, "sides", 0, 0, "left"))
    drawn = tasks.picture(first)
    with task_file.open("a") as file:
        file.write("TASK = replace(TASK, version=2, picture=lambda s: picture(s).reduce(2), earlier=(TASK,))")
    assert vpt.run(EGOCENTRIC, **options).already_stored == 3
    assert tasks.picture(first) == drawn != tasks.picture(tasks.make_trial(key._replace(version=2)))

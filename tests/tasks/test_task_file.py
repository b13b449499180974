"""A user's task file: its mistakes, and what happens when it is edited."""

import json
from pathlib import Path

import pandas as pd
import pytest

import vpt
from vpt import VptError, tasks
from vpt.cli import main
from vpt.experiment import build_site
from vpt.results.importers import import_files

pytestmark = pytest.mark.filterwarnings("ignore:No consent text")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def line_of(file, text):
    return next(number for number, line in enumerate(file.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize(
    ("old", "new", "at", "cause"),
    [
        ("import Random", "import Random,,", ",,", "SyntaxError"),
        ("from random", "from randum", "randum", "No module named 'randum'"),
        ("TASK =", "raise SystemExit(0)\nTASK =", "SystemExit", "SystemExit"),
        ("title=", "titel=", "TASK =", "unexpected keyword argument 'titel'"),
        ('name="table"', 'name="director"', "TASK =", "one of vpt's own"),
        ('name="table"', 'name="My-task"', "TASK =", "'My-task' cannot be part of an id"),
        ('"sides": Set', '"both-sides": Set', "TASK =", "'both-sides' cannot be part of an id"),
        ('("near",)', '("near")', "TASK =", "the set 'nearest' must be such as"),
        ('level="Level 2"', "level=2", "TASK =", "level must be a str | None, not 2"),
        ('checks={"near"', 'checks={"nearest"', "TASK =", "Unknown question in the checks"),
        ("make=make,", "make=make, version=1.5,", "TASK =", "version must be a whole number"),
        ('{"egocentric": Strategy', '{"guess": Strategy', "TASK =", "has the strategy 'guess' already"),
        ("strategies={", 'strategies={"mirror": None, ', "TASK =", "the strategy 'mirror' must be such as"),
        ("target=discs[key.question]", 'target="PINK"', "def make", "'PINK', is not among its options"),
        ("target=discs[key.question]", "target=discs[key.set]", "key.set]", "KeyError: 'nearest'"),
        ("options=tuple(COLOURS)", 'options=(*COLOURS, "red")', "def make", "two or more that differ"),
        ("options=tuple(COLOURS)", "options=(1, 2)", "def make", "Give a tuple of words"),
        ('"discs": discs}', '"discs": {1, 2}}', "def make", "not JSON serializable"),
        ('{"angle": heading}', '{"set": heading}', "def make", "the condition 'set'"),
        ("Random(key.stimulus)", "Random()", "def make", "came out differently"),
        ("    return image.rotate", "    image.rotate", "def picture", "picture returned None"),
        ('return trial.scene["discs"][', "return [", "def egocentric", "Return one or more of its options"),
        (
            "target=discs[key.question]",
            "target=discs[key.question] if key.number < 2 else 1 / 0",
            "1 / 0",
            "Zero",
        ),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, at, cause, task_file, capsys):
    edit(task_file, old, new)
    assert main(["stimuli", "--task", "own.py", "--limit", "9", "--out", "stimuli"]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert message.startswith(f"vpt: own.py, line {line_of(task_file, at)}: ") and cause in message
    assert not Path("stimuli/metadata.csv").exists()


def test_a_file_needs_a_task_and_a_name_of_its_own(task_file):
    Path("twin.py").write_text(task_file.read_text())
    with pytest.raises(VptError, match="Two of those tasks are named 'table'"):
        vpt.run("strategy:guess", task=["own.py", "twin.py"])
    edit(task_file, "TASK =", "task =")
    with pytest.raises(VptError, match="declares no task"):
        tasks.load(task_file)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"#e6d5b8"', '"#ffffff"'), ("Answer with", "Reply with"), ("discs[key.question]", 'discs["far"]')],
)
def test_replies_to_an_edited_task_are_neither_reused_nor_pooled(old, new, task_file):
    def run():
        return vpt.run("strategy:guess", task=task_file, limit=3)

    run()
    assert run().already_stored == 3
    edit(task_file, old, new)
    with pytest.raises(VptError, match=r"another picture, prompt or answer key.*raise its version"):
        run()
    edit(task_file, "make=make,", "make=make, version=2,")
    assert run().already_stored == 0
    assert vpt.load_results("results").model.value_counts().to_dict() == {
        "strategy:guess (task_version=1)": 3,
        "strategy:guess (task_version=2)": 3,
    }


def test_a_picture_that_has_changed_is_not_passed_off_as_the_one_shown(task_file):
    vpt.run("strategy:guess", task=task_file, limit=1)
    trial = tasks.Trial.from_row(vpt.load_results("results").iloc[0])
    assert tasks.picture(trial) == tasks.picture(tasks.make_trial(trial.trial_id))
    edit(task_file, '"#e6d5b8"', '"#ffffff"')
    tasks.load(task_file)
    with pytest.raises(VptError, match="no longer draws"):
        tasks.picture(trial)


def test_results_that_name_a_file_do_not_run_it(task_file):
    Path("noisy.py").write_text("open('ran', 'w')")
    Path("stimuli").mkdir()
    Path("stimuli/metadata.csv").write_text(
        "file_name,format,task,prompt,options,target\n,ascii,noisy.py,?,a|b,a"
    )
    vpt.run("strategy:guess", stimuli="stimuli")
    assert main(["diagnose"]) == 0 and set(vpt.load_results("results").task) == {"noisy.py"}
    with pytest.raises(VptError, match="Unknown task"):
        tasks.select("noisy.py")
    assert import_files(["results"], "copy") and not Path("ran").exists()


def test_a_probe_is_keyed_and_drawn_afresh(task_file):
    turn = "lambda t, by, _: (replace(t, scene=t.scene | {'heading': t.scene['heading'] + by}), 'Turned')"
    edit(
        task_file, "from random", "from dataclasses import replace\nfrom vpt.tasks import Probe\nfrom random"
    )
    edit(task_file, "make=make,", f"make=make, probes=(Probe('Turn', lambda t: range(0, 181, 90), {turn}),),")
    (probe,) = tasks.load(task_file).probes
    trial = tasks.make_trial("table-v1-sides-s0-00000-left")
    turned, _ = probe.apply(trial, 180, {})
    assert tasks.picture(turned) != tasks.picture(trial) and turned.digest() != trial.digest()
    tasks._loaded.clear()
    assert tasks.predict(trial, "egocentric") == (trial.target,)
    assert tasks.predict(turned, "egocentric") == (trial.scene["discs"]["right"],)


@pytest.mark.parametrize(
    ("more", "keys"), [('"PINK"', "dfghj"), ('"A", "B", "C"', "sdfghjk"), ('"F"', "12345")]
)
def test_people_get_a_key_for_each_option(more, keys, task_file, jspsych):
    edit(task_file, "options=tuple(COLOURS)", f"options=(*COLOURS, {more})")
    build_site(task_file, "site", limit=1, practice=0, jspsych=jspsych)
    page = json.loads(Path("site/study.js").read_text().removeprefix("const STUDY = ")[:-2])
    assert "".join(page["blocks"][0]["rounds"][0][0]["keys"]) == keys


def test_practice_never_gives_away_a_scored_picture(task_file, jspsych):
    edit(task_file, "Random(key.stimulus)", "Random(0)")  # four pictures in all
    with pytest.raises(VptError, match="Too few nearest pictures are left to practise on"):
        build_site(task_file, "site", limit=12, jspsych=jspsych)


@pytest.mark.parametrize(
    "text",
    ["signed", "[" * 2000, '{"sets": {"sides": 1}}', '{"sets": {}, "strategies": {"a": {"meaning": 1}}}'],
    ids=["a word", "nested", "a bad set", "no answers"],
)
def test_a_column_that_is_only_named_declaration_does_no_harm(text, tmp_path):
    row = {"file_name": "", "prompt": "?", "options": "a|b", "target": "a", "declaration": text}
    pd.DataFrame([row | {"scene": '{"x": 1}'}]).to_csv(tmp_path / "metadata.csv", index=False)
    vpt.run("strategy:perspective", stimuli=tmp_path, results=tmp_path)
    assert vpt.load_results(tmp_path).declaration.tolist() == [text]
    assert main(["diagnose", "--results", str(tmp_path)]) == 0
    with pytest.raises(VptError, match="strategy"):
        vpt.run("strategy:a", stimuli=tmp_path, results=tmp_path)

"""A user's task file: its mistakes, and what happens when it is edited."""

import json
import traceback
from pathlib import Path

import pandas as pd
import pytest

import vpt
from vpt import VptError, tasks
from vpt.analysis import error_kinds
from vpt.cli import main
from vpt.experiment import build_site
from vpt.results.importers import import_files

pytestmark = pytest.mark.filterwarnings("ignore:No consent text")


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def line_of(file, text):
    return next(number for number, line in enumerate(file.read_text().splitlines(), 1) if text in line)


WRITE_STIMULI = ["stimuli", "--task", "own.py", "--limit", "9", "--out", "stimuli"]


@pytest.mark.parametrize(
    ("old", "new", "at", "error"),
    [
        ("import Random", "import Random,,", ",,", SyntaxError),
        ("from random", "from randum", "randum", ModuleNotFoundError),
        ("TASK =", "raise SystemExit(0)\nTASK =", "SystemExit", RuntimeError),
        ("title=", "titel=", "TASK =", TypeError),
        ("title=", "screen=list, title=", "TASK =", TypeError),
        ("target=discs[key.question]", "target=discs[key.set]", "key.set]", KeyError),
        (
            "target=discs[key.question]",
            "target=discs[key.question] if key.number < 2 else 1 / 0",
            "1 / 0",
            ArithmeticError,
        ),
    ],
)
def test_an_error_in_the_files_code_comes_with_its_line(old, new, at, error, task_file):
    edit(task_file, old, new)
    with pytest.raises(error) as raised:
        main(WRITE_STIMULI)
    assert f'own.py", line {line_of(task_file, at)}' in "".join(traceback.format_exception(raised.value))
    assert not Path("stimuli/metadata.csv").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('name="table"', 'name="director"', "one of vpt's own"),
        ('name="table"', 'name="My-task"', "'My-task' cannot be part of an id"),
        ('"sides": Set', '"both-sides": Set', "'both-sides' cannot be part of an id"),
        ('("near",)', '("near")', "In nearest, questions must be a tuple"),
        ('level="Level 2"', "level=2", "level must be a str | None, not 2"),
        ('checks={"near"', 'checks={"nearest"', "Unknown question in the checks"),
        ("make=make,", "make=make, version=1.5,", "version must be a whole number"),
        ('{"egocentric": Strategy', '{"guess": Strategy', "'guess' is one of vpt's own"),
        ("strategies={", 'strategies={"mirror": None, ', "mirror must be a Strategy"),
        ("target=discs[key.question]", 'target="PINK"', "'PINK', is not among its options"),
        ("options=tuple(COLOURS)", 'options=(*COLOURS, "red")', "two or more that differ"),
        ("options=tuple(COLOURS)", "options=(1, 2)", "Give a tuple of words"),
        ('"discs": discs}', '"discs": {1, 2}}', "not JSON serializable"),
        ('{"angle": heading}', '{"set": heading}', "The condition 'set'"),
        ("Random(key.stimulus)", "Random()", "came out differently"),
        ("    return image.rotate", "    image.rotate", "picture returned None"),
        ('return trial.scene["discs"][', "return [", "Return one or more of its options"),
        ('return trial.scene["discs"][', 'trial.scene["discs"][', "with None. Return one or more"),
    ],
)
def test_a_mistake_in_what_the_file_gives_is_named(old, new, cause, task_file, capsys):
    edit(task_file, old, new)
    assert main(WRITE_STIMULI) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message and not Path("stimuli/metadata.csv").exists()


def test_a_strategy_can_read_the_conditions_of_a_stored_trial(task_file):
    edit(task_file, '{"angle": heading}', '{"angle": heading, "turns": round(heading / 90)}')
    edit(task_file, '{"angle": 0}', '{"angle": 0, "turns": 0}')
    edit(task_file, 'round(trial.scene["heading"] / 90)', 'trial.conditions["turns"]')
    for variant in (None, "turned=on"):
        vpt.run("strategy:egocentric", task=task_file, limit=30, variant=variant)
    vpt.run("strategy:perspective", task="avatar", limit=1)  # whose row makes a float of `turns`
    table = vpt.load_results("results")
    verdict = vpt.diagnose(table, task="table", model="strategy:egocentric").iloc[0]
    assert [finding["name"] for finding in verdict.findings] == ["egocentric"]
    assert set(error_kinds(table)) == {"", "egocentric"}
    assert set(vpt.score(table).query("task == 'table'").eval("accuracy - egocentric")) == {0}


@pytest.mark.parametrize("analysis", [vpt.diagnose, vpt.score, error_kinds])
def test_no_analysis_hides_an_error_in_a_strategy(analysis, task_file):
    vpt.run("strategy:egocentric", task=task_file, limit=12)
    edit(
        task_file,
        "    places = list(PLACES)",
        '    places = list(PLACES) if "00000" in trial.trial_id else {}["oops"]',
    )
    tasks.load(task_file)
    with pytest.raises(KeyError, match="oops"):
        analysis(vpt.load_results("results"))


def test_a_folder_of_its_trials_does_not_hide_a_later_mistake(task_file):
    assert main(WRITE_STIMULI) == 0
    edit(task_file, "[key.question],", '[key.question] if key.number < 2 else "PINK",')
    with pytest.raises(VptError, match="'PINK', is not among its options"):
        vpt.run("strategy:guess", task=task_file, stimuli="stimuli")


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
    with pytest.raises(VptError, match=r"another picture, prompt or answer key.*higher version"):
        run()
    edit(task_file, "make=make,", "make=make, version=2,")
    assert run().already_stored == 0
    assert vpt.load_results("results").model.value_counts().to_dict() == {
        "strategy:guess": 3,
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

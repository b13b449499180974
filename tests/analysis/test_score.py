import json
import shutil
from dataclasses import replace
from pathlib import Path
from random import Random

import pandas as pd
import pytest

import vpt
from vpt import VptError, tasks
from vpt.analysis import expected, gather
from vpt.analysis.score import card
from vpt.cli import main
from vpt.results.export import export
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store

KEYS = [key for task in tasks.TASKS for key in tasks.select(task, limit=144)]
TRIALS = list(map(tasks.make_trial, KEYS))


def store(folder, name, reply, trials=TRIALS, source="measured", screen=False):
    with Store(folder, create=True) as kept:
        kept.add(Result(Run(name, source, {}), trial, Reply(reply(trial)), screen) for trial in trials)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("results"), Random(0)
    for name in ("step-10000", "step-2000"):
        store(folder, name, lambda trial: random.choice([trial.target, *trial.options[:1], "Hm.", None]))
    for code in "ab":
        store(folder, f"human:{code}", lambda trial: random.choice(trial.options), TRIALS[:45], "human")
    return folder


def test_it_agrees_with_the_results_table(results):
    scores = vpt.score(results).set_index(["model", "task"])
    assert list(scores.index) == [
        *((model, task) for model in ("step-2000", "step-10000") for task in tasks.TASKS),
        ("People", "rotating"),
    ]
    table = gather(results=results)
    for (model, task), rows in table.groupby(["model", "task"], observed=True):
        tests, found = vpt.accuracy(rows[~rows.is_control]).iloc[0], scores.loc[model, task]
        columns = ["accuracy", "lower", "upper", "chance", "invalid"]
        assert list(found[columns]) == pytest.approx(list(tests[columns])) and found.n == tests.total
        assert found.controls == pytest.approx(rows[rows.is_control].correct.mean(), nan_ok=True)
    assert scores.failed.sum() == (vpt.load_results(results).status == "failed").sum() > 0


def test_a_folder_an_export_and_a_table_give_one_card(results, tmp_path):
    with (tmp_path / "export.csv").open("w", newline="") as file:
        export(results, file)
    scores = vpt.score(results)
    for other in (tmp_path / "export.csv", vpt.load_results(results), gather(results=results, failed=True)):
        pd.testing.assert_frame_equal(vpt.score(other), scores)


def test_the_baseline_is_what_the_strategy_is_expected_to_score(tmp_path):
    store(tmp_path, "m", lambda trial: trial.target)
    table = expected(KEYS).query("model == 'strategy:egocentric' and not is_control")
    scores = vpt.score(tmp_path).set_index("task")
    assert scores.egocentric.to_dict() == pytest.approx(
        vpt.accuracy(table, "task").set_index("task").accuracy.to_dict()
    )
    assert (scores.accuracy == 1).all()


def test_a_run_ends_with_the_card_and_the_next_command(tmp_path, capsys):
    folder = str(tmp_path / "my results")
    said = str(vpt.run("strategy:egocentric", task="rotating", results=folder))
    assert main(["score", "--results", folder]) == 0
    row = capsys.readouterr().out.splitlines()[2].split()
    assert row[1:3] == ["rotating", "0.496"] and "0.720" not in said  # which counts the controls
    assert row[1:] in [line.split() for line in said.splitlines()]
    assert said.endswith(f"vpt diagnose --results '{folder}'")


def test_trials_chosen_to_diagnose_are_marked_and_count_only_when_there_are_no_others(tmp_path):
    options = {"task": "rotating", "results": tmp_path / "both", "limit": 90}
    vpt.run("strategy:mirror", **options | {"limit": 180})
    with Store(tmp_path / "both") as kept:
        kept.execute("UPDATE results SET screen = 1")  # as 0.1.0 stored that preset
    alone = vpt.score(tmp_path / "both")
    assert (
        alone.screen[0]
        and f"*{alone.accuracy[0]:.3f}" in card(alone)
        and "Not a score to quote" in card(alone)
    )
    vpt.run("strategy:mirror", **options)
    vpt.run("strategy:mirror", **options | {"results": tmp_path / "fair"})
    both, fair = vpt.score(tmp_path / "both"), vpt.score(tmp_path / "fair")
    assert both.left_out[0] > 0 and not both.screen[0]
    pd.testing.assert_frame_equal(both.drop(columns="left_out"), fair.drop(columns="left_out"))


def test_questions_weigh_equally_however_often_each_was_asked(tmp_path):
    asked = [trial for trial in TRIALS if trial.set == "test_2"]
    asked = asked[:8] + [trial for trial in asked[8:] if trial.question == "visual"]
    store(tmp_path, "m", lambda trial: trial.target if trial.question == "visual" else "Hm.", asked)
    assert vpt.score(tmp_path)[["n", "accuracy"]].to_numpy().tolist() == [[20, 0.5]]


def test_what_is_missing_is_null_and_said(tmp_path, capsys):
    controls = [trial for trial in TRIALS if trial.set == "control_1"]
    own = [replace(trial, set="mine", scene={"unlike": "ours\udcff"}) for trial in TRIALS[:9]]
    store(tmp_path, "controls", lambda trial: trial.target, controls)
    store(tmp_path, "failing", lambda trial: None, TRIALS[:9])
    store(tmp_path, "own", lambda trial: trial.target, own)
    assert main(["score", "--results", str(tmp_path), "--json"]) == 0
    said = capsys.readouterr()
    rows = json.loads(said.out, parse_constant=pytest.fail)
    assert [(row["accuracy"], row["n"], row["controls"], row["egocentric"]) for row in rows] == [
        (None, 0, 1, None),
        (None, 0, None, None),
        (1, 9, None, None),
    ]
    assert all(words in said.err for words in ("No test trial", "9 failed calls", "usual sets, but mine"))
    assert vpt.score(tmp_path, model="failing").accuracy.dtype == float


def test_globs_choose_and_bad_input_says_why(results, tmp_path):
    assert set(vpt.score(results, model=["step-2*", "People"]).model) == {"step-2000", "People"}
    with pytest.raises(VptError, match=r"matches no model.*step-2000, step-10000, People"):
        vpt.score(results, model="stop-*")
    with pytest.raises(VptError, match="lacks the columns trial_id"):
        vpt.score(pd.DataFrame({"model": ["m"]}))
    store(tmp_path, "m", str, [])
    with pytest.raises(VptError, match="empty"):
        vpt.score(tmp_path)


def test_a_damaged_trial_is_not_scored(results, tmp_path):
    with Store(shutil.copytree(results, tmp_path / "copy")) as kept:
        kept.execute("""UPDATE trials SET row = replace(row, '"target":"LEFT"', '"target":"RIGHT"')""")
    with pytest.raises(VptError, match="damaged"):
        vpt.score(tmp_path / "copy")


def test_the_releases_store_is_scored():
    folder = Path(__file__).parents[1] / "results" / "release_a7c8c4d" / "store"
    pd.testing.assert_frame_equal(vpt.score(folder), vpt.score(vpt.load_results(folder)))


def test_levels_are_apart_and_json_says_what_was_asked(tmp_path, capsys):
    trials = map(tasks.make_trial, tasks.select("rotating", seed=3, limit=144))
    store(tmp_path, "m", lambda trial: trial.target if trial.set == "test_1" else "Hm.", trials)
    assert main(["score", "--results", str(tmp_path), "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert (row["task_version"], row["seeds"]) == (1, [3])
    assert [(level["level"], level["accuracy"]) for level in row["levels"]][:2] == [
        ("Level 1", 1),
        ("Level 2", 0),
    ]
    assert sum(level["n"] for level in row["levels"]) == row["n"]
    assert main(["score", "--results", str(tmp_path)]) == 0
    assert capsys.readouterr().out.splitlines()[3].split()[:3] == ["Level", "1", "1.000"]


def test_by_splits_each_row_in_compares_bins(results, capsys):
    table = vpt.load_results(results).query("model == 'step-2000' or model == 'step-10000'")
    whole, split = vpt.score(table), vpt.score(table, by=["disparity", "question"])
    assert split.groupby(["model", "task"], sort=False).n.sum().tolist() == whole.n.tolist()
    compared = vpt.compare("step-2000", "step-10000", table, by="disparity")
    for task in ("rotating", "avatar"):
        bins = split[(split.task == task) & (split.model == "step-2000")].disparity.unique()
        assert list(bins) == list(compared[compared.task == task].disparity)
    assert main(["score", "--results", str(results), "--by", "set", "--model", "step-2*"]) == 0
    assert "control_1" in capsys.readouterr().out
    with pytest.raises(VptError, match="Unknown --by column 'angel'"):
        vpt.score(results, by="angel")


def test_a_persons_time_out_is_no_failed_call(tmp_path):
    with Store(tmp_path, create=True) as kept:
        for run in (Run("human:x", "human", {}), Run("m", "measured", {})):
            kept.add([Result(run, TRIALS[0], Reply(None)), Result(run, TRIALS[-1], Reply("6"))])
    notes = vpt.score(tmp_path).attrs["notes"]
    assert "1 unanswered trial is not scored: People on rotating." in notes
    assert "1 failed call is not scored: m on rotating." in notes

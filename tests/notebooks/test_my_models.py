"""Notebook 12, the user's own study."""

import re
from dataclasses import replace

import pandas as pd
import pytest

from tests.make import make_results
from vpt import tasks
from vpt.paths import NOTEBOOKS
from vpt.results.reply import Reply
from vpt.results.run import Result, Run
from vpt.results.store import Store

TRIALS = list(map(tasks.make_trial, tasks.select("rotating", sets="test_3", limit=48, seed=7)))


@pytest.fixture(scope="module")
def ablated(tmp_path_factory):
    """Five checkpoints. The last has an ablation whose name comes first, and one of them often crashed."""
    folder, asked = tmp_path_factory.mktemp("ablated"), {"api": "python", "protocol": "direct"}
    prompts = {"rotating.test_3.visuospatial": "Which one?"}
    varied = [replace(trial, trial_id=f"{trial.trial_id}--steps-on") for trial in TRIALS]
    with Store(folder, create=True) as store:
        for step in range(1, 6):
            replies = [trial.target if n < 8 * step else "Hm." for n, trial in enumerate(TRIALS)]
            if step == 3:
                replies[24:] = [None] * 24
            run = Run(f"step-{step}", "measured", asked, prompts if step == 5 else {})
            store.add(Result(run, trial, Reply(text)) for trial, text in zip(TRIALS, replies, strict=True))
        run = replace(run, variant="steps=on", label="a_reworded")
        store.add(Result(run, replace(trial, prompt="Which one?"), Reply("Hm.")) for trial in varied[:12])
        same = zip(varied[12:], map(Reply, replies[12:]), strict=True)
        store.add(Result(run, *one, copied=True) for one in same)
    return folder


def test_each_run_is_compared_with_the_right_one(ablated, run_notebook, tmp_path):
    notebook = NOTEBOOKS / "12_my_models.ipynb"
    ran = run_notebook(
        notebook, draw=["differences"], results=str(ablated), out=str(tmp_path), width="column"
    )
    differences = pd.read_csv(tmp_path / "tables/differences_rotating.csv")
    assert [
        (row.Model, row.Less, row.Difference.split()[0], row.Pairs) for row in differences.itertuples()
    ] == [
        ("a_reworded", "step-5", "-0.25", 48),
        ("a_reworded†", "step-5", "-1.00", 12),
        ("step-2", "step-1", "0.17", 48),
        ("step-3", "step-1", "0.67", 24),
        ("step-4", "step-1", "0.50", 48),
        ("step-5", "step-1", "0.67", 48),
    ]
    assert [part.axes[0].get_xlabel()[-6:] for part in ran.figures["differences"]] == ["step-5", "step-1"]
    shown = list(pd.read_csv(tmp_path / "tables/by_question_rotating.csv").columns[1:])
    assert len(shown) == 4 and {"step-1", "step-5"} <= set(shown)
    terms = set(pd.read_csv(tmp_path / "tables/regression_rotating.csv").Term)
    assert {"a_reworded", "step-2", "step-3", "step-4", "step-5"} <= terms and "step-1" not in terms
    text = " ".join(ran.shown)
    assert "vpt compare" not in text and "sees the scene" not in text
    assert "24 of 48 trials got no reply" in text
    table = pd.read_csv(tmp_path / "tables/verdicts_rotating.csv")
    assert table.set_index("Model").Levels.filter(like="step-").is_unique
    assert "diagnosis" in (tmp_path / "methods.txt").read_text("utf-8")


def test_a_findings_line_can_be_pasted_into_the_notebook(study, run_notebook):
    ran = run_notebook(NOTEBOOKS / "12_my_models.ipynb", draw=[], results=str(study), only=["step-2000"])
    shown = eval(ran.names["verdicts"].findings[0][0]["pointer"], ran.names).selection
    assert set(shown.model) == {"step-2000"} and not shown.correct.any()


def test_a_filter_changes_the_figure_and_its_source_alike(study, run_notebook):
    edits = [
        ('"not is_control"', "\"not is_control and set == 'test_2' and disparity > 90\""),
        ("bin_width = 45", "bin_width = 30"),
    ]
    notebook = NOTEBOOKS / "12_my_models.ipynb"
    ran = run_notebook(notebook, edits, ["by_angle_rotating"], results=str(study), only=["step-10000"])
    drawn = {x for ax in ran.axes("by_angle_rotating") for line in ax.lines[:-1] for x in line.get_xdata()}
    caption = ran.caption("by_angle_rotating")
    assert drawn == {105, 135, 165} and "bins of 30°" in caption
    assert f"step-10000 ({len(ran.names['tests'])} trials)" in caption


def test_turned_scenes_are_binned_by_their_twins_and_the_methods_give_each_run_its_own_trials(
    run_notebook, tmp_path
):
    plain = [
        tasks.make_trial(key) for key in tasks.select("rotating", sets=["control_1", "test_3"], limit=48)
    ]
    tests = [trial for trial in plain if trial.set == "test_3"]
    make_results(tmp_path, "m", plain)
    make_results(tmp_path, "m", [f"{trial.trial_id}--turned-on" for trial in tests], variant="turned=on")
    edits = [("for_figures(stored)", "for_figures(stored).query('disparity > 90')")]
    ran = run_notebook(NOTEBOOKS / "12_my_models.ipynb", edits, draw=[], results=str(tmp_path))
    turned = ran.names["tests"].query("variant != 'plain'")
    assert list(turned.disparity) == [
        t.conditions["disparity"] for t in tests if t.conditions["disparity"] > 90
    ]
    methods = next(text for text in ran.shown if text.startswith("Methods"))
    assert re.search(r"m \(turned=on\) answered \d+ test trials of \d+ scenes \(Test 3\), from", methods)
    assert f"{len(tests)} test trials" in methods and f"analyses use {2 * len(turned)} of these" in methods

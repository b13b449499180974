"""Notebook 12, the user's own study."""

from dataclasses import replace

import pandas as pd
import pytest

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
    ran = run_notebook(notebook, draw=[], results=str(ablated), out=str(tmp_path), width="column")
    differences = pd.read_csv(tmp_path / "tables/differences_rotating.csv")
    assert [(row.Model, row.Difference.split()[0], row.Pairs) for row in differences.itertuples()] == [
        ("a_reworded", "-0.25", 48),
        ("a_reworded†", "-1.00", 12),
        ("step-2", "0.17", 48),
        ("step-3", "0.67", 24),
        ("step-4", "0.50", 48),
        ("step-5", "0.67", 48),
    ]
    shown = list(pd.read_csv(tmp_path / "tables/by_question_rotating.csv").columns[1:])
    assert (shown[0], shown[-1], len(shown)) == ("step-1", "step-5", 4)
    terms = set(pd.read_csv(tmp_path / "tables/regression_rotating.csv").Term.str.rstrip("†"))
    assert "step-5" in terms and not {"step-1", "a_reworded"} & terms
    text = " ".join(ran.shown)
    assert "from 0.17 at step-1 to 0.83 at step-5" in text and "36 were the same request" in text
    assert "vpt compare" not in text and "sees the scene" not in text
    assert "24 of 48 trials got no reply" in text
    table = pd.read_csv(tmp_path / "tables/verdicts_rotating.csv")
    assert table.set_index("Model").Levels.filter(like="step-").is_unique
    assert "diagnosis" in (tmp_path / "methods.txt").read_text("utf-8")


def test_a_findings_line_can_be_pasted_into_the_notebook(study, run_notebook):
    ran = run_notebook(NOTEBOOKS / "12_my_models.ipynb", draw=[], results=str(study), only=["step-2000"])
    shown = eval(ran.names["verdicts"].findings[0][0]["pointer"], ran.names).selection
    assert set(shown.model) == {"step-2000"} and not shown.correct.any()

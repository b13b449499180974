"""Edits to the notebooks on collecting, diagnosis and the papers' claims."""

import numpy as np
import pytest

from tests.notebooks.reading import committed, titles
from vpt import load_results, tasks
from vpt.paths import NOTEBOOKS
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store

COLLECT, DIAGNOSIS, CLAIMS = (next(NOTEBOOKS.glob(f"{number}_*.ipynb")) for number in ("01", "07", "10"))


def test_the_demonstrations_replies_outlast_any_cell_that_is_run_again(run_notebook):
    ran = run_notebook(COLLECT, limit=8, variant="turned=on", task="rotating")
    for number in range(len(ran.cells) - 1):
        ran.run(number)
        assert ran.run(-1) == ran.outputs[-1]
    assert list(load_results(ran.names["folder"]).variant) == ["turned=on"] * 8


def test_the_diagnosis_of_a_selection(run_notebook, study):
    selection = "task == 'rotating' and (is_control or not 90 <= angle < 135)"
    edits = [("most = 2", "most = 1"), ("failed=True)", f"failed=True).query({selection!r})")]
    ran = run_notebook(DIAGNOSIS, edits, draw=["diagnosis_fit_rotating"], results=str(study), only="step-*")
    assert str(ran.names["gpt_4o"]) in committed(DIAGNOSIS)
    assert set(ran.names["verdicts"].model) == {"gpt-4o", "step-2000", "step-10000"}
    finding = ran.names["diagnosed"].findings[0][0]
    assert set(eval(finding["pointer"], ran.names).selection.model) == {"step-2000"}
    (compared,) = [text for text in ran.shown if text.startswith("Finding. Paired")]
    assert "step-2000" in compared and "step-10000" in compared

    axes = ran.axes("diagnosis_fit_rotating")
    yours = [ax for ax, title in zip(axes, titles(axes), strict=True) if title.startswith("step-")]
    assert {step for ax in yours for line in ax.lines for step in np.diff(line.get_xdata())} == {45}
    asked = (ran.names["calls"].model == "step-2000").sum()
    assert f"step-2000 ({asked:,} trials)" in ran.caption("diagnosis_fit_rotating")
    assert "step-2000" not in ran.caption("diagnosis_fit_avatar")


def test_the_verdict_on_each_claim(run_notebook):
    ran = run_notebook(CLAIMS, draw=[])
    by_paper = {"Prunty": "", "Leonard": ""}
    for claim in ran.names["claims"].itertuples():
        by_paper[claim.paper.split()[0]] += {True: "Y", False: "N", "partly": "p", None: "?"}[claim.holds]
    assert by_paper == {"Prunty": "NNYYpYpY?YYYpY?pYYNppp?Yp", "Leonard": "YYYpYYY??"}
    (table,) = [text for text in ran.shown if "Does not hold" in text]
    assert table in committed(CLAIMS)


@pytest.mark.parametrize(("count", "expected"), [(9, [None, None]), (10, [True, False])])
def test_ten_of_gpt_4os_replies_decide_a_claim(run_notebook, tmp_path, count, expected):
    def some(name, angle):
        made = map(tasks.make_trial, tasks.select("avatar", "paper", sets=name))
        return [trial for trial in made if trial.conditions["angle"] == angle][:count]

    with Store(tmp_path / "results", create=True) as store:
        for trial in some("front_behind", 0) + some("m_w_open", 90):
            store.add([Result(Run("gpt-4o", "measured", {}), trial, Reply(trial.target))])
            store.add([Result(Run("gpt-4o-mini", "measured", {}), trial, Reply("E"))])
    ran = run_notebook(CLAIMS, draw=[], results="results")
    assert list(ran.names["claims"].holds[-2:]) == expected

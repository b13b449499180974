"""`vpt.diagnose` and `vpt diagnose`: what they read, and the forms in which they give a verdict."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vpt
from benchmarks.verdicts import made
from tests.analysis.replies import (
    as_strategy,
    replies,
    trials,
)
from vpt import tasks
from vpt.cli import main
from vpt.report import Outputs
from vpt.report.page import render

OWN_TASK = Path(__file__).parents[2] / "examples" / "own_task.py"


def test_gpt_4o_is_egocentric_and_with_chain_of_thought_flips_when_faced(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["diagnose", "--published", "--json"]) == 0
    (verdict,) = json.loads(capsys.readouterr().out)
    assert {finding["name"]: finding["where"] for finding in verdict["findings"]} == {
        "egocentric": ["left_right", "six_nine", "m_w"],
        "flips_when_faced": ["left_right_cot"],
    }
    assert (verdict["source"], verdict["replies"], verdict["takes_perspective"]) == (
        "published",
        760,
        "partly",
    )
    cells = {(cell["question"], cell["condition"]): cell["accuracy"] for cell in verdict["cells"]}
    assert cells["Level 2: 6/9", "135°"] == 6 / 40
    assert ("Level 2: left/right with chain of thought", "90°") not in cells

    assert main(["diagnose"]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("GPT-4o, Avatar task (published") and "no results" in printed.err
    assert main(["diagnose", "--json"]) != 0 and not capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_csv_gives_the_verdicts_of_json_and_no_formula(tmp_path, capsys):
    chosen = {"task": "rotating", "sets": "test_2", "results": tmp_path}
    vpt.run("strategy:mirror", **chosen)
    vpt.run(lambda question: made(question.trial_id).target, name="=1+1", limit=48, **chosen)

    def printed(flag):
        assert main(["diagnose", "--results", str(tmp_path), flag]) == 0
        return capsys.readouterr().out

    sound, mirrors = sorted(json.loads(printed("--json")), key=lambda verdict: verdict["model"])
    rows = {row["model"]: row for row in csv.DictReader(printed("--csv").splitlines())}
    assert sorted(rows) == ["'=1+1", "strategy:mirror"]
    assert (rows["'=1+1"]["takes_perspective"], rows["'=1+1"]["finding"]) == (sound["takes_perspective"], "")
    row, (finding,) = rows["strategy:mirror"], mirrors["findings"]
    assert (row["finding"], row["where"].split("|")) == ("mirror", finding["where"])
    assert all(float(row[name]) == finding[name] for name in ("size", "lower", "upper"))
    assert all(row[name] == mirrors[name] for name in ("takes_perspective", "headline"))


@pytest.mark.parametrize(
    "change, sentence",
    [
        (lambda table: table[:1], "(measured, 1 reply) Takes the other's view: UNKNOWN."),
        (lambda table: table[table["set"] == "control_1"], "No test trial has a reply"),
        (lambda table: table.assign(scene="{}"), "errs most when the figure has turned 90° or more"),
        (lambda table: table.assign(scene='{"heading": "north"}', angle=np.nan), "Level 2: fail, 46%"),
        (lambda table: table.assign(task="theirs"), "errs most when the figure has turned 90° or more"),
        (lambda table: table.assign(set="mine_" + table["set"]), "answers from its own view"),
        (lambda table: table.assign(status="invalid", answer=None, correct=False), "UNKNOWN. It scores 0%"),
        (lambda table: table.assign(status="failed", correct=None), "120 of 120 trials got no reply"),
        (lambda table: table.assign(model="m\x1b[2J"), "m?[2J, Rotating Figure task"),
        (lambda table: table.assign(screen=True).set_axis([0] * 120), "do not quote these scores"),
    ],
)
def test_awkward_tables_get_a_sentence(change, sentence):
    asked = trials("rotating", sets="test_2", limit=80) + trials("rotating", sets="control_1", limit=40)
    verdicts = vpt.diagnose(change(replies(asked, as_strategy("egocentric"))))
    assert sentence in " ".join(str(verdicts).split())
    json.dumps(verdicts.to_dict("records"), allow_nan=False)


def test_people_are_one_model_and_no_code_is_shown():
    asked = trials("rotating", sets="test_2", limit=16)
    people = pd.concat(replies(asked, lambda t: t.target, f"human:5f3a{n}", "human") for n in range(24))
    verdicts = vpt.diagnose(people)
    assert verdicts[["model", "replies", "takes_perspective"]].to_numpy().tolist() == [["People", 384, "yes"]]
    assert "5f3a" not in str(verdicts) + verdicts.to_json()


def test_many_models_come_in_natural_order_and_globs_choose_among_them():
    asked = trials("rotating", sets="test_2", questions="spatial", limit=32)
    table = pd.concat(replies(asked, as_strategy("egocentric"), f"step-{n}") for n in (10000, 2000, 300))
    assert list(vpt.diagnose(table).model) == ["step-300", "step-2000", "step-10000"]
    assert list(vpt.diagnose(table, model=["*-3*", "step-2000"]).model) == ["step-300", "step-2000"]
    with pytest.raises(vpt.VptError, match=r"'gpt' matches no model\..* are: step-300"):
        vpt.diagnose(table, model="gpt")
    with pytest.raises(vpt.VptError, match="lacks the columns answer"):
        vpt.diagnose(table.drop(columns="answer"))
    with pytest.raises(vpt.VptError, match="results are empty"):
        vpt.diagnose(table[:0])


def test_the_report_lays_out_a_verdict_and_keeps_a_name_as_text(tmp_path):
    asked = trials("rotating", sets="test_2", questions="spatial", limit=32)
    Outputs(tmp_path, "Diagnosis").verdicts(vpt.diagnose(replies(asked, as_strategy("egocentric"), "<i>m")))
    page = render([tmp_path])
    assert "&lt;i&gt;m, Rotating Figure task (measured, 32 replies)" in page and "<i>m" not in page
    assert '<td class="word">Level 2: left or right</td>' in page and "test_2 spatial" in page


def test_a_task_of_ones_own_is_diagnosed_with_or_without_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "_loaded", {})
    vpt.run("strategy:egocentric", task=OWN_TASK, limit=144, results=tmp_path)
    said = str(vpt.diagnose(tmp_path))
    assert all(
        words in said for words in ("view: NO.", "from its own point of view", "Controls: 48 of 48 right")
    )
    tasks._loaded.clear()
    assert str(vpt.diagnose(tmp_path)) == said

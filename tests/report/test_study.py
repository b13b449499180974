"""`vpt report`, run once for real, and its parts."""

import inspect
import re
import shutil
import subprocess
from dataclasses import replace
from random import Random

import pandas as pd
import pytest
from PIL import Image

import vpt
import vpt.report.theme
from tests.make import make_results
from vpt import VptError, tasks
from vpt.cli import main
from vpt.report import ablations, checkpoints, own_trials
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store

ODD = r"<b>50% & $\input{x}_"
TRIALS = list(map(tasks.make_trial, tasks.select("rotating", sets="test_3", limit=48, seed=7)))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("results"), Random(0)
    hosted = {"api": "chat", "protocol": "tools", "temperature": 0.5, "base_url": "http://localhost:8123/v1"}
    runs = [Run(f"step-{n}", "measured", {"api": "python", "protocol": "direct"}) for n in (10000, 2000, 500)]
    runs += [Run(ODD, "measured", hosted), Run("strategy:guess", "simulated", {})]
    own = [replace(trial, trial_id=f"{trial.trial_id}-own", set="kitchen") for trial in TRIALS[:8]]
    with Store(folder, create=True) as store:
        for run in runs:
            version = "m-2026-01" if run.model == ODD else ""
            for trial in TRIALS + own:
                store.add([Result(run, trial, Reply(random.choice(trial.options), model_version=version))])
        further = list(map(tasks.make_trial, tasks.select("rotating", sets="test_3", limit=3, seed=8)))
        store.add([Result(runs[0], further[0], Reply(None))])
        store.add(Result(runs[0], trial, Reply("6"), screen=True) for trial in further[1:])
    imported = {"trial_id": [trial.trial_id for trial in TRIALS], "model": "theirs", "reply": "6"}
    pd.DataFrame(imported | {"prompt": "Which one?"}).to_csv(folder / "replies.csv")
    assert main(["import", str(folder / "replies.csv"), "--results", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def out(results, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    assert vpt.report(results, out=out, width="column", reference="step-2000") == out / "report.html"
    return out


def test_it_shows_only_the_users_models_at_a_columns_width(out, results):
    page = (out / "report.html").read_text("utf-8")
    assert "kitchen" in page and "&lt;b&gt;50%" in page and ODD not in page
    assert not re.search("guess \\(simulated|SmolVLM|GPT-4o|recovered", re.sub('base64,[^"]*', "", page))
    figures = {file.stem: Image.open(file).width / 300 * 25.4 for file in out.glob("*.png")}
    assert set(figures) == {"scorecard", "trend", "differences", "by_question_rotating", "by_angle_rotating"}
    assert list(figures.values()) == pytest.approx([85] * 5, abs=0.2)
    table, card = pd.read_csv(out / "tables/scorecard_rotating.csv"), vpt.score(results)[:5]
    assert list(table.Model) == [ODD, "step-500", "step-2000", "step-10000", "theirs"] == list(card.model)
    assert [float(cell.split()[0]) for cell in table.Accuracy] == pytest.approx(
        list(card.accuracy), abs=0.0051
    )
    for name in ("differences", "regression"):
        first_column = set(pd.read_csv(out / f"tables/{name}_rotating.csv").iloc[:, 0])
        assert "step-500" in first_column and "step-2000" not in first_column


def test_imported_replies_with_a_reworded_prompt_are_compared_with_the_reference(out):
    assert "theirs" in set(pd.read_csv(out / "tables/differences_rotating.csv").Model)
    text = (out / "methods.txt").read_text("utf-8")
    assert "The replies of theirs were collected outside vpt and imported. Their prompts were" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_it_compiles_in_two_columns_and_its_tables_need_no_package(out, tmp_path):
    folder = shutil.copytree(out, tmp_path / "paper")
    tables = "\n\n\\noindent".join(rf"\input{{tables/{file.name}}}" for file in folder.glob("tables/*.tex"))
    (folder / "bare.tex").write_text(
        rf"\documentclass[twocolumn]{{article}}\begin{{document}}\noindent{tables}\end{{document}}"
    )
    pdflatex = ["pdflatex", "-interaction=nonstopmode", "-draftmode"]
    for command in ([*pdflatex, "bare"], [*pdflatex, "report"], ["bibtex", "report"]):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0 and not re.search("Overfull|Warning--", done.stdout), done.stdout
    assert (folder / "report.bbl").read_text().count(r"\bibitem") == 4


def test_only_a_variant_is_an_ablation_of_the_plain_run_with_its_settings(tmp_path):
    turned = [f"{TRIALS[0].trial_id}--turned-on"]
    make_results(tmp_path, "m", TRIALS[:1])
    make_results(tmp_path, "m", TRIALS[:1], temperature=1, label="hot")
    make_results(tmp_path, "m", TRIALS[:1], prompts="outside", label="reworded")
    make_results(tmp_path, "m", turned, temperature=1, variant="turned=on", label="hot turned")
    make_results(tmp_path, "n", turned, variant="turned=on")
    assert ablations(own_trials(tmp_path)).to_dict("records") == [
        {"task": "rotating", "model": "hot turned", "plain": "hot"}
    ]
    assert ablations(own_trials(tmp_path, only="hot turned")).empty


def test_strategies_and_recordings_are_shown_only_when_asked_for(results, tmp_path):
    assert set(own_trials(results, only="*").source) == {"measured"}
    assert set(own_trials(results, only=["strategy:*", "step-500"]).model) == {"strategy:guess", "step-500"}
    vpt.run("strategy:guess", limit=1, results=tmp_path)
    with pytest.raises(VptError, match="only simulated"):
        own_trials(tmp_path)


@pytest.mark.parametrize(
    ("flags", "why"),
    [("--model stop-*", "matches no model"), ("--reference o3", "Unknown reference"), ("", "would be lost")],
)
def test_bad_input_is_refused_before_anything_is_written(flags, why, results, tmp_path, capsys):
    (tmp_path / "methods.tex").write_text("Mine.")
    assert main(["report", "--results", str(results), "--out", str(tmp_path), *flags.split()]) == 1
    assert why in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["Mine."]


def test_the_package_is_callable_and_keeps_its_names():
    assert callable(vpt.report) and callable(vpt.report.theme)
    assert {"results", "model", "out", "width"} <= set(inspect.signature(vpt.report).parameters)


def test_checkpoints_are_names_that_end_in_a_step():
    names = [f"qwen2.5-{size}b-step-{step}" for size in (3, 7) for step in (10000, 500, 2000)]
    found = checkpoints([*names, "qwen-3B", "qwen-7B", "qwen-72B", "step-5 (turned=on)"])
    assert found.groupby("series").step.agg(list).to_dict() == {
        f"qwen2.5-{size}b-step-N": [500, 2000, 10000] for size in (3, 7)
    }

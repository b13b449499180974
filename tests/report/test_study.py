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
import vpt.report.looks
from tests.make import make_results
from vpt import VptError, tasks
from vpt.cli import main
from vpt.report import ablations, checkpoints, own_trials, references
from vpt.report.methods import methods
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
    own = [replace(trial, trial_id=f"own-{n}", set="kitchen") for n, trial in enumerate(TRIALS[:8])]
    with Store(folder, create=True) as store:
        for run in runs:
            version = "m-2026-01" if run.model == ODD else ""
            for trial in TRIALS + own:
                store.add([Result(run, trial, Reply(random.choice(trial.options), model_version=version))])
        further = list(map(tasks.make_trial, tasks.select("rotating", sets="test_3", limit=3, seed=8)))
        store.add([Result(runs[0], further[0], Reply(None))])
        store.add(Result(runs[0], trial, Reply("6"), screen=True) for trial in further[1:])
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
    table, card = pd.read_csv(out / "tables/scorecard_rotating.csv"), vpt.score(results)[:4]
    assert list(table.Model) == [ODD, "step-500", "step-2000", "step-10000"] == list(card.model)
    assert [float(cell.split()[0]) for cell in table.Accuracy] == pytest.approx(
        list(card.accuracy), abs=0.0051
    )
    for name in ("differences", "regression"):
        first_column = set(pd.read_csv(out / f"tables/{name}_rotating.csv").iloc[:, 0])
        assert "step-500" in first_column and "step-2000" not in first_column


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


def test_the_methods_come_from_the_stored_settings(results):
    marked = methods(own_trials(results), "exact", paired=False)
    text = references.as_text(marked)
    for words in [
        "We tested 4 models",
        "Rotating Figure task (Prunty et al., 2026)",
        "each answered 56 test trials of 48 scenes (Test 3; kitchen)",
        "version 1 of the task, with seed 7.",
        "step-500, step-2000 and step-10000 through a Python function",
        "Chat Completions API, in a loop with think and submit tools, with temperature 0.5.",
        f"m-2026-01 for {ODD}",
        "exactly the right option",
        "1 trial that got no reply and 2 trials chosen to diagnose (kept for verdicts)",
    ]:
        assert words in text
    assert "localhost" not in text
    assert re.findall(r"@\w+\{(\w+)", references.bibtex(marked)) == ["vpt", "prunty2026", "wilson1927"]


def test_the_methods_say_which_model_a_label_stands_for(tmp_path):
    vpt.run(
        lambda _: "6", name="m", limit=1, sets="test_3", variant="turned=on", label="easy", results=tmp_path
    )
    text = methods(own_trials(tmp_path), "careful", paired=False)
    assert "“easy” is an arm of m." in text and "facing up (turned=on)" in text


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


def test_a_report_compares_each_arm_with_the_right_one_and_says_so(ablated, tmp_path):
    vpt.report(ablated, out=tmp_path, width="column")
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
    assert "50% of calls failed" in (tmp_path / "tables/verdicts_rotating.csv").read_text("utf-8")
    text = (tmp_path / "report.tex").read_text("utf-8")
    assert "from 0.17 at step-1 to 0.83 at step-5" in text and "36 were the same request" in text
    assert "vpt compare" not in text and "no kind of error was identified" in text
    assert "diagnosis" in (tmp_path / "methods.txt").read_text("utf-8")


def test_the_methods_say_what_an_ablation_changed_and_count_a_shared_reply_once(ablated):
    text = methods(own_trials(ablated), "careful", paired=True)
    for words in [
        "5 models in 6 arms",
        "Relative to step-5, the ablation a_reworded changed the prompt of 12 test trials.",
        "On 36 unchanged trials",
        "rotating.test_3.visuospatial reworded as “Which one?”",
        f"of {4 * 48 + 24 + 12} replies",
    ]:
        assert words in text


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
    assert callable(vpt.report) and vpt.report.looks.COLUMN == vpt.report.COLUMN
    assert {"results", "model", "out", "width"} <= set(inspect.signature(vpt.report).parameters)


def test_checkpoints_are_names_that_end_in_a_step():
    names = [f"qwen2.5-{size}b-step-{step}" for size in (3, 7) for step in (10000, 500, 2000)]
    found = checkpoints([*names, "qwen-3B", "qwen-7B", "qwen-72B", "step-5 (turned=on)"])
    assert found.groupby("series").step.agg(list).to_dict() == {
        f"qwen2.5-{size}b-step-N": [500, 2000, 10000] for size in (3, 7)
    }

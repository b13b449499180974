"""The methods paragraph states what is stored, and nothing private."""

import re
from dataclasses import replace

import pandas as pd
import pytest

import vpt
from tests.make import make_results
from vpt import tasks
from vpt.cli import main
from vpt.report import Outputs, own_trials
from vpt.results.reply import Reply
from vpt.results.run import Result, Run
from vpt.results.store import Store

TRIALS = list(map(tasks.make_trial, tasks.select("rotating", sets="test_3", limit=8, seed=7)))
FUNCTION = {"api": "python", "protocol": "direct"}


@pytest.fixture
def methods(tmp_path):
    def write(scoring="careful", only=None):
        trials = own_trials(tmp_path, scoring, only)
        Outputs(tmp_path / "out", "Study").methods(trials, scoring, paired=True)
        return (tmp_path / "out/methods.txt").read_text("utf-8")

    return write


def test_they_come_from_the_stored_settings(tmp_path, methods):
    own = [replace(trial, trial_id=f"{trial.trial_id}-own", set="kitchen") for trial in TRIALS[:2]]
    for step in (10000, 500):
        make_results(tmp_path, f"step-{step}", TRIALS + own, **FUNCTION)
    hosted = {"api": "chat", "protocol": "tools", "temperature": 0.5}
    prompts = {"rotating.test_3.visuospatial": "Which one?"}
    make_results(tmp_path, "m_1", TRIALS, Reply("Hm.", model_version="m-2026"), prompts=prompts, **hosted)
    further = list(map(tasks.make_trial, tasks.select("rotating", sets="test_3", limit=3, seed=8)))
    with Store(tmp_path) as store:
        run = Run("step-500", "measured", FUNCTION)
        store.add([Result(run, further[0], Reply(None))])
        store.add(Result(run, trial, Reply(trial.target), screen=True) for trial in further[1:])
    text = methods("exact")
    for words in [
        "We tested 3 models with vpt",
        "In the Rotating Figure task (Prunty et al., 2026), m_1 answered 8 test trials of 8 scenes (Test 3)",
        "step-500 and step-10000 each answered 10 test trials of 8 scenes (Test 3; kitchen)",
        "from version 1 of the task, with seed 7.",
        "We asked step-500 and step-10000 through a Python function, in one call a trial.",
        "Chat Completions API, in a loop with think and submit tools, with temperature 0.5.",
        "The prompt rotating.test_3.visuospatial was reworded as “Which one?”.",
        "m-2026 for m_1",
        "exactly the right option; one that named no option counted as wrong (8 of 30 replies)",
        "We excluded 1 trial that got no reply and 2 trials chosen to diagnose (kept for verdicts).",
    ]:
        assert words in text
    latex, bibtex = ((tmp_path / "out" / name).read_text() for name in ("methods.tex", "references.bib"))
    cited = re.findall(r"~\\cite\{(\w+)\}", latex)
    assert cited == ["vpt", "prunty2026", "wilson1927", "bonett2012"] and r"m\_1" in latex
    assert set(cited) <= set(re.findall(r"@\w+\{(\w+)", bibtex)) and vpt.__version__ in bibtex


def test_each_run_is_given_only_its_own_trials_and_settings(tmp_path, methods):
    make_results(tmp_path, "a", [*TRIALS, *tasks.select("rotating", sets="control_1", limit=2)], **FUNCTION)
    make_results(tmp_path, "b", TRIALS, **FUNCTION)
    make_results(tmp_path, "b", tasks.select("director", limit=1), **FUNCTION, temperature=1, label="b")
    text = methods()
    assert re.findall(r", (\w) answered[^.]* control trials", text) == ["a"]
    assert "We asked b (Director task) through a Python function, in one call a trial, with temp" in text


def test_they_say_which_model_a_label_stands_for(tmp_path, methods):
    options = {"limit": 1, "sets": "test_3", "variant": "turned=on", "label": "easy"}
    vpt.run(lambda _: "6", name="m", results=tmp_path, **options)
    text = methods()
    assert "“easy” is a run of m." in text and "facing up (turned=on)" in text


def test_a_copied_reply_is_counted_once(tmp_path, methods):
    make_results(tmp_path, "m", TRIALS, **FUNCTION)
    with Store(tmp_path) as store:
        run = Run("m", "measured", FUNCTION, variant="steps=on", label="steps")
        for n, trial in enumerate(TRIALS):
            varied = replace(trial, trial_id=f"{trial.trial_id}--steps-on")
            store.add([Result(run, varied, Reply(trial.target), copied=n < 5)])
    text = methods()
    assert "1 model in 2 runs" in text and "of 11 replies" in text and "On 5 unchanged trials" in text
    assert "of 8 replies" in methods(only="steps")


def test_imported_replies_are_said_to_be_imported(tmp_path, methods):
    replies = pd.DataFrame({"trial_id": [trial.trial_id for trial in TRIALS], "model": "m", "reply": "6"})
    pd.concat([replies, replies.assign(model="n", prompt="Which one?")]).to_csv(tmp_path / "replies.csv")
    assert main(["import", str(tmp_path / "replies.csv"), "--results", str(tmp_path)]) == 0
    text = methods()
    assert "The replies of m were collected outside vpt and imported. The replies of n" in text
    assert text.count("Their prompts were reworded.") == 1 and not re.search("We asked|harness", text)


@pytest.mark.parametrize(
    "private",
    [
        "/home/secret/model",
        "~/secret/model",
        r"C:\Users\secret\model",
        "loaded from /secret",
        "http://secret/v1",
        "secret:8000",
        "secret.lab.org",
        "10.0.0.7 secret",
    ],
)
def test_no_address_or_path_is_given(private, tmp_path, methods):
    options = {"base_url": "http://secret/v1", "server": "secret", "adapter": private, "top_p": 0.9}
    options |= {"extra_body": {"lora": [private]}, "harness": private, "label": "mine"}
    make_results(tmp_path, f"local:{private}", TRIALS[:1], Reply("6", model_version=private), **options)
    text = methods()
    assert "secret" not in text and "top_p 0.9" in text

"""Training data, the reward, and TRL's real trainers."""

import json
import re
import runpy
from pathlib import Path

import pandas as pd
import pytest

import vpt
from tests import tiny_models
from vpt import tasks
from vpt.cli import main

EXAMPLE = Path(__file__).parents[1] / "examples/train.py"


def written(folder, flags, *more):
    assert main(["stimuli", "--format", "trl", "--out", str(folder), *flags.split(), *more]) == 0
    return [json.loads(line) for line in (folder / "metadata.jsonl").read_text("utf-8").splitlines()]


def test_a_row_is_its_trial_as_messages(tmp_path):
    rows = written(tmp_path / "rows", "--task rotating --set test_3 --seed 1 --seed 2 --limit 4")
    assert [row["trial_id"].split("-")[3] for row in rows] == ["s1", "s2", "s1", "s2"]
    for row in rows:
        trial = tasks.make_trial(row["trial_id"])
        assert [message["content"] for message in row["prompt"]] == [trial.system, trial.prompt]
        assert row["completion"] == [{"role": "assistant", "content": trial.target}]
        assert (tmp_path / "rows" / row["file_name"]).read_bytes() == tasks.picture(trial)


@pytest.mark.parametrize("variant", [[], ["--variant", "mirrored=on"], ["--variant", "look=other"]])
def test_no_scene_of_the_test_seed_is_trained_on(variant, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "picture", lambda trial: b"")  # for speed
    rows = written(tmp_path, "--set control_2 --question visual --preset paper", *variant)
    tested = {
        tasks.make_trial(key).row()["scene"] for key in tasks.select("rotating", "paper", sets="control_2")
    }
    plain = {tasks.make_trial(row["trial_id"].partition("--")[0]).row()["scene"] for row in rows}
    assert 2700 < len(rows) < 2950 and tested.isdisjoint([*plain, *(row["scene"] for row in rows)])


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        ("--seed 1 --seed 0", "Seed 0 is the tests'"),
        ("--task avatar --preset smoke", "No trial is left"),
        ("--task rotating --no-images", "needs the pictures"),
        ("--set test_3 --where dispraity<45", "dispraity"),
        ("--set test_3 --where angle", "not true or false"),
        ("--set test_3 --where angle>400", "No trial passes"),
    ],
)
def test_what_cannot_be_trained_on_is_refused_and_nothing_is_left(flags, why, tmp_path, capsys):
    assert main(["stimuli", "--format", "trl", "--out", str(tmp_path / "rows"), *flags.split()]) == 1
    assert why in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_folder_of_rows_is_neither_overwritten_nor_asked(tmp_path, capsys):
    rows = written(tmp_path, "--set test_3 --limit 1")
    assert main(["stimuli", "--format", "trl", "--set", "test_2", "--out", str(tmp_path)]) == 1
    assert "is not empty" in capsys.readouterr().err and len(list(tmp_path.iterdir())) == len(rows) + 1
    with pytest.raises(vpt.VptError, match="training data"):
        vpt.run("strategy:guess", stimuli=tmp_path, results=tmp_path / "results")


def test_where_and_seeds_choose_the_trials_of_other_commands(tmp_path, capsys):
    flags = ["--task", "rotating", "--task", "director", "--seed", "4", "--seed", "5", "--limit", "20"]
    assert main(["stimuli", *flags, "--where", "disparity < 45", "--no-images", "--out", str(tmp_path)]) == 0
    table = pd.read_csv(tmp_path / "metadata.csv")
    assert len(table) == 20 and (table.disparity < 45).all()
    assert main(["run", "--model", "strategy:guess", *flags, "--results", str(tmp_path)]) == 0
    assert list(vpt.score(tmp_path, by="set").seeds[0]) == [4, 5]
    with pytest.raises(SystemExit):
        main(["experiment", "--seed", "1", "--seed", "2", "--out", str(tmp_path / "site")])
    assert "takes one --seed" in capsys.readouterr().err


def test_only_a_plain_right_answer_is_rewarded():
    right = ["LEFT", " left.", "It is on their left.", "I could turn it. I see it on my right.\nAnswer: LEFT"]
    right += [[{"role": "assistant", "content": "LEFT"}], [{"content": [{"type": "text", "text": "LEFT"}]}]]
    wrong = ["RIGHT", "", "LEFT or RIGHT", "LEFT RIGHT", "LEFT\nRIGHT", "Answer: RIGHT\nAnswer: LEFT", []]
    wrong += ["Maybe LEFT", "It could be LEFT", "Probably LEFT", "Either LEFT or RIGHT, but I'd guess LEFT"]
    count = len(right + wrong)
    found = vpt.reward(right + wrong, ["LEFT"] * count, ["LEFT|RIGHT"] * count, trainer_state=None)
    assert found == [1] * len(right) + [0] * len(wrong)


@pytest.mark.parametrize("variant", [None, "steps=on", "wording=2", "wording=3", "wording=4"])
def test_an_echoed_prompt_earns_nothing_whatever_the_answer(variant):
    for key in tasks.select(["rotating", "director"], limit=18, variant=variant):
        trial = tasks.make_trial(key)
        for echo in (trial.prompt, trial.system, f"{trial.system}\n{trial.prompt}"):
            asked = {"target": trial.options, "options": [trial.options] * len(trial.options)}
            assert not any(vpt.reward([echo] * len(trial.options), **asked)), echo


@tiny_models.needs_torch
@pytest.mark.parametrize("trainer", ["sft", "grpo"])
def test_trls_trainers_take_the_rows_and_vpt_asks_what_they_save(trainer, tiny, tmp_path, monkeypatch):
    trl = pytest.importorskip("trl", reason="needs `make setup EXTRAS=train`")
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    written(tmp_path / "rows", "--task rotating --set test_1 --set test_3 --limit 8 --variant steps=on")
    rewards, reward, config = [], vpt.reward, trl.GRPOConfig

    def watched(**given):
        rewards.extend(found := reward(**given))
        return found

    monkeypatch.setattr(vpt, "reward", watched)
    monkeypatch.setattr(trl, "GRPOConfig", lambda **given: config(**given | {"max_completion_length": 4}))
    flags = ["--model", str(tiny), "--steps", "2", *["--grpo"] * (trainer == "grpo")]
    runpy.run_path(str(EXAMPLE))["main"]([str(tmp_path / "rows"), str(tmp_path / "tuned"), *flags])
    assert len(rewards) == 8 * (trainer == "grpo")
    if trainer == "sft":
        for folder in (tiny, tmp_path / "tuned"):
            vpt.run(f"local:{folder}", task="rotating", limit=1, protocol="likelihood", results=tmp_path)
        assert vpt.load_results(tmp_path).option_mass.nunique() == 2


@tiny_models.needs_torch
def test_the_examples_shortcuts_change_no_loss(tiny, tmp_path, monkeypatch, capsys):
    utils = pytest.importorskip("trl.trainer.utils", reason="needs `make setup EXTRAS=train`")
    monkeypatch.setattr(utils, "_use_triton", utils._use_triton)  # to put it back
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    written(tmp_path / "rows", "--set test_1 --limit 4")  # two pictures, each asked twice
    arguments = [str(tmp_path / "rows"), str(tmp_path / "tuned"), "--model", str(tiny), "--steps", "2"]
    for flags in ([], ["--shortcuts"]):
        runpy.run_path(str(EXAMPLE))["main"]([*arguments, *flags])
    plain, short = map(float, re.findall(r"'train_loss': '([\d.]+)'", capsys.readouterr().out))
    assert short == pytest.approx(plain, rel=1e-3)

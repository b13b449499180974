"""examples/own_task.py through every command, and again once the file has gone."""

import base64
import io
import math
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import vpt
from tests.experiment.player import Player
from tests.server import Server, messages
from vpt import tasks
from vpt.cli import main
from vpt.explorer import Catalogue, Explorer

INKS = {"RED": (217, 33, 33), "GREEN": (26, 156, 53), "BLUE": (31, 79, 224), "YELLOW": (245, 196, 0)}
HAIR = (84, 51, 28)


def look(picture, prompt, egocentric=False):
    """Answers from the pixels alone."""
    pixels = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"))[::3, ::3]

    def middle(ink):
        rows, columns = np.nonzero((pixels == ink).all(axis=2))
        return np.array([columns.mean(), rows.mean()])

    discs, head = {name: middle(ink) for name, ink in INKS.items()}, middle(HAIR)
    if "nearest" in prompt:
        return min(discs, key=lambda name: math.dist(discs[name], head))
    ahead_x, ahead_y = (0, -1) if egocentric else np.mean(list(discs.values()), axis=0) - head
    rightward = {name: place @ (-ahead_y, ahead_x) for name, place in discs.items()}
    return (min if "left" in prompt else max)(rightward, key=rightward.get)


def sees_from_its_own_side(body):
    text, image = messages(body)[-1]["content"]
    return look(base64.b64decode(image["image_url"]["url"].partition(",")[2]), text["text"], egocentric=True)


@pytest.fixture
def command(task_file, capsys):
    """Runs a command as a new process would, with no task loaded, and gives what it printed."""

    def run(line, status=0):
        tasks._loaded.clear()
        assert main(line.split()) == status, capsys.readouterr().err
        tasks._loaded.clear()
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_the_key_and_the_strategy_agree_with_the_pixels(task_file):
    task = tasks.load(task_file)
    for trial in map(tasks.make_trial, tasks.select("table", limit=48)):
        assert look(tasks.picture(trial), trial.prompt) == trial.target
        assert (look(tasks.picture(trial), trial.prompt, egocentric=True),) == tasks.predict(
            trial, "egocentric"
        )
    task.other_view(trial, None).picture.save(their_view := io.BytesIO(), "PNG")
    assert look(their_view.getvalue(), trial.prompt, egocentric=True) == trial.target


def test_results_are_collected_and_still_open_when_the_file_has_gone(task_file, command):
    assert "24 trials" in command("stimuli --task own.py --preset smoke --out stimuli")
    assert "72 of 72" in command("run --task own.py --limit 72 --model strategy:egocentric")
    with Server(sees_from_its_own_side) as server:
        ask = f"run --task own.py --model m --base-url {server.url}"
        assert "72 of 72" in command(f"{ask} --limit 72")
        assert "24 were already stored" in command(f"{ask} --stimuli stimuli")
        assert len(server.calls) == 72
    asked = pd.read_csv("stimuli/metadata.csv")
    asked[["trial_id"]].assign(reply=asked.target).to_csv("replies.csv", index=False)
    assert "--task FILE.py" in command("import replies.csv --model other", status=1)
    assert "24 added" in command("import replies.csv --model other --task own.py")
    verdicts = command("diagnose --task own.py")
    assert verdicts.count("Controls: 24 of 24 right.") == 2
    assert len(re.findall(r"- It answers from its own point of view: (9\d|100)%", verdicts)) == 2
    tasks.load(task_file)
    with_file = vpt.load_results("results")
    shown = Explorer(with_file, model="m", error="egocentric")
    assert len(shown.selection) == 36
    assert shown.card.value.count("<img") == 2 and "From the person&#39;s side" in shown.card.value

    task_file.unlink()
    Path("export.csv").write_text(command("export"), newline="")
    assert "168 added" in command("import export.csv --results copy")
    for source in ("results", "export.csv", "copy"):
        pd.testing.assert_frame_equal(vpt.load_results(source), with_file)
    table = vpt.load_results("copy")
    design = table[["set", "is_control", "level", "chance"]].drop_duplicates().fillna("")
    assert design.to_numpy().tolist() == [["nearest", True, "", 0.25], ["sides", False, "Level 2", 0.25]]
    accuracy = table[~table.is_control].groupby("model").correct.mean()
    assert accuracy.to_dict() == {"m": 0.25, "other": 1, "strategy:egocentric": 0.25}
    assert tasks.strategies("table", table) == ("perspective", "egocentric", "guess")
    for row in table[table.model == "m"].to_dict("records"):
        assert tasks.predict(tasks.Trial.from_row(row), "egocentric") == (row["answer"],)

    assert command("diagnose --results copy") == verdicts.replace("('results'", "('copy'")
    wrong = Catalogue(table).select(model="m", outcome="wrong")
    assert wrong.error_kind.tolist() == ["egocentric"] * 36
    assert "is not loaded" in Explorer(table, model="m", error="egocentric").card.value

    said = command("run --stimuli stimuli --model strategy:egocentric --results later")
    assert said.splitlines()[3].split()[:2] == ["table", "0.250"]  # its controls are not counted
    assert vpt.load_results("later").is_control.sum() == 8
    assert "Cannot read own.py" in command("run --task own.py --model strategy:guess", status=1)


def test_a_person_takes_it(task_file, command, context, jspsych):
    options = f"--limit 6 --practice 1 --fixation-ms 0 --deadline-ms 0 --jspsych {jspsych}"
    assert "table: 6 trials" in command(f"experiment --task own.py --out site {options}")
    player = Player(context, "site")
    player.open(f"{Path('site/index.html').resolve().as_uri()}?participant=p1")
    assert "round table" in player.press("I agree", "instructions")["text"]
    while player.screen["name"] != "end":
        if player.screen["name"] == "stimulus":
            player.answer(look(player.picture(), player.screen["question"]))
        else:
            player.go_on()
    player.save("p1.json")
    assert not player.errors
    assert "--task FILE.py" in command("import p1.json", status=1)
    assert "6 added" in command("import p1.json --task own.py")
    task_file.unlink()
    table = vpt.load_results("results")
    assert table.correct.all() and set(table.participant) == {"p1"} and table.is_control.sum() == 2


def test_inspect_asks_it(task_file, command, tmp_path, monkeypatch):
    inspect_ai = pytest.importorskip("inspect_ai", reason="needs the `inspect` extra")
    monkeypatch.setenv("LOOPBACK_API_KEY", "none")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    options = {"task_args": {"file": "own.py", "limit": 6}, "display": "none", "max_retries": 0}
    with Server(sees_from_its_own_side) as server:
        options["model_base_url"] = server.url
        with ThreadPoolExecutor() as pool:  # a browser's event loop may be running in this thread
            [log] = pool.submit(inspect_ai.eval, "vpt/own", "openai-api/loopback/m", **options).result()
    assert log.status == "success", log.error
    task_file.unlink()
    assert "6 added" in command("import logs")
    table = vpt.load_results("results")
    assert table.correct.tolist() == (table.is_control | (table.disparity < 45)).tolist()
    assert table.correct.sum() == 4

"""A task of the user's own: with its file, with the file edited, and without it."""

import subprocess
import sys

import pytest

import vpt
from tests.explorer.test_probes import click
from vpt import tasks
from vpt.explorer import Explorer, load
from vpt.paths import NOTEBOOKS

MORE = """
from dataclasses import replace
from vpt.tasks import Breakdown, Probe

def turn(trial, degrees, prompts):
    heading = (trial.scene["heading"] + degrees) % 360
    return replace(trial, scene=trial.scene | {"heading": heading}, conditions={"angle": heading}), "Turned"

def recolour(trial, colour, prompts):
    discs = trial.scene["discs"] | {trial.question: colour}
    return replace(trial, scene=trial.scene | {"discs": discs}, target=colour), f"Made {colour}"

def with_seat(key, prompts):
    trial = make(key, prompts)
    return replace(trial, conditions=trial.conditions | {"seat": key.number % 4})

TASK = replace(
    TASK,
    name="seats",
    make=with_seat,
    breakdown=Breakdown(conditions={"seat": (3, 2, 1, 0)}, axis=("seat",)),
    probes=(
        Probe("Turn", lambda trial: range(-180, 181, 90), turn),
        Probe("Recolour", lambda trial: {colour.lower(): colour for colour in COLOURS}, recolour),
    ),
)
"""
EXAMPLE = NOTEBOOKS.parent / "examples/own_task.py"


@pytest.fixture
def seats(tmp_path):
    """The example with a condition and two probes, and the egocentric strategy's results on it."""
    (file := tmp_path / "seats.py").write_text(EXAMPLE.read_text() + MORE)
    vpt.run("strategy:egocentric", task=str(file), preset="smoke", results=tmp_path)
    return file, vpt.load_results(tmp_path)


def test_the_example_is_simulated_and_drawn_from_both_sides():
    explorer = Explorer(load(task_file=EXAMPLE), task="table", model="strategy:egocentric", outcome="wrong")
    assert set(explorer.selection.set) == {"sides"} and explorer.card.value.count("<img") == 2
    assert "As if it answers from its own point of view" in explorer.card.value
    assert "declares no probe" in explorer.probe.note.value


def test_a_declared_condition_is_a_menu_and_the_curves_axis(seats):
    explorer = Explorer(seats[1], set="sides")
    assert [label for label, _ in explorer.menus.each["seat"].options] == ["any", "3", "2", "1", "0"]
    next(button for button in explorer.plot.children[1:] if button.tooltip.endswith(", 2")).click()
    assert set(explorer.selection.seat) == {2} and "0 of 4 right" in explorer.drawing.value


def test_declared_probes_change_one_thing_at_a_time_and_are_asked(seats, tmp_path):
    explorer = Explorer(seats[1], out=tmp_path, set="sides", seat="0", outcome="right")
    slider, menu = explorer.probe.controls.children
    menu.value = "red"
    assert "Made RED" in explorer.probe.cards.value
    slider.value = 180
    assert menu.label == "Nothing yet" and "Made RED" not in explorer.probe.cards.value
    click(explorer.probe.ask)
    assert "vpt-wrong" in explorer.probe.cards.value and explorer.probe.cards.value.count("<img") == 2


def test_a_file_that_now_draws_otherwise_shows_no_picture_and_offers_no_probe(seats, tmp_path):
    file, table = seats
    file.write_text(file.read_text().replace("#e6d5b8", "#000000"))
    tasks.load(file)
    explorer = Explorer(table, out=tmp_path)
    explorer.probe.controls.children[0].value = 90
    assert "<img" not in explorer.card.value and "no longer draws" in explorer.card.value
    assert "no longer draws" in explorer.probe.note.value and not explorer.probe.ask.children


def test_results_open_when_the_file_has_gone(tmp_path):
    (file := tmp_path / "gone.py").write_text(EXAMPLE.read_text().replace('name="table"', 'name="gone"'))
    command = ["run", "--task", file, "--model", "strategy:egocentric", "--preset", "smoke"]
    subprocess.run([sys.executable, "-m", "vpt", *command, "--results", tmp_path], check=True)
    file.unlink()
    explorer = Explorer(vpt.load_results(tmp_path), error="egocentric")
    assert "set `task_file`" in explorer.card.value and "As if it answers from its own" in explorer.card.value
    assert "Click a point" in explorer.drawing.value and not explorer.probe.controls.children

import json

import pytest

import vpt
from tests.server import Server, error
from vpt import tasks
from vpt.errors import VptError
from vpt.explorer import Catalogue, Explorer, probes
from vpt.explorer.pictures import views


def rows(table, **filters):
    catalogue = Catalogue(table)
    return [catalogue.row(number) for number in catalogue.find({"model": "strategy:guess", **filters})]


@pytest.fixture
def asked(tmp_path):
    """A server that has answered one trial, and the explorer on that trial."""
    with Server() as server:
        vpt.run("m", task="rotating", sets="test_2", limit=1, base_url=server.url, results=tmp_path)
        server.calls.clear()
        yield server, Explorer(vpt.load_results(tmp_path), out=tmp_path)


def test_half_a_turn_faces_the_opposite_wall_and_keeps_left_and_right(table):
    opposite = {"TOP": "BOTTOM", "BOTTOM": "TOP", "LEFT": "RIGHT", "RIGHT": "LEFT"}
    for row in rows(table, set="control_2", question="spatial"):
        assert probes.turn(row, 180).trial.target == opposite[row["target"]]
    for row in rows(table, set="test_2") + rows(table, set="left_right"):
        turned = probes.turn(row, -180).row()
        assert (turned["target"], turned["prompt"]) == (row["target"], row["prompt"])
        assert turned["angle"] == pytest.approx((row["angle"] + 180) % 360)


def test_swapping_my_and_your_moves_only_horizontal_answers(table):
    for row in rows(table, task="director", question="image"):
        swapped = probes.change_shelf(row, probes.SWAP).trial
        assert set(swapped.prompt.split()) ^ set(row["prompt"].split()) == {"my", "your"}
        assert (swapped.target != row["target"]) == (row["adjective"] == "horizontal")


def test_opening_the_back_of_a_better_match_makes_it_the_answer(table):
    row = rows(table, adjective="size", visual="different")[0]
    (hidden,) = tasks.predict(tasks.make_trial(row["trial_id"]), "ignores_occlusion")
    change = probes.shelf_changes(row)[f"Open the back of {hidden}"]
    assert probes.change_shelf(row, change).trial.target == hidden != row["target"]


def test_a_probe_keeps_the_wording_of_its_run(table):
    row = rows(table, task="director", question="image", view="director")[0]
    reworded = row | {"prompt": row["prompt"].replace("Please pick", "Fetch")}
    with pytest.raises(VptError, match="wording"):
        probes.change_shelf(reworded, probes.SWAP)
    settings = json.dumps({"prompts": {"director.request": "Fetch the {item}, from {view} point of view."}})
    swapped = probes.change_shelf(reworded | {"settings": settings}, probes.SWAP)
    assert swapped.trial.prompt == reworded["prompt"].replace(" my ", " your ")


def test_people_and_outside_stimuli_are_not_asked_again(table):
    people = Explorer(table[:1].assign(source="human"))
    people.probe.turn.value = 90
    assert not people.probe.slot.children and "cannot be asked again" in people.probe.note.value
    outside = Explorer(table[:1].assign(stimuli="theirs"))
    assert outside.probe.turn.layout.display == "none" and "cannot redraw" in outside.probe.note.value


def test_a_probe_is_paid_for_once_and_stays_out_of_the_results(asked, tmp_path):
    server, explorer = asked
    for degrees in (90, 0, 90):
        explorer.probe.turn.value = degrees
        for button in explorer.probe.slot.children:
            assert button.description == f"Ask m at {server.url} (may cost money)"
            button.click()
            assert "vpt-reply" in explorer.probe.preview.value
    assert len(server.calls) == len(vpt.load_results(tmp_path)) == 1
    stored = Catalogue(vpt.load_results(tmp_path / "probes")).row(0)
    assert views(stored)[0].file == tasks.picture(probes.turn(explorer.catalogue.row(0), 90).trial)


def test_a_click_that_arrives_after_another_change_asks_nothing(asked):
    server, explorer = asked
    explorer.probe.turn.value = 90
    (stale,) = explorer.probe.slot.children
    explorer.probe.turn.value = 45
    stale.click()
    assert not server.calls


def test_a_refusal_is_shown_and_a_second_click_does_not_repeat_it(asked):
    server, explorer = asked
    server.respond = lambda body: error(400, "<b>no</b>")
    explorer.probe.turn.value = 90
    for _ in range(2):
        explorer.probe.slot.children[0].click()
    assert len(server.calls) == 1 and "&lt;b&gt;no" in explorer.probe.note.value

import json
import threading

import pytest

import vpt
from tests.server import Say, Server, error, think
from vpt import tasks
from vpt.errors import VptError
from vpt.explorer import Catalogue, Explorer, probes
from vpt.explorer.card import views
from vpt.query import providers
from vpt.query.budget import Budget
from vpt.query.faults import Stopped
from vpt.query.service import Service

SWAP = 'Swap "my" and "your"'


def rows(table, **filters):
    catalogue = Catalogue(table)
    return [catalogue.row(number) for number in catalogue.find({"model": "strategy:guess", **filters})]


def change(row, choice):
    return probes.changed(row, tasks.get(row["task"]).probes[0], choice)


def turn(explorer, degrees):
    explorer.probe.controls.children[0].value = degrees


def click(slot):
    """Clicks the slot's button, and waits for the reply."""
    before = set(threading.enumerate())
    slot.children[0].click()
    for thread in set(threading.enumerate()) - before:
        if thread.name == "probe":
            thread.join()


def reopened(folder, **filters):
    return Explorer(vpt.load_results(folder), out=folder, **filters)


@pytest.fixture
def asked(tmp_path):
    """A server that has answered one trial, and the explorer on that trial."""
    with Server() as server:
        options = {"base_url": server.url, "max_tokens": 77, "results": tmp_path}
        vpt.run("m", task="rotating", sets="test_2", limit=1, **options)
        server.calls.clear()
        yield server, reopened(tmp_path)


def test_half_a_turn_faces_the_opposite_wall_and_keeps_left_and_right(table):
    opposite = {"TOP": "BOTTOM", "BOTTOM": "TOP", "LEFT": "RIGHT", "RIGHT": "LEFT"}
    for row in rows(table, set="control_2", question="spatial"):
        assert change(row, 180).trial.target == opposite[row["target"]]
    for row in rows(table, set="test_2") + rows(table, set="left_right"):
        turned = change(row, -180).row()
        assert (turned["target"], turned["prompt"]) == (row["target"], row["prompt"])
        assert turned["angle"] == pytest.approx((row["angle"] + 180) % 360)


def test_swapping_my_and_your_moves_only_horizontal_answers(table):
    for row in rows(table, task="director", question="image"):
        swapped = change(row, SWAP).trial
        assert set(swapped.prompt.split()) ^ set(row["prompt"].split()) == {"my", "your"}
        assert (swapped.target != row["target"]) == (row["adjective"] == "horizontal")


def test_opening_the_back_of_a_better_match_makes_it_the_answer(table):
    row = rows(table, adjective="size", visual="different")[0]
    (hidden,) = tasks.predict(tasks.make_trial(row["trial_id"]), "ignores_occlusion")
    assert change(row, f"Open the back of {hidden}").trial.target == hidden != row["target"]


def test_a_probe_keeps_the_wording_of_its_run(table):
    row = rows(table, task="director", question="image", view="director")[0]
    reworded = row | {"prompt": row["prompt"].replace("Please pick", "Fetch")}
    with pytest.raises(VptError, match="wording"):
        change(reworded, SWAP)
    settings = json.dumps({"prompts": {"director.request": "Fetch the {item}, from {view} point of view."}})
    swapped = change(reworded | {"settings": settings}, SWAP)
    assert swapped.trial.prompt == reworded["prompt"].replace(" my ", " your ")


def test_people_and_outside_stimuli_are_not_asked_again(table):
    people = Explorer(table[:1].assign(source="human"))
    turn(people, 90)
    assert not people.probe.ask.children and "cannot be asked again" in people.probe.note.value
    outside = Explorer(table[:1].assign(stimuli="theirs"))
    assert not outside.probe.controls.children and "cannot redraw" in outside.probe.note.value


def test_a_probe_is_measured_only_once_it_is_asked_and_stays_out_of_the_results(asked, tmp_path):
    server, explorer = asked
    turn(explorer, 90)
    assert "not asked yet" in explorer.probe.cards.value and "measured" not in explorer.probe.cards.value
    assert explorer.probe.ask.children[0].description == f"Ask m at {server.url} (may cost money)"
    click(explorer.probe.ask)
    assert "measured" in explorer.probe.cards.value and "not asked yet" not in explorer.probe.cards.value
    assert len(server.calls) == len(vpt.load_results(tmp_path)) == 1
    stored = Catalogue(vpt.load_results(tmp_path / "probes")).row(0)
    assert views(stored)[0].file == tasks.picture(change(explorer.catalogue.row(0), 90).trial)


def test_stored_probes_show_after_a_restart_and_are_not_offered_again(asked, tmp_path):
    server, explorer = asked
    turn(explorer, 90)
    click(explorer.probe.ask)
    again = reopened(tmp_path)
    assert again.probe.cards.value == explorer.probe.cards.value and "vpt-reply" in again.probe.cards.value
    turn(again, 90)
    assert again.probe.cards.value == explorer.probe.cards.value and not again.probe.ask.children
    turn(again, 45)
    assert again.probe.cards.value.count("The figure turned to") == 2 and len(server.calls) == 1


def test_a_probe_stored_without_its_words_is_shown_and_not_offered_again(asked, tmp_path):
    _, explorer = asked
    probe = change(explorer.catalogue.row(0), 90)
    del probe.trial.conditions["change"]
    probe.ask(tmp_path / "probes")
    again = reopened(tmp_path)
    turn(again, 90)
    assert "An earlier probe" in again.probe.cards.value and not again.probe.ask.children


def test_a_probe_of_another_run_is_marked_and_does_not_stand_in(asked, tmp_path):
    server, explorer = asked
    turn(explorer, 90)
    click(explorer.probe.ask)
    vpt.run(
        "m", task="rotating", sets="test_2", limit=1, base_url=server.url, temperature=1, results=tmp_path
    )
    warmer = reopened(tmp_path, model="m (temperature=1.0)")
    turn(warmer, 90)
    assert "with a different temperature" in warmer.probe.cards.value and warmer.probe.ask.children


def test_a_probe_has_its_runs_token_limit_and_can_be_given_more(asked, tmp_path):
    server, explorer = asked
    server.respond = lambda body: Say("Let me", finish="length") if body["max_tokens"] < 300 else "RIGHT"
    turn(explorer, 90)
    click(explorer.probe.ask)
    explorer = reopened(tmp_path)
    turn(explorer, 90)
    assert "truncated" in explorer.probe.cards.value
    assert explorer.probe.ask_again.children[0].description.startswith("Allow 308 tokens")
    click(explorer.probe.ask_again)
    assert [call["max_tokens"] for call in server.calls] == [77, 308]
    assert "truncated" not in explorer.probe.cards.value and not explorer.probe.ask_again.children


def test_a_failed_call_takes_its_runs_token_limit(asked, tmp_path):
    server, _ = asked
    server.respond = lambda body: error(400, "no")
    vpt.run(
        "m", task="rotating", sets="test_2", limit=2, base_url=server.url, max_tokens=77, results=tmp_path
    )
    server.respond = lambda body: "LEFT"
    explorer = reopened(tmp_path, outcome="failed")
    turn(explorer, 90)
    click(explorer.probe.ask)
    assert server.calls[-1]["max_tokens"] == 77 and "vpt-reply" in explorer.probe.cards.value


@pytest.mark.parametrize(
    ("late", "is_kept"), [("LEFT", True), (think("Hm"), False), (error(500, "no"), False)]
)
def test_after_cancelling_no_call_is_made_and_a_late_reply_is_kept(asked, late, is_kept):
    server, explorer = asked
    arrived, released = threading.Event(), threading.Event()
    server.respond = lambda body: arrived.set() or (released.wait() and late)
    turn(explorer, 90)
    explorer.probe.ask.children[0].click()
    thread = explorer.probe.asking
    assert arrived.wait(60)
    turn(explorer, 45)
    assert not explorer.probe.ask.children and "Asking m" in explorer.probe.note.value
    explorer.probe.cancel.children[0].click()
    assert "Cancelled" in explorer.probe.note.value and explorer.probe.ask.children
    released.set()
    thread.join()
    assert len(server.calls) == 1 and ("vpt-reply" in explorer.probe.cards.value) == is_kept


@pytest.mark.parametrize(("task", "choice"), [("rotating", 90), ("director", SWAP)])
def test_the_next_trial_starts_unchanged(table, tmp_path, task, choice):
    explorer = Explorer(table, out=tmp_path, task=task)
    (control,) = explorer.probe.controls.children
    control.value = choice
    assert explorer.probe.ask.children
    explorer.next.click()
    assert not (control.value or explorer.probe.cards.value or explorer.probe.ask.children)


def test_a_stop_while_the_client_is_being_made_sends_nothing(asked, tmp_path, monkeypatch):
    server, explorer = asked
    budget = Budget()
    monkeypatch.setattr(Service, "require_key", lambda _: budget.stop())  # the first step in making one
    with pytest.raises(Stopped):
        change(explorer.catalogue.row(0), 90).ask(tmp_path / "probes", budget=budget)
    assert not server.calls


def test_a_click_that_arrives_after_another_change_asks_nothing(asked):
    _, explorer = asked
    turn(explorer, 90)
    (stale,) = explorer.probe.ask.children
    turn(explorer, 45)
    stale.click()
    assert explorer.probe.asking is None and "Asking" not in explorer.probe.note.value


def test_a_refusal_is_shown_and_a_second_click_does_not_repeat_it(asked):
    server, explorer = asked
    server.respond = lambda body: error(400, "<b>no</b>")
    turn(explorer, 90)
    (button,) = explorer.probe.ask.children
    click(explorer.probe.ask)
    button.click()
    assert explorer.probe.asking is None and not explorer.probe.ask.children
    assert len(server.calls) == 1 and "&lt;b&gt;no" in explorer.probe.note.value
    server.respond = lambda body: "LEFT"
    click(explorer.probe.ask_again)
    assert "vpt-reply" in explorer.probe.cards.value


def test_a_key_goes_only_to_an_address_that_this_user_gave(asked, monkeypatch):
    server, explorer = asked
    monkeypatch.setenv("OPENAI_API_KEY", "sk-mine-0123456789")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: mine-too")
    server.respond = lambda body: error(401, "Who are you?")
    turn(explorer, 90)
    assert "without your key" in explorer.probe.ask.children[0].description
    click(explorer.probe.ask)
    assert "mine" not in str(server.headers[-1].values())
    assert f"set OPENAI_BASE_URL to {server.url}" in explorer.probe.note.value
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    turn(explorer, 45)
    click(explorer.probe.ask)
    assert server.headers[-1]["authorization"] == "Bearer sk-mine-0123456789"


def test_a_providers_key_goes_only_to_its_own_address(asked, tmp_path, monkeypatch):
    server, explorer = asked
    monkeypatch.setenv("ANTHROPIC_API_KEY", "mine-0123456789")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    row = explorer.catalogue.row(0) | {"model_name": "anthropic:c"}
    change(row, 90).ask(tmp_path / "probes")
    assert server.headers[-1]["authorization"] == "Bearer none"
    known = providers.providers()
    monkeypatch.setitem(known, "anthropic", known["anthropic"]._replace(base_url=server.url))
    change(row, 45).ask(tmp_path / "probes")
    assert server.headers[-1]["authorization"] == "Bearer mine-0123456789"


@pytest.mark.parametrize(
    ("model", "settings"),
    [("anthropic/claude-5", {"harness": "inspect"}), ("my-model", {}), ("Qwen/Qwen3-VL", {"api": "chat"})],
)
def test_openai_is_not_offered_for_anothers_model(asked, tmp_path, monkeypatch, model, settings):
    server, explorer = asked
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    row = explorer.catalogue.row(0) | {"model_name": model, "settings": json.dumps(settings)}
    with pytest.raises(VptError, match="do not say where"):
        change(row, 90).ask(tmp_path / "probes")
    assert server.url in probes.destination(row | {"model_name": "gpt-4o"})
    assert not server.calls


def test_a_probe_leaves_out_the_setting_that_its_run_left_out(asked, tmp_path):
    server, explorer = asked
    row = explorer.catalogue.row(0) | {"model_name": "gpt-4o"}  # whose paper sets top_p
    probe = change(row, 90)
    probe.ask(tmp_path / "probes")
    assert "top_p" not in server.calls[-1]
    assert probe.is_answered_by(probes.read_stored(tmp_path / "probes", "careful")[0])

"""A finding's pointer opens exactly its run's trials."""

from random import Random

import pytest

import vpt
from tests.make import make_results
from vpt import tasks
from vpt.explorer import Explorer, load
from vpt.results.export import export
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store

SETS = {"rotating": "test_2", "director": "explained", "avatar": None}


def following(strategy):
    return lambda trial: tasks.sample(trial, strategy)


def when_side_on(reply):
    return lambda trial: reply(trial) if 45 <= trial.conditions["angle"] % 180 <= 135 else trial.target


# A task, a responder, its finding, and a query for the trials behind that.
SIDE_ON = "(45 <= angle <= 135 or 225 <= angle <= 315)"
CASES = {
    "own view": ("rotating", following("egocentric"), "egocentric", "answer != target"),
    "mirrors": ("rotating", following("mirror"), "mirror", "answer != target"),
    "guesses side-on": (
        "rotating",
        when_side_on(lambda trial: Random(f"guess {trial.trial_id}").choice(trial.options)),
        "guess",
        f"answer != target and {SIDE_ON}",
    ),
    "own view of the room": ("avatar", following("egocentric"), "egocentric", "answer != target"),
    "silent side-on": ("avatar", when_side_on(lambda _: "Hm."), "declines", "reply == 'Hm.'"),
    "sees all": ("director", following("ignores_occlusion"), "ignores_occlusion", "answer != target"),
    "own sides": ("director", following("ignores_reversal"), "ignores_reversal", "answer != target"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    for model, (task, reply, _, _) in CASES.items():
        make_results(folder, model, tasks.select(task, sets=SETS[task], limit=192), reply)
    with Store(folder) as store:  # as 0.1.0 stored them: a verdict leaves these out
        hard = map(tasks.make_trial, tasks.select("rotating", sets="test_2", seed=1, limit=24))
        run = Run("own view", "measured", {})
        store.add(Result(run, trial, Reply(tasks.sample(trial, "egocentric")), True) for trial in hard)
    return folder


def opened(finding):
    return eval(finding["pointer"], {"vpt": vpt})


@pytest.mark.parametrize("model", CASES)
def test_a_pointer_opens_all_the_errors_of_its_finding_and_no_others(results, model):
    task, _, name, query = CASES[model]
    (finding,) = vpt.diagnose(results, model=model).findings[0]
    expected = vpt.load_results(results).query(
        f"model == @model and not screen and not is_control and {query}"
    )
    asked = expected.set if task == "avatar" else expected.set + " " + expected.question
    expected = expected[asked.isin(finding["where"])]
    shown = opened(finding).selection
    assert finding["name"] == name and len(expected) > 10
    assert sorted(zip(shown.model, shown.trial_id, strict=True)) == sorted(
        (model, i) for i in expected.trial_id
    )
    assert task == "director" or (shown.angle.between(1, 179).any() and (shown.angle > 180).any())


def test_a_pointers_filters_show_in_the_menus_and_can_be_changed(results, tmp_path):
    export(results, tmp_path / "all.csv")
    both = {"where": ["test_2 visual"], "angle": "45-135,225-315"}
    explorer = Explorer(tmp_path / "all.csv", model="mirrors", task="rotating", outcome="wrong", **both)
    explorer.menus.each["outcome"].value = "right"
    assert set(explorer.selection.question) == {"visual"} and explorer.selection.eval(SIDE_ON).all()
    assert [explorer.menus.each[facet].label for facet in both] == ["test_2 visual", "45°–135°, 225°–315°"]
    explorer.menus.each["where"].label = "any"
    explorer.menus.each["angle"].label = "90°"
    assert set(explorer.selection.question) == {"visual", "spatial"}
    assert explorer.selection.angle.between(90, 120).all()
    with pytest.raises(vpt.VptError, match="test_2 spatial"):
        explorer.choose(where=["test_9"])


def test_no_simulation_is_added_under_the_name_of_a_users_run(tmp_path):
    vpt.run("strategy:egocentric", task="rotating", preset="smoke", results=tmp_path)
    stored = vpt.load_results(tmp_path)
    for table in (load(tmp_path), Explorer(tmp_path).catalogue.table):
        assert sorted(table[table.model == "strategy:egocentric"].trial_id) == sorted(stored.trial_id)


def test_a_column_of_a_task_that_is_not_loaded_can_be_a_filter(table):
    rows = table[table.task == "rotating"].assign(task="mine", seat=lambda rows: rows.index % 3 * 1.0)
    explorer = Explorer(rows, seat="2.0")
    assert list(explorer.selection.trial_id) == list(rows[rows.seat == 2].trial_id)

from dataclasses import replace

import numpy as np
import pytest

import vpt
from tests.notebooks.reading import heights, titles
from vpt import tasks
from vpt.analysis import avatar_counts, avatar_times
from vpt.paths import NOTEBOOKS
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store

CODE = "5f3a9c-prolific"
AVATAR, PEOPLE = NOTEBOOKS / "06_avatar.ipynb", NOTEBOOKS / "08_people.ipynb"


def made(names, kind):
    items = names["outputs"].items.values()
    return {item.get("name") or item["text"]: item for item in items if item["kind"] == kind}


def trials_of(task, limit, sets=None):
    return [tasks.make_trial(key) for key in tasks.select(task, limit=limit, sets=sets)]


def sittings(trials, people=4):
    """Everyone is right, and takes 2 ms for each degree."""
    random = np.random.default_rng(0)
    for person in range(people):
        sitting = Run(f"human:{CODE}-{9 - person}", "human", {})
        for trial in trials:
            ms = 600 + 50 * person + 2 * trial.conditions.get("disparity", 0) + random.normal(0, 9)
            yield Result(sitting, trial, Reply(trial.target, seconds=ms / 1000))


def first_option(trials, **settings):
    return [
        Result(Run("a model", "measured", **settings), trial, Reply(trial.options[0])) for trial in trials
    ]


def stored(folder, results):
    with Store(folder, create=True) as store:
        store.add(results)
    return folder


def test_published_angles_are_turned_clockwise():
    counts = avatar_counts().set_index(["set", "target", "angle"]).correct
    assert len(counts) == 80
    # The paper's Level 1 fails at its 315 degrees, and it has 2 of 10 for "right" at its 90.
    assert (counts["front_behind", "FRONT", 45], counts["front_behind", "FRONT", 315]) == (0, 10)
    assert (counts["left_right", "RIGHT", 270], counts["left_right", "RIGHT", 90]) == (2, 0)
    assert avatar_times().set_index(["set", "angle"]).rt_ms["six_nine", 225] == pytest.approx(951)


def test_the_papers_figures_show_the_paper_alone_and_at_its_angles(run_notebook):
    ran = run_notebook(AVATAR, draw=["leonard_fig02", "leonard_fig03", "leonard_fig04"])
    assert [len(stack) for stack in ran.figures.values()] == [1, 2, 1]
    (level_1,) = ran.axes("leonard_fig02")
    assert heights(level_1)["#d55e00"] == [0, 1, 1, 1, 1, 1, 1, 0]  # the paper: it fails at 0° and 315°
    assert not any("left out" in text for text in ran.shown)
    shortcuts = ran.names["expected"].groupby("model").accuracy.agg(list)
    assert shortcuts["strategy:egocentric"] == [1, 1, 0.5, 0, 0, 0, 0.5, 1]
    assert shortcuts["strategy:mirror"] == [1, 1, 0.5, 1, 1, 1, 0.5, 1]


def test_a_users_runs_join_at_the_papers_angles(run_notebook, tmp_path):
    trials = trials_of("avatar", 16, "left_right")
    facing_left = [t for t in trials if t.conditions["angle"] == 270]
    own_set = [replace(t, set="mine", trial_id=f"mine-{n}") for n, t in enumerate(trials)]
    no_angle = [replace(trials[0], set="flat", trial_id="flat-1", target="LEFT", conditions={})]
    results = [*first_option(facing_left), *first_option([*trials, *own_set, *no_angle], stimuli="snaps")]
    said = {0: "m", 90: " **E**.", 270: "'E'", 180: ""}
    for trial in trials_of("avatar", 16, "m_w_open"):
        reply = Reply(said.get(trial.conditions["angle"], trial.target))
        results.append(Result(Run("open", "measured", {}), trial, reply))
    slow = Run(f"human:{CODE}-wrong", "human", {})
    results += [Result(slow, t, Reply("RIGHT", seconds=99)) for t in trials if t.target == "LEFT"]
    ran = run_notebook(AVATAR, draw=[], results=stored(tmp_path, [*results, *sittings(trials)]))
    names = ran.names

    (yours, _), times = names["measured"](["left_right"]), names["your_times"]
    assert len(times) == 8 and times.rt_ms.max() < 1200  # wrong answers are not timed
    assert set(yours.model) == {"a model", "a model (stimuli=snaps)", "People"}
    assert list(yours.query("model == 'a model'").anticlockwise) == [90]
    assert "mine" in set(names["mapped"].set)
    assert any("1 trial of flat" in note for note in made(names, "note"))
    tally = names["tally"].droplevel(["model", "set_title"])
    assert set(tally.index) == {"E", "M", "W", "m", "(empty)"} and list(tally.loc["E"]) == [0, 0, 4, 0, 0]
    assert CODE not in repr(ran.outputs)


def test_a_users_avatar_run_has_the_intervals_of_its_score(run_notebook, tmp_path):
    results = stored(tmp_path, first_option(trials_of("avatar", 160, "left_right")))
    curve, _ = run_notebook(AVATAR, draw=[], results=results).names["measured"](["left_right"])
    table = vpt.load_results(results)
    cells = [table[-table.angle % 360 == angle] for angle in curve.anticlockwise]
    for point, trials in zip(curve.itertuples(), cells, strict=True):
        (scored,) = vpt.score(trials).itertuples()
        assert (point.lower, point.upper) == pytest.approx((scored.lower, scored.upper))


def test_participants_are_analysed_beside_a_model(run_notebook, tmp_path):
    trials = trials_of("avatar", 16, "left_right")
    trials += [trial for trial in trials_of("director", 8) if trial.file_name]
    people = list(sittings(trials))
    for person in range(4):
        late, early = person * len(trials) + person, person * len(trials) + person + 4
        people[late] = people[late]._replace(reply=Reply(None, ending="timeout"))
        people[early] = people[early]._replace(reply=Reply("LEFT", seconds=0.25))
    results = stored(tmp_path, [*first_option(trials), *people])
    ran = run_notebook(PEOPLE, results=results, fastest_ms=300)
    names = ran.names

    assert names["trials"].outcome.value_counts()[["time-out", "anticipation", "kept"]].tolist() == [4, 4, 72]
    assert names["slopes"].slope.item() == pytest.approx(2, abs=0.1)
    assert names["compared"].loc[0, ["trials", "model accuracy", "people accuracy"]].tolist() == [16, 0.5, 1]
    assert set(ran.figures) == {"people_published", "people_avatar", "people_director_explained"}
    assert [len(heights(ax)) for ax in ran.axes("people_avatar")] == [2, 1]  # a model has no times
    assert names["trials"].groupby("number").participant.first()[1] == f"{CODE}-9"


def test_people_on_a_users_own_tasks_are_drawn_and_no_file_has_their_codes(run_notebook, tmp_path):
    ours = trials_of("avatar", 16, "left_right")
    turning = [replace(t, task="turning", set="mine", trial_id=f"t-{n}") for n, t in enumerate(ours)]
    still = [replace(t, task="still/life", trial_id=f"s-{n}", conditions={}) for n, t in enumerate(ours[:4])]
    results = stored(tmp_path / "results", [*sittings(turning + still), *first_option(still)])
    ran = run_notebook(PEOPLE, results=results, out=tmp_path / "out")
    names = ran.names

    assert list(ran.figures) == ["people_published", "people_turning", "people_still/life_left_right"]
    assert titles(ran.axes("people_turning"))[0].startswith("mine") and CODE not in repr(ran.outputs)
    assert names["slopes"][["task", "level"]].to_numpy().tolist() == [["turning", "mine"]]
    assert [row[1] for row in made(names, "table")["people_participants"]["cells"][1:5]] == list("1234")
    for file in (tmp_path / "out").rglob("*.*"):
        assert CODE.encode() not in file.read_bytes() + file.name.encode()


def test_people_who_took_a_variant_are_a_group_of_their_own(run_notebook, tmp_path):
    plain = trials_of("rotating", 16, "test_2")
    turned = map(tasks.make_trial, tasks.select("rotating", limit=16, sets="test_2", variant="turned=on"))
    run = Run.from_settings(f"human:{CODE}", "human", {"variant": "turned=on"})
    theirs = [Result(run, trial, Reply(trial.target, seconds=0.7)) for trial in turned]
    results = stored(tmp_path, [*sittings(plain), *theirs])
    assert any(
        "People (turned=on) took" in text for text in run_notebook(PEOPLE, draw=[], results=results).shown
    )
    ran = run_notebook(PEOPLE, draw=[], results=results, group="People (turned=on)")
    assert sorted(ran.names["shown"].angle) == sorted(trial.conditions["angle"] for trial in plain)

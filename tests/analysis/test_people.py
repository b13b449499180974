import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.regression.mixed_linear_model import MixedLM

from vpt import tasks
from vpt.analysis import people, published
from vpt.paths import NOTEBOOKS
from vpt.query.reply import Reply
from vpt.results.store import Result, Run, Store
from vpt.results.table import results_table

TRIALS = [tasks.make_trial(key) for key in tasks.select("avatar", limit=8, sets="left_right")]


def simulate(participants, slope, spread=0.6, trials=48, seed=0):
    random, rows = np.random.default_rng(seed), []
    for person in range(participants):
        disparity = random.uniform(0, 180, trials)
        line = random.normal(700, 100) + random.normal(slope, spread) * disparity
        times = line + random.normal(0, 60, trials) + random.exponential(100, trials)
        rows.append(pd.DataFrame({"participant": f"s{person}", "disparity": disparity, "rt_ms": times}))
    return pd.concat(rows, ignore_index=True).assign(task="rotating", level="Level 2")


def own_slopes(trials):
    return [np.polyfit(rows.disparity, rows.rt_ms, 1)[0] for _, rows in trials.groupby("participant")]


def test_leonard_et_als_trials_give_their_published_means(shared):
    theirs = pd.read_csv(shared("outside/leonard/human_trials.csv"))
    results = []
    for row in theirs.itertuples():
        keys = tasks.select("avatar", limit=1, sets=row.task)
        trial = tasks.task_module("avatar").turn_figure(
            tasks.make_trial(keys[0]), -row.angle
        )  # anticlockwise
        # Their file has no answers, and their means take every trial that has a time.
        reply = Reply(None, ending="timeout") if np.isnan(row.rt_s) else Reply(trial.target, seconds=row.rt_s)
        results.append(Result(Run(f"human:{row.participant}", "human", {}), trial, reply))
    marked = people.mark(people.human_trials(results_table(results)))
    assert marked.outcome.value_counts()[["kept", "time-out"]].tolist() == [1151, 1]

    ours = people.response_times(marked[marked.outcome == "kept"], ["set", "angle"]).set_index(
        ["set", "angle"]
    )
    printed = published.read("leonard_human_rt")
    assert len(ours) == len(printed) == 24
    for row in printed.itertuples():
        cell = ours.loc[row.task, -row.angle % 360]
        assert cell.rt_ms == pytest.approx(1000 * row.mean_rt_s, abs=0.5)
        assert cell.participants == row.participants


def test_each_trial_has_one_outcome_and_the_rule_can_change():
    replies = [Reply("LEFT", seconds=seconds) for seconds in (0.199, 0.2, 0.9, 2.5)]
    replies += [Reply(None, ending="timeout"), Reply("LEFT", seconds=0.1, transcript='{"showings": 2}')]
    runs = [Run("human:a", "human", {"sitting": sitting}) for sitting in "111222"]
    results = [*map(Result, runs, TRIALS, replies), Result(Run("m", "measured", {}), TRIALS[0], replies[0])]
    trials = people.human_trials(results_table(results))
    assert people.count_outcomes(people.mark(trials)).to_dict("records") == [
        {"task": "avatar", "participants": 1, "trials": 6, "time-out": 1, "seen twice": 1}
        | {"anticipation": 1, "too slow": 0, "kept": 3}
    ]
    assert list(people.mark(trials, 0, 2000).outcome[:4]) == ["kept", "kept", "kept", "too slow"]
    assert people.mixed_settings(trials) == []
    hurried = Result(Run("human:b", "human", {"sitting": "3", "deadline_ms": 900}), TRIALS[0], replies[0])
    assert people.mixed_settings(people.human_trials(results_table([*results, hurried]))) == ["avatar"]


def test_a_mean_weighs_people_equally():
    trials = pd.DataFrame({"angle": 0, "participant": list("aaabc"), "rt_ms": [400, 500, 600, 900, 1600]})
    row = people.response_times(trials, ["angle"]).iloc[0]
    means = [500, 900, 1600]
    assert row.rt_ms == 1000
    assert (row.lower, row.upper) == pytest.approx(stats.t.interval(0.95, 2, 1000, stats.sem(means)))


def test_slopes_recover_known_values():
    flat, rising = simulate(24, 0, spread=0.3).assign(level="Level 1"), simulate(24, 2.5, seed=1)
    table = people.slopes(pd.concat([flat, rising]))
    assert list(table.method) == [people.MIXED] * 2 and list(table.trials) == [24 * 48] * 2
    for row, truth, trials in zip(table.itertuples(), (0, 2.5), (flat, rising), strict=True):
        assert row.lower < truth < row.upper and abs(row.slope - truth) < 0.3
        two_stage = stats.ttest_1samp(own_slopes(trials), 0).confidence_interval()
        assert (row.lower, row.upper) == pytest.approx(two_stage, abs=0.04)


def test_too_little_data_is_flagged():
    one = simulate(1, 2)
    row = people.slopes(one).iloc[0]
    assert row.method.startswith("one participant") and row.slope == pytest.approx(own_slopes(one)[0])
    for few in (one[:2], simulate(3, 2).assign(disparity=90.0)):
        row = people.slopes(few).iloc[0]
        assert row.method.startswith("too few") and np.isnan(row.slope)
    assert people.slopes(one[:0]).empty


def test_a_fit_that_does_not_converge_is_flagged(monkeypatch):
    fit = MixedLM.fit
    monkeypatch.setattr(MixedLM, "fit", lambda model, **_: fit(model, method="nm", maxiter=1))
    trials = simulate(4, 2)
    row = people.slopes(trials).iloc[0]
    assert "did not converge" in row.method and row.slope == pytest.approx(np.mean(own_slopes(trials)))


def test_people_and_a_model_are_compared_on_the_trials_that_both_answered():
    def answers(name, source, trials, right):
        for trial, is_right in zip(trials, right, strict=True):
            (text,) = (option for option in trial.options if (option == trial.target) == is_right)
            yield Result(Run(name, source, {}), trial, Reply(text))

    table = results_table(
        [
            *answers("human:a", "human", TRIALS[:4], [0, 0, 1, 1]),
            *answers("human:b", "human", TRIALS[:4], [0, 0, 1, 0]),
            *answers("near", "measured", TRIALS[2:6], [1, 0, 1, 1]),
            *answers("apart", "measured", TRIALS[6:], [1, 1]),
        ]
    )
    compared = people.beside(people.human_trials(table), table[table.source != "human"])
    assert compared[["model", "trials", "model accuracy", "people accuracy"]].to_numpy().tolist() == [
        ["near", 2, 0.5, 0.75]
    ]


def test_the_notebook_analyses_participants_beside_a_model(tmp_path, monkeypatch):
    trials = [tasks.make_trial(key) for key in tasks.select("avatar", limit=16, sets="left_right")]
    trials += [tasks.make_trial(key) for key in tasks.select("director", limit=8) if key.question == "image"]
    random = np.random.default_rng(0)
    results = [Result(Run("a model", "measured", {}), trial, Reply(trial.options[0])) for trial in trials]
    for person in range(4):
        run = Run(f"human:simulated {person}", "human", {})
        times = [
            600 + 50 * person + 2 * t.conditions.get("disparity", 0) + random.normal(0, 9) for t in trials
        ]
        replies = [Reply(trial.target, seconds=ms / 1000) for trial, ms in zip(trials, times, strict=True)]
        replies[person], replies[4 + person] = Reply(None, ending="timeout"), Reply("LEFT", seconds=0.25)
        results += [Result(run, trial, reply) for trial, reply in zip(trials, replies, strict=True)]
    with Store(tmp_path, create=True) as store:
        store.add(results)

    monkeypatch.setattr("vpt.analysis.data.recorded", lambda *_: [])
    names = {}
    for cell in nbformat.read(NOTEBOOKS / "08_people.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
        if "parameters" in cell.metadata.get("tags", []):
            names |= {"results": tmp_path, "fastest_ms": 300}
    assert names["trials"].outcome.value_counts()[["time-out", "anticipation", "kept"]].tolist() == [4, 4, 72]
    assert names["slopes"].slope.item() == pytest.approx(2, abs=0.1)
    assert names["compared"].loc[0, ["trials", "model accuracy", "people accuracy"]].tolist() == [16, 0.5, 1]
    figures = {item["name"] for item in names["outputs"].items.values() if item["kind"] == "figure"}
    assert figures == {"people_published", "people_avatar", "people_director_explained"}

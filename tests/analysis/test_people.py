import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.regression.mixed_linear_model import MixedLM

from vpt import VptError, tasks
from vpt.analysis import avatar_times, beside_people, people_trials, response_times, time_slopes
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table
from vpt.tasks.avatar import scene as avatar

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
        trial = avatar.turn_figure(tasks.make_trial(keys[0]), -row.angle)  # anticlockwise
        # Their file has no answers, and their means take every trial that has a time.
        reply = Reply(None, ending="timeout") if np.isnan(row.rt_s) else Reply(trial.target, seconds=row.rt_s)
        results.append(Result(Run(f"human:{row.participant}", "human", {}), trial, reply))
    marked = people_trials(results_table(results))
    assert marked.outcome.value_counts()[["kept", "time-out"]].tolist() == [1151, 1]

    ours = response_times(marked[marked.outcome == "kept"], ["set", "angle"]).set_index(["set", "angle"])
    printed = avatar_times()
    assert len(ours) == len(printed) == 24
    for row in printed.itertuples():
        cell = ours.loc[row.set, row.angle]
        assert cell.rt_ms == pytest.approx(row.rt_ms, abs=0.5)
        assert cell.participants == row.participants


def test_each_trial_has_one_outcome_and_the_rule_can_change():
    replies = [Reply("LEFT", seconds=seconds) for seconds in (0.199, 0.2, 0.9, 2.5)]
    replies += [Reply(None, ending="timeout"), Reply("LEFT", seconds=0.1, transcript='{"showings": 2}')]
    runs = [Run("human:a", "human", {"sitting": sitting}) for sitting in "111222"]
    results = [*map(Result, runs, TRIALS, replies), Result(Run("m", "measured", {}), TRIALS[0], replies[0])]
    trials = people_trials(results_table(results))
    assert list(trials.outcome) == ["anticipation", "kept", "kept", "kept", "time-out", "seen twice"]
    assert set(trials.number) == {1} and trials.setup.nunique() == 1
    assert list(people_trials(results_table(results), 0, 2000).outcome[:4]) == [*["kept"] * 3, "too slow"]
    hurried = Result(Run("human:b", "human", {"sitting": "3", "deadline_ms": 900}), TRIALS[0], replies[0])
    assert people_trials(results_table([*results, hurried])).setup.nunique() == 2


def test_a_mean_weighs_people_equally():
    trials = pd.DataFrame({"angle": 0, "participant": list("aaabc"), "rt_ms": [400, 500, 600, 900, 1600]})
    row = response_times(trials, ["angle"]).iloc[0]
    means = [500, 900, 1600]
    assert row.rt_ms == 1000
    assert (row.lower, row.upper) == pytest.approx(stats.t.interval(0.95, 2, 1000, stats.sem(means)))


def test_slopes_recover_known_values():
    flat, rising = simulate(24, 0, spread=0.3).assign(level="Level 1"), simulate(24, 2.5, seed=1)
    table = time_slopes(pd.concat([flat, rising]))
    assert list(table.method) == ["mixed model"] * 2 and list(table.trials) == [24 * 48] * 2
    for row, truth, trials in zip(table.itertuples(), (0, 2.5), (flat, rising), strict=True):
        assert row.lower < truth < row.upper and abs(row.slope - truth) < 0.3
        two_stage = stats.ttest_1samp(own_slopes(trials), 0).confidence_interval()
        assert (row.lower, row.upper) == pytest.approx(two_stage, abs=0.04)


def test_too_little_data_is_flagged():
    one = simulate(1, 2)
    row = time_slopes(one).iloc[0]
    assert row.method.startswith("one participant") and row.slope == pytest.approx(own_slopes(one)[0])
    for few in (one[:2], simulate(3, 2).assign(disparity=90.0)):
        row = time_slopes(few).iloc[0]
        assert row.method.startswith("too few") and np.isnan(row.slope)
    assert time_slopes(one[:0]).empty


def test_a_fit_that_does_not_converge_is_flagged(monkeypatch):
    fit = MixedLM.fit
    monkeypatch.setattr(MixedLM, "fit", lambda model, **_: fit(model, method="nm", maxiter=1))
    trials = simulate(4, 2)
    row = time_slopes(trials).iloc[0]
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
    compared = beside_people(people_trials(table), table[table.source != "human"])
    assert compared[["model", "trials", "model accuracy", "people accuracy"]].to_numpy().tolist() == [
        ["near", 2, 0.5, 0.75]
    ]


def test_a_trial_on_other_stimuli_is_another_trial():
    asked = [Run("human:a", "human", {}), Run("m", "measured", stimuli="snaps")]
    table = results_table(Result(run, TRIALS[0], Reply("LEFT")) for run in asked)
    assert beside_people(people_trials(table), table[table.source != "human"]).empty


@pytest.mark.parametrize("formula", ["rt_ms ~ C(level)", "rt_ms ~ disparity + nothing", "rt_ms ~"])
def test_a_formula_with_no_slope_is_refused(formula):
    with pytest.raises(VptError, match=r"formula|Add the term"):
        time_slopes(simulate(2, 1), formula=formula)

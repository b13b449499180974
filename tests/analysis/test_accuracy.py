from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import binomtest, chi2

import vpt
from vpt import VptError, tasks
from vpt.analysis import bin_middles, bin_names, expected, gather
from vpt.analysis.accuracy import pictures, wilson
from vpt.analysis.papers.leonard import avatar_counts, avatar_replies
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store
from vpt.results.table import results_table

pytestmark = pytest.mark.filterwarnings("error")


def answered(run, keys, text=None):
    return [Result(run, trial, Reply(text or trial.target)) for trial in map(tasks.make_trial, keys)]


def test_intervals_are_wilsons():
    counts = pd.DataFrame({"model": list("abcd"), "correct": [0, 3, 1, 740], "total": [3, 3, 8, 764]})
    for row in vpt.accuracy(counts).itertuples():
        assert (row.lower, row.upper) == pytest.approx(
            binomtest(row.correct, row.total).proportion_ci(method="wilson")
        )


@pytest.mark.parametrize("right", [7, 20])
def test_repeating_a_picture_adds_no_precision(right):
    once = pd.DataFrame({"model": "m", "picture": range(20), "correct": np.arange(20) < right})
    repeated = vpt.accuracy(pd.concat([once] * 5), cluster="picture")
    assert repeated["total"][0] == 100
    assert repeated["lower"][0] == pytest.approx(vpt.accuracy(once)["lower"][0])


def bounds(rights, sizes):
    """The lower and upper bound for each row of `rights`, which has each picture's right answers."""
    counts = pd.DataFrame(rights).rename_axis(index="model", columns="picture").stack().rename("correct")
    table = counts.reset_index().assign(total=np.tile(sizes, len(rights)))
    return vpt.accuracy(table, cluster="picture")[["lower", "upper"]].to_numpy()


def test_the_interval_holds_the_mean_of_whatever_pearsons_test_accepts():
    scores, seen = np.array([0, 0.2, 0.7, 0.9, 1]), np.array([0, 2, 3, 6, 5])
    accepted = [
        {"type": "eq", "fun": lambda q: q.sum() - 1},
        {"type": "ineq", "fun": lambda q: chi2.ppf(0.95, 1) - ((seen - 16 * q) ** 2 / (16 * q)).sum()},
    ]
    options = {"x0": (seen + 0.2) / 17, "bounds": 5 * [(1e-9, 1)], "constraints": accepted, "tol": 1e-10}
    ends = [scores @ minimize(np.dot, args=(sign * scores,), **options).x for sign in (1, -1)]
    assert bounds([np.repeat(10 * scores, seen)], 16 * [10])[0] == pytest.approx(ends, abs=1e-5)


def test_no_right_answer_lowers_a_bound():
    sizes = [1, 2, 4, 10]
    every = list(product(*(range(size + 1) for size in sizes)))
    found = bounds(every, sizes).reshape(*np.add(sizes, 1), 2)
    assert min(np.diff(found, axis=picture).min() for picture in range(4)) > -1e-12


@pytest.mark.parametrize("scattered", [True, False])
def test_the_cards_bounds_rise_to_a_perfect_avatar_score(scattered):
    table = results_table(answered(Run("m", "measured", {}), tasks.select("avatar", sets="left_right")))
    table = table if scattered else table.sort_values("file_name")
    runs = [table.assign(model=f"m{wrong:02}", correct=np.arange(160) >= wrong) for wrong in range(22)]
    card = vpt.score(pd.concat(runs))[["lower", "upper"]].to_numpy()
    assert (np.diff(card, axis=0) < 0).all() and card[0] == pytest.approx(wilson(16, 16))
    assert card == pytest.approx(vpt.accuracy(pd.concat(runs))[["lower", "upper"]].to_numpy())


@pytest.mark.parametrize("alike", [0.001, 0.33, 0.999])
def test_the_interval_covers_near_the_ceiling_however_errors_go_by_picture(alike):
    random, spread = np.random.default_rng(0), 1 / alike - 1
    rights = random.binomial(10, random.beta(0.95 * spread, 0.05 * spread, (600, 16)))
    lower, upper = bounds(rights, 16 * [10]).T
    assert 0.93 < np.mean((lower <= 0.95) & (upper >= 0.95)) < 0.99


def test_published_counts_get_the_interval_of_the_replies_that_they_count():
    tables = [table.query("disparity != 90") for table in (avatar_counts(), avatar_replies())]
    counted, replied = (vpt.accuracy(table, by=[]).loc[0, ["lower", "upper"]].tolist() for table in tables)
    assert counted == pytest.approx(replied)


def test_each_group_gets_its_own_interval_whatever_its_order_or_gaps():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "set": pd.Categorical(random.choice(["a", "z", None], 200), ["z", "unused", "a"]),
            "angle": random.choice([90, 0, np.nan], 200),
            "picture": random.choice([1, 2, 3, np.nan], 200),
            "correct": random.random(200) < 0.7,
        }
    )
    found = vpt.accuracy(table, ["set", "angle"])
    assert list(found.set) == ["z", "z", "a", "a"]
    for row in found.itertuples():
        alone = vpt.accuracy(table[(table.set == row.set) & (table.angle == row.angle)], by=[])
        assert (row.lower, row.upper) == (alone.lower[0], alone.upper[0])


def test_by_default_pictures_cluster_and_failed_calls_are_left_out():
    results = answered(Run("m", "measured", {}), tasks.select("avatar", sets="left_right"), "left")
    table = results_table([*results[:-1], results[-1]._replace(reply=Reply(None))])
    row = vpt.accuracy(table).iloc[0]
    assert (row.total, row.chance, row.invalid) == (159, 0.5, 0)
    assert (row.lower, row.upper) == pytest.approx(wilson(8, 16), abs=0.01)


def test_a_shelfs_two_formats_are_one_picture():
    table = results_table(answered(Run("m", "measured", {}), tasks.select("director", limit=6)))
    assert pictures(table).value_counts().tolist() == [2, 2, 2]


def test_an_unknown_column_is_named():
    with pytest.raises(VptError, match="Unknown column 'angel'"):
        vpt.accuracy(pd.DataFrame({"correct": [True]}), by="angel")


def test_bins_wrap_and_include_their_upper_edge():
    assert list(bin_middles(pd.Series([0, 10, 270, 271, 300]), 30, start=-90)) == [-15, 15, -75, -75, -75]
    names = bin_names(pd.Series([0, 45, 45.1, 180, 145.1, 125]), 45)
    assert list(names.cat.codes) == [0, 0, 1, 3, 3, 2] and names[3] == "135–180°"


def test_an_expected_curve_splits_a_tie_evenly():
    table = vpt.accuracy(expected(tasks.select("avatar", sets="left_right")), by=["model", "disparity"])
    curves = table.groupby("model").accuracy.agg(list)
    assert curves["strategy:egocentric"] == [1, 1, 0.5, 0, 0] and curves["strategy:mirror"] == [
        1,
        1,
        0.5,
        1,
        1,
    ]


def test_people_are_pooled_but_cluster_by_person_and_only_chooses(tmp_path):
    keys = tasks.select("rotating", limit=40)
    with Store(tmp_path, create=True) as store:
        store.add(answered(Run("human:right", "human", {}), keys))
        store.add(answered(Run("human:wrong", "human", {}), keys, "no idea"))
        for name in ("step-10000", "step-2000", "other [1]"):
            store.add(answered(Run(name, "measured", {}), keys))
    table = vpt.accuracy(gather("rotating", tmp_path))
    assert list(table.model) == ["other [1]", "step-2000", "step-10000", "People"]
    assert (table.lower[3], table.upper[3]) == pytest.approx(wilson(1, 2))
    assert set(gather("rotating", tmp_path, only=["step-2*", "other [1]"]).model) == {
        "step-2000",
        "other [1]",
    }
    assert gather("rotating", tmp_path, only="human:*").empty

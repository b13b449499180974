import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import binomtest

import vpt
from vpt import VptError, tasks
from vpt.analysis import bin_middles, bin_names, expected, gather
from vpt.analysis.proportions import pictures
from vpt.query.reply import Reply
from vpt.results.intervals import wilson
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


def test_the_design_effect_is_that_of_a_cluster_robust_variance():
    random = np.random.default_rng(0)
    picture = random.integers(40, size=400)
    correct = random.random(400) < random.beta(1, 1, 40)[picture]
    options = {"groups": picture, "use_correction": False}
    robust = sm.OLS(correct * 1.0, np.ones(400)).fit(cov_type="cluster", cov_kwds=options)
    size = correct.mean() * (1 - correct.mean()) / robust.bse[0] ** 2
    table = vpt.accuracy(pd.DataFrame({"correct": correct, "picture": picture}), by=[], cluster="picture")
    assert (table.lower[0], table.upper[0]) == pytest.approx(wilson(correct.mean() * size, size))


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

import numpy as np
import pytest

from vpt import VptError, fit_glmm, tasks
from vpt.analysis import bin_names, effect_table, prunty_table, regression_table
from vpt.analysis.papers.prunty import BINS, printed_means, printed_table, refit, refitted_means
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("test", [1, 2, 3])
def test_the_refit_gives_the_printed_regression(test):
    table, printed = prunty_table(10 + test).frame, printed_table(10 + test)
    ours, theirs = table[table["panel"] == "Coefficient"], printed[printed["panel"] == "coefficient"]
    assert list(ours["value refitted"].round(3)) == list(theirs["estimate"]) == list(ours["value printed"])
    np.testing.assert_allclose(ours["se refitted"], theirs["se"], rtol=0.03)
    ours, theirs = table[table["panel"] == "Wald χ², treatment"], printed[printed["panel"] == "wald"]
    assert list(ours["value printed"]) == list(theirs["chisq"]) and list(ours["df"]) == list(theirs["df"])
    np.testing.assert_allclose(ours["value refitted"], theirs["chisq"], rtol=0.03)


@pytest.mark.parametrize("test", [1, 2, 3])
def test_the_refit_gives_the_printed_means(test):
    ours = refitted_means(test)
    for number, digits in ((7 + test, 3), (1, 2)):
        theirs = printed_means(number).query(f"set == 'test_{test}'")
        assert ours[["question", "model"]].values.tolist() == theirs[["question", "model"]].values.tolist()
        assert ours[BINS].round(digits).values.tolist() == theirs[BINS].values.tolist()
        # Table 1 prints one decimal, which alone is 6% of its smallest statistic.
        np.testing.assert_allclose(ours["χ²"], theirs["χ²"], rtol=0.03, atol=0.05 * (number == 1))


@pytest.mark.parametrize(("test", "term", "significant"), [(1, "question", False), (3, "model", True)])
def test_sum_coding_reverses_two_conclusions(test, term, significant):
    fit = refit(test)
    p = {coding: fit.recoded(coding).anova().set_index("term")["p"][term] for coding in ("sum", "treatment")}
    assert (p["sum"] < 0.05, p["treatment"] < 0.05) == (significant, not significant)


def test_a_level_called_none_is_kept():
    assert "None" in set(printed_table(16)["context"])


def test_table_7_puts_each_printed_rate_under_its_heading():
    row = prunty_table(7).frame.set_index(["model", "question"]).loc["o3", "spatial"]
    printed = printed_table(7).query("model == 'o3' and question == 'spatial'")
    rates = printed.set_index(["control", "measure"])["value"]
    assert row["Control 1, invalid"] == rates[1, "invalid"]
    assert row["Control 2, no corners"] == rates[2, "accuracy_corners_removed"] > row["Control 2"]


def test_a_table_that_holds_no_results_is_refused():
    with pytest.raises(VptError, match="Choose one of: 1, 3, 7"):
        prunty_table(2)


@pytest.mark.parametrize("count", [3, 8])
def test_a_tiny_run_has_a_flagged_table(count):
    trials = map(tasks.make_trial, tasks.select("rotating", limit=count, sets="test_3"))
    run = Run("m", "measured", {})
    table = results_table(Result(run, t, Reply(tasks.predict(t, "egocentric")[0])) for t in trials)
    fit = fit_glmm(
        "correct ~ model * disparity", table.assign(disparity=bin_names(table.disparity, 45)), ["file_name"]
    )
    assert effect_table(fit, "disparity")["flagged"].all()
    assert np.isfinite(regression_table(fit)["value"]).all()

import numpy as np
import pandas as pd
import pytest

from vpt import fit_glmm, tasks
from vpt.analysis import published, rotating, rotating_figures, style
from vpt.analysis.rotating import BINS
from vpt.query.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table

pytestmark = pytest.mark.filterwarnings("error")
TESTS = {"Test 1": "set == 'test_1'", "Test 3": "set == 'test_3'"}


def refit(test):
    counts = rotating.recovered_counts().query(f"set == 'test_{test}'")
    terms = "model * disparity" if test == 3 else "model * question * disparity"
    return fit_glmm(f"correct ~ {terms}", counts, total="total")


def answered(limit, strategy="egocentric", model="m", source="measured"):
    trials = map(tasks.make_trial, tasks.select("rotating", limit=limit))
    results = [Result(Run(model, source, {}), t, Reply(tasks.predict(t, strategy)[0])) for t in trials]
    return results_table(results).astype({"correct": bool})


@pytest.mark.parametrize("test", [1, 2, 3])
def test_the_refit_gives_the_printed_regression(test):
    table, printed = rotating.beside_printed(refit(test), 10 + test), published.prunty_table(10 + test)
    ours, theirs = table[table["panel"] == "Coefficient"], printed[printed["panel"] == "coefficient"]
    assert list(ours["value refitted"].round(3)) == list(theirs["estimate"]) == list(ours["value printed"])
    np.testing.assert_allclose(ours["se refitted"], theirs["se"], rtol=0.03)
    ours, theirs = table[table["panel"] == "Wald χ², treatment"], printed[printed["panel"] == "wald"]
    assert list(ours["value printed"]) == list(theirs["chisq"]) and list(ours["df"]) == list(theirs["df"])
    np.testing.assert_allclose(ours["value refitted"], theirs["chisq"], rtol=0.03)


@pytest.mark.parametrize("test", [1, 2, 3])
def test_the_refit_gives_the_printed_means(test):
    ours = rotating.disparity_table(refit(test), f"test_{test}", "refitted")
    for number, digits in ((7 + test, 3), (1, 2)):
        theirs = rotating.printed_disparity_table(number).query(f"set == 'test_{test}'")
        assert ours[["question", "model"]].values.tolist() == theirs[["question", "model"]].values.tolist()
        assert ours[BINS].round(digits).values.tolist() == theirs[BINS].values.tolist()
        # Table 1 prints one decimal, which alone is 6% of its smallest statistic.
        np.testing.assert_allclose(ours["chi2"], theirs["chi2"], rtol=0.03, atol=0.05 * (number == 1))


@pytest.mark.parametrize(("test", "term", "significant"), [(1, "question", False), (3, "model", True)])
def test_sum_coding_reverses_two_conclusions(test, term, significant):
    fit = refit(test)
    p = {coding: fit.recoded(coding).anova().set_index("term")["p"][term] for coding in ("sum", "treatment")}
    assert (p["sum"] < 0.05, p["treatment"] < 0.05) == (significant, not significant)


def test_a_level_called_none_is_kept():
    assert "None" in set(published.prunty_table(16)["context"])


def test_bins_include_their_upper_edge_and_corners_are_20_degrees_wide():
    trials = answered(6).assign(
        angle=[0, 45, 45.1, 180, 214.9, 235], disparity=[0, 45, 45.1, 180, 145.1, 125]
    )
    trials = rotating.prepare(trials)
    assert list(trials["disparity"].cat.codes) == [0, 0, 1, 3, 3, 2]
    assert list(trials["corner"]) == [False, True, True, False, False, True]


def test_control_table_counts_invalid_replies_and_corners():
    trials = rotating.prepare(answered(9 * 24))
    trials["correct"] = ~trials["corner"]
    trials.loc[trials.query("set == 'control_1' and question == 'visual'").index[:6], "status"] = "invalid"
    table = rotating.control_table(rotating.control_rates(trials), "measured").set_index("question")
    assert list(table["Control 1, invalid"]) == [0.25, 0]
    assert (table["Control 2, no corners"] == 1).all() and (table["Control 2"] < 1).all()


def test_people_are_one_curve_but_separate_units():
    trials = rotating.prepare(
        pd.concat([answered(9, model=name, source="human") for name in "ab"], ignore_index=True)
    )
    assert set(trials["model"]) == {"People"} and set(trials["unit"]) == {"a", "b"}


@pytest.mark.parametrize("per_condition", [3, 8])
def test_a_tiny_run_has_a_curve_and_a_flagged_table(per_condition):
    trials = rotating.prepare(answered(9 * per_condition))
    figure = rotating_figures.accuracy_by_angle(TESTS, rotating.recovered_counts(), trials)
    for ax in figure.axes[2:]:
        (curve,) = [line for line in ax.lines if line.get_label() == style.label("m")]
        assert len(curve.get_xdata()) >= 3
    fit = fit_glmm("correct ~ model * disparity", trials.query(TESTS["Test 3"]), ["picture"])
    assert rotating.disparity_table(fit, "test_3", "measured")["flagged"].all()
    assert np.isfinite(rotating.regression_table(fit)["value"]).all()

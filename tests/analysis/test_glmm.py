import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from vpt import VptError, fit_glmm
from vpt.analysis import contrast_table, effect_table, regression_table

CASES = ["image_intercept", "director_cells", "zero_variance", "crossed"]
pytestmark = pytest.mark.filterwarnings("error")


@cache
def reference(folder):
    expected = json.loads((folder / "expected.json").read_text())
    data = pd.read_csv(folder / "data.csv")
    data = data.astype({name: pd.CategoricalDtype(levels) for name, levels in expected["levels"].items()})
    return expected, data, fit_glmm(expected["formula"], data, groups=expected["groups"])


def assert_same_tests(ours, theirs):
    assert list(ours["df"]) == list(theirs["df"])
    assert list(ours["chi2"]) == pytest.approx(list(theirs["chisq"]), rel=3e-3, abs=3e-3)
    assert list(ours["p"]) == pytest.approx(list(theirs["p"]), abs=1e-3)


def aligned(ours, rows, key, also=()):
    """R's rows in the order of ours, which must be the same rows."""
    theirs = pd.DataFrame([{**row, **row[key]} for row in rows])
    assert len(ours) == len(theirs)
    keys = [*rows[0][key], *also]
    return ours[keys].astype(str).merge(theirs, validate="1:1") if keys else theirs


@pytest.mark.parametrize("case", CASES)
def test_fit_equals_lme4(shared, case):
    expected, data, fit = reference(shared(f"reference/{case}"))
    ours, theirs = fit.coefficients, pd.DataFrame(expected["coefficients"])
    assert list(ours["term"]) == list(theirs["term"])
    np.testing.assert_allclose(ours["estimate"], theirs["estimate"], atol=1e-3, rtol=0)
    np.testing.assert_allclose(ours["se"], theirs["se"], rtol=1e-3)
    assert fit.random_sd == pytest.approx(expected["random_sd"], abs=1e-3)
    assert fit.loglik == pytest.approx(expected["loglik"], abs=1e-4)
    assert any("estimated at zero" in note for note in fit.notes) == expected["singular"]
    assert not ours["flagged"].any()
    summed = fit_glmm(expected["formula"], data, expected["groups"], coding="sum")
    for table, key in ((fit.anova(), "wald_treatment"), (summed.anova(), "wald_sum")):
        assert list(table["term"]) == [row["term"] for row in expected[key]]
        assert_same_tests(table, pd.DataFrame(expected[key]))


@pytest.mark.parametrize("coding", ["treatment", "sum"])
@pytest.mark.parametrize("case", CASES)
def test_means_and_contrasts_equal_emmeans(shared, case, coding):
    expected, _, fit = reference(shared(f"reference/{case}"))
    fit, factor, by = fit.recoded(coding), expected["emm_spec"]["factor"], expected["emm_spec"]["by"]
    ours = fit.emmeans([factor, *by])
    theirs = aligned(ours, expected["emms"], "at")
    np.testing.assert_allclose(
        ours[["prob", "se", "lower", "upper"]], theirs[["probability", "se", "ci_low", "ci_high"]], rtol=1e-3
    )
    ours = fit.contrasts(factor, by)
    theirs = aligned(ours, expected["contrasts"], "by", ["level_1", "level_2"])
    np.testing.assert_allclose(ours[["odds_ratio", "se"]], theirs[["odds_ratio", "se"]], rtol=1e-3)
    np.testing.assert_allclose(ours[["z", "p"]], theirs[["z", "p"]], rtol=1e-3, atol=1e-3)
    assert list(ours["p"] < 0.05) == list((ours["lower"] > 1) | (ours["upper"] < 1))
    ours = fit.simple_effects(factor, by)
    assert_same_tests(ours, aligned(ours, expected["joint_tests"], "by"))


@pytest.fixture
def trials():
    random = np.random.default_rng(1)
    data = pd.MultiIndex.from_product([["b", "a", "c"], range(120)], names=["model", "image"]).to_frame(
        index=False
    )
    data["visual"] = pd.Categorical(
        np.where(data["image"] % 2, "different", "shared"), ["shared", "different"]
    )
    data["angle"] = random.uniform(0, 180, len(data))
    ease = random.normal(0, 0.8, 120)[data["image"]] + (data["visual"] == "shared") - data["angle"] / 200
    return data.assign(correct=random.random(len(data)) < expit(ease))


def assert_finite(*tables):
    for table in tables:
        assert len(table) and np.isfinite(table.select_dtypes("number")).all(axis=None)


@pytest.mark.parametrize(
    "terms",
    [
        *[
            "model * visual",
            "model * angle",
            "0 + model + visual",
            "0 + angle + model",
            "model / visual",
            "1",
        ],
        *["model:visual", "C(image % 4) * I(angle > 90)", "C(model, Treatment('c')) * np.log(angle)"],
    ],
)
def test_without_groups_it_is_plain_logistic_regression(trials, terms):
    from statsmodels.formula.api import logit as plain

    fit = fit_glmm(f"correct ~ {terms}", trials)
    other = plain(f"correct ~ {terms}", trials.astype({"correct": int})).fit(disp=False)
    assert fit.loglik == pytest.approx(other.llf)
    assert sorted(fit.coefficients["estimate"]) == pytest.approx(sorted(other.params), rel=1e-5)
    assert sorted(fit.coefficients["se"]) == pytest.approx(sorted(other.bse), rel=1e-4)
    assert fit.random_sd == {}


def test_levels_follow_the_categorical_and_sum_columns_are_numbered(trials):
    trials["model"] = pd.Categorical(trials["model"], ["c", "unused", "a", "b"])
    fit = fit_glmm("correct ~ model + far", trials.assign(far=trials["angle"] > 90))
    assert list(fit.coefficients["term"]) == ["(Intercept)", "modela", "modelb", "farTRUE"]
    assert list(fit.recoded("sum").coefficients["term"]) == ["(Intercept)", "model1", "model2", "far1"]
    assert list(fit.emmeans("far")["far"]) == [False, True]
    assert len(fit.emmeans()) == 1


@pytest.mark.parametrize("coding", ["treatment", "sum"])
def test_c_and_i_give_the_tables_of_columns_made_by_hand(trials, coding):
    trials["block"] = trials["image"] % 3 * 45
    formula = "I(correct == 1) ~ C(block) * C(visual, Treatment('different')) + I(angle / 90)"
    fit = fit_glmm(formula, trials, "image", coding)
    by_hand = trials.assign(
        block=trials["block"].astype("category"),
        visual=trials["visual"].cat.reorder_categories(["different", "shared"]),
        turn=trials["angle"] / 90,
    )
    other = fit_glmm("correct ~ block * visual + turn", by_hand, "image", coding)
    for table in (
        lambda fit: fit.emmeans("block"),
        lambda fit: fit.contrasts("block", "visual"),
        lambda fit: contrast_table(fit, [("visual", ["block"])]),
        lambda fit: effect_table(fit, "block"),
        lambda fit: regression_table(fit).replace("turn", "I(angle / 90)"),
    ):
        pd.testing.assert_frame_equal(table(fit), table(other))
    names = ["Intercept", "block: 45", "block: 90", "shared", "I(angle / 90)", "block: 45 × shared"]
    assert list(regression_table(fit)["term"][:6]) == names


def test_a_marginal_mean_takes_a_curve_at_the_mean_of_its_column(trials):
    fit = fit_glmm("correct ~ angle + I(angle ^ 2) + I(image >= 60)", trials)
    start, slope, bend, step = fit.coefficients["estimate"]
    at_mean = start + slope * trials["angle"].mean() + bend * trials["angle"].mean() ** 2
    assert list(logit(fit.emmeans("I(image >= 60)")["prob"])) == pytest.approx([at_mean, at_mean + step])


def test_counts_equal_their_trials(trials):
    counts = trials.groupby(["model", "visual"])["correct"].agg(correct="sum", n="size").reset_index()
    one, other = (
        fit_glmm("correct ~ model + visual", trials),
        fit_glmm("correct ~ model + visual", counts, total="n"),
    )
    pd.testing.assert_frame_equal(one.coefficients, other.coefficients)
    assert (one.loglik, one.trials) == pytest.approx((other.loglik, other.trials))


def test_one_model_only(trials):
    alone = trials[trials["model"] == "a"]
    fit = fit_glmm("correct ~ model * visual", alone, ["image"])
    pd.testing.assert_frame_equal(fit.anova(), fit_glmm("correct ~ visual", alone).anova())
    assert "Only one model (a)" in fit.notes[0] and "only one trial" in fit.notes[1]
    assert list(fit.emmeans(["model", "visual"])["prob"]) == pytest.approx(
        list(alone.groupby("visual")["correct"].mean())
    )
    with pytest.raises(VptError, match="nothing to compare"):
        fit.contrasts("model")


@pytest.mark.parametrize("coding", ["treatment", "sum"])
@pytest.mark.parametrize("missing", [("a", "shared"), ("c", "different")])
def test_a_missing_cell_is_left_out_and_never_made_up(trials, coding, missing):
    some = trials[(trials["model"] != missing[0]) | (trials["visual"] != missing[1])]
    fit = fit_glmm("correct ~ model * visual", some, coding=coding)
    assert "1 of the 6 coefficients" in fit.notes[0]
    observed = some.groupby(["model", "visual"])["correct"].mean()
    assert fit.emmeans(["model", "visual"]).set_index(["model", "visual"])["prob"].to_dict() == pytest.approx(
        observed.to_dict()
    )
    for table in (
        fit.emmeans("model"),
        fit.contrasts("visual", "model"),
        fit.simple_effects("visual", "model"),
    ):
        assert set(table["model"]) == {"a", "b", "c"} - {missing[0]}
    complete = fit_glmm("correct ~ model * visual", some[some["model"] != missing[0]]).anova().iloc[-1]
    interaction = fit.anova().iloc[-1]
    assert (interaction["df"], interaction["flagged"]) == (1, True)
    assert interaction["chi2"] == pytest.approx(complete["chi2"], rel=1e-4)
    with pytest.raises(VptError, match="no trials"):
        fit.emmeans()


def test_a_perfect_cell_gets_half_an_answer_and_the_others_are_untouched(trials):
    perfect = (trials["model"] == "b") & (trials["visual"] == "shared")
    trials.loc[perfect, "correct"] = True
    fit = fit_glmm("correct ~ model * visual", trials)
    means = fit.emmeans(["model", "visual"])
    expected = trials.groupby(["model", "visual"])["correct"].mean().replace(1.0, 60.5 / 61)
    assert list(logit(means["prob"])) == pytest.approx(list(logit(expected)), abs=1e-5)
    assert list(means["flagged"]) == [False, False, True, False, False, False]
    assert list(fit.contrasts("visual", "model")["flagged"]) == [False, True, False]
    assert "1 of 6 cells" in fit.notes[0]
    mixed = fit_glmm("correct ~ model * visual", trials, ["image"])
    assert_finite(mixed.coefficients, mixed.anova())
    assert mixed.coefficients["se"].max() < 2 and mixed.random_sd["image"] > 0
    assert fit_glmm("correct ~ model + visual", trials).notes == []  # here the other cells pin it down


def test_separation_by_a_covariate(trials):
    fit = fit_glmm("correct ~ angle", trials.assign(correct=trials["angle"] < 90))
    assert_finite(fit.coefficients)
    assert fit.coefficients["flagged"].all() and fit.coefficients["estimate"][1] < 0


def test_groups_that_fix_the_outcome_are_given_up_aloud(trials):
    fit = fit_glmm("correct ~ model", trials.assign(correct=trials["image"] % 3 > 0), ["image"])
    assert "may be too small" in fit.notes[0]
    assert list(fit.emmeans("model")["prob"]) == pytest.approx([2 / 3] * 3)


def test_missing_outcomes_are_dropped_and_counted(trials):
    holed = trials.astype({"correct": "boolean"})
    holed.loc[:9, "correct"] = pd.NA
    fit = fit_glmm("correct ~ visual", holed, ["image"])
    assert fit.notes == ["10 of 360 rows lack correct, and are left out."]
    assert fit.loglik == pytest.approx(fit_glmm("correct ~ visual", trials[10:], ["image"]).loglik)


@pytest.mark.parametrize("size", [1, 2, 3, 5, 8, 13, 30])
def test_tiny_data_gives_sane_numbers_or_a_sentence(trials, size):
    for seed in range(8):
        few = trials[trials["image"] < 12].sample(size, random_state=seed)
        try:
            fit = fit_glmm("correct ~ model * visual", few, ["image"], coding=("sum", "treatment")[seed % 2])
        except VptError as error:
            assert few["correct"].nunique() == 1 and "nothing to explain" in str(error)
            continue
        assert_finite(fit.coefficients, fit.emmeans(["model", "visual"]))
        assert fit.notes or size == 30
        assert fit.coefficients[["estimate", "se"]].abs().max(axis=None) < 30


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("correct ~ modle", {}, "Unknown column 'modle'"),
        ("correct ~ model", {"groups": ["picture"]}, "Unknown column 'picture'"),
        ("correct ~ model", {"coding": "helmert"}, "Unknown coding"),
        ("correct ~ model + (1 | image)", {}, "groups="),
        ("correct ~ model *", {}, "Cannot read"),
        ("correct ~ (model", {}, "Cannot read"),
        ("correct ~ 'model", {}, "Cannot read"),
        (None, {}, "Cannot read"),
        ("model", {}, "one outcome"),
        ("", {}, "one outcome"),
        ("correct ~ correct", {}, "both sides"),
        ("correct ~ I(correct * 2)", {}, "both sides"),
        ("correct ~ print(1)", {}, "Make that column first"),
        ("correct ~ I(angle - angle.mean())", {}, "Make that column first"),
        ("correct ~ I(angle - np.mean(angle))", {}, "Make that column first"),
        ("correct ~ I(angle - angle[0])", {}, "Make that column first"),
        ("correct ~ I(angle / options)", {}, "Unknown column 'options'"),
        ("correct ~ I(angle 2)", {}, "Cannot read"),
        ("correct ~ I(model / 2)", {}, "Cannot work out"),
        ("correct ~ C(model, Treatment('d'))", {}, "not one of its levels"),
        ("correct ~ C(model, levels=['a', 'b'])", {}, "undefined"),
        ("correct ~ np.log(angle - 90)", {}, "undefined"),
        ("correct ~ C(image) + model:image", {}, "one way"),
        ("correct ~ model + I(angle * (model == 'a'))", {}, "made from a factor"),
        ("angle ~ model", {}, "0 or 1"),
        ("model ~ angle", {}, "0 or 1"),
        ("correct ~ model", {"total": "angle"}, "whole number"),
        ("correct ~ empty", {}, "Every row lacks empty"),
        ("correct ~ endless", {}, "infinite"),
        ("correct ~ label * model * visual", {}, "move that column"),
    ],
)
def test_bad_input_gives_a_sentence(trials, formula, options, message):
    trials = trials.assign(empty=None, endless=np.inf, label=trials["angle"].astype(str))
    with pytest.raises(VptError, match=message):
        fit_glmm(formula, trials, **options)


def test_no_rows_and_unknown_factors_give_a_sentence(trials):
    with pytest.raises(VptError, match="no trials"):
        fit_glmm("correct ~ model", trials[:0])
    with pytest.raises(VptError, match=r"Unknown factor 'angle'\. Choose one of: model"):
        fit_glmm("correct ~ model + angle", trials).emmeans(["angle"])

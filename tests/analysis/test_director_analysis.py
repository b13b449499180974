import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from vpt import fit_glmm, tasks
from vpt.analysis import contrast_table, director_factors, prunty_table, regression_table
from vpt.analysis.papers import prunty, published
from vpt.analysis.papers.prunty import CONTRASTS as TABLES
from vpt.paths import NOTEBOOKS
from vpt.query.models import StrategyModel
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table


def notebook_regressions():
    """The selections and formulas that the notebook itself uses, by their table."""
    cells = json.loads((NOTEBOOKS / "05_director_results.ipynb").read_text(encoding="utf-8"))["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    selections = dict(re.findall(r'(\w+) = yours.query\("(.*)"\)', code))
    fits = re.findall(r'regress\((\w+), "(.*)".*terms=(\d+)', code)
    return {int(number): (selections[rows], formula) for rows, formula, number in fits}


def answered(trials, strategy):
    run = Run(f"strategy:{strategy}", "simulated", {})
    return [Result(run, trial, StrategyModel(strategy).ask(trial)) for trial in trials]


@pytest.fixture(scope="module")
def trials():
    return [tasks.make_trial(key) for key in tasks.select("director", limit=256)]


@pytest.mark.parametrize("table", TABLES)
def test_printed_contrasts_follow_from_printed_coefficients(table):
    rows = prunty_table(table).frame
    assert len(rows) == len(prunty.printed_table(table))
    # Half of the last printed digit, plus what rounding the coefficients to three decimals passes on.
    last = 0.005 if table == 3 else 0.0005
    for mean in ("first", "second"):
        assert np.allclose(rows[f"{mean} derived"], rows[f"{mean} printed"], rtol=0, atol=last + 0.0003)
    assert np.allclose(rows["odds ratio derived"], rows["odds ratio printed"], rtol=0.0015, atol=last)


@pytest.mark.parametrize("number", [15, 17, 19, 21])
def test_fitted_cells_equal_those_worked_out_separately(number):
    theirs = published.read("prunty_director_cells").query("table == @number")
    theirs = theirs.assign(
        view=theirs["pov"], adjective=theirs["relative_adjective"].replace("spatial", "vertical")
    )
    ours = prunty.fitted_cells(number)
    factors = list(ours.columns.drop("logit"))
    as_text = dict.fromkeys(factors, str)
    both = ours.astype(as_text).merge(theirs.astype(as_text), on=factors, validate="1:1")
    assert len(both) == len(ours) == len(theirs)
    assert np.allclose(both["logit_x"], both["logit_y"])


@pytest.mark.parametrize("table", [14, 16, 18, 20])
def test_each_regression_recovers_known_effects(trials, table):
    """Simulated responders have the paper's coefficients where a regression looks, and guess elsewhere."""
    number, comparisons = TABLES[table]
    selection, formula = notebook_regressions()[number]
    truth, random = prunty.fitted_cells(number), np.random.default_rng(number)
    block = director_factors(results_table(answered(trials, "perspective")))[["shelf", *prunty.LEVELS]]
    rows = pd.concat(block.assign(shelf=block["shelf"] + f"/{lap}") for lap in range(24))
    shelves = pd.factorize(rows["shelf"])[0]
    rows = rows.assign(ease=random.normal(0, 0.5, shelves.max() + 1)[shelves])
    rows = rows.merge(truth[["model"]].drop_duplicates(), how="cross").merge(truth, how="left")
    spatial, director_view = rows["adjective"].isin(["vertical", "horizontal"]), rows["view"] == "director"
    analysed = {
        15: director_view & (rows["adjective"] != "horizontal"),
        17: director_view & (rows["adjective"] != "horizontal"),
        19: spatial & (rows["visual"] == "shared"),
        21: spatial & director_view,
    }[number]
    chance = expit(rows["logit"] + rows["ease"]).where(analysed, 1 / 16)
    rows["correct"] = random.random(len(rows)) < chance
    fit = fit_glmm(formula, rows.query(selection), groups=["shelf"])
    found = contrast_table(fit, comparisons)
    known = prunty_table(table).frame
    assert fit.trials == analysed.sum() and list(found["within"]) == list(known["within"])
    error = np.log(found["odds ratio"] / known["odds ratio derived"])
    assert (error.abs() < 3.3 * found["SE"] / found["odds ratio"]).all() and error.abs().mean() < 0.3
    assert np.allclose(found[["first", "second"]], known[["first derived", "second derived"]], atol=0.08)
    terms = regression_table(fit).query("panel == 'Coefficient'").set_index("term")
    printed = prunty.printed_regression(number).query("panel == 'Coefficient'")
    assert terms.index.is_unique and len(terms) == len(printed)
    assert (abs(terms["value"].to_numpy() - printed["value"].to_numpy()) < 3.5 * terms["se"]).all()
    assert fit.random_sd["shelf"] == pytest.approx(0.5, abs=0.2)


def test_sets_are_never_pooled_but_share_their_shelves():
    keys = tasks.select("director", limit=12, sets=["explained", "inferred", "no_director"])
    table = director_factors(results_table(answered(map(tasks.make_trial, keys), "perspective")))
    assert table.groupby("model")["set"].nunique().tolist() == [1, 1, 1]
    assert table["shelf"].value_counts().tolist() == [6, 6]


def test_error_maps_point_the_way_that_each_strategy_errs(trials):
    silent = [Result(Run("silent", "measured", {}), trial, Reply("No idea.")) for trial in trials]
    results = [*answered(trials, "ignores_reversal"), *answered(trials, "ignores_occlusion"), *silent]
    table = director_factors(results_table(results))
    sideways = prunty.error_offsets(table, "horizontal")
    unreversed = sideways[sideways["model"] == "strategy:ignores_reversal"]
    assert len(unreversed) == 32 and set(unreversed["view"]) == {"director"}
    assert ((unreversed["right"] > 0) == (unreversed["word"] == "rightmost")).all()
    upright = prunty.error_offsets(table, "vertical")
    assert set(upright["model"]) == {"strategy:ignores_occlusion"}
    assert set(zip(upright["word"], upright["down"], strict=True)) == {("topmost", -1), ("bottommost", 1)}


def test_other_peoples_trials_need_no_scene_or_conditions(trials):
    bare = [replace(trial, trial_id=f"t{n}", scene={}) for n, trial in enumerate(trials[:16])]
    bare[0] = replace(bare[0], conditions={})
    run = Run("theirs", "measured", {"stimuli": "folder"})
    table = director_factors(results_table(Result(run, trial, Reply("A1")) for trial in bare))
    assert table["shelf"].nunique() == 16 and table["spatial"].isna().sum() == 1
    assert set(prunty.error_offsets(table, "horizontal")["word"]) <= {"leftmost", "rightmost"}
    assert len(prunty.error_offsets(table, "horizontal")) == 4

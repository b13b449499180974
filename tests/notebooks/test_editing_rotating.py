"""A researcher's edits change their own figures and fits, and never a paper's numbers."""

import pytest

from tests.notebooks.reading import committed, heights, papers_tables, table_shown, titles
from vpt.paths import NOTEBOOKS
from vpt.report import palette
from vpt.results.export import export

ROTATING = NOTEBOOKS / "03_rotating_tests.ipynb"
FEWER_SIMULATED = ("limit=4800", "limit=96")  # for speed


def test_the_bins_colours_models_and_formula(run_notebook, study):
    edits = [
        ("correct ~ model * question * disparity", "correct ~ model + question + disparity"),
        ("predictors.disparity, 45", "predictors.disparity, 60"),
        ("width = 30 if", "width = 120 if True else 30 if"),
        ('ymax="upper", color="model")', 'ymax="upper", color="model", colors={"step-2000": "red"})'),
        ("binned.query(two_tests)", "binned.query(two_tests).query(\"model == 'step-2000'\")"),
    ]
    ran = run_notebook(
        ROTATING, [*edits, FEWER_SIMULATED], ["prunty_fig02", "prunty_fig07"], results=str(study)
    )
    assert len(papers_tables(ran.shown)) == 7
    assert papers_tables(ran.shown) == papers_tables(committed(ROTATING))
    mine = table_shown(ran, "Prunty et al., Table 12: measured")
    assert "model + question + disparity" in mine and "120–180°" in mine and " × " not in mine

    paper, *_, measured = ran.axes("prunty_fig07")
    colour = palette(["o4-mini"])["o4-mini"].lower()
    assert heights(paper)[colour] == pytest.approx([0.99, 0.81, 0.83, 0.98], abs=0.005)  # Table 1
    assert {colour: len(y) for colour, y in heights(measured).items()} == {"#ff0000": 3}
    assert "bins of 120°" in ran.figures["prunty_fig07"][1].get_supxlabel()
    assert "step-2000" in ran.caption("prunty_fig07") and "step-10000" not in ran.caption("prunty_fig07")
    assert "my_set" in titles(ran.axes("prunty_fig02"))
    assert any(text.startswith("Rotating regression") and "my_set" in text for text in ran.shown)
    assert "PROLIFIC" not in "".join(ran.shown)


def test_formulas_without_the_papers_terms_and_a_narrower_selection(run_notebook, study, tmp_path):
    export(study, tmp_path / "results.csv")
    formulas = {"test_1": "correct ~ disparity", "test_2": "correct ~ model * angle"}
    formulas["test_3"] = "correct ~ C(disparity) + I(angle / 90)"
    edits = [
        ("fit_glmm(formula,", f"fit_glmm({formulas}.get(name, formula),"),
        ('"not is_control"', "\"not is_control and angle < 180 and model != 'step-10000'\""),
        FEWER_SIMULATED,
    ]
    ran = run_notebook(ROTATING, edits, results=str(tmp_path / "results.csv"), only=["step-*"])
    assert papers_tables(ran.shown) == papers_tables(committed(ROTATING))
    for number, formula, term in zip(
        (11, 12, 13), formulas.values(), ("45–90°", "angle", "I(angle / 90)"), strict=True
    ):
        mine = table_shown(ran, f"Prunty et al., Table {number}: measured")
        assert formula in mine and term in mine.replace(formula, "")
    assert "from people" not in "".join(ran.shown)


def test_without_its_facet_a_figure_has_no_title(run_notebook):
    edits = [('.facet(col="set", wrap=3)', ""), FEWER_SIMULATED]
    assert titles(run_notebook(ROTATING, edits, ["prunty_fig02"]).axes("prunty_fig02")) == [""]

"""A researcher's edits change their own figures and fits, and never a paper's numbers."""

import json

import pytest
from matplotlib.colors import to_hex

from vpt.paths import NOTEBOOKS
from vpt.report import palette
from vpt.results.export import export

ROTATING, DIRECTOR = NOTEBOOKS / "03_rotating_tests.ipynb", NOTEBOOKS / "05_director_results.ipynb"
FORMULA = "correct ~ model * question * disparity"
FEWER_SIMULATED = {ROTATING: ("limit=4800", "limit=96"), DIRECTOR: ("limit=2048", "limit=64")}  # for speed


def papers_tables(texts):
    return [text for text in texts if text.startswith("Prunty et al., Table") and ": measured." not in text]


def committed(notebook):
    outputs = [
        output for cell in json.loads(notebook.read_bytes())["cells"] for output in cell.get("outputs", [])
    ]
    return ["".join(output.get("data", {}).get("text/plain", "")) for output in outputs]


def table_shown(ran, title):
    (text,) = [text for text in ran.shown if text.startswith(title)]
    return text


def heights(ax):
    """Each curve's values, by its colour."""
    return {
        to_hex(line.get_color()): list(line.get_ydata()) for line in ax.lines if line.get_marker() != "None"
    }


def titles(figure):
    return [" ".join(ax.get_title("left").split()) for ax in figure.axes]


def test_the_rotating_figures_bins_facets_colours_models_and_formula(run_notebook, study):
    edits = [
        (FORMULA, "correct ~ model + question + disparity"),
        ("width = 45", "width = 60"),
        ('by=["set", "model", "disparity"])\nplot', 'by=["question", "model", "disparity"])\nplot'),
        (
            'plot = curves(curve, "disparity").facet(col="set", wrap=3)',
            'plot = curves(curve, "disparity").facet(col="question")'
            '.scale(color={"step-2000": "red", "step-10000": "blue", "People": "grey"})',
        ),
        ("yours.query(selection), by=", "yours.query(selection).query(\"model == 'step-2000'\"), by="),
    ]
    figures = ["rotating_by_disparity", "prunty_fig02", "prunty_fig07"]
    ran = run_notebook(ROTATING, [*edits, FEWER_SIMULATED[ROTATING]], figures, results=str(study))
    assert len(papers_tables(ran.shown)) == 7 and papers_tables(ran.shown) == papers_tables(
        committed(ROTATING)
    )

    mine = table_shown(ran, "Prunty et al., Table 12: measured")
    assert "model + question + disparity" in mine and "120–180°" in mine and " × " not in mine
    edited = ran.figures["rotating_by_disparity"]
    assert titles(edited) == ["visuospatial", "visual", "spatial"]
    assert {colour: len(y) for colour, y in heights(edited.axes[1]).items()} == {
        "#ff0000": 3,
        "#0000ff": 3,
        "#808080": 3,
    }

    paper, *_, measured = ran.figures["prunty_fig07"].axes
    colours = {model: colour.lower() for model, colour in palette(["o4-mini", "step-2000"]).items()}
    assert heights(paper)[colours["o4-mini"]] == pytest.approx([0.99, 0.81, 0.83, 0.98], abs=0.005)  # Table 1
    assert list(heights(measured)) == [colours["step-2000"]]
    assert "my_set" in titles(ran.figures["prunty_fig02"])
    assert any(text.startswith("Rotating regression") and "my_set" in text for text in ran.shown)
    assert "PROLIFIC" not in "".join(ran.shown)


def test_formulas_without_the_papers_terms_and_a_narrower_selection(run_notebook, study, tmp_path):
    export(study, tmp_path / "results.csv")
    formulas = {"test_1": "correct ~ disparity", "test_2": "correct ~ model * angle"}
    formulas["test_3"] = "correct ~ C(disparity) + I(angle / 90)"
    edits = [
        ("fit_glmm(formula,", f"fit_glmm({formulas}.get(name, formula),"),
        ('"not is_control"', "\"not is_control and angle < 180 and model != 'step-10000'\""),
        FEWER_SIMULATED[ROTATING],
    ]
    ran = run_notebook(ROTATING, edits, draw=[], results=str(tmp_path / "results.csv"), only=["step-*"])
    assert papers_tables(ran.shown) == papers_tables(committed(ROTATING))
    for number, formula, term in zip(
        (11, 12, 13), formulas.values(), ("45–90°", "angle", "I(angle / 90)"), strict=True
    ):
        mine = table_shown(ran, f"Prunty et al., Table {number}: measured")
        assert formula in mine and term in mine.replace(formula, "")
    assert "from people" not in "".join(ran.shown)


def test_the_directors_formula_selection_and_facets(run_notebook, study):
    edits = [
        ("correct ~ model * format * visual", "correct ~ model + visual"),
        ("view == 'director' and spatial == 'shared'", "spatial == 'shared'"),
        ('x="spatial", col="view"', 'x="view", col="spatial"'),
    ]
    ran = run_notebook(DIRECTOR, [*edits, FEWER_SIMULATED[DIRECTOR]], ["prunty_fig09"], results=str(study))
    assert len(papers_tables(ran.shown)) == 9 and papers_tables(ran.shown) == papers_tables(
        committed(DIRECTOR)
    )
    mine = table_shown(ran, "Prunty et al., Table 15: measured")
    assert "model + visual" in mine and "selected by spatial == 'shared'" in mine and "image" not in mine

    figure, colour = ran.figures["prunty_fig09"], palette(["o4-mini"])["o4-mini"].lower()
    assert titles(figure) == ["Top or bottom", "Left or right"] * 2
    assert [label.get_text() for label in figure.axes[1].get_xticklabels()][1] == "Director's view"
    assert heights(figure.axes[1])[colour] == pytest.approx([0.949, 0.191], abs=0.001)  # Table 18
    assert "PROLIFIC" not in "".join(ran.shown)


def test_by_default_no_recording_enters_the_papers_director_figures_or_tables():
    shown = [text for text in committed(DIRECTOR) if text.startswith("Prunty et al., ")]
    with_recording = [text.split(", ")[1].partition(".")[0] for text in shown if "(recorded)" in text]
    assert with_recording == ["Figure 10", "Figure 11"]


def test_the_avatar_figures_models_and_sets(run_notebook, study):
    notebook = NOTEBOOKS / "06_avatar.ipynb"
    edits = [
        (
            'yours = shown.query("not recorded")',
            "yours = shown.query(\"model == 'step-2000' and angle < 180\")",
        ),
        ('sets = ["left_right", "six_nine", "m_w"]', 'sets = ["six_nine"]'),
    ]
    ran = run_notebook(notebook, edits, ["leonard_fig03", "leonard_fig04"], results=str(study))
    assert table_shown(ran, "Avatar published") in committed(notebook)
    mine = palette(["step-2000"])["step-2000"].lower()
    assert [list(heights(ax)) for ax in ran.figures["leonard_fig04"].axes[1:]] == [[mine]]
    assert all("6/9" in title for title in titles(ran.figures["leonard_fig03"]))


def test_the_peoples_exclusions_bins_and_formula(run_notebook, study):
    edits = [
        ("(table, fastest_ms, slowest_ms)", '(table, fastest_ms, slowest_ms).query("number != 3")'),
        ("width = 45", "width = 90"),
        ("rt_ms ~ disparity + C(set + question)", "rt_ms ~ disparity"),
    ]
    notebook = NOTEBOOKS / "08_people.ipynb"
    ran = run_notebook(notebook, edits, ["people_rotating"], results=str(study), only=["People"])
    assert table_shown(ran, "People published slopes") in committed(notebook)
    assert set(ran.names["trials"].number) == {1, 2} and "PROLIFIC" not in "".join(ran.shown)


def test_the_diagnosis_of_a_selection_with_more_curves(run_notebook, study):
    edits = [("most = 2", "most = 3"), ('"not is_control"', '"not is_control and angle < 180"')]
    notebook = NOTEBOOKS / "07_diagnosis.ipynb"
    ran = run_notebook(notebook, edits, draw=[], results=str(study))
    assert str(ran.names["gpt_4o"]) in committed(notebook)
    assert {"gpt-4o", "step-2000", "step-10000"} <= set(ran.names["verdicts"].model)
    finding = ran.names["diagnosed"].findings[0][0]
    assert set(eval(finding["pointer"], ran.names).selection.model) == {"step-2000"}
    compared = [text for text in ran.shown if text.startswith("Finding. Paired")]
    assert compared and all("step-2000" in text and "step-10000" in text for text in compared)


def test_fewer_shelves_and_another_seed(run_notebook):
    ran = run_notebook(NOTEBOOKS / "04_director_stimuli.ipynb", draw=[], shelves=1024, seed=1)
    assert table_shown(ran, "Finding. On 1,024") and "The director means B1" in "".join(ran.shown)

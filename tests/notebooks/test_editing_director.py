"""Edits to the notebooks of the Director Task, and of the Rotating Figure's controls."""

import pytest

from tests.notebooks.reading import committed, heights, papers_tables, table_shown, titles
from vpt import tasks
from vpt.paths import NOTEBOOKS
from vpt.report import palette
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store

CONTROLS = NOTEBOOKS / "02_rotating_controls.ipynb"
STIMULI = NOTEBOOKS / "04_director_stimuli.ipynb"
DIRECTOR = NOTEBOOKS / "05_director_results.ipynb"
FEWER_SIMULATED = ("limit=2048", "limit=64")
OCCLUSION = "view == 'director' and spatial == 'shared'"


def test_the_directors_formula_selection_and_facets(run_notebook, study):
    edits = [
        ("correct ~ model * format * visual", "correct ~ model + visual"),
        (OCCLUSION, "spatial == 'shared'"),
        ('x="spatial", col="view"', 'x="view", col="spatial"'),
        ('x="visual", col="format"', 'x="visual"'),
        ('col="spatial", row="format"', 'col="related"'),  # which the paper's regression lacks
        FEWER_SIMULATED,
    ]
    ran = run_notebook(DIRECTOR, edits, ["prunty_fig08", "prunty_fig09"], results=str(study))
    assert len(papers_tables(ran.shown)) == 9
    assert papers_tables(ran.shown) == papers_tables(committed(DIRECTOR))
    mine = table_shown(ran, "Prunty et al., Table 15: measured")
    assert "model + visual" in mine and "adjective is none or size or vertical" in mine
    assert "image" not in mine and "view is" not in mine

    axes, colour = ran.axes("prunty_fig09"), palette(["o4-mini"])["o4-mini"].lower()
    assert titles(axes) == ["Spatial-shared", "Spatial-different (left or right)"] * 2
    assert [label.get_text() for label in axes[1].get_xticklabels()][1] == "Director's view"
    assert heights(axes[1])[colour] == pytest.approx([0.949, 0.191], abs=0.001)  # Table 18
    assert [len(heights(ax)[colour]) for ax in ran.axes("prunty_fig08")[:-1]] == [2]
    assert "format" not in ran.caption("prunty_fig08") and "fitted" not in ran.caption("prunty_fig04")
    assert "PROLIFIC" not in "".join(ran.shown) and "==" not in "".join(ran.shown)

    (formula_cell,) = [number for number, source in enumerate(ran.sources) if "model + visual" in source]
    assert ran.run(formula_cell) == ran.outputs[formula_cell]


def test_a_filter_leaves_every_director_figure_in_place(run_notebook, study):
    edits = [
        ("not is_control", "not is_control and adjective != 'vertical'"),
        ("view == 'director' and adjective in", "format == 'ascii' and adjective in"),
        (OCCLUSION, "model == 'nobody'"),
        FEWER_SIMULATED,
    ]
    names = ["prunty_fig08", "director_strategies", "prunty_fig11"]
    ran = run_notebook(DIRECTOR, edits, names, results=str(study))
    assert list(ran.figures) == names
    assert "measured" not in ran.caption("prunty_fig08") + ran.caption("prunty_fig11")
    assert "format is ascii" in ran.caption("prunty_fig04")


def test_a_limit_on_models_keeps_those_named_and_changes_no_regression(run_notebook, study):
    edits = [("most=6", "most=1"), FEWER_SIMULATED]
    ran = run_notebook(DIRECTOR, edits, ["prunty_fig10"], results=str(study), only=["step-2000", "step-*"])
    assert [title for title in titles(ran.axes("prunty_fig10")) if "step" in title] == ["step-2000"] * 2
    assert "step-10000" not in ran.caption("prunty_fig10") + ran.caption("prunty_fig08")
    assert "step-10000" in table_shown(ran, "Prunty et al., Table 15: measured")


def test_a_run_of_the_control_alone_shows_that_dark_cells_are_avoided(run_notebook, tmp_path):
    trials = [tasks.make_trial(key) for key in tasks.select("director", limit=32, sets="no_director")]
    replies = [Reply(trial.target if trial.conditions["visual"] == "shared" else "No.") for trial in trials]
    with Store(tmp_path, create=True) as store:
        store.add(Result(Run("shy", "measured", {}), *pair) for pair in zip(trials, replies, strict=True))
    ran = run_notebook(DIRECTOR, [FEWER_SIMULATED], [], results=str(tmp_path))
    table = " ".join(table_shown(ran, "Director control").split())
    assert "an open cell 16 16" in table and "a dark cell 0 16" in table


def test_by_default_no_recording_enters_the_papers_director_figures_or_tables():
    shown = [text for text in committed(DIRECTOR) if text.startswith("Prunty et al., ")]
    with_recording = [text.split(", ")[1].partition(".")[0] for text in shown if "(recorded)" in text]
    assert with_recording == ["Figure 10", "Figure 11"]


def test_fewer_shelves_and_another_seed(run_notebook):
    ran = run_notebook(STIMULI, draw=[], shelves=256, seed=1)
    assert table_shown(ran, "Finding. On 256") and "seed 1" in ran.caption("director_audit")
    assert "right answer is B1" in ran.caption("prunty_fig03") and "seed" not in ran.caption("prunty_fig03")


def test_no_curve_of_the_controls_crosses_headings_that_are_filtered_out(run_notebook):
    edits = [('"is_control"', '"is_control and not 90 < angle <= 180"'), ("margin = 10", "margin = 5")]
    ran = run_notebook(CONTROLS, edits, ["prunty_fig06"])
    curves = [line.get_xdata() for line in ran.axes("prunty_fig06")[-1].lines if line.get_marker() != "None"]
    assert len(curves) == 4 and all(max(x) < 90 or min(x) > 180 for x in curves)
    assert "within 5°" in table_shown(ran, "Rotating control accuracy")
    assert f"({len(ran.names['controls']) // 2} trials)" in table_shown(ran, "Rotating control accuracy")

"""Edits to the Director Task's notebooks."""

import pytest

from tests.notebooks.reading import committed, heights, papers_tables, table_shown, titles
from vpt.paths import NOTEBOOKS
from vpt.report import palette

DIRECTOR = NOTEBOOKS / "05_director_results.ipynb"
FEWER_SIMULATED = {DIRECTOR: ("limit=2048", "limit=64")}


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


def test_fewer_shelves_and_another_seed(run_notebook):
    ran = run_notebook(NOTEBOOKS / "04_director_stimuli.ipynb", draw=[], shelves=1024, seed=1)
    assert table_shown(ran, "Finding. On 1,024") and "The director means B1" in "".join(ran.shown)

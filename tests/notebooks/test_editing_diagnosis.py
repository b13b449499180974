"""Edits to the notebook on diagnosis."""

from tests.notebooks.reading import committed
from vpt.paths import NOTEBOOKS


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

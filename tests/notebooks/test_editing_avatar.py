"""Edits to the notebooks on the avatar task and on people."""

from tests.notebooks.reading import committed, heights, table_shown, titles
from vpt.paths import NOTEBOOKS
from vpt.report import palette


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

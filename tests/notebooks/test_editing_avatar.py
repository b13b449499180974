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
    (curves,) = ran.figures["leonard_fig04"][1].axes
    assert list(heights(curves)) == [mine] and "step-10000" not in ran.caption("leonard_fig04")
    pieces = [list(line.get_xdata()) for line in curves.lines if line.get_marker() != "None"]
    assert pieces == [[0], [225, 270, 315]]  # no line crosses the angles that were left out
    assert all("6/9" in title for title in titles(ran.axes("leonard_fig03")))


def test_the_peoples_exclusions_bins_and_formula(run_notebook, study):
    edits = [
        ("trials = people[chosen]", 'trials = people[chosen].query("number != 3 and not angle >= 180")'),
        ("width, label = 45", "width, label = 90"),
        ("rt_ms ~ disparity + C(set + question)", "rt_ms ~ disparity"),
    ]
    notebook = NOTEBOOKS / "08_people.ipynb"
    ran = run_notebook(notebook, edits, ["people_rotating"], results=str(study), only=["People"])
    assert table_shown(ran, "People published slopes") in committed(notebook)
    assert set(ran.names["trials"].number) == {1, 2} and "PROLIFIC" not in repr(ran.outputs)
    assert "nearest 90° (participants: 2)" in ran.caption("people_rotating")
    assert "in rt_ms ~ disparity. " in table_shown(ran, "People slopes")

"""What holds for the cells of every notebook."""

import json

import papermill
import pytest

from vpt.paths import NOTEBOOKS

EVERY = sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))
# Fewer simulated trials, for speed.
SMALLER = {"03": [("limit=4800", "limit=96")]}
SMALLER["04"] = [("shelves = 4096", "shelves = 128")]
SMALLER["05"] = [("limit=2048", "limit=64"), ("most=6", "most=1"), ('"prunty_fig10": "horizontal", ', "")]
SMALLER["06"] = [('["left_right", "six_nine", "m_w"]', '["m_w"]')]
SMALLER["08"] = [("people[chosen]", "people[chosen & people.set.isin(['left_right', 'explained'])]")]
SMALLER["07"] = [("most = 2", "most = 1"), ("failed=True)", "failed=True).query('set == \"test_2\"')")]
SMALLER["12"] = [("recorded or not results)", 'False).query(\'set in ["test_3", "explained"]\')')]
SMALLER["14"] = [('("networks")', "(\"networks\").query(\"model == 'Facing away 1' and set == 'test_2'\")")]
SMALLER["14"] += [('("fine_tuning")', '("fine_tuning").query("twin.str.contains(\'-0000|avatar\')")')]
SMALLER["09"] = [("most=4", "most=1")]


def code_cells(notebook):
    return [cell for cell in json.loads(notebook.read_bytes())["cells"] if cell["cell_type"] == "code"]


def parameters(notebook):
    return papermill.inspect_notebook(notebook)


@pytest.mark.parametrize("notebook", EVERY, ids=lambda path: path.stem)
def test_any_cell_gives_the_same_when_it_is_run_again(notebook, run_notebook, study):
    collects = "max_cost" in parameters(notebook)
    reads_results = "results" in parameters(notebook) and not collects
    given = {"results": str(study)} if reads_results else {}
    ran = run_notebook(notebook, SMALLER.get(notebook.name[:2], ()), **given)
    if collects:  # only the first run asks, so the rest are compared with the second
        ran.outputs = [ran.run(number) for number in range(len(ran.cells))]
    for number in reversed(range(len(ran.cells))):
        assert ran.run(number) == ran.outputs[number], ran.sources[number]


@pytest.mark.parametrize("notebook", EVERY, ids=lambda path: path.stem)
def test_papermill_sees_every_parameter(notebook):
    tagged = [cell for cell in code_cells(notebook) if "parameters" in cell["metadata"].get("tags", [])]
    lines = [line for cell in tagged for line in cell["source"] if line.strip() and line[0] != "#"]
    assert list(parameters(notebook)) == [line.partition(" =")[0] for line in lines]


def test_cells_are_short():
    lengths = {path.name[:2]: [len(cell["source"]) for cell in code_cells(path)] for path in EVERY}
    every = [length for of_one in lengths.values() for length in of_one]
    assert sum(length > 15 for length in every) <= len(every) / 10
    assert sum(lengths["12"]) < 200

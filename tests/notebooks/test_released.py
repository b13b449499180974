"""What was written against release a7c8c4d still works."""

import subprocess
import sys
from pathlib import Path

import pytest

RELEASED = sorted((Path(__file__).parent / "release_a7c8c4d").glob("*.ipynb"))
DOCUMENTED = """
    results.table.load_results
    run load_results parse_answer fit_glmm VptError __version__ answers.exact_answer
    analysis.outputs.Outputs experiment.build_site analysis.diagnosis.diagnose
    analysis.diagnosis.verdicts analysis.diagnosis.weights_table analysis.diagnosis.error_kinds
    analysis.diagnosis.compare analysis.diagnosis.Diagnosis explorer.Catalogue explorer.Explorer
    explorer.contact_sheet explorer.load tasks.TASKS tasks.trial.Task tasks.avatar_plan.draw
    tasks.avatar.scenes tasks.director.draw tasks.director.cell_box tasks.director.change
"""


def test_all_ten_notebooks_are_here():
    assert len(RELEASED) == 10


@pytest.mark.parametrize("notebook", RELEASED, ids=lambda path: path.stem)
def test_a_released_notebook_runs_unchanged(notebook, run_notebook, study):
    parameters = {} if notebook.stem == "01_collect" else {"results": str(study)}
    ran = run_notebook(notebook, **parameters)
    drawn = notebook.read_text("utf-8").count(".figure(")
    assert len(ran.figures) >= drawn and all(figure.axes for figure in ran.figures.values())


def test_every_documented_name_works_after_a_bare_import():
    code = "import vpt\n" + "\n".join(f"vpt.{name}" for name in DOCUMENTED.split())
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

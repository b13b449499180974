import json
import runpy
import shutil
import subprocess
import sys

import nbformat
import psutil
import pytest

from vpt import VptError, paths, tasks
from vpt.cli import main
from vpt.report import build as module
from vpt.report.build import reproduce
from vpt.results.export import export
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store

ODD_NAME = """it's "odd" \\n {x} $(y) [1] 模"""
CODE = "5f8a0c1e9b7d4a2c6e3f1b0d"
FIRST = """
import pandas as pd
from matplotlib.figure import Figure
from vpt.report import Outputs
outputs = Outputs(out, "A section")
outputs.figure(Figure(), "prunty_fig02", "Caption.", "simulated")
outputs.table(pd.DataFrame({"model": ["a"]}), "prunty_table01", "Caption.", "simulated")
import sys; sys.left_over = True
"""
SECOND = """
import json, os, sys
import vpt
seen = {"python": sys.executable, "scoring": scoring, "only": only, "rows": len(vpt.load_results(results))}
seen["left over"] = hasattr(sys, "left_over")
with open(os.environ["SEEN"], "w") as file:
    json.dump(seen, file)
"""
LISTING = ".vpt-files"


def write_notebook(file, source):
    defaults = nbformat.v4.new_code_cell(
        "results = None\nout = None\nscoring = 'careful'\nonly = None", metadata={"tags": ["parameters"]}
    )
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    file.parent.mkdir(exist_ok=True)
    nbformat.write(
        nbformat.v4.new_notebook(cells=[defaults, nbformat.v4.new_code_cell(source)], metadata=kernel), file
    )


def contents(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()
    }


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's 1")
    trial = tasks.make_trial(tasks.select("rotating", limit=1)[0])
    who = {"step-10000": "measured", "step-2000": "measured", ODD_NAME: "measured", f"human:{CODE}": "human"}
    with Store(folder, create=True) as store:
        store.add(Result(Run(name, source, {}), trial, Reply(trial.target)) for name, source in who.items())
    return folder


@pytest.fixture(scope="module")
def home(tmp_path_factory, results):
    """One real build, with awkward names, a broken default kernel and the leftovers of an earlier build."""
    home = tmp_path_factory.mktemp("a {home}")
    write_notebook(home / "notebooks/02_first.ipynb", FIRST)
    write_notebook(home / "notebooks/09_not_run.ipynb", "1 / 0")
    write_notebook(home / "notebooks/10_second.ipynb", SECOND)
    write_notebook(home / "notebooks/02_first-Copy1.ipynb", "1 / 0")
    shutil.copytree(home / "notebooks", home / "originals")
    (home / "jupyter/kernels/python3").mkdir(parents=True)
    broken = {"argv": [str(home / "no-such-python")], "display_name": "Other", "language": "python"}
    (home / "jupyter/kernels/python3/kernel.json").write_text(json.dumps(broken))
    (home / "out").mkdir()
    for name in ("out/stale.png", "out/mine.png", "outside.png"):
        (home / name).touch()
    (home / "out" / LISTING).write_text("stale.png\n../outside.png\n")
    with (home / "export.csv").open("w", encoding="utf-8", newline="") as file:
        export(results, file)
    with (home / "progress.txt").open("w") as progress, pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.setenv("JUPYTER_PATH", str(home / "jupyter"))
        patch.setenv("SEEN", str(home / "seen.json"))
        patch.setattr(sys, "stderr", progress)
        patch.setattr(module, "NOTEBOOKS", home / "notebooks")
        patch.setattr(module, "SLOWEST_FIRST", ["02_first", "10_second"])
        patch.setattr("vpt.report.notebooks.AT_ONCE", 1)  # so that the second notebook follows the first
        flags = ["--results", "export.csv", "--out", "out", "--scoring", "exact"]
        assert main(["reproduce", *flags, "--only", ODD_NAME, "--only", "People"]) == 0
    return home


def test_it_writes_the_outputs_and_removes_only_its_own_leftovers(home):
    made = {"prunty_fig02.png", "prunty_fig02.pdf", "tables/prunty_table01.csv", "tables/prunty_table01.tex"}
    assert set(contents(home / "out")) == made | {"report.html", "mine.png", LISTING}
    assert (home / "outside.png").exists()
    assert contents(home / "notebooks") == contents(home / "originals")


def test_a_notebook_gets_its_parameters_and_nothing_from_the_one_before(home):
    assert json.loads((home / "seen.json").read_text()) == {
        "python": sys.executable,
        "scoring": "exact",
        "only": [ODD_NAME, "People"],
        "rows": 4,
        "left over": False,
    }


def test_progress_names_each_notebook_as_it_starts_and_ends(home):
    lines = [line.split()[:2] for line in (home / "progress.txt").read_text().splitlines()]
    names = ["02_first.ipynb", "10_second.ipynb"]
    assert lines == [[state, name] for name in names for state in ("Running", "Done")]


@pytest.mark.parametrize(
    ("source", "reason"),
    [("raise KeyError('angle')", "KeyError: 'angle'"), ("import os; os._exit(9)", "its kernel stopped.*")],
)
def test_a_failing_notebook_stops_the_rest_and_changes_nothing(
    home, results, tmp_path, monkeypatch, source, reason
):
    write_notebook(tmp_path / "02_endless.ipynb", "import threading; threading.Event().wait()")
    write_notebook(tmp_path / "03_broken.ipynb", source)
    monkeypatch.setattr(module, "NOTEBOOKS", tmp_path)
    monkeypatch.setattr(module, "SLOWEST_FIRST", ["03_broken", "02_endless"])
    before, children = contents(home / "out"), set(psutil.Process().children())
    with pytest.raises(VptError, match=rf"^03_broken.ipynb failed: {reason}\n[^\n]*$"):
        reproduce(results, home / "out")
    assert contents(home / "out") == before
    assert set(psutil.Process().children()) <= children


def test_a_file_of_the_users_with_a_figures_name_is_kept(tmp_path, monkeypatch):
    source = "import pathlib; pathlib.Path(out).mkdir(); pathlib.Path(out, 'trend.pdf').touch()"
    write_notebook(tmp_path / "02_draws.ipynb", source)
    monkeypatch.setattr(module, "NOTEBOOKS", tmp_path)
    monkeypatch.setattr(module, "SLOWEST_FIRST", ["02_draws"])
    (tmp_path / "out").mkdir()
    (tmp_path / "out/trend.pdf").write_bytes(b"Mine.")
    with pytest.raises(VptError, match=r"trend\.pdf .* would be lost"):
        reproduce(None, tmp_path / "out")
    assert contents(tmp_path / "out") == {"trend.pdf": b"Mine."}


def test_a_copy_does_not_stand_in_for_a_notebook(tmp_path, monkeypatch):
    shutil.copytree(module.NOTEBOOKS, tmp_path, dirs_exist_ok=True)
    (tmp_path / "03_rotating_tests.ipynb").rename(tmp_path / "03_rotating_tests-Copy1.ipynb")
    monkeypatch.setattr(module, "NOTEBOOKS", tmp_path)
    with pytest.raises(VptError, match=r"03_rotating_tests\.ipynb is missing"):
        reproduce(tmp_path / "no results", tmp_path / "out")


def test_refreshing_the_notebooks_leaves_a_copy_alone(tmp_path, monkeypatch, capsys):
    for name in ("03_tests.ipynb", "03_tests-Copy1.ipynb"):
        write_notebook(tmp_path / name, "1")
    for command in (["init"], ["add", "03_tests.ipynb"]):
        subprocess.run(["git", *command], cwd=tmp_path, check=True, capture_output=True)
    script = str(paths.NOTEBOOKS.parent / "scripts/refresh_notebooks.py")
    monkeypatch.setattr(paths, "NOTEBOOKS", tmp_path)
    monkeypatch.setattr(sys, "argv", [script])
    runpy.run_path(script)
    assert capsys.readouterr().out.split() == ["03_tests.ipynb"]


def test_bad_arguments_are_refused_before_any_notebook_runs(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(VptError, match="not a results folder"):
        reproduce(tmp_path, tmp_path / "out")
    with pytest.raises(VptError, match="Unknown scoring"):
        reproduce(None, tmp_path / "out", "kind")
    with pytest.raises(VptError, match="choose another folder"):
        reproduce(None, tmp_path / "file")
    with pytest.raises(VptError, match="there are no results"):
        reproduce(None, tmp_path / "out", only="gpt-*")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("glob", ["gpt-*", "human:*"])
def test_a_glob_that_matches_nothing_lists_the_models_and_no_code(results, tmp_path, glob):
    with pytest.raises(VptError) as caught:
        reproduce(results, tmp_path, only=["step-*", glob])
    assert str(caught.value).startswith(f"--only {glob!r} matches no model.")
    assert str(caught.value).endswith(f": {ODD_NAME}, step-2000, step-10000, People.")

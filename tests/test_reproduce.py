import json
import shutil
import sys

import nbformat
import pytest

from vpt import VptError
from vpt.report import notebooks as module
from vpt.report.notebooks import reproduce
from vpt.results.store import Store

SCRIPT = "<script>document.title = 'ran'</script>"
ANALYSIS = f"""
import sys
import pandas as pd
from vpt.analysis import style
from vpt.report.outputs import Outputs
outputs = Outputs(out, "A section")
outputs.figure(style.panels()[0], "prunty_fig02", "Caption.", "simulated")
wide = {{f"column {{i}}": [0.5] for i in range(30)}}
outputs.table(pd.DataFrame({{"model": [{SCRIPT!r}], **wide}}), "prunty_table01", "Caption.", "simulated")
outputs.finding({SCRIPT!r} + "x" * 200)
outputs.note(" | ".join([sys.executable, results, scoring]))
outputs.claim("Paper", "A claim.", "A result.", True)
"""


def write_notebook(file, source):
    defaults = nbformat.v4.new_code_cell(
        "results = None\nout = None\nscoring = 'careful'", metadata={"tags": ["parameters"]}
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
def home(tmp_path_factory):
    """One real build, with awkward names, a broken default kernel and the leftovers of an earlier build."""
    home = tmp_path_factory.mktemp("a {home}")
    write_notebook(home / "notebooks/02_analysis.ipynb", ANALYSIS)
    write_notebook(home / "notebooks/09_not_run.ipynb", "1 / 0")
    shutil.copytree(home / "notebooks", home / "originals")
    (home / "jupyter/kernels/python3").mkdir(parents=True)
    broken = {"argv": [str(home / "no-such-python")], "display_name": "Other", "language": "python"}
    (home / "jupyter/kernels/python3/kernel.json").write_text(json.dumps(broken))
    (home / "out").mkdir()
    for name in ("out/stale.png", "out/mine.png", "outside.png"):
        (home / name).touch()
    (home / "out" / module.BUILT).write_text("stale.png\n../outside.png\n")
    with Store(home / "it's 1", create=True), pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.setenv("JUPYTER_PATH", str(home / "jupyter"))
        patch.setattr(module, "NOTEBOOKS", home / "notebooks")
        report = reproduce((home / "it's 1").relative_to(home), (home / "out").relative_to(home), "exact")
    assert home / report == home / "out/report.html"
    return home


def test_it_writes_the_outputs_and_removes_only_its_own_leftovers(home):
    made = {"prunty_fig02.png", "prunty_fig02.pdf", "tables/prunty_table01.csv", "tables/prunty_table01.tex"}
    assert set(contents(home / "out")) == made | {"report.html", "mine.png", module.BUILT}
    assert (home / "outside.png").exists()
    assert contents(home / "notebooks") == contents(home / "originals")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_report_in_a_browser(home, width):
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": width, "height": 800}, bypass_csp=True
        )
        page.set_content((home / "out/report.html").read_text("utf-8"))
        assert page.title() != "ran" and page.locator("td.word").inner_text() == SCRIPT
        assert page.locator(".note").inner_text().split(" | ") == [
            sys.executable,
            str(home / "it's 1"),
            "exact",
        ]
        assert page.evaluate("document.images[0].naturalWidth") > 1000
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_failing_notebook_gives_one_message_and_changes_nothing(home, tmp_path, monkeypatch):
    write_notebook(tmp_path / "03_broken.ipynb", "raise KeyError('angle')")
    monkeypatch.setattr(module, "NOTEBOOKS", tmp_path)
    before = contents(home / "out")
    with pytest.raises(VptError, match=r"^03_broken.ipynb failed: KeyError: 'angle'\n[^\n]*$"):
        reproduce(None, home / "out")
    assert contents(home / "out") == before


def test_bad_arguments_are_refused_before_any_notebook_runs(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(VptError, match="not a results folder"):
        reproduce(tmp_path, tmp_path / "out")
    with pytest.raises(VptError, match="Unknown scoring"):
        reproduce(None, tmp_path / "out", "kind")
    with pytest.raises(VptError, match="choose another folder"):
        reproduce(None, tmp_path / "file")

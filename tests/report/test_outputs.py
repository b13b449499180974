import re
from html.parser import HTMLParser

import pandas as pd
import pytest
import seaborn.objects as so
from PIL import Image

from vpt import accuracy
from vpt.report import COLUMN, journal_plot, outputs, source_of
from vpt.report import page as report
from vpt.report.outputs import Outputs

pytestmark = pytest.mark.filterwarnings("error")
SCRIPT = "<script>document.title = 'ran'</script><img src=x onerror=alert(1)>"
NAMES = [SCRIPT, "=1+1", "@SUM(A1)", "-2+3", r"\input{x} 5% & $\frac$", "_under", "[模型]", "two\nlines"]


@pytest.fixture(autouse=True)
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr(outputs, "display", lambda bundle, raw: bundles.append(bundle))
    return bundles


def fill(folder):
    section = Outputs(folder, SCRIPT)
    curve = pd.DataFrame({"model": NAMES, "angle": 90, "accuracy": 0.5})
    plot = journal_plot(curve, x="angle", y="accuracy", color="model").add(so.Line())
    section.figure(plot.layout(size=(COLUMN, 2)), "prunty_fig02", SCRIPT, SCRIPT)
    table = pd.DataFrame({"model": NAMES, SCRIPT: -0.12345, "p": 0.0002})
    section.table(table, "prunty_table01", SCRIPT, SCRIPT)
    section.finding(SCRIPT)
    section.note(SCRIPT)
    section.claim(SCRIPT, SCRIPT, SCRIPT, table["p"].max() < 0.05)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name == "src"]

    def handle_data(self, data):
        self.text += data


def test_files_are_print_quality_and_the_same_each_time(tmp_path):
    contents = []
    for folder in (tmp_path / "a", tmp_path / "b"):
        fill(folder)
        contents.append({file.name: file.read_bytes() for file in folder.rglob("*.*")})
    assert contents[0] == contents[1]
    assert not re.search(rb"Date|/Type3", contents[0]["prunty_fig02.pdf"])
    with Image.open(tmp_path / "a/prunty_fig02.png") as picture:
        assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.1)
        assert picture.width == pytest.approx(85 / 25.4 * 300, abs=1)


def test_names_stay_text_in_the_notebook_and_the_report(tmp_path, shown):
    fill(tmp_path)
    for text in [report.render([tmp_path]), *(b["text/html"] for b in shown if "text/html" in b)]:
        page = Page(text)
        assert "script" not in page.tags and SCRIPT in page.text
        assert all(source.startswith("data:image/webp") for source in page.sources)


def test_a_long_table_is_shown_whole_and_nothing_is_saved_without_out(tmp_path, monkeypatch, shown):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({f"column {j}": [i + j / 100 for i in range(100)] for j in range(30)})
    Outputs(None, "Section").table(frame, "long", "Caption.", "simulated")
    assert [
        float(cell) for line in shown[0]["text/plain"].splitlines()[2:] for cell in line.split()
    ] == pytest.approx(list(frame.values.flat))
    assert not list(tmp_path.iterdir())


def test_running_again_replaces(tmp_path):
    Outputs(tmp_path, "Section").finding("Stale.")
    section = Outputs(tmp_path, "Section")
    section.claim("Paper", "The claim.", "First.", True)
    section.claim("Paper", "The claim.", "Second.", False)
    text = Page(report.render([tmp_path])).text
    assert "Second." in text and "Does not hold: 1." in text
    assert "Stale." not in text and "First." not in text


def test_a_name_cannot_leave_the_folder(tmp_path):
    Outputs(tmp_path / "out", "../..").table(pd.DataFrame({"a": [1]}), "../../x", "", "")
    assert {file.parent.name for file in tmp_path.rglob("*.*")} == {"tables", "manifest"}


def test_a_rerun_removes_its_own_old_files_and_no_others(tmp_path):
    def saved():
        return {file.stem for file in tmp_path.glob("tables/*")}

    row, first, other = pd.DataFrame({"a": [1]}), Outputs(tmp_path, "One"), Outputs(tmp_path, "Two")
    for section, name in [(first, "kept"), (first, "old"), (first, "emptied"), (other, "theirs")]:
        section.table(row, name, "")
    (tmp_path / "tables/mine.csv").write_text("1")
    again = Outputs(tmp_path, "One")
    again.table(row[:0], "emptied", "")
    again.table(row[:0], "mine", "")
    assert saved() == {"kept", "old", "theirs", "mine"}
    again.table(row, "kept", "")
    again.finish()
    assert saved() == {"kept", "theirs", "mine"}


def test_a_part_with_no_data_is_said_to_be_left_out(shown):
    table = pd.DataFrame({"x": [1], "y": [1]})
    plots = {"Full": so.Plot(table, x="x", y="y"), "Empty": so.Plot(table[:0], x="x", y="y")}
    Outputs(None, "Section").figure({name: plot.add(so.Dot()) for name, plot in plots.items()}, "a", "")
    assert shown[0]["text/plain"].startswith("“Empty” is left out") and "image/png" in shown[1]


def test_a_source_line_counts_what_the_table_holds():
    trials = pd.DataFrame({"model": list("aaabbc"), "set": list("xxyxyx"), "correct": True})
    table = accuracy(trials.assign(source=["measured"] * 5 + ["simulated"]), ["model", "set"])
    assert (
        source_of(table) == "measured from a (3 trials), b (2 trials); simulated strategies (1 trial in all)"
    )
    assert (
        source_of("printed", table.query("set == 'y' and model == 'a'"))
        == "printed; measured from a (1 trial)"
    )

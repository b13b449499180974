import matplotlib as mpl
import pandas as pd
import pytest
import seaborn.objects as so
from matplotlib.colors import to_hex
from PIL import Image
from pypdf import PdfReader

from vpt.analysis.display import PAPER_MODELS
from vpt.report import COLUMN, Curve, Outputs, Ribbon, Rule, journal_plot, outputs, palette, theme
from vpt.report.layout import as_figures
from vpt.report.theme import labels

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def quiet(monkeypatch):
    monkeypatch.setattr(outputs, "display", lambda bundle, raw: None)


def plot_of(models, **options):
    rows = [(model, angle, 0.1 * place, 0.5) for place, model in enumerate(models) for angle in (0, 90)]
    curve = pd.DataFrame(rows, columns=["model", "angle", "accuracy", "chance"])
    plot = journal_plot(curve, x="angle", y="accuracy", color="model", **options)
    return plot.add(so.Line(), marker="model").add(Rule(), y="chance")


def drawn(plots):
    with theme():
        return as_figures(plots)


def colours_of(models, **options):
    curves = [
        line for line in drawn(plot_of(models, **options))[0].axes[0].lines if line.get_marker() != "None"
    ]
    return {models[round(10 * line.get_ydata()[0])]: to_hex(line.get_color()) for line in curves}


def test_the_users_settings_neither_change_nor_matter(tmp_path):
    Outputs(tmp_path, "Section").figure(plot_of(["a"]), "plain", "Caption.")
    with mpl.rc_context({"font.size": 30, "axes.facecolor": "pink", "savefig.bbox": "tight"}):
        before = dict(mpl.rcParams), dict(so.Plot.config.theme)
        Outputs(tmp_path, "Section").figure(plot_of(["a"]), "styled", "Caption.")
        assert (dict(mpl.rcParams), dict(so.Plot.config.theme)) == before
    assert (tmp_path / "plain.png").read_bytes() == (tmp_path / "styled.png").read_bytes()


def test_a_models_colour_follows_from_its_name_or_is_chosen():
    among = colours_of(["mine", "o3", "gpt-4o"], colors={"gpt-4o": "red"})
    assert among == {"mine": colours_of(["mine"])["mine"], "o3": "#0072b2", "gpt-4o": "#ff0000"}


@pytest.mark.parametrize("count", [6, 11, 60])
def test_no_two_models_share_a_colour(count):
    models = [*PAPER_MODELS, "o3 (stimuli=theirs)", *(f"step-{11 * n}" for n in range(count))]
    assert len({to_hex(colour) for colour in palette(models).values()}) == len(models)


def test_a_plain_plot_is_saved_as_it_was_written():
    table = pd.DataFrame({"model": ["gpt-4o", "o3"], "x": 1, "accuracy": [0.4, 0.6]})
    (figure,) = drawn(
        so.Plot(table, x="x", y="accuracy", color="model").add(so.Dot()).scale(color=["r", "b"])
    )
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["gpt-4o", "o3"]
    assert figure.axes[0].get_ylim()[0] > 0.3


def test_a_stack_keeps_each_plots_size_and_legend_and_letters_them_all(tmp_path):
    plots = {name: plot_of([name]).layout(size=(COLUMN, height)) for name, height in (("A", 1), ("B", 2))}
    Outputs(tmp_path, "Section").figure(plots, "stack", "Caption.")
    (page,) = PdfReader(tmp_path / "stack.pdf").pages
    inches = pytest.approx([COLUMN, 3.6], abs=0.01)  # with two lines above each
    assert [page.mediabox.width / 72, page.mediabox.height / 72] == inches
    with Image.open(tmp_path / "stack.png") as picture:
        assert [side / 300 for side in picture.size] == inches
    assert {"A", "B", "a", "b"} <= set(page.extract_text().split())


def test_no_line_or_band_crosses_an_empty_bin():
    table = pd.DataFrame({"x": [15, 45, 105, 165, 195], "y": 0.5, "low": 0.4, "high": 0.6})
    plot = so.Plot(table, x="x", y="y", ymin="low", ymax="high").add(Ribbon(step=30)).add(Curve(step=30))
    (ax,) = drawn(plot)[0].axes
    assert [list(line.get_xdata()) for line in ax.lines] == [[15, 45], [105], [165, 195]]
    spans = [(band.get_xy()[:, 0].min(), band.get_xy()[:, 0].max()) for band in ax.patches]
    assert spans == [(15, 45), (101.25, 108.75), (165, 195)]


def test_labels_are_short_and_stay_apart():
    names = ["local:HuggingFaceTB/SmolVLM-256M-Instruct", "strategy:ignores_occlusion"]
    assert list(labels(names).values()) == [
        "local:SmolVLM-256M-Instruct",
        "ignores occlusion (simulated)",
    ]
    short = set(labels(f"{'a' * 50}{i}{'z' * 50}" for i in range(3)).values())
    assert len(short) == 3 and max(map(len, short)) < 45


@pytest.mark.parametrize(
    "facets", [{}, {"col": "set"}, {"col": "set", "wrap": 2}, {"row": "set", "order": ["a"]}]
)
def test_a_plot_without_data_and_a_filtered_level_get_no_panel(facets):
    curve = pd.DataFrame({"set": pd.Categorical(["a"], ["a", "b"]), "x": 1, "y": 1})
    tables = {"A": curve, "B": curve[:0]}
    plots = {
        name: journal_plot(rows, x="x", y="y").facet(**facets).add(so.Dot()) for name, rows in tables.items()
    }
    assert [len(figure.axes) for figure in drawn(plots)] == [1]


def test_few_keeps_people_and_whoever_is_named_and_says_so():
    trials = pd.DataFrame(
        {"model": [*(f"step-{n}" for n in range(1, 41)), "People"], "source": ["measured"] * 40 + ["human"]}
    )
    section = Outputs(None, "Section")
    assert list(section.few(trials, 3).model) == ["step-1", "step-21", "step-40", "People"]
    assert "3 of the 40" in next(iter(section.items.values()))["text"]
    named = ["step-2", "step-3", "step-4", "step-5"]
    assert list(section.few(trials, 3, keep=named).model) == [*named, "People"]
    assert list(section.few(trials, 2, keep=["step-7", "step-*"]).model) == ["step-7", "step-40", "People"]


def test_a_regression_has_every_model_or_none():
    trials = pd.DataFrame({"model": list("abcP"), "source": ["measured"] * 3 + ["human"]})
    section = Outputs(None, "Section")
    assert list(section.to_fit(trials, None, most=3).model) == list("abc") and not section.items
    assert list(section.to_fit(trials, ["*"], most=2).model) == list("abc") and not section.items
    assert section.to_fit(trials, None, most=2).empty and "your 3 models" in str(section.items)

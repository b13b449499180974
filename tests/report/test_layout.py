import matplotlib as mpl
import pandas as pd
import pytest
import seaborn.objects as so
from matplotlib.colors import to_hex

from vpt import tasks
from vpt.analysis.display import PAPER_MODELS
from vpt.report import Outputs, Rule, outputs, palette, theme
from vpt.report.layout import compose
from vpt.report.theme import labels, markers

pytestmark = pytest.mark.filterwarnings("error")


def plot_of(models):
    rows = [(model, angle, 0.1 * place, 0.5) for place, model in enumerate(models) for angle in (0, 90)]
    curve = pd.DataFrame(rows, columns=["model", "angle", "accuracy", "chance"])
    return so.Plot(curve, x="angle", y="accuracy", color="model").add(so.Line()).add(Rule(), y="chance")


def lines_of(models):
    with theme():
        figure = compose({"": plot_of(models)})
    curves = [line for line in figure.axes[0].lines if line.get_marker() != "None"]
    return {models[round(10 * line.get_ydata()[0])]: line for line in curves}


def test_the_users_rcparams_neither_change_nor_matter(tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "display", lambda bundle, raw: None)
    Outputs(tmp_path, "Section").figure(plot_of(["a"]), "plain", "Caption.")
    with mpl.rc_context({"font.size": 30, "axes.facecolor": "pink", "savefig.bbox": "tight"}):
        before = dict(mpl.rcParams)
        Outputs(tmp_path, "Section").figure(plot_of(["a"]), "styled", "Caption.")
        assert dict(mpl.rcParams) == before
    assert (tmp_path / "plain.png").read_bytes() == (tmp_path / "styled.png").read_bytes()


def test_a_model_keeps_its_colour_whatever_others_are_present():
    others = [f"other {letter}" for letter in "abcdefgh"]
    alone, among = lines_of(["mine"])["mine"], lines_of([*others, "mine", "o3"])["mine"]
    assert to_hex(alone.get_color()) == to_hex(among.get_color()) == palette(["mine"])["mine"].lower()
    assert palette(["o3 (stimuli=theirs)"])["o3 (stimuli=theirs)"] == palette(["o3"])["o3"]


def test_models_of_one_colour_differ_in_marker_and_dashes():
    first, second = lines_of(["m", "m (stimuli=theirs)"]).values()
    assert first.get_color() == second.get_color() and first._dash_pattern != second._dash_pattern
    assert len(set(markers(["m", "m (stimuli=theirs)"]).values())) == 2


def test_dodged_bars_fill_their_room_and_line_up_with_dots():
    means = pd.DataFrame({"model": ["m", "m (stimuli=theirs)", "n", "o"], "set": "a", "accuracy": 0.5})
    plot = so.Plot(means, x="set", y="accuracy", color="model")
    with theme():
        (ax,) = compose({"": plot.add(so.Bar(), so.Dodge()).add(so.Dot(), so.Dodge())}).axes
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.2] * 4)
    middles = [bar.get_center()[0] for bar in ax.patches]
    assert sorted(ax.collections[0].get_offsets()[:, 0]) == pytest.approx(sorted(middles))


def test_checkpoints_the_papers_models_and_a_tasks_strategies_have_colours_of_their_own():
    groups = [[f"step-{n}000" for n in range(1, 10)], PAPER_MODELS]
    groups += [[f"strategy:{name}" for name in tasks.strategies(task)[:-1]] for task in tasks.TASKS]
    assert all(len(set(palette(group).values())) == len(group) for group in groups)


def test_labels_are_short_and_stay_apart():
    names = ["local:HuggingFaceTB/SmolVLM-256M-Instruct", "strategy:ignores_occlusion"]
    assert list(labels(names).values()) == [
        "local:SmolVLM-256M-Instruct",
        "ignores occlusion (simulated)",
    ]
    short = set(labels(f"{'a' * 50}{i}{'z' * 50}" for i in range(3)).values())
    assert len(short) == 3 and max(map(len, short)) < 45


def test_a_plot_without_data_and_a_filtered_level_get_no_panel():
    curve = pd.DataFrame({"set": pd.Categorical(["a"], ["a", "b"]), "x": 1, "y": 1})
    plots = {
        name: so.Plot(rows, x="x", y="y").facet("set").add(so.Dot())
        for name, rows in (("A", curve), ("B", curve[:0]))
    }
    with theme():
        assert len(compose(plots).axes) == 1 and compose({"B": plots["B"]}) is None


def test_few_keeps_the_first_and_last_model_and_people_and_says_so(monkeypatch):
    monkeypatch.setattr(outputs, "display", lambda bundle, raw: None)
    trials = pd.DataFrame(
        {"model": [*(f"step-{n}" for n in range(1, 41)), "People"], "source": ["measured"] * 40 + ["human"]}
    )
    section = Outputs(None, "Section")
    assert list(section.few(trials, 3).model) == ["step-1", "step-21", "step-40", "People"]
    assert "3 of the 40 models" in next(iter(section.items.values()))["text"]

import numpy as np
import pandas as pd
import pytest

from vpt.analysis import curves, style

pytestmark = pytest.mark.filterwarnings("error")


def test_intervals_are_wilsons():
    from scipy.stats import binomtest

    counts = pd.DataFrame({"model": list("abcd"), "correct": [0, 3, 1, 740], "total": [3, 3, 8, 764]})
    for row in curves.accuracy(counts).itertuples():
        assert (row.lower, row.upper) == pytest.approx(
            binomtest(row.correct, row.total).proportion_ci(method="wilson")
        )


@pytest.mark.parametrize("right", [7, 20])
def test_repeating_a_picture_adds_no_precision(right):
    once = pd.DataFrame({"model": "m", "picture": range(20), "correct": np.arange(20) < right})
    repeated = curves.accuracy(pd.concat([once] * 5), cluster="picture")
    assert repeated["total"][0] == 100
    assert repeated["lower"][0] == pytest.approx(curves.accuracy(once)["lower"][0])


def test_angles_wrap_and_a_small_run_gets_wider_bins():
    large = pd.DataFrame({"model": "large", "angle": np.arange(0, 360, 5.0)})
    small = pd.DataFrame({"model": "small", "angle": [10, 200, 300, np.nan]})
    trials = pd.concat([large, small]).assign(correct=lambda rows: rows["angle"] >= 270)
    table = curves.by_angle(trials).set_index("model")
    assert list(table["angle"]["large"]) == list(range(-75, 270, 30))
    assert list(table["accuracy"]["large"]) == [1] * 3 + [0] * 9
    assert list(table["angle"]["small"]) == [-45, 45, 225]


def test_no_trials_is_said_in_the_panel():
    ax = style.panels()[1][0, 0]
    nothing = pd.DataFrame({"model": [], "angle": [], "correct": [], "picture": []})
    curves.plot_curves(ax, curves.by_angle(nothing, cluster="picture"))
    assert [text.get_text() for text in ax.texts] == ["No trials"]


def test_each_model_keeps_a_look_of_its_own():
    models = [*style.PAPER_MODELS, *(f"model {i}" for i in range(10)), "strategy:mirror", "strategy:guess"]
    looks = [style.look(model) for model in models]
    assert len({(look["color"], look["marker"]) for look in looks}) == len(models)
    assert looks == [style.look(model) for model in models]
    assert [look["linestyle"] != "-" for look in looks] == [False] * 14 + [True] * 2


def test_labels_are_short_and_stay_apart():
    assert style.label("local:HuggingFaceTB/SmolVLM-256M-Instruct") == "local:SmolVLM-256M-Instruct"
    assert style.label("strategy:ignores_occlusion") == "ignores occlusion (simulated)"
    labels = {style.label(f"{'a' * 50}{i}{'z' * 50}") for i in range(3)}
    assert len(labels) == 3 and max(map(len, labels)) < 45

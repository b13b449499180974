import ipywidgets as widgets
import pytest
from PIL import Image

import vpt
from vpt import tasks
from vpt.errors import VptError
from vpt.explorer import Explorer
from vpt.explorer.curve import Curve


def everything_shown(widget):
    if isinstance(widget, widgets.Box):
        return " ".join(map(everything_shown, widget.children))
    return str(widget.get_state())


def click_point(explorer, number=0):
    explorer.plot.children[1 + number].click()


@pytest.mark.parametrize("task", tasks.TASKS)
def test_a_point_shows_the_trials_that_it_counts(table, task):
    explorer = Explorer(table, task=task)
    points = Curve(explorer.catalogue, explorer.filters).clickable(explorer.filters)[:4]
    assert points
    for point in points:
        next(button for button in explorer.plot.children[1:] if button.tooltip == point.name).click()
        scored = explorer.selection.query("status != 'failed'")
        assert (scored.correct.sum(), len(scored)) == (point.correct, point.total)
        assert f"{point.correct} of {point.total} right" in explorer.drawing.value


def test_the_curve_leaves_out_failed_and_screen_only_trials(table):
    explorer = Explorer(table, model="patchy")

    def counted():
        points = Curve(explorer.catalogue, explorer.filters).points
        return sum(point.total for point in points if point.model == "patchy")

    assert (len(explorer.selection), counted()) == (4, 2)
    explorer.choose(preset="screen only")
    assert counted() == 1 and "not comparable" in explorer.drawing.value


def test_another_task_drops_only_the_filters_that_it_lacks(table):
    explorer = Explorer(table, set="test_2", model="strategy:guess", outcome="wrong")
    explorer.next.click()
    explorer.menus.each["task"].value = "director"
    kept = {facet: value for facet, value in explorer.filters.items() if value}
    assert kept == {"task": "director", "model": "strategy:guess", "outcome": "wrong"}
    assert explorer.page.value == 1 and explorer.selection.trial_id.iloc[0] in explorer.card.value


def test_an_empty_selection_says_so(table):
    explorer = Explorer(table, task="director", outcome="failed")
    assert "No trial passes" in explorer.card.value
    assert all(button.disabled for button in [explorer.back, explorer.next, *explorer.save_buttons])
    with pytest.raises(VptError, match="Unknown model 'patchy'"):
        explorer.choose(model="patchy")


def test_a_lone_failed_call_on_outside_stimuli_opens(table):
    row = table[table.status == "failed"].assign(
        task="custom", stimuli="theirs", scene="{}", angle=float("nan")
    )
    explorer = Explorer(row)
    assert "not at hand" in explorer.card.value and "No curve" in explorer.drawing.value


@pytest.mark.parametrize("preset", [None, "balanced", "screen only"])
def test_a_point_picks_the_curves_preset_and_a_second_click_lets_go_of_the_rest(table, preset):
    explorer = Explorer(table, model="patchy", preset=preset)
    before = explorer.filters
    click_point(explorer)
    assert explorer.filters["preset"] == (preset or "balanced") and explorer.filters["angle"]
    click_point(explorer)
    assert explorer.filters == before | {"preset": preset or "balanced"}


@pytest.mark.parametrize(
    ("task", "first", "widened"), [("rotating", "90°–120°", "90°–180°"), ("avatar", "90°", "90°–180°")]
)
def test_the_angle_menus_give_one_point_and_then_a_range(table, task, first, widened):
    explorer = Explorer(table, task=task)
    explorer.menus.each["angle"].label = "90°"
    assert explorer.filters["angle"] == first
    explorer.menus.until.label = "180°"
    assert explorer.filters["angle"] == widened
    assert set(explorer.selection.index) == set(table.query("task == @task and 90 <= angle <= 180").index)
    explorer.menus.each["angle"].label = "any"
    assert explorer.filters["angle"] is None and explorer.menus.until.disabled


def test_people_are_pooled_and_no_code_is_shown(crowd):
    explorer = Explorer(crowd, model="People")
    assert len(explorer.selection) == 3 * 24 and "0 of 2 right" in explorer.card.value
    shown = everything_shown(explorer)
    explorer.choose(model="step-500")
    assert "People <b>1 of 3 right" in " ".join(explorer.card.value.split())
    assert "5f3a9c" not in shown + everything_shown(explorer) and "sitting0" not in shown


def test_of_forty_models_only_the_chosen_one_has_points_and_a_name(crowd):
    explorer = Explorer(crowd)
    assert "Choose a model" in explorer.drawing.value and "41 other models" in explorer.drawing.value
    assert [name for name, _ in explorer.menus.each["model"].options[1:4]] == [
        "step-500",
        "step-1000",
        "step-1500",
    ]
    explorer.choose(model="step-2000")
    assert explorer.drawing.value.count("step-") == 1 and len(explorer.plot.children) <= 1 + 12
    assert "<details><summary>Other models" in explorer.card.value


@pytest.mark.parametrize("task", ["rotating", "director", "custom"])
def test_a_users_own_set_has_a_curve_and_its_picture(tmp_path, task):
    Image.new("RGB", (8, 8), "red").save(tmp_path / "a.png")
    (tmp_path / "metadata.csv").write_text(
        f"file_name,prompt,options,target,task,set\na.png,Which?,LEFT|RIGHT,LEFT,{task},mine\n"
    )
    vpt.run("strategy:perspective", stimuli=tmp_path, results=tmp_path / "results")
    vpt.run("strategy:guess", preset="smoke", results=tmp_path / "results")
    explorer = Explorer(vpt.load_results(tmp_path / "results"), stimuli=tmp_path, task=task, set="mine")
    next(button for button in explorer.plot.children[1:] if button.tooltip.endswith(", mine")).click()
    assert "mine: 1 of 1 right" in explorer.drawing.value
    assert "The picture that was shown" in explorer.card.value

import pytest

from vpt import tasks
from vpt.errors import VptError
from vpt.explorer import Explorer
from vpt.explorer.curve import Curve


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
        return sum(point.total for point in points if point.filters["model"] == "patchy")

    assert (len(explorer.selection), counted()) == (4, 2)
    explorer.choose(preset="screen only")
    assert counted() == 1 and "not comparable" in explorer.drawing.value


def test_another_task_drops_only_the_filters_that_it_lacks(table):
    explorer = Explorer(table, set="test_2", model="strategy:guess", outcome="wrong")
    explorer.next.click()
    explorer.menus["task"].value = "director"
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

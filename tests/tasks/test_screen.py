from collections import Counter
from functools import cache
from itertools import combinations

import pytest

from vpt import tasks
from vpt.errors import VptError
from vpt.tasks import director

make_trial = cache(tasks.make_trial)


def screen(task, seed=0, **options):
    return [make_trial(key) for key in tasks.select(task, "screen", seed, **options)]


@pytest.mark.parametrize("seed", [0, 7])
def test_it_is_at_most_a_thousand_of_the_papers_trials(seed):
    keys = tasks.select(None, "screen", seed)
    assert 900 < len(keys) == len(set(keys)) <= 1000
    assert {key.task for key in keys} == {"rotating", "director"}
    sets = sorted({key.set for key in keys})
    assert set(keys) <= set(tasks.select(None, "paper", seed, sets=sets))
    assert len(set(keys) & set(tasks.select(None, "quick", seed))) > 0.7 * len(keys)


def test_further_sets_share_the_budget():
    keys = tasks.select("director", "screen", sets=director.SETS)
    counts = Counter(key.set for key in keys)
    assert len(keys) == len(tasks.select("director", "screen"))
    assert counts == {"explained": 188, "inferred": 188, "no_director": 40}
    assert {key.set for key in tasks.select("rotating", "screen", sets="test_2")} == {"test_2"}


def test_the_controls_with_no_director_would_catch_one_who_shuns_dark_cells():
    controls = [trial for trial in screen("director") if trial.set == "no_director"]
    assert len(controls) == 40 and sum(t.target in t.scene["occluded"] for t in controls) == 36
    assert {key.set for key in tasks.select("director", "screen", sets="explained")} == {"explained"}


def test_version_1_keeps_the_screen_that_was_released():
    assert Counter(key.set for key in tasks.select("director", "screen", version=1)) == {"explained": 416}


def test_the_avatar_task_has_none():
    with pytest.raises(VptError, match="no trials"):
        tasks.select("avatar", "screen")


@pytest.mark.parametrize("task", ["rotating", "director"])
def test_the_closest_strategies_disagree_twice_as_often_as_in_the_battery(task):
    def least_disagreement(trials):
        tests = [trial for trial in trials if not trial.set.startswith("control")]
        pairs = combinations(tasks.strategies(task)[:-1], 2)
        return min(sum(tasks.predict(t, a) != tasks.predict(t, b) for t in tests) for a, b in pairs) / len(
            tests
        )

    quick = [tasks.make_trial(key) for key in tasks.select(task, "quick")]
    assert least_disagreement(screen(task)) > 2 * least_disagreement(quick)


@pytest.mark.parametrize("limit", [100, 301, None])
def test_any_start_is_balanced_in_facing_and_answers(limit):
    trials = screen("rotating", limit=limit)
    assert sum(t.set.startswith("control") for t in trials) / len(trials) == pytest.approx(1 / 3, abs=0.04)
    for question in {(t.set, t.question) for t in trials if t.set.startswith("test")}:
        own = [t for t in trials if (t.set, t.question) == question]
        assert abs(2 * sum(t.conditions["angle"] > 180 for t in own) - len(own)) <= 1
        answers = Counter(t.target for t in own).values()
        assert max(answers) - min(answers) <= 2
    assert len({t.conditions["angle"] // 45 for t in trials if t.set.startswith("test")}) == 8


def test_the_directors_answers_cover_the_grid_evenly_and_every_condition_comes_early():
    trials = [trial for trial in screen("director") if trial.set == "explained"]
    answers = Counter(t.target for t in trials)
    assert len(answers) == 16 and max(answers.values()) <= 1.4 * min(answers.values())
    cells = {tuple(t.conditions[k] for k in ("format", "adjective", "visual", "view")) for t in trials[:64]}
    assert len(cells) == 32

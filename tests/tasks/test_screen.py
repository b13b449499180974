from collections import Counter

import pytest

from vpt import tasks


@pytest.mark.parametrize("seed", [0, 7])
def test_it_is_a_thousand_of_the_quick_presets_trials_with_the_controls(seed):
    keys = tasks.select(None, "screen", seed)
    assert Counter(key.task for key in set(keys)) == {"rotating": 576, "director": 432} and len(keys) == 1008
    sets = Counter(key.set for key in keys)
    assert sets["control_1"] == sets["control_2"] == sets["no_director"] == 48
    assert set(keys) <= set(tasks.select(None, "quick", seed, sets=list(sets)))


def test_sets_narrow_it_and_another_task_is_asked_only_when_named():
    assert {key.set for key in tasks.select("director", "screen", sets="explained")} == {"explained"}
    assert {key.task for key in tasks.select(None, "screen", sets="m_w")} == {"avatar"}
    assert tasks.select("avatar", "screen") == tasks.select("avatar", "quick")


@pytest.mark.parametrize("task, conditions", [("rotating", 8), ("director", 16)])
def test_every_16_trials_of_a_test_question_cover_its_headings_or_conditions_evenly(task, conditions):
    def condition(trial):
        has = trial.conditions
        return has["angle"] // 45 if task == "rotating" else (has["adjective"], has["visual"], has["view"])

    tests = [key for key in tasks.select(task, "screen") if not tasks.get(task).sets[key.set].is_control]
    rounds = Counter(
        (key.set, key.question, key.number // 16, condition(tasks.make_trial(key))) for key in tests
    )
    assert set(rounds.values()) == {16 // conditions}


def test_the_controls_with_no_director_would_catch_one_who_shuns_dark_cells():
    controls = [tasks.make_trial(key) for key in tasks.select("director", "screen", sets="no_director")]
    assert sum(trial.target in trial.scene["occluded"] for trial in controls) == len(controls) / 2

"""A set of the user's own, under the Rotating Figure Task."""

import csv
from dataclasses import replace

import pytest

from vpt import VptError, tasks
from vpt.results.importers import import_files


@pytest.mark.parametrize("name", ["test_1", "test_2", "test_3", "four_way"])
def test_strategies_answer_a_renamed_set_as_they_answer_the_original(name):
    for trial in map(tasks.make_trial, tasks.select("rotating", sets=name, limit=32)):
        for strategy in ("egocentric", "mirror"):
            assert tasks.predict(replace(trial, set="mine"), strategy) == tasks.predict(trial, strategy)


def test_a_key_of_another_kind_is_refused():
    trial = tasks.make_trial("rotating-v1-control_2-s0-00000-visual")
    with pytest.raises(VptError, match="does not follow from its scene"):
        tasks.predict(replace(trial, set="mine"), "egocentric")


def test_replies_to_a_renamed_set_are_not_pooled_with_the_original(tmp_path):
    row = tasks.make_trial("rotating-v1-test_2-s0-00000-spatial").row() | {"set": "mine", "reply": "left"}
    with open(tmp_path / "replies.csv", "w", newline="") as file:
        csv.writer(file).writerows([row, row.values()])
    with pytest.raises(VptError, match="its set is 'mine'"):
        import_files([tmp_path / "replies.csv"], tmp_path / "results", "m")

"""The columns that the results table works out."""

from dataclasses import replace

import pandas as pd
import pytest

from vpt import load_results, tasks
from vpt.results.export import export
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store
from vpt.results.table import results_table

MODEL, PERSON = Run("m", "measured", {}), Run("human:p 1", "human", {})


def test_each_set_has_its_chance_and_level():
    keys = tasks.select(preset="smoke") + tasks.select("director", limit=1, sets="no_director")
    table = results_table(Result(MODEL, tasks.make_trial(key), Reply("")) for key in keys)
    design = table.fillna({"level": ""}).groupby(["level", "is_control", "chance"])["set"].agg(set)
    assert design.to_dict() == {
        ("", False, 1 / 16): {"explained"},
        ("", True, 1 / 16): {"no_director"},
        ("", True, 0.25): {"control_2"},
        ("", True, 0.5): {"control_1"},
        ("Level 1", False, 0.5): {"test_1", "front_behind"},
        ("Level 2", False, 0.5): {"test_2", *tasks.get("avatar").sets} - {"front_behind"},
        ("Level 2, two symbols", False, 0.25): {"test_3"},
    }


@pytest.mark.parametrize("saved_by", ["vpt", "pandas"])
def test_a_stimulus_column_of_one_of_our_names_is_kept(saved_by, tmp_path):
    ours = tasks.make_trial("rotating-v1-test_2-s0-00000-spatial")
    columns = {
        "level": "hard",
        "chance": "slim",
        "is_control": "maybe",
        "participant": "Ann",
        "read_by": "Bo",
    }
    theirs = replace(ours, trial_id="mine", conditions=ours.conditions | columns)
    with Store(tmp_path, create=True) as store:
        store.add([Result(PERSON, ours, Reply("LEFT")), Result(MODEL, theirs, Reply("LEFT"))])
    table, file = load_results(tmp_path), tmp_path / "table.csv"
    assert table.level.tolist() == ["Level 2", "hard"] and table.chance.tolist() == [0.5, 0.5]
    assert table.participant.fillna("").tolist() == ["p 1", ""] and not table.is_control.any()
    assert {name: table.at[1, f"stimulus_{name}"] for name in columns} == columns
    export(tmp_path, file) if saved_by == "vpt" else table.to_csv(file, index=False)
    pd.testing.assert_frame_equal(load_results(file), table)


def test_the_table_says_how_each_reply_was_read_and_heeds_the_question(tmp_path):
    control, test = (
        tasks.make_trial(f"rotating-v1-{name}-s0-00000-spatial") for name in ("control_1", "test_2")
    )
    both_views = Reply("It is on the left of the image, which is the person's right.")
    replies = [Reply("Left"), Reply("It is on the left", ending="truncated"), Reply(None, ending="error")]
    results = [Result(MODEL, control, both_views), Result(MODEL, test, both_views)]
    results += [Result(Run(f"m{n}", "measured", {}), test, reply) for n, reply in enumerate(replies)]
    table = results_table(results)
    assert table.answer.fillna("").tolist() == ["LEFT", "RIGHT", "LEFT", "", ""]
    assert table.read_by.fillna("").tolist() == ["firm", "firm", "bare", "no answer", ""]
    table.to_csv(tmp_path / "table.csv", index=False)
    saved = load_results(tmp_path / "table.csv")
    assert "stimulus_read_by" not in saved
    assert sorted(saved.read_by.dropna()) == sorted(table.read_by.dropna())

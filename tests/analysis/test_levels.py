"""What the counts alone say: the levels, the word, and where the errors are."""

from random import Random

import pandas as pd
import pytest

import vpt
from tests.analysis.replies import as_strategy, names, replies, screen, trials, verdict_on, wrong_if
from vpt.results.importers import import_files


@pytest.mark.parametrize(
    "task, reply, takes, outcomes, words",
    [
        ("rotating", as_strategy("egocentric"), "no", "fail fail fail", "It answers from its own view"),
        ("rotating", as_strategy("mirror"), "partly", "pass fail pass", "as facing straight up or down"),
        ("rotating", as_strategy("guess"), "no", "fail fail fail", "It may not see the scene"),
        (
            "rotating",
            lambda t: "?" if t.set == "test_3" else t.target,
            "partly",
            "pass pass fail",
            "no answer",
        ),
        ("director", as_strategy("egocentric"), "no", "fail fail", "items that the director can't see"),
        ("director", as_strategy("ignores_reversal"), "partly", "pass fail", "keeps its own left and right"),
    ],
)
def test_the_word_follows_from_the_levels_and_is_read_at_a_glance(task, reply, takes, outcomes, words):
    verdicts = vpt.diagnose(replies(screen(task), reply))
    assert verdicts.takes_perspective[0] == takes and words in " ".join(str(verdicts).split())
    assert [level["outcome"] for level in verdicts.levels[0]] == outcomes.split()
    assert len(str(verdicts).splitlines()) <= 20  # with the key to the brackets


@pytest.mark.parametrize("slips, seed", [(0, 0), (3, 0), (3, 1), (3, 2), (3, 3)])
def test_24_trials_with_a_few_slips_are_neither_yes_nor_no(slips, seed):
    asked = trials("rotating", sets="test_2", seed=seed, limit=24)
    slipped = Random(seed).sample(asked, slips)
    verdict = verdict_on(replies(asked, wrong_if(slipped.__contains__)))
    assert verdict["takes_perspective"] not in ("yes", "no")


def test_no_yes_if_every_call_beyond_135_degrees_fails_or_was_never_made():
    asked = trials("rotating", sets="test_2")
    table = replies(asked, lambda t: None if t.conditions["disparity"] > 135 else t.target)
    verdict, lost = verdict_on(table), (table.disparity > 135).sum()
    assert (verdict["takes_perspective"], verdict["failed"]) == ("unknown", lost)
    assert f"{lost} of 192 trials got no reply, and are not scored." in verdict["notes"]
    unasked = verdict_on(table[table.status != "failed"])
    assert unasked["takes_perspective"] == "unknown" and "turned 135° to 180°" in unasked["headline"]


def test_invalid_replies_count_against_yes_and_are_counted():
    table = replies(screen("rotating"), lambda t: "?" if Random(t.trial_id).random() < 0.2 else t.target)
    verdict, invalid = verdict_on(table), (table.status == "invalid").sum()
    assert verdict["takes_perspective"] == "partly"
    assert f"{invalid} of 576 replies name no option, and count as wrong." in verdict["notes"]


@pytest.mark.parametrize("task", ["rotating", "director"])
def test_trials_that_need_no_perspective_earn_no_yes(task):
    verdict = verdict_on(replies(trials(task, limit=90, variant="turned=on"), as_strategy("egocentric")))
    assert (
        verdict["takes_perspective"] == "unknown" and "without taking the other's view" in verdict["headline"]
    )


def test_outside_stimuli_with_only_an_angle_get_a_level_the_word_and_where(tmp_path):
    rows = [
        {
            "trial_id": n,
            "file_name": f"{n}.png",
            "prompt": "Where?",
            "options": "left|right",
            "target": "left",
        }
        | {"angle": n * 15 % 360, "reply": "right" if 60 <= n * 15 % 180 <= 120 else "left"}
        for n in range(240)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "replies.csv", index=False)
    import_files([tmp_path / "replies.csv"], tmp_path, "m")
    verdict = verdict_on(tmp_path)
    assert (verdict["takes_perspective"], names(verdict)) == ("partly", [])
    assert [(one["accuracy"], one["outcome"]) for one in verdict["levels"]] == [(140 / 240, "fail")]
    assert "30° of side-on: 0 of 100 right, against 140 of 140 elsewhere" in verdict["notes"][0]


def test_left_and_right_turns_are_shown_apart_only_when_they_differ():
    def accuracies(is_wrong):
        table = replies(trials("rotating", sets="test_2", questions="spatial"), wrong_if(is_wrong))
        return [cell["accuracy"] for cell in verdict_on(table)["cells"]]

    assert accuracies(lambda trial: 225 < trial.conditions["angle"] < 315) == [1, 1, 1, 1, 1, 0, 0, 1]
    assert accuracies(lambda trial: 45 < trial.conditions["disparity"] < 135) == [1, 0, 0, 1]


def test_no_percentage_rests_on_two_trials():
    lines = str(vpt.diagnose(replies(trials("rotating", limit=24), as_strategy("egocentric")))).splitlines()
    rows = [line for line in lines if line.startswith("    Level")]
    assert len(rows) == 5 and all("1/1" in row and "%" not in row for row in rows)
    assert "two symbols: open, 2/2" in " ".join(" ".join(lines).split())

"""Why a model errs. benchmarks/verdicts.py measures how often findings are right; these are seeded cases."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

import vpt
from benchmarks.geometry import seen_facing
from benchmarks.responders import RESPONDERS, draw
from benchmarks.verdicts import judge
from tests.analysis.replies import (
    as_strategy,
    names,
    replies,
    screen,
    trials,
    verdict_on,
    wrong_if,
    wrongly,
)
from vpt import tasks
from vpt.analysis.diagnosis import priors
from vpt.explorer.catalogue import Catalogue
from vpt.tasks.error_model import ErrorType, Stage


@pytest.mark.parametrize(
    "name",
    [
        "rotating_95_right",
        "egocentric_on_level_2",
        "own_view_as_it_turns",
        "flips_when_faced",
        "noisy_heading",
        "snaps_heading",
        "reads_arrow_backwards",
        "blind_spot_guesses",
        "misreads_tilted",
        "declines_side_on",
        "own_symbols_mirrored_sides",
        "director_95_right",
        "skips_either_step",
        "reverses_every_time",
        "shuns_dark_every_time",
        "misreads_cell",
        "favourite_cell",
    ],
)
def test_a_known_fault_is_named_and_its_filters_find_its_trials(name):
    responder = draw(name, RESPONDERS[name], 0)
    table = replies(screen(responder.task), responder)
    verdict = verdict_on(table)
    judged = judge(responder, verdict)
    assert not judged["faults"] and judged["yes"] == responder.takes_perspective
    if name not in ("noisy_heading", "reads_arrow_backwards", "misreads_cell", "favourite_cell"):
        assert not any("may not see" in note for note in verdict["notes"])  # those four fail controls too
    for finding in verdict["findings"][:1]:
        assert len(Catalogue(table).select(**finding["explorer"])) > 0


@pytest.mark.parametrize(
    "task, sets",
    [
        ("rotating", "control_2 test_1 test_2 test_3 four_way"),
        ("avatar", ""),
        ("director", "explained no_director"),
    ],
)
def test_an_account_agrees_with_the_keys_and_the_declared_strategies(task, sets):
    """The accounts work from arcs and arrays, and the strategies from each scene by another route."""
    declared, asked = tasks.get(task), trials(task, limit=240, sets=sets.split())
    stages = declared.error_model.stages
    for question in {(trial.set, trial.question) for trial in asked}:
        own = [trial for trial in asked if (trial.set, trial.question) == question]
        chances = declared.error_model.chances(own)
        for strategy in {"perspective", *declared.strategies} - (
            {"egocentric"} if task == "director" else set()
        ):
            found = [[one.finding for one in stage.error_types] for stage in stages]
            ways = [1 + one.index(strategy) if strategy in one else 0 for one in found]
            for trial, row in zip(own, chances[:, *ways], strict=True):
                given = {option for option, chance in zip(trial.options, row, strict=True) if chance > 0}
                assert given == set(tasks.predict(trial, strategy))
        assert np.allclose(chances.sum(axis=-1), 1, atol=1e-5)


def test_passing_messages_gives_what_summing_over_the_whole_tree_does():
    axis = priors.axis_of(Stage((ErrorType("a", "", (0.5, 1)), ErrorType("b", "", (1,)))))
    logs = list(np.random.default_rng(0).normal(0, 3, (3, 4)))
    levels = [(name, False) for name in "aab"]
    down, leaf = (priors._inheriting(axis, *step) for step in (priors.FOR_LEVEL, priors.FOR_QUESTION))
    whole = np.einsum("r,ra,rb,ax,ay,bz,y,z->x", axis.prior, down, down, leaf, leaf, leaf, *np.exp(logs[1:]))
    assert priors.borrowed([axis], np.exp(logs), levels)[0] == pytest.approx(whole / whole.sum())


@pytest.mark.parametrize("set_name", ["test_2", "four_way"])
def test_the_upside_down_reading_at_every_heading_is_no_account_of_the_figure(set_name):
    asked = trials("rotating", sets=set_name, questions="visual")
    assert names(verdict_on(replies(asked, lambda trial: seen_facing(trial, 180)))) == ["inverts_symbol"]


def test_four_real_replies_are_given_no_account(shared):
    verdicts = vpt.diagnose(shared("outside/prunty/follow_up_sample.csv"), model="gpt-4o")
    assert verdicts[["replies", "takes_perspective", "findings"]].to_numpy().tolist() == [[4, "unknown", []]]


@pytest.mark.parametrize("question", ["visual", "spatial"])
def test_a_quarter_right_on_two_way_trials_is_not_guessing(question):
    asked = trials("rotating", "paper", sets="test_2", questions=question, limit=152)
    right = Random(0).sample(asked, 38)
    verdict = verdict_on(replies(asked, wrong_if(lambda trial: trial not in right)))
    assert verdict["takes_perspective"] == "no" and not {"guess", "blind_spot"} & set(names(verdict))


def test_alike_replies_to_one_picture_count_as_one():
    def sloppy(trial):
        return wrongly(trial) if Random(trial.file_name).random() < 0.1 else as_strategy("egocentric")(trial)

    asked = [trial for trial in trials("avatar", sets="left_right") if trial.conditions["disparity"] != 90]
    once, tenfold = (verdict_on(replies(asked[:count], sloppy))["findings"] for count in (12, 120))
    assert (
        [(one["size"], one["lower"]) for one in once]
        == [(one["size"], one["lower"]) for one in tenfold]
        != []
    )


def test_the_directors_steps_are_given_as_rates_for_each_format():
    def reply(trial):
        skips = trial.question == "image" and Random(trial.trial_id).random() < 0.5
        return as_strategy("egocentric" if skips else "ignores_reversal")(trial)

    rates = {
        (one["skill"], one["where"]): one for one in verdict_on(replies(screen("director"), reply))["skills"]
    }
    heeds = rates["heeds occlusion", "explained image"]
    assert 0.3 < heeds["lower"] < 0.5 < heeds["upper"] < 0.7
    assert rates["heeds occlusion", "explained ascii"]["rate"] == 1
    assert rates["reverses left and right", "explained ascii"]["rate"] == 0


def test_only_four_way_names_the_wrong_way():
    responder = draw("wrong_way", RESPONDERS["wrong_way"], 0)
    verdict = verdict_on(replies(screen("rotating"), responder))
    assert "wrong_way" not in names(verdict) and any("--set four_way" in note for note in verdict["notes"])
    asked = [*screen("rotating"), *trials("rotating", sets="four_way")]
    assert names(verdict_on(replies(asked, responder))) == ["wrong_way"]


def test_mental_rotation_interprets_a_failure_and_is_no_finding():
    asked = trials("rotating", sets=["test_2", "mental_rotation"], limit=128)
    own = as_strategy("egocentric")
    both = verdict_on(replies(asked, own))
    assert both["findings"][0]["where"] == ["test_2 visual", "test_2 spatial"]
    assert any("need not be social" in note for note in both["notes"])
    social = verdict_on(replies(asked, lambda trial: own(trial) if trial.set == "test_2" else trial.target))
    assert any("turning is not the trouble" in note for note in social["notes"])


def test_the_authors_director_rows_need_no_scenes():
    table = replies(screen("director"), as_strategy("ignores_occlusion")).assign(scene="{}")
    assert names(verdict_on(table)) == ["ignores_occlusion"]


@pytest.mark.parametrize(
    "scene, words",
    [
        ({"symbols": [{"glyph": "Q", "x": 1, "y": 2, "rotation": 0}]}, "glyph 'Q'"),
        ({"symbols": 3}, "cannot read"),
    ],
)
def test_a_scene_that_a_strategy_cannot_read_is_explained(scene, words):
    (trial,) = trials("rotating", sets="test_2", questions="visual", limit=1)
    with pytest.raises(vpt.VptError, match=words):
        tasks.predict(replace(trial, scene=trial.scene | scene), "egocentric")


RELABELLINGS = {
    "columns from the other side": lambda cell: "DCBA"["ABCD".index(cell[0])] + cell[1],
    "rows from the bottom": lambda cell: f"{cell[0]}{5 - int(cell[1])}",
    "rows for columns": lambda cell: f"{'ABCD'[int(cell[1]) - 1]}{'ABCD'.index(cell[0]) + 1}",
}


@pytest.mark.parametrize("rule", RELABELLINGS.values(), ids=RELABELLINGS)
def test_the_right_item_under_another_name_gets_no_finding(rule):
    verdict = verdict_on(replies(screen("director"), lambda trial: rule(trial.target)))
    assert (verdict["takes_perspective"], names(verdict)) == ("no", [])
    assert "No simple account fits its answers on any test." in verdict["notes"]


def test_a_format_that_is_relabelled_lends_no_finding_to_the_other():
    rule = RELABELLINGS["columns from the other side"]
    table = replies(screen("director"), lambda t: rule(t.target) if t.question == "image" else t.target)
    verdict = verdict_on(table)
    assert (verdict["takes_perspective"], names(verdict)) == ("partly", [])
    assert "No simple account fits its answers on pictures." in verdict["notes"]


def test_guessing_of_any_size_is_no_finding():
    rule = RELABELLINGS["columns from the other side"]
    for count in (16, 24, 32):
        verdict = verdict_on(replies(trials("director", limit=count), lambda trial: rule(trial.target)))
        assert all(
            one["upper"] - one["lower"] <= 0.75 for one in verdict["findings"] if one["name"] == "guess"
        )


def test_a_findings_filters_show_all_its_trials_and_its_curve_follows_the_refusals():
    def reply(trial):
        is_faced = trial.set.startswith("test") and 135 <= trial.conditions["angle"] <= 225
        return "I can't tell." if is_faced else trial.target

    table = replies(screen("rotating"), reply)
    (finding,) = verdict_on(table)["findings"]
    assert len(Catalogue(table).select(**finding["explorer"])) == (table.status == "invalid").sum()
    assert [point["fitted"] for point in finding["curve"] if point["accuracy"] == 0] == [0, 0]


def test_errors_that_follow_the_diagonals_are_placed_and_not_called_guesses():
    oblique = wrong_if(lambda trial: abs(trial.conditions["angle"] % 90 - 45) < 15)
    verdict = verdict_on(replies(trials("rotating", sets=["test_1", "test_2"], limit=128), oblique))
    assert "guess" not in names(verdict) and "faces a corner" in " ".join(verdict["notes"])


@pytest.mark.parametrize("limit", [80, None])
def test_swapping_left_and_right_is_neither_guessing_nor_taking_back_for_front(limit):
    asked = trials("rotating", sets=["test_1", "test_2", "test_3"], limit=limit)
    swaps = wrong_if(lambda trial: "LEFT" in trial.options and "-00003-" not in trial.trial_id)
    verdict = verdict_on(replies(asked, swaps))
    assert (verdict["takes_perspective"], names(verdict)) == ("partly", [])

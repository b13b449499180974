"""The mixture of strategies behind `--csv` and the released names of `vpt.analysis.diagnosis`."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vpt
from tests.analysis.mixed_responders import (
    OUTSIDERS,
    faces_left,
    recovery,
    simulate,
    strategy,
    study,
    trials_of,
)
from vpt import tasks
from vpt.analysis import diagnosis_figures
from vpt.analysis.diagnosis import diagnose, error_kinds, verdict, verdicts, weights_table
from vpt.analysis.diagnosis.published import dip, fit_published, strategy_accuracies
from vpt.query.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table

GUESS, RIGHT = strategy("guess"), strategy("perspective")


def answers(trials, *mixture, runs=1):
    return simulate(trials, mixture, runs, np.random.default_rng(0))


def replies(trials, reply, model="m", source="measured"):
    run = Run(model, source, {})
    return results_table(Result(run, trial, Reply(reply(trial))) for trial in trials)


def test_the_screen_preset_recovers_every_strategy():
    cases = [(task, name) for task in OUTSIDERS for name in tasks.strategies(task)]
    found = pd.DataFrame(
        recovery(study(task, strategy(name), 0.7, runs=16, seed=seed, seeds=1), name, 0.7)
        for seed, (task, name) in enumerate(cases)
    )
    assert found["named"].mean() >= 0.95 and found["named"].min() >= 14 / 16
    assert found["covers"].mean() >= 0.92 and found["covers_all"].mean() >= 0.94
    assert found["unexplained"].mean() <= 0.05
    assert list(found["perception_fault"]) == [name == "guess" for _, name in cases]


@pytest.mark.parametrize("task, name", [(task, name) for task in OUTSIDERS for name in OUTSIDERS[task]])
def test_outsiders_are_unexplained(task, name):
    for one in study(task, OUTSIDERS[task][name], 1, runs=3, seed=0, seeds=1):
        assert one.unexplained and one.named is None


def test_the_verdict_says_where_the_mixture_fails():
    (one,) = diagnose(
        answers(trials_of("rotating"), (OUTSIDERS["rotating"]["right only when facing left"], 1))
    )
    assert verdict(one)[1].startswith("Unexplained") and "figure facing" in verdict(one)[1]
    assert one.fit.misfit.size == pytest.approx(0.26, abs=0.04)


def test_a_slight_misfit_in_a_large_sample_is_reported_but_not_unexplained():
    def lopsided(trial):
        return RIGHT(trial) if faces_left(trial) else GUESS(trial)

    table = answers(trials_of("rotating"), (RIGHT, 0.7), (lopsided, 0.1), (GUESS, 0.2), runs=47)
    (one,) = diagnose(table.assign(model="m"))
    assert one.fit.misfit.p < 0.001 and one.named == "perspective"
    assert one.fit.misfit.size == pytest.approx(0.027, abs=0.01)
    assert "close but not exact" in verdicts([one])


def test_a_model_with_a_strategy_for_each_question_is_fitted_apart():
    def split(trial):
        return tasks.predict(trial, "mirror" if trial.question == "spatial" else "egocentric")

    (one,) = diagnose(answers(trials_of("rotating"), (split, 1)))
    assert one.unexplained
    assert "mirror on test_1 spatial and test_2 spatial; egocentric on test_1 visual" in verdict(one)[2]


@pytest.mark.parametrize(
    "task, reply, favourite",
    [
        ("rotating", lambda trial: trial.options[0], "the first option listed"),
        ("rotating", lambda trial: max(trial.options), "RIGHT"),
        ("director", lambda trial: "B2", "B2"),
    ],
)
def test_a_fixed_answer_is_named(task, reply, favourite):
    (one,) = diagnose(replies(trials_of(task), reply))
    assert one.named == "fixed_answer" and one.fit.weights["fixed_answer"].lower > 0.95
    assert favourite in verdict(one)[1]


def test_strategies_that_these_trials_cannot_part_are_not_chosen_between():
    trials = [t for t in trials_of("director") if t.conditions["adjective"] != "horizontal"]
    (one,) = diagnose(answers(trials, (strategy("egocentric"), 0.9), (GUESS, 0.1)))
    assert one.named is None
    assert "can't tell ignores_occlusion and egocentric apart" in verdict(one)[1]
    assert one.fit.tied["ignores_occlusion", "egocentric"].lower > 0.75


def test_a_perception_fault_comes_first_and_names_the_skill():
    def arrow_blind(trial):
        return GUESS(trial) if trial.set == "control_2" else tasks.predict(trial, "egocentric")

    (one,) = diagnose(answers(trials_of("rotating"), (arrow_blind, 1)))
    first, second, _ = verdict(one)
    assert first.startswith("Perception fault: it can't reliably read the arrow")
    assert "It can read the symbol (64 of 64)" in first and second.startswith("Strategy: egocentric")


def test_shunning_closed_cells_with_no_director_is_no_perception_fault():
    trials = [tasks.make_trial(key) for key in tasks.select("director", limit=200, sets="no_director")]
    (one,) = diagnose(replies(trials, lambda t: "A1" if t.target in t.scene["occluded"] else t.target))
    assert [control.right == control.total > 0 for control in one.controls] == [True, True]
    assert one.fit is None


def test_invalid_replies_are_counted_apart_and_failed_calls_ignored():
    trials = trials_of("rotating")
    texts = {t.trial_id: (t.target, "No idea.", "No idea.", None)[n % 4] for n, t in enumerate(trials[:401])}
    (one,) = diagnose(replies(trials[:401], lambda trial: texts[trial.trial_id]))
    assert (one.replies, one.invalid, one.perception_fault) == (301, 200, False)
    assert one.fit.weights["perspective"].upper == 1 and one.fit.weights["guess"].weight < 0.01
    assert "Most replies name no option" in verdict(one)[1] and "200 invalid (66%)" in verdict(one)[-1]


@pytest.mark.parametrize(
    "change, sentence",
    [
        (lambda table: table[:0], "no replies to diagnose"),
        (lambda table: table[:1], "Too few answers"),
        (lambda table: table[table["set"] == "control_1"], "no test trial has a valid answer"),
        (lambda table: table[table["set"] == "test_2"], "Perception unchecked"),
        (lambda table: table.assign(scene="{}", angle=np.nan), "without scenes"),
        (lambda table: table.assign(scene='{"heading": "north"}'), "without scenes"),
        (lambda table: table.assign(task="theirs"), "this task has no controls"),
        (lambda table: table.assign(scene=table["scene"].where(table["set"] != "test_1", "{}")), "want of a"),
        (lambda table: table.assign(angle=np.nan), "Strategy: perspective"),
        (lambda table: table.assign(status="invalid", answer=None), "200 invalid (100%)"),
        (lambda table: table.assign(status="failed", correct=None), "no replies to diagnose"),
        (lambda table: table.assign(model="m\x1b[2J"), "m?[2J, rotating (measured)"),
        (lambda table: table.assign(screen=True).set_axis([0] * 200), "all to the screen preset"),
    ],
)
def test_awkward_tables_get_a_sentence(change, sentence):
    trials = sorted(trials_of("rotating")[:200], key=lambda trial: trial.set, reverse=True)
    diagnoses = diagnose(change(replies(trials, lambda trial: trial.target)))
    assert sentence in " ".join(verdicts(diagnoses).split())
    assert list(weights_table(diagnoses)) == ["model", "task", "strategy", "weight", "lower", "upper"]


def test_people_are_one_model_and_no_code_is_shown():
    trials = trials_of("rotating")[:60]
    people = [replies(trials, lambda t: t.target, f"human:5f3a{n}", "human") for n in range(3)]
    (one,) = found = diagnose(pd.concat(people))
    assert (one.model, one.replies, one.named) == ("People", 180, "perspective")
    assert "5f3a" not in verdicts(found) + weights_table(found).to_csv() + repr(found)


def test_a_task_of_ones_own_is_diagnosed_with_or_without_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "_loaded", {})
    file = Path(__file__).parents[2] / "examples" / "own_task.py"
    vpt.run("strategy:egocentric", task=file, limit=45, results=tmp_path)
    said = verdicts(diagnose(vpt.load_results(tmp_path)))
    assert "it can find the nearest disc (15 of 15)" in said and "30 answers to test trials" in said
    assert re.search(r"Strategy: egocentric, 100% .* it answers from its own point of view", said)
    tasks._loaded.clear()
    assert verdicts(diagnose(vpt.load_results(tmp_path))) == said


def test_a_task_without_angles_is_split_by_question_and_answer():
    def never_left(trial):
        return "RIGHT" if trial.target == "LEFT" else trial.target

    trials = [trial for trial in trials_of("rotating") if trial.set == "test_2"]
    (one,) = diagnose(replies(trials, never_left).assign(angle=np.nan))
    assert "on trials of test_2 " in verdict(one)[1] and "nan" not in verdict(one)[1]


@pytest.fixture(scope="module")
def three_tasks():
    trials = [trial for task in tasks.TASKS for trial in trials_of(task, "smoke")]
    return replies(trials, lambda trial: tasks.predict(trial, "egocentric")[-1], model="$x^$ <b>")


def test_weights_sum_to_one_inside_their_intervals(three_tasks):
    weights = weights_table(diagnose(three_tasks))
    assert np.allclose(weights.groupby("task")["weight"].sum(), [1, 1, 1])
    assert (np.diff(weights[["lower", "weight", "upper"]], prepend=0, append=1) >= 0).all()
    for task, rows in weights.groupby("task"):
        assert list(rows["strategy"]) == [*tasks.strategies(task), "fixed_answer"]


def test_a_pure_strategys_fitted_curve_is_its_observed_one_and_figures_draw(three_tasks):
    diagnoses = diagnose(three_tasks)
    cells = diagnosis_figures.fitted_curves(diagnoses[0])
    assert np.allclose(cells["expected"], cells["accuracy"], atol=0.01) and cells["accuracy"].min() == 0
    for figure in (diagnosis_figures.plot_weights(diagnoses), diagnosis_figures.plot_fitted(diagnoses[1:2])):
        figure.savefig(io.BytesIO(), dpi=30)


def test_a_simulated_responder_follows_its_rule_and_has_its_own_pictures():
    rule = {"m": lambda trial: "perspective" if trial.question == "visual" else "guess"}
    table = vpt.analysis.simulate("rotating", rule, "smoke")
    scores = vpt.accuracy(table, "question").set_index("question")
    assert scores.loc["visual", "accuracy"] == 1 > scores.loc["spatial", "accuracy"]
    assert set(table["source"]) == {"simulated"} and table["picture"].nunique() == 40


def test_error_kinds():
    trials = [t for t in trials_of("director") if t.conditions["view"] == "director"]
    trial = next(
        t for t in trials if (t.conditions["adjective"], t.conditions["visual"]) == ("size", "different")
    )
    request, items = trial.scene["request"], trial.scene["items"]
    fitting = [cell for cell in items if set(request["tags"]) <= set(items[cell]["tags"])]
    hidden = (max if request["superlative"] == "largest" else min)(fitting, key=lambda c: items[c]["size"])
    empty = next(cell for cell in trial.options if cell not in items)
    texts = iter([trial.target, hidden, empty, "Which one?", None])
    table = replies([trial] * 5, lambda _: next(texts)).set_axis([9, 9, 7, 6, 5])
    assert list(error_kinds(table)) == ["", "ignores_occlusion|egocentric", "other", "invalid", ""]
    assert error_kinds(table).index.equals(table.index)
    assert list(error_kinds(table.assign(scene="{}"))) == ["", "other", "other", "invalid", ""]


def test_strategies_accuracy_in_the_authors_layout_is_what_geometry_gives():
    # A symbol leans up to 20 degrees, so it crosses the horizontal on 1 in 9 trials of a middle bin.
    visual = strategy_accuracies(2, "visual")
    assert list(visual["mirror"]) == pytest.approx([1, 8 / 9, 8 / 9, 1], abs=0.025)
    assert list(visual["egocentric"]) == pytest.approx([1, 8 / 9, 1 / 9, 0], abs=0.025)
    # Half the symbols lie 5 to 65 degrees back towards up, and change sides once the heading is larger.
    heading, aside = np.meshgrid(np.linspace(0, 45, 200), np.linspace(5, 65, 200))
    expected = 1 - (heading > aside).mean() / 2
    assert strategy_accuracies(2, "spatial")["mirror"].iloc[0] == pytest.approx(expected, abs=0.035)


def test_counts_made_from_a_mixture_give_it_back_and_too_deep_a_dip_does_not_fit():
    spatial = strategy_accuracies(2, "spatial")
    made = 0.5 * spatial["mirror"] + 0.2 * spatial["egocentric"] + 0.3 * spatial["guess"]
    counts = pd.DataFrame({"test": 2, "model": "m", "bin": made.index, "total": 750})
    counts = counts.assign(correct=(750 * made).round().to_numpy())
    fits, _ = fit_published(
        pd.concat([counts.assign(question=question) for question in ("spatial", "visual")])
    )
    assert (fits["mirror"][0], fits["egocentric"][0]) == pytest.approx((0.5, 0.2), abs=0.01)
    assert dip(made) > dip(strategy_accuracies(2, "visual")["mirror"])
    assert list(fits["explained"]) == [True, False]
    assert fits["dip"][0] == pytest.approx(dip(made), abs=0.002)
    assert fits["pure_mirror_dip"][0] == dip(spatial["mirror"])

import csv
import json
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.stats import binomtest

import vpt
from vpt import VptError, tasks
from vpt.analysis import selection
from vpt.analysis.paired_test import Difference
from vpt.cli import main
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store
from vpt.results.table import results_table


def made(task="rotating", **options):
    return list(map(tasks.make_trial, tasks.select(task, **options)))


def answers(name, trials, right=lambda trial: True, screen=False, **settings):
    run = Run.from_settings(name, "measured", settings)
    return [Result(run, trial, Reply(trial.target if right(trial) else "Hm."), screen) for trial in trials]


def difference(first, second, pictures):
    return Difference.of(*map(pd.Series, (first, second, pictures)))


ROTATING = made(limit=360)
FACING_AWAY = lambda trial: trial.conditions["disparity"] < 90  # noqa: E731


def test_p_is_that_of_every_way_to_swap_the_pictures():
    random = np.random.default_rng(0)
    pictures = np.repeat(np.arange(9), [1, 1, 2, 2, 2, 3, 3, 5, 8])
    first, second = (random.random(9)[pictures] < 0.3), (random.random(9)[pictures] < 0.8)
    nets = pd.Series(second * 1 - first).groupby(pictures).sum().to_numpy()
    swapped = np.array(list(product([1, -1], repeat=9))) @ nets
    assert difference(first, second, pictures).p == pytest.approx((abs(swapped) >= abs(nets.sum())).mean())


def test_the_interval_is_bonett_and_prices_and_repeats_add_nothing():
    first = np.repeat([0, 0, 1, 1], [12, 26, 4, 6])
    second = np.repeat([0, 1, 0, 1], [12, 26, 4, 6])
    once = difference(first, second, np.arange(48))
    assert once.interval() == pytest.approx((0.2548067, 0.6251933))  # as R's statpsych::ci.prop.ps gives
    repeated = difference(np.tile(first, 10), np.tile(second, 10), np.tile(np.arange(48), 10))
    assert (*repeated.interval(), repeated.p) == pytest.approx((*once.interval(), once.p))
    assert repeated.pairs_needed(0.1) == pytest.approx(10 * once.pairs_needed(0.1), abs=10)


@pytest.mark.parametrize(("accuracy", "scattered"), [(0.7, False), (0.95, True)])
def test_equal_models_seldom_differ_on_repeated_pictures(accuracy, scattered):
    random, pictures = np.random.default_rng(0), np.repeat(np.arange(16), 10)
    found = []
    for _ in range(400):
        first = random.random(16)[pictures] < accuracy
        second = (random.random(160) if scattered else random.random(16)[pictures]) < accuracy
        found.append(difference(first, second, pictures).p < 0.05)
    assert np.mean(found) <= 0.06


def test_two_errors_do_not_show_that_a_models_errors_are_scattered():
    pictures, trials = np.repeat(np.arange(64), 20), np.arange(1280)
    two, fourteen, forty = (~np.isin(trials, 21 * np.arange(count)) for count in (2, 14, 40))
    assert difference(two, fourteen, pictures).p > 0.05 > difference(fourteen, forty, pictures).p


def test_the_pairs_needed_give_the_power_promised():
    random = np.random.default_rng(0)

    def study(pairs, gain):
        return difference(random.random(pairs) < 0.5, random.random(pairs) < 0.5 + gain, np.arange(pairs))

    pilot = study(1000, 0)
    assert pilot.pairs_needed(pilot.detectable()) == pytest.approx(1000, abs=2)
    assert 0.73 < np.mean([study(pilot.pairs_needed(0.15), 0.15).p < 0.05 for _ in range(400)]) < 0.9
    assert study(5, 0).detectable() is None


def test_it_is_b_less_a_on_test_trials():
    table = results_table(answers("a", ROTATING) + answers("b", ROTATING, FACING_AWAY))
    (row,) = vpt.compare("a", "b", table).itertuples()
    assert (row.task, row.pairs, row.pictures, row.difference) == ("rotating", 200, 120, -0.5)
    assert list(vpt.compare("a", "b", table, by="set").set) == [f"control_{n}" for n in "12"] + [
        f"test_{n}" for n in "123"
    ]


def outcomes(**texts):
    """A character a picture: right (1), wrong (0), invalid, failed, or not asked (-)."""
    trials = [trial for trial in ROTATING if trial.set == "test_2" and trial.question == "spatial"]
    results = []
    for model, text in texts.items():
        for trial, code in zip(trials, text, strict=False):
            (wrong,) = set(trial.options) - {trial.target}
            replies = {"1": trial.target, "0": wrong, "i": "Hm.", "f": None}
            if code in replies:
                results.append(Result(Run(model, "measured", {}), trial, Reply(replies[code])))
    return results_table(results).sample(frac=1, random_state=0)


def test_only_trials_with_two_replies_count_and_invalid_is_wrong():
    table = outcomes(a="0" * 8 + "i111" + "11000" + "f1-", b="1" * 12 + "0" * 5 + "1f1", c="0")
    found = vpt.compare("a", "b", table).iloc[0]
    assert (found.pairs, found.failed_a, found.failed_b) == (17, 1, 1)
    assert found.difference == pytest.approx(7 / 17) == pytest.approx(found.accuracy_b - found.accuracy_a)
    assert found.p == pytest.approx(binomtest(2, 11).pvalue)
    reach = 1.96 * ((13 * 19 - 7**2) / 19**3) ** 0.5  # with one trial added to each side: 10 and 3 of 19
    assert (found.lower, found.upper) == pytest.approx((7 / 19 - reach, 7 / 19 + reach), abs=1e-4)


def test_models_that_never_differ_still_get_an_interval():
    found = vpt.compare("a", "b", outcomes(a="1100", b="1100")).iloc[0]
    assert found.p == 1 and found.lower < 0 < found.upper


def test_intervals_cover_the_true_gain_when_a_pictures_trials_agree():
    random, pictures = np.random.default_rng(0), np.repeat(np.arange(40), 4)
    studies = [[(random.random(40) < rate)[pictures] for rate in (0.5, 0.7)] for _ in range(200)]
    lower, upper = np.transpose([difference(*study, pictures).interval() for study in studies])
    assert 0.91 <= ((lower < 0.2) & (upper > 0.2)).mean() <= 0.99


@pytest.mark.parametrize("order", [1, -1])
def test_a_variant_is_grouped_by_its_plain_twins_columns(order):
    turned = made(limit=360, variant="turned=on")
    table = results_table(answers("m", ROTATING, FACING_AWAY) + answers("m", turned, FACING_AWAY))
    found = vpt.compare(*["m", "m (turned=on)"][::order], table, by="disparity")
    assert list(found.disparity) == ["0–45°", "45–90°", "90–135°", "135–180°"]
    assert list(found.difference) == [0, 0, order, order]


def test_an_edited_folder_pairs_with_the_plain_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["stimuli", "--set", "test_2", "--limit", "12", "--out", "edited"]) == 0
    for file in tmp_path.glob("edited/*.png"):
        Image.open(file).rotate(180).save(file)
    vpt.run("strategy:perspective", sets="test_2", limit=12, label="plain")
    vpt.run("strategy:perspective", stimuli="edited", label="turned")
    found = vpt.compare("plain", "turned")
    assert (found.pairs[0], found.pictures[0]) == (12, 6) and "paired by trial_id" in found.attrs["notes"][0]


def test_an_ablation_of_some_trials_is_also_measured_on_those_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["stimuli", "--set", "test_2", "--limit", "12", "--out", "edited"]) == 0
    files = sorted(tmp_path.glob("edited/*.png"))[:2]
    for file in files:
        Image.open(file).rotate(180).save(file)
    vpt.run(lambda question: tasks.make_trial(question.trial_id).target, name="m", sets="test_2", limit=12)
    vpt.run(lambda _: "Hm.", name="m", stimuli="edited", same_model=True)
    assert main(["compare", "m", "m (stimuli=edited)"]) == 0
    assert "8 of the 12 pairs are the same request. On the 4 that changed, B less A is -1.000" in (
        capsys.readouterr().out
    )
    found = vpt.compare("m (stimuli=edited)", "m").iloc[0]
    assert (found.difference, found.unchanged, found.changed_difference) == (4 / 12, 8, 1)


@pytest.mark.parametrize(
    ("trials", "unchanged", "partly"),
    [
        (ROTATING, 200, False),
        (made(limit=360, variant="arrow=off"), 0, False),
        ([replace(one, prompt="?") if one.set == "test_3" else one for one in ROTATING], 160, True),
        ([replace(one, system="?") if one.set == "test_3" else one for one in ROTATING], 160, True),
    ],
)
def test_unchanged_pairs_are_counted(trials, unchanged, partly):
    table = results_table(answers("a", ROTATING) + answers("b", trials, label="b"))
    found = vpt.compare("a", "b", table).iloc[0]
    assert (found.unchanged, pd.notna(found.changed_p)) == (unchanged, partly)


@pytest.mark.parametrize(
    ("crashes", "failed", "wrong", "fails"),
    [("b", 40, 0, None), ("b", 2, 0, False), ("b", 2, 30, True), ("b", 40, 12, None), ("a", 40, 0, False)],
)
def test_a_gate_refuses_an_outcome_that_failed_calls_could_change(crashes, failed, wrong, fails):
    trials = [trial for trial in ROTATING if trial.set == "test_2"]
    right = {
        "a": lambda trial: trial not in trials[:failed],
        "b": lambda trial: trial not in trials[80 - wrong :],
    }
    results = [one for name in "ab" for one in answers(name, trials, right[name])]
    if not wrong:
        results = answers("a", trials) + answers("b", trials)
    crashed = lambda one: one.run.model == crashes and one.trial in trials[:failed]  # noqa: E731
    table = results_table(one._replace(reply=Reply(None)) if crashed(one) else one for one in results)
    assert vpt.compare("a", "b", table)[f"failed_{crashes}"][0] == failed
    if fails is None:
        with pytest.raises(VptError, match=f"cannot decide: failed calls .{failed} of b, in 80 pairs"):
            vpt.compare("a", "b", table, fail_if_worse=0.02)
    else:
        assert vpt.compare("a", "b", table, fail_if_worse=0.02).fails[0] == fails


def test_a_users_own_ids_pair_only_if_the_rows_are_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, file, prompt in [("cats", "a", "Cat?"), ("grey", "a", "Grey cat?"), ("dogs", "b", "Dog?")]:
        (tmp_path / folder).mkdir()
        Image.new("RGB", (8, 8)).save(f"{folder}/{file}.png")
        with open(f"{folder}/metadata.csv", "w") as table:
            rows = [
                ["trial_id", "file_name", "prompt", "options", "target"],
                [1, f"{file}.png", prompt, "x|y", "x"],
            ]
            csv.writer(table).writerows(rows)
        vpt.run("strategy:perspective", stimuli=folder, label=folder)
    assert vpt.compare("cats", "grey").pairs[0] == 1
    with pytest.raises(VptError, match="no trial in common"):
        vpt.compare("cats", "dogs")


def test_trials_chosen_to_diagnose_count_only_when_no_others_pair():
    first = answers("a", ROTATING)
    table = results_table(first + answers("b", ROTATING[:90]) + answers("b", ROTATING[90:], screen=True))
    found = vpt.compare("a", "b", table)
    assert (found.pairs[0], found.screen[0]) == (50, False) and "150 pairs" in found.attrs["notes"][0]
    found = vpt.compare("a", "b", results_table(first + answers("b", ROTATING, screen=True)))
    assert (found.pairs[0], found.screen[0]) == (200, True)


def test_a_gate_allows_for_its_number_of_rows():
    trials = [trial for trial in ROTATING if trial.set == "test_3"]
    table = results_table(answers("a", trials) + answers("b", trials, lambda trial: trial not in trials[:6]))
    assert vpt.compare("a", "b", table, fail_if_worse=0).fails[0]
    table = pd.concat([table.assign(task=name) for name in "wxyz"])
    assert (vpt.compare("a", "b", table).p < 0.05).all()
    with pytest.raises(VptError, match=r"cannot decide: w may be .* z may be"):
        vpt.compare("a", "b", table, fail_if_worse=0)


@pytest.mark.parametrize(
    ("pairs", "wrong", "fails"), [(20, 0.2, True), (4, 1, True), (4, 0, False), (10, 0.05, False)]
)
def test_a_gate_asks_for_the_pairs_that_would_decide_it(pairs, wrong, fails):
    trials = [
        trial for trial in made(preset="paper", sets="test_2", limit=400) if trial.question == "spatial"
    ]

    def gate(count):
        right = np.diff(np.floor(wrong * np.arange(count + 1))) == 0
        table = results_table(answers("a", trials) + answers("b", trials[:count]))
        table.loc[table.model == "b", "correct"] = right
        return vpt.compare("a", "b", table, fail_if_worse=0.02)

    with pytest.raises(VptError, match=r"cannot decide: rotating may be \S+ worse") as refusal:
        gate(pairs)
    more = int(re.search(r"needs about (\d+) more pairs", str(refusal.value))[1])
    assert more < 100 and gate(pairs + more).fails[0] == fails


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, shelves = tmp_path_factory.mktemp("results"), made("director", limit=8)
    with Store(folder, create=True) as store:
        store.add(
            answers("good", ROTATING + shelves)
            + answers("bad", ROTATING + shelves, lambda t: t in shelves or FACING_AWAY(t))
        )
        store.add(answers("old", ROTATING + made("director", limit=8, version=1)))
        store.add(answers("other", made(limit=9, seed=1)))
        store.add(one._replace(run=replace(one.run, source="human")) for one in answers("human:x", shelves))
    return str(folder)


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("good bad --fail-if-worse 0.02", 1, "FAIL: bad is worse by more than 0.02: on rotating"),
        ("good bad --fail-if-worse 0.45", 0, "does not rule it out"),
        ("bad good --fail-if-worse 0 --task rotating", 0, "PASS"),
        ("bad good --fail-if-worse 0", 2, "cannot decide: director may be"),
        ("good bad", 0, "-0.500"),
        ("good old", 0, "director is left out: they answered different versions"),
        ("good old --fail-if-worse 0", 2, "cannot check director"),
        ("good old --fail-if-worse 0 --task rotating", 0, "PASS"),
        ("good other --fail-if-worse 0", 2, "one preset and seed"),
        ("good nobody --fail-if-worse 0", 2, "Unknown model"),
        ("good nobody", 1, "Unknown model"),
        ("good good --fail-if-worse 0", 2, "two different"),
        ("good People --fail-if-worse 0", 2, "People answer"),
        ("good bad --fail-if-worse 2", 2, "Two points are 0.02"),
        ("good bad --fail-if-worse nan", 2, "Two points are 0.02"),
        ("good bad --fail-if-worse 0 --by correct", 2, "Unknown --by column"),
        ("good bad --fail-if-worse 0 --results absent", 2, "not a results folder"),
    ],
)
def test_exit_statuses(arguments, status, said, results, capsys):
    assert main(["compare", "--results", results, *arguments.split()]) == status
    assert said in "".join(capsys.readouterr())


def test_even_a_fault_of_ours_is_not_taken_for_a_worse_model(monkeypatch):
    monkeypatch.setattr(selection, "load_results", lambda *_: 1 / 0)
    assert main(["compare", "a", "b", "--fail-if-worse", "0"]) == 2


def test_json_is_all_that_is_printed(results, capsys):
    flags = ["--json", "--by", "disparity", "--fail-if-worse", "0.02"]
    assert main(["compare", "good", "bad", "--results", results, *flags]) == 1
    *rotating, director = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert [row["fails"] for row in rotating] == [False, False, True, True]
    assert (director["disparity"], director["pairs"], director["p"]) == (None, 8, 1)

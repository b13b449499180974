"""`vpt.diagnose`. benchmarks/verdicts.py measures how often it is right; these are single, seeded cases."""

import csv
import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from vpt.analysis.diagnosis.grid import axis_of
from vpt.analysis.diagnosis.staged import Staged

import vpt
from benchmarks.responders import RESPONDERS, draw
from benchmarks.verdicts import judge, made, table_of, trials_for
from vpt import tasks
from vpt.analysis.diagnosis import sharing
from vpt.cli import main
from vpt.explorer.catalogue import Catalogue
from vpt.report import Outputs
from vpt.report.page import render
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table
from vpt.tasks.error_model import ErrorType, Stage

OWN_TASK = Path(__file__).parents[2] / "examples" / "own_task.py"


def screen(task):
    return trials_for(task, (), 0)


def trials(task, preset="quick", **chosen):
    return [made(key) for key in tasks.select(task, preset, **chosen)]


def replies(asked, reply, model="m", source="measured"):
    run = Run(model, source, {})
    return results_table(Result(run, trial, Reply(reply(trial))) for trial in asked)


def as_strategy(name):
    return lambda trial: Random(trial.trial_id).choice(tasks.predict(trial, name))


def wrongly(trial):
    return next(option for option in trial.options if option != trial.target)


def verdict_on(table):
    (verdict,) = vpt.diagnose(table).to_dict("records")
    return verdict


def names(verdict):
    return [finding["name"] for finding in verdict["findings"]]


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
    table = table_of(screen(responder.task), {responder.task: responder})
    verdict = verdict_on(table)
    judged = judge(responder, verdict)
    assert not judged["faults"] and judged["yes"] == responder.takes_perspective
    assert not any("can't reliably" in note for note in verdict["notes"])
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
    model, asked = Staged(tasks.get(task)), trials(task, limit=240, sets=sets.split())
    stages = model.error_model.stages
    for question in model.questions(asked):
        own = [asked[row] for row in question.rows]
        chances = model.error_model.chances(own)
        for strategy in {"perspective", *model.task.strategies} - (
            {"egocentric"} if task == "director" else set()
        ):
            found = [[one.finding for one in stage.error_types] for stage in stages]
            ways = [1 + one.index(strategy) if strategy in one else 0 for one in found]
            for trial, row in zip(own, chances[:, *ways], strict=True):
                given = {option for option, chance in zip(trial.options, row, strict=True) if chance > 0}
                assert given == set(tasks.predict(trial, strategy))
        assert np.allclose(chances.sum(axis=-1), 1, atol=1e-5)


def test_passing_messages_gives_what_summing_over_the_whole_tree_does():
    axis = axis_of(Stage((ErrorType("a", "", (0.5, 1)), ErrorType("b", "", (1,)))))
    logs = list(np.random.default_rng(0).normal(0, 3, (3, 4)))
    levels = [sharing.Level(name, False) for name in "aab"]
    down, leaf = (sharing._inheriting(axis, *step) for step in (sharing.FOR_LEVEL, sharing.FOR_QUESTION))
    whole = np.einsum("r,ra,rb,ax,ay,bz,y,z->x", axis.prior, down, down, leaf, leaf, leaf, *np.exp(logs[1:]))
    assert sharing.borrowed([axis], logs, levels)[0] == pytest.approx(whole / whole.sum())


def test_gpt_4o_is_egocentric_and_with_chain_of_thought_flips_when_faced(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["diagnose", "--published", "--json"]) == 0
    (verdict,) = json.loads(capsys.readouterr().out)
    assert {finding["name"]: finding["where"] for finding in verdict["findings"]} == {
        "egocentric": ["left_right", "six_nine", "m_w"],
        "flips_when_faced": ["left_right_cot"],
    }
    assert (verdict["source"], verdict["replies"], verdict["takes_perspective"]) == (
        "published",
        760,
        "partly",
    )
    cells = {(cell["question"], cell["condition"]): cell["accuracy"] for cell in verdict["cells"]}
    assert cells["Level 2: 6/9", "135°"] == 6 / 40
    assert ("Level 2: left/right with chain of thought", "90°") not in cells

    assert main(["diagnose"]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("GPT-4o, Avatar task (published") and "no results" in printed.err
    assert main(["diagnose", "--json"]) != 0 and not capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_csv_gives_the_verdicts_of_json_and_no_formula(tmp_path, capsys):
    chosen = {"task": "rotating", "sets": "test_2", "results": tmp_path}
    vpt.run("strategy:mirror", **chosen)
    vpt.run(lambda question: made(question.trial_id).target, name="=1+1", limit=48, **chosen)

    def printed(flag):
        assert main(["diagnose", "--results", str(tmp_path), flag]) == 0
        return capsys.readouterr().out

    sound, mirrors = sorted(json.loads(printed("--json")), key=lambda verdict: verdict["model"])
    rows = {row["model"]: row for row in csv.DictReader(printed("--csv").splitlines())}
    assert sorted(rows) == ["'=1+1", "strategy:mirror"]
    assert (rows["'=1+1"]["takes_perspective"], rows["'=1+1"]["finding"]) == (sound["takes_perspective"], "")
    row, (finding,) = rows["strategy:mirror"], mirrors["findings"]
    assert (row["finding"], row["where"].split("|")) == ("mirror", finding["where"])
    assert all(float(row[name]) == finding[name] for name in ("size", "lower", "upper"))
    assert all(row[name] == mirrors[name] for name in ("takes_perspective", "headline"))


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


@pytest.mark.parametrize(
    "task, reply, takes, words",
    [
        ("rotating", as_strategy("egocentric"), "no", "It answers from its own view."),
        ("rotating", as_strategy("mirror"), "no", "It treats the figure as facing straight up or down"),
        ("rotating", as_strategy("guess"), "unknown", "It can't reliably read the symbol"),
        (
            "rotating",
            lambda t: t.target if t.question != "visuospatial" else "?",
            "partly",
            "gives no answer",
        ),
        (
            "rotating",
            lambda t: wrongly(t) if t.set == "test_2" else t.target,
            "partly",
            "wrong more often than",
        ),
        ("director", as_strategy("egocentric"), "no", "picks items that the director can't see"),
        ("director", lambda t: "A1" if t.target[1] == "4" else t.target, "partly", "in row 4"),
    ],
)
def test_the_headline_says_what_it_does(task, reply, takes, words):
    verdict = verdict_on(replies(screen(task), reply))
    assert verdict["takes_perspective"] == takes
    assert words in " ".join([verdict["headline"], *verdict["notes"] * (words == "in row 4")])


def test_invalid_replies_count_against_yes():
    verdict = verdict_on(
        replies(screen("rotating"), lambda t: "?" if Random(t.trial_id).random() < 0.2 else t.target)
    )
    assert verdict["takes_perspective"] == "partly" and "gives no answer on" in verdict["headline"]


def test_a_short_run_with_a_few_slips_is_not_called_no():
    asked = trials("rotating", "smoke")
    verdict = verdict_on(
        replies(
            asked, lambda t: wrongly(t) if "-00005-" in t.trial_id or "-00002-" in t.trial_id else t.target
        )
    )
    assert verdict["takes_perspective"] in ("partly", "unknown")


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


@pytest.mark.parametrize("task", ["rotating", "director"])
def test_trials_that_need_no_perspective_earn_no_yes(task):
    verdict = verdict_on(replies(trials(task, limit=90, variant="turned=on"), as_strategy("egocentric")))
    assert verdict["takes_perspective"] == "unknown" and "can't show whether" in verdict["headline"]


def test_the_authors_director_rows_need_no_scenes():
    table = replies(screen("director"), as_strategy("ignores_occlusion")).assign(scene="{}")
    assert names(verdict_on(table)) == ["ignores_occlusion"]


@pytest.mark.parametrize(
    "change, sentence",
    [
        (lambda table: table[:1], "too few answers"),
        (lambda table: table[table["set"] == "control_1"], "Only controls"),
        (lambda table: table.assign(scene="{}"), "fails most when the figure"),
        (lambda table: table.assign(scene='{"heading": "north"}', angle=np.nan), "for want of the scenes"),
        (lambda table: table.assign(task="theirs"), "fails most when the figure"),
        (lambda table: table.assign(set="mine_" + table["set"]), "answers from its own view"),
        (lambda table: table.assign(status="invalid", answer=None), "0 of its 80 replies"),
        (lambda table: table.assign(status="failed", correct=None), "no replies to diagnose"),
        (lambda table: table.assign(model="m\x1b[2J"), "m?[2J, Rotating Figure task"),
        (lambda table: table.assign(screen=True).set_axis([0] * 120), "not comparable with the papers'"),
    ],
)
def test_awkward_tables_get_a_sentence(change, sentence):
    asked = trials("rotating", sets="test_2", limit=80) + trials("rotating", sets="control_1", limit=40)
    verdicts = vpt.diagnose(change(replies(asked, as_strategy("egocentric"))))
    assert sentence in " ".join(str(verdicts).split())
    json.dumps(verdicts.to_dict("records"), allow_nan=False)


def test_people_are_one_model_and_no_code_is_shown():
    asked = trials("rotating", sets="test_2", limit=48)
    people = pd.concat(replies(asked, lambda t: t.target, f"human:5f3a{n}", "human") for n in range(3))
    verdicts = vpt.diagnose(people)
    assert verdicts[["model", "replies", "takes_perspective"]].to_numpy().tolist() == [["People", 144, "yes"]]
    assert "5f3a" not in str(verdicts) + verdicts.to_json()


def test_many_models_give_one_table_first_and_globs_choose_among_them():
    asked = trials("rotating", sets="test_2", questions="spatial", limit=32)
    table = pd.concat(replies(asked, as_strategy("egocentric"), f"step-{n}") for n in (10000, 2000, 300))
    header, *rows = str(vpt.diagnose(table)).split("\n\n")[0].splitlines()
    assert "takes the view" in header and [row.split()[0] for row in rows] == [
        "step-300",
        "step-2000",
        "step-10000",
    ]
    assert list(vpt.diagnose(table, model=["*-3*", "step-2000"]).model) == ["step-300", "step-2000"]
    with pytest.raises(vpt.VptError, match=r"'gpt' matches no model\..* are: step-300"):
        vpt.diagnose(table, model="gpt")
    with pytest.raises(vpt.VptError, match="lacks the columns answer"):
        vpt.diagnose(table.drop(columns="answer"))
    with pytest.raises(vpt.VptError, match="results are empty"):
        vpt.diagnose(table[:0])


def test_the_report_lays_out_a_verdict_and_keeps_a_name_as_text(tmp_path):
    asked = trials("rotating", sets="test_2", questions="spatial", limit=32)
    Outputs(tmp_path, "Diagnosis").verdicts(vpt.diagnose(replies(asked, as_strategy("egocentric"), "<i>m")))
    page = render([tmp_path])
    assert "&lt;i&gt;m, Rotating Figure task (measured, 32 replies)" in page and "<i>m" not in page
    assert '<td class="word">Level 2: left or right</td>' in page and "set=test_2" in page


def test_a_task_of_ones_own_is_diagnosed_with_or_without_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "_loaded", {})
    vpt.run("strategy:egocentric", task=OWN_TASK, limit=30, results=tmp_path)
    said = str(vpt.diagnose(tmp_path))
    assert "NO. It answers from its own point of view." in said and "find the nearest disc (10 of 10)" in said
    tasks._loaded.clear()
    assert str(vpt.diagnose(tmp_path)) == said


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
def test_the_right_item_under_another_name_gets_a_description_and_no_finding(rule):
    verdict = verdict_on(replies(screen("director"), lambda trial: rule(trial.target)))
    assert (verdict["takes_perspective"], names(verdict)) == ("unknown", [])
    examples = re.findall(r"([A-D][1-4]) for ([A-D][1-4])", verdict["headline"])
    assert examples and all(rule(target) == answer for answer, target in examples)


def test_a_format_that_is_relabelled_lends_no_finding_to_the_other():
    rule = RELABELLINGS["columns from the other side"]
    table = replies(screen("director"), lambda t: rule(t.target) if t.question == "image" else t.target)
    verdict = verdict_on(table)
    assert (verdict["takes_perspective"], names(verdict)) == ("partly", [])
    assert verdict["headline"].startswith(
        "On pictures, it swaps the right answer for another by a fixed rule"
    )


def test_a_guessers_luck_is_neither_a_skill_nor_worse_than_chance():
    asked = trials("rotating", limit=72)
    right = {("test_2", "visual"): 1, ("control_1", "spatial"): 6}
    seen = Counter()

    def reply(trial):
        question = trial.set, trial.question
        seen[question] += 1
        by_chance = 8 // len(trial.options)
        return trial.target if seen[question] <= right.get(question, by_chance) else wrongly(trial)

    text = str(vpt.diagnose(replies(asked, reply)))
    assert set(seen.values()) == {8} and "than a guess" not in " ".join(text.split())
    assert "it can locate" not in text


def test_a_findings_filters_show_all_its_trials_and_its_curve_follows_the_refusals():
    def reply(trial):
        is_faced = trial.set.startswith("test") and 135 <= trial.conditions["angle"] <= 225
        return "I can't tell." if is_faced else trial.target

    table = replies(screen("rotating"), reply)
    (finding,) = verdict_on(table)["findings"]
    assert len(Catalogue(table).select(**finding["explorer"])) == (table.status == "invalid").sum()
    assert [point["fitted"] for point in finding["curve"] if point["accuracy"] == 0] == [0, 0]
    assert "Explorer: model=m, " in str(vpt.diagnose(table))


def test_the_table_of_all_models_says_where_each_fails():
    own_view, asked = as_strategy("egocentric"), screen("rotating")
    models = {
        "always": own_view,
        "level-2": lambda trial: trial.target if trial.set == "test_1" else own_view(trial),
        "swaps": lambda t: wrongly(t) if (t.set, t.question) == ("test_2", "spatial") else t.target,
    }
    table = pd.concat([replies(asked, reply, model) for model, reply in models.items()], ignore_index=True)
    _, always, level_2, swaps = str(vpt.diagnose(table)).splitlines()[:4]
    assert always.endswith("on every test") and level_2.endswith("on every Level 2 question")
    assert "Level 2 (left or right)" in swaps


def test_guessing_of_any_size_is_no_finding():
    rule = RELABELLINGS["columns from the other side"]
    for count in (16, 24, 32):
        verdict = verdict_on(replies(trials("director", limit=count), lambda trial: rule(trial.target)))
        assert all(
            one["upper"] - one["lower"] <= 0.75 for one in verdict["findings"] if one["name"] == "guess"
        )

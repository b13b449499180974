"""`--preset adaptive`: the rounds alone, and then through `vpt.run` with its store."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from vpt.analysis.diagnosis.adaptive import at_most, rounds

import vpt
from benchmarks.responders import RESPONDERS, draw
from benchmarks.verdicts import judge, made, table_of
from tests.server import Server
from vpt import tasks
from vpt.cli import main


def asked_of(reply, task, **chosen):
    asked = []

    def ask(keys):
        asked.extend(keys)
        return [reply(made(key)) for key in keys]

    rounds([task], 0, ask, **chosen)
    return asked


@pytest.mark.parametrize("name", ["mirror", "rotating_95_right", "shuns_dark_every_time"])
def test_a_few_of_the_papers_trials_settle_the_verdict(name):
    responder = draw(name, RESPONDERS[name], 0)
    asked = asked_of(responder, responder.task)
    assert len(set(asked)) == len(asked) < 250
    assert all(key.seed == 0 and key.number < tasks.get(key.task).scenes["paper"] for key in asked)
    (verdict,) = vpt.diagnose(table_of(list(map(made, asked)), {responder.task: responder})).to_dict(
        "records"
    )
    judged = judge(responder, verdict)
    assert not judged["faults"] and judged["yes"] == responder.takes_perspective


def test_it_stops_at_its_limit_and_when_nothing_is_answered():
    assert len(asked_of(lambda trial: trial.target, "director", limit=25)) == 25
    assert len(asked_of(lambda trial: None, "director")) == len(asked_of(lambda trial: "?", "director")) == 20


def test_a_task_with_no_screen_is_asked_only_when_named():
    assert {key.task for key in at_most(None, 0)} == {"rotating", "director"}
    both = at_most(["director", "avatar"], 0)
    assert Counter(key.task for key in both) == {"director": 416, "avatar": 400}
    assert "no_director" in {key.set for key in both}
    assert {key.task for key in at_most(None, 0, sets="m_w")} == {"avatar"}


def test_it_asks_no_picture_twice():
    asked = asked_of(lambda trial: tasks.predict(trial, "mirror")[0], "avatar", sets="left_right")
    assert max(Counter(made(key).file_name for key in asked).values()) == 1


class Model:
    """It ignores occlusion, and can be made to fail or to be interrupted on a call of a given number."""

    def __init__(self, fails=(), interrupted=None):
        self.calls, self.fails, self.interrupted = [], fails, interrupted

    def __call__(self, question):
        if len(self.calls) == self.interrupted:
            raise KeyboardInterrupt
        self.calls.append(question.trial_id)
        if len(self.calls) in self.fails:
            raise RuntimeError("out of order")
        return tasks.predict(made(question.trial_id), "ignores_occlusion")[0]

    def run(self, folder):
        return vpt.run(self, name="m", task="director", questions="ascii", preset="adaptive", results=folder)


def test_a_stopped_run_retraces_its_rounds_and_ends_with_the_verdict(tmp_path):
    whole, first, second, third = Model(), Model(interrupted=15), Model(), Model()
    summary = whole.run(tmp_path / "whole")
    assert summary.complete and summary.trials == len(whole.calls) > 15 and summary.already_stored == 0
    assert str(vpt.diagnose(tmp_path / "whole")) in str(summary)
    assert "picks items that the director can't see" in str(summary)
    assert "not comparable with the papers'" in " ".join(str(summary).split())
    assert vpt.load_results(tmp_path / "whole").screen.all()

    with pytest.raises(KeyboardInterrupt):
        first.run(tmp_path)
    assert second.run(tmp_path).already_stored == 15 and first.calls + second.calls == whole.calls
    assert third.run(tmp_path).complete and not third.calls


def test_a_dry_run_counts_the_stored_rounds(tmp_path):
    def dry_run():
        chosen = {"task": "director", "questions": "ascii", "preset": "adaptive", "results": tmp_path}
        return str(vpt.run(Model(interrupted=0), name="m", dry_run=True, **chosen))

    with pytest.raises(KeyboardInterrupt) as stop:
        Model(interrupted=15).run(tmp_path)
    assert "`vpt diagnose` gives the verdict so far" in stop.value.__notes__[0]
    most = len(at_most("director", 0, questions="ascii"))
    assert f"15 already stored, {most - 15} to ask" in dry_run()
    asked = Model().run(tmp_path).trials
    assert f"{asked} trials, {asked} already stored, 0 to ask" in dry_run()


@pytest.mark.parametrize("seed", [0, 2])
def test_columns_lettered_from_the_other_side_are_not_taken_for_guesses(seed, tmp_path):
    def answer(question):
        column, row = made(question.trial_id).target
        return "DCBA"["ABCD".index(column)] + row

    vpt.run(answer, name="m", task="director", preset="adaptive", seed=seed, results=tmp_path)
    (verdict,) = vpt.diagnose(tmp_path).itertuples()
    assert "by a fixed rule" in verdict.headline and not verdict.findings


def test_a_failed_call_is_passed_over_for_good_but_an_outage_stops_the_run(tmp_path):
    summary, again = Model(fails=[3]).run(tmp_path / "one"), Model()
    assert summary.complete and "other trials were asked in their place" in str(summary)
    assert again.run(tmp_path / "one").complete and not again.calls

    summary, whole = Model(fails=range(2, 7)).run(tmp_path / "many"), Model()
    assert not summary.complete and summary.trials == 10 and "Takes the other's view" not in str(summary)
    assert Model().run(tmp_path / "many").trials == whole.run(tmp_path / "whole").trials


def test_replies_of_a_balanced_preset_are_reused_and_stay_balanced(tmp_path):
    chosen = {"task": "rotating", "sets": "test_2", "results": tmp_path}
    vpt.run("strategy:egocentric", preset="smoke", **chosen)
    summary = vpt.run("strategy:egocentric", preset="adaptive", **chosen)
    assert summary.already_stored == 16 == (~vpt.load_results(tmp_path).screen).sum()


def test_one_cap_covers_every_round_and_a_dry_run_gives_the_most_that_it_can_cost(tmp_path):
    keys = tasks.select("director", limit=600, sets=["explained", "no_director"], questions="ascii")
    answers = {trial.prompt: trial.target for trial in map(made, keys)}

    def rightly(body):
        sent = json.dumps(body)
        return next(answer for prompt, answer in answers.items() if json.dumps(prompt) in sent)

    with Server(rightly) as server:
        chosen = {"task": "director", "base_url": server.url, "price": "100,100", "max_tokens": 50}
        chosen |= {"results": tmp_path, "protocol": "direct"}
        dry = [str(vpt.run("m", preset=name, dry_run=True, **chosen)) for name in ("adaptive", "screen")]
        most, screen = (float(re.search(r"Estimated cost: \$([\d.]+\d)", text)[1]) for text in dry)
        assert most > screen and "416 to ask" in dry[0] and "the most" in dry[0] and not server.calls
        for _ in range(2):
            with pytest.raises(vpt.VptError, match="max-cost"):
                vpt.run("m", preset="adaptive", questions="ascii", max_cost=0.8, **chosen)
            assert 10 < len(server.calls) <= 0.8 / 0.041  # past the first round, at 410 tokens a call


@pytest.mark.parametrize("flag", ["--batch", "--shard=1/2"])
def test_what_needs_its_trials_beforehand_is_refused(flag, tmp_path, capsys):
    folder = tmp_path / "results"
    assert main(["run", "--model", "gpt-4o", "--preset", "adaptive", flag, "--results", str(folder)]) != 0
    assert "each round depends on the replies" in capsys.readouterr().err and not folder.exists()
    with pytest.raises(vpt.VptError, match="only `vpt run`"):
        tasks.select(None, "adaptive")


def test_a_task_of_ones_own_needs_no_screen(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tasks, "_loaded", {})
    file = str(Path(__file__).parents[2] / "examples" / "own_task.py")
    command = ["run", "--model", "strategy:egocentric", "--preset", "adaptive", "--task", file]
    assert main([*command, "--results", str(tmp_path)]) == 0
    assert "NO. It answers from its own point of view." in capsys.readouterr().out

"""`--preset adaptive`: the rounds alone, and then through `vpt.run` with its store."""

import json
import re
from pathlib import Path

import pytest

import vpt
from benchmarks.responders import RESPONDERS, draw
from benchmarks.verdicts import judge, made
from tests.analysis.replies import replies, verdict_on
from tests.server import Server
from vpt import tasks
from vpt.analysis.diagnosis.stopping import ask_until_settled
from vpt.cli import main


def asked_of(reply, task, **chosen):
    asked = []

    def ask(keys):
        asked.extend(keys)
        return replies(map(made, asked), reply)

    assert ask_until_settled(tasks.select(task, "screen", **chosen), ask)
    return asked


@pytest.mark.parametrize("name", ["mirror", "rotating_95_right", "shuns_dark_every_time"])
def test_the_start_of_each_questions_trials_settles_the_verdict(name):
    responder = draw(name, RESPONDERS[name], 0)
    asked, screen = asked_of(responder, responder.task), tasks.select(responder.task, "screen")
    assert len(asked) < len(screen) * 0.75
    for question in {(key.set, key.question) for key in screen}:
        numbers = [key.number for key in asked if (key.set, key.question) == question]
        assert numbers == list(range(len(numbers))) != [] and len(numbers) % 8 == 0  # whole turns of headings
    judged = judge(responder, verdict_on(replies(map(made, asked), responder)))
    assert not judged["faults"] and judged["yes"] == responder.takes_perspective


def test_it_stops_at_its_limit_and_when_nothing_is_answered():
    assert len(asked_of(lambda trial: trial.target, "director", limit=25)) == 25
    assert len(asked_of(lambda trial: None, "director")) == len(asked_of(lambda trial: "?", "director")) == 80


def test_one_run_gives_a_score_and_pairs(tmp_path):
    said = str(vpt.run("strategy:ignores_occlusion", preset="adaptive", results=tmp_path))
    vpt.run("strategy:perspective", task="director", preset="screen", results=tmp_path)
    table = vpt.load_results(tmp_path)
    assert not table.screen.any() and "quote" not in said
    assert table[table["set"] == "no_director"].model.nunique() == 2
    (score,) = vpt.score(table, model="*occlusion").itertuples()
    assert f"{score.accuracy:.3f}" in said and f"It scores {score.accuracy:.0%}" in said
    assert vpt.compare(*table.model.unique(), table).pairs.tolist() == [score.n]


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
    assert "`vpt diagnose` gives it as it stands" in stop.value.__notes__[0]
    most = len(tasks.select("director", "screen", questions="ascii"))
    assert f"15 already stored, {most - 15} to ask" in dry_run()
    asked = Model().run(tmp_path).trials
    assert f"{asked} trials, {asked} already stored, 0 to ask" in dry_run()


def test_columns_lettered_from_the_other_side_are_not_taken_for_guesses():
    def reply(trial):
        return "DCBA"["ABCD".index(trial.target[0])] + trial.target[1]

    verdict = verdict_on(replies(map(made, asked_of(reply, "director")), reply))
    assert (verdict["takes_perspective"], verdict["findings"]) == ("no", [])


def test_a_failed_call_is_shown_and_is_the_next_to_be_asked(tmp_path):
    first, again = Model(fails=[3]), Model()
    summary = first.run(tmp_path)
    assert not summary.complete and f"1 of {summary.trials} trials got no reply" in str(summary)
    assert again.run(tmp_path).complete and set(again.calls) & set(first.calls) == {first.calls[2]}


def test_one_cap_covers_every_round_and_a_dry_run_gives_the_most_that_it_can_cost(tmp_path):
    keys = tasks.select("director", limit=600, sets=["explained", "no_director"], questions="ascii")
    answers = {trial.prompt: trial.target for trial in map(made, keys)}

    def rightly(body):
        sent = json.dumps(body)
        return next(answer for prompt, answer in answers.items() if json.dumps(prompt) in sent)

    with Server(rightly) as server:
        chosen = {"task": "director", "base_url": server.url, "price": "100,100", "max_tokens": 50}
        chosen |= {"results": tmp_path, "protocol": "direct"}
        dry = str(vpt.run("m", preset="adaptive", dry_run=True, **chosen))
        assert (
            all(words in dry for words in ("432 to ask", "Estimated cost: $", "the most"))
            and not server.calls
        )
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
    assert main([*command, "--limit", "144", "--results", str(tmp_path)]) == 0
    assert re.search(r"view: NO\..*from its own point of view", capsys.readouterr().out, re.DOTALL)

import json
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.make import read_results
from tests.server import Say, Server, error, picture_in, submit, think
from vpt import load_results, tasks
from vpt.errors import VptError
from vpt.query.tool_loop import MAX_TURNS
from vpt.results.importers import import_files

pytestmark = pytest.mark.skipif(not find_spec("inspect_ai"), reason="needs the inspect extra")

HABITS = ("submits", "speaks", "errs", "dithers", "is cut off", "fails")
LIMIT = len(HABITS)


def shown(trial):
    return trial.prompt, tasks.picture(trial)


@pytest.fixture(scope="module")
def server():
    with Server(answers_checks=False) as server:
        yield server


@pytest.fixture(scope="module")
def evaluated(server, tmp_path_factory):
    """One real `inspect eval` of all three tasks, in which each trial meets another habit of a model."""
    folder = tmp_path_factory.mktemp("inspect")
    (folder / "prompts.toml").write_text('[loop]\nsystem = "Use the functions."')
    script = {}
    for name in tasks.TASKS:
        for key, habit in zip(tasks.select(name, "smoke", 3, LIMIT), HABITS, strict=True):
            trial = tasks.make_trial(key)
            script[shown(trial)] = trial, habit

    def answer(body):
        content = next(message["content"] for message in body["messages"] if message["role"] == "user")
        trial, habit = script[content if isinstance(content, str) else content[0]["text"], picture_in(body)]
        said = next(o for o in trial.options if o != trial.target) if habit == "errs" else trial.target
        reply = Say(
            f"Seen from there. Answer: **{said}**", finish="length" if habit == "is cut off" else "stop"
        )
        if habit == "submits" and body.get("tools"):
            reply = submit(trial.target) if body["messages"][-1]["role"] == "tool" else think("Hm.")
        if habit == "dithers":
            reply = think("Hm.") if body.get("tools") else Say("Hm.")
        return error(422, "Broken.") if habit == "fails" else replace(reply, usage=(100, 5), version="m-1")

    server.respond = answer
    command = [Path(sys.executable).with_name("inspect"), "eval", *(f"vpt/{name}" for name in tasks.TASKS)]
    command += ["-T", "preset=smoke", "-T", "seed=3", "-T", f"limit={LIMIT}", "-T", "prompts=prompts.toml"]
    command += [
        "--model",
        "openai-api/loopback/m",
        "--no-fail-on-error",
        "--display",
        "none",
        "--log-dir",
        "logs",
    ]
    command += ["--max-retries", "0"]  # or a fault in this test would be retried for ever
    environment = {"LOOPBACK_BASE_URL": server.url, "LOOPBACK_API_KEY": "none", "XDG_DATA_HOME": str(folder)}
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    import_files([folder / "logs"], folder / "results")
    habits = {trial.trial_id: habit for trial, habit in script.values()}
    table = load_results(folder / "results")
    return folder, table.assign(habit=table.trial_id.map(habits)), list(server.calls)


def test_an_imported_log_has_the_scores_that_inspect_gave(evaluated):
    from inspect_ai.log import read_eval_log

    folder, table, _ = evaluated
    logs = [read_eval_log(file) for file in (folder / "logs").glob("*.eval")]
    assert len(logs) == 3
    scored = table[table.status != "failed"]
    theirs = {s.id: s.scores["careful"].value == "C" for log in logs for s in log.samples if not s.error}
    assert dict(zip(scored.trial_id, scored.correct, strict=True)) == theirs
    for log in logs:
        ours = scored[scored.task == log.eval.task.removeprefix("vpt/")].correct.mean()
        assert log.results.scores[0].metrics["accuracy"].value == pytest.approx(ours) == 2 / 5


def test_only_a_screen_log_with_no_version_had_its_trials_picked(evaluated, tmp_path):
    from inspect_ai.log import read_eval_log, write_eval_log

    log = read_eval_log(min((evaluated[0] / "logs").glob("*.eval")))
    log.eval.task_args["preset"] = "screen"
    write_eval_log(log, tmp_path / "new.eval")
    del log.eval.metadata["vpt_version"]
    write_eval_log(log, tmp_path / "old.eval")
    for name in ("new", "old"):
        import_files([tmp_path / f"{name}.eval"], tmp_path / name)
        assert set(load_results(tmp_path / name).screen) == {name == "old"}


def test_each_habit_ends_as_it_would_in_a_run(evaluated):
    _, table, bodies = evaluated
    looped = table[table.task != "avatar"]
    assert Counter(zip(looped.habit, looped.status, looped.ending, strict=True)) == {
        ("submits", "answered", ""): 2,
        ("speaks", "answered", ""): 2,
        ("errs", "answered", ""): 2,
        ("dithers", "invalid", "unfinished"): 2,
        ("is cut off", "invalid", "truncated"): 2,
        ("fails", "failed", "error"): 2,
    }
    assert len(bodies) == 2 * (2 + MAX_TURNS + 4) + LIMIT
    submitted = looped[looped.habit == "submits"].iloc[0]
    assert (submitted.reasoning, submitted.input_tokens, submitted.model_version) == ("Hm.", 200, "m-1")


def test_the_trials_prompts_and_settings_are_ours(evaluated):
    folder, table, bodies = evaluated
    assert all(
        result.trial == tasks.make_trial(result.trial.trial_id) for result in read_results(folder / "logs")
    )
    assert all(
        body["messages"][0]["content"].endswith("Use the functions.") for body in bodies if body.get("tools")
    )
    assert {body.get("top_p") for body in bodies if not body.get("tools")} == {0.5}
    assert json.loads(table[table.task == "rotating"].settings.iloc[0]) == {
        "harness": "inspect",
        "protocol": "tools",
        "prompts": {"loop.system": "Use the functions."},
    }


def test_a_json_log_is_the_same_results(evaluated, tmp_path):
    from inspect_ai.log import read_eval_log, write_eval_log

    archive = next((evaluated[0] / "logs").glob("*director*.eval"))
    write_eval_log(read_eval_log(archive), tmp_path / "log.json")
    by_id = [
        {result.trial.trial_id: result for result in read_results(f)}
        for f in (archive, tmp_path / "log.json")
    ]
    assert len(by_id[0]) == LIMIT
    assert by_id[0] == by_id[1]


def test_a_real_log_of_the_authors_agent_gives_its_submitted_answer(server, tmp_path, monkeypatch):
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import includes
    from inspect_ai.solver import basic_agent

    monkeypatch.setenv("LOOPBACK_API_KEY", "none")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    reply = "u is my answer" + ", I think" * 30  # long enough for Inspect to move it to an attachment
    server.respond = lambda _: submit(reply)
    picture = {"filename": "a.jpg", "figure_rotation": 0.0, "number_appearance": "n", "alternate_number": "6"}
    metadata = {"stimulus_set": "level_3", "question_type": "visual", "stimulus_metadata": picture}
    task = inspect_ai.Task(
        [Sample("Which?", target="n", metadata=metadata)], solver=basic_agent(), scorer=includes()
    )
    options = {"model_base_url": server.url, "log_dir": str(tmp_path), "display": "none", "max_retries": 0}
    [log] = inspect_ai.eval(task, model="openai-api/loopback/m", **options)
    assert log.samples[0].scores["includes"].value == "C"  # by the n in "answer"
    import_files([log.location], tmp_path / "results")
    row = load_results(tmp_path / "results").iloc[0]
    assert (row.reply, row.answer, row.correct, row.angle) == (reply, "u", False, 90)
    assert (row.set, row.question, row.options, row.prompt) == ("test_3", "visuospatial", "6|9|u|n", "Which?")


def test_a_wrong_argument_is_explained():
    from vpt.query.inspect_task import rotating

    with pytest.raises(VptError, match="Unknown protocol 'loop'"):
        rotating(protocol="loop")

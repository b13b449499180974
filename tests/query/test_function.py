"""A Python function as a model."""

import io
import signal
import sqlite3
import sys
import time
from dataclasses import fields

import pytest
from PIL import Image

import vpt
from vpt import tasks
from vpt.cli import main
from vpt.query import workers
from vpt.query.probes import ask_again
from vpt.results.run import Run
from vpt.results.store import Store


def first_option(question):
    return question.options[0]


def run(function, folder, **options):
    return vpt.run(function, results=folder, **{"name": "f", "task": "rotating", "limit": 12} | options)


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes mine.py in the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [one for one in sys.path if one not in ("", ".")])
    yield (tmp_path / "mine.py").write_text
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(
    "chosen",
    [
        {"task": None, "limit": 60},
        {"variant": ["turned=on", "size=256"], "task": ["rotating", "director"]},
        {"variant": "arrow=off", "sets": "test_2"},
    ],
)
def test_a_function_is_shown_what_a_hosted_model_is_and_no_more(chosen, tmp_path):
    asked = []

    def remember(question):
        asked.append((question, question.image and question.image.copy()))
        if question.image:
            question.image.paste("black", (0, 0, 99, 99))  # the next question must not see this
        return question.options[-1]

    assert run(remember, tmp_path, **chosen).complete
    assert [f.name for f in fields(asked[0][0])] == ["trial_id", "image", "system", "prompt", "options"]
    for (question, image), row in zip(asked, vpt.load_results(tmp_path).itertuples(), strict=True):
        trial = tasks.make_trial(row.trial_id)
        assert (question.system, question.prompt, question.options) == (row.system, row.prompt, trial.options)
        assert (row.reply, row.source, row.model_name) == (trial.options[-1], "measured", "f")
        file = tasks.picture(trial)
        sent = file and Image.open(io.BytesIO(file)).convert("RGB")
        assert (image and (image.mode, image.tobytes())) == (sent and ("RGB", sent.tobytes()))


def test_it_resumes_by_name_and_shows_a_bar(tmp_path, capsys):
    asked = []

    def count(question):
        asked.append(question.trial_id)
        return "LEFT"

    run(count, tmp_path, limit=5)
    assert run(count, tmp_path, progress=True).already_stored == 5
    assert "5/12" in capsys.readouterr().err
    assert len(asked) == len(set(asked)) == 12
    assert "0 already stored" in str(run(count, tmp_path, name="g", dry_run=True))


@pytest.mark.parametrize(
    ("fail", "said"),
    [
        (lambda: 1 / 0, "ZeroDivisionError: division by zero (in <lambda>, test_function.py line"),
        (lambda: sys.exit(0), "SystemExit: 0"),
        (lambda: None, "returned NoneType"),
        (lambda: ["LEFT"], "returned list"),
        (lambda: b"LEFT", "returned bytes"),
    ],
)
def test_a_failed_call_is_not_scored_and_is_asked_again(fail, said, tmp_path):
    calls = iter(range(99))
    summary = run(lambda question: fail() if next(calls) % 3 else "LEFT", tmp_path)
    assert not summary.complete and said in str(summary)
    table = vpt.load_results(tmp_path)
    assert (table.status == "failed").sum() == table.correct.isna().sum() == 8
    assert run(first_option, tmp_path, same_model=True).already_stored == 4
    assert "failed" not in set(vpt.load_results(tmp_path).status)


def test_a_streak_stops_the_run_with_the_exception_and_keeps_the_replies(tmp_path):
    replies = ["LEFT"] * 3
    with pytest.raises(vpt.VptError, match=r"8 trials in a row.*IndexError: pop from empty list") as stop:
        run(lambda question: replies.pop(), tmp_path, limit=50)
    assert isinstance(stop.value.__cause__, IndexError)
    assert list(vpt.load_results(tmp_path).status == "failed") == [False] * 3 + [True] * 8


def test_ctrl_c_in_the_function_loses_no_reply(tmp_path):
    calls = iter(range(99))

    def interrupted(question):
        if next(calls) == 5:
            signal.raise_signal(signal.SIGINT)
        return "LEFT"

    with pytest.raises(KeyboardInterrupt):
        run(interrupted, tmp_path)
    assert list(vpt.load_results(tmp_path).reply) == ["LEFT"] * 5


def test_ctrl_c_while_storing_loses_no_reply(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_GROUP_SECONDS", 999)
    add_one, calls = Store.add_one, iter(range(99))

    def interrupted(store, result):
        return signal.raise_signal(signal.SIGINT) if next(calls) == 5 else add_one(store, result)

    monkeypatch.setattr(Store, "add_one", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(first_option, tmp_path)
    assert len(vpt.load_results(tmp_path)) == 12


def test_a_slow_reply_is_on_disk_before_the_next_call_and_the_store_is_free(tmp_path):
    seen = []

    def slow(question):
        other = sqlite3.connect(tmp_path / "results.sqlite", timeout=0)
        other.execute("BEGIN EXCLUSIVE")
        seen.append(other.execute("SELECT count(*) FROM results").fetchone()[0])
        other.close()
        time.sleep(0.21)
        return "LEFT"

    run(slow, tmp_path, limit=3)
    assert seen == [0, 1, 2]


async def later(question):
    return "LEFT"


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (first_option, {"name": None}, "Name the function"),
        (first_option, {"name": " "}, "printable characters"),
        (first_option, {"name": "strategy:mirror"}, "would pass for"),
        (first_option, {"temperature": 1}, "--temperature does not apply"),
        (first_option, {"protocol": "tools"}, "asked directly"),
        (first_option, {"batch": True}, "takes no batches"),
        (later, {}, "async"),
        (lambda image, prompt: "", {}, "cannot be called with one argument"),
        (42, {}, "a name or a function"),
    ],
)
def test_what_cannot_work_is_refused_before_a_folder_is_made(function, options, message, tmp_path):
    with pytest.raises(vpt.VptError, match=message):
        run(function, tmp_path / "results", **options)
    assert not (tmp_path / "results").exists()


def test_the_command_finds_a_function_in_the_working_folder(module):
    module("class Net:\n    def answer(self, question):\n        return 'LEFT'\nnet = Net()")
    command = ["run", "--model", "python:mine:net.answer", "--task", "avatar", "--limit", "2"]
    assert main(command) == 0
    assert set(vpt.load_results("results").model) == {"python:mine:net.answer"}


@pytest.mark.parametrize(
    ("source", "model", "message"),
    [
        ("", "python:mine", "Write python:MODULE:FUNCTION"),
        ("", "python:mine.py:answer", "Write python:MODULE:FUNCTION"),
        ("", "python:absent_here:answer", "no module 'absent_here'"),
        ("", "python:mine:answer", "has no 'answer'"),
        ("answer = 3", "python:mine:answer", "is not a function"),
        ("import absent_here", "python:mine:answer", "mine.py line 1"),
        ("def answer(:", "python:mine:answer", "SyntaxError"),
        ("def answer(q):\n    return q.picture", "python:mine:answer", "(in answer, mine.py line 2)"),
    ],
)
def test_the_command_explains_a_fault(source, model, message, module, capsys):
    module(source)
    assert main(["run", "--model", model, "--task", "avatar"]) == 1
    assert message in capsys.readouterr().err


def test_a_stored_name_is_never_imported_nor_sent_to_a_service(module, tmp_path):
    module("raise SystemError")
    trial = tasks.make_trial(tasks.select("rotating", limit=1)[0])
    for name, settings in [("python:mine:answer", {}), ("step-1", {"api": "python"})]:
        with pytest.raises(vpt.VptError, match="was a Python function"):
            ask_again(trial, Run(name, "measured", settings), tmp_path)

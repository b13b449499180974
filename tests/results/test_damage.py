"""A store that is locked or has a damaged row."""

import _thread
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

import vpt
from vpt import tasks
from vpt.cli import main
from vpt.results import database
from vpt.results.store import Pending, Run, Store

RUN = ["run", "--model", "strategy:mirror", "--task", "rotating", "--limit", "4"]
FIRST = "WHERE rowid = 1"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """Three replies, and a fourth trial under way."""
    folder = tmp_path_factory.mktemp("sound")
    vpt.run("strategy:mirror", task="rotating", limit=3, results=folder)
    trial = tasks.make_trial(tasks.select("rotating", limit=4)[-1])
    with Store(folder) as store:
        store.keep_pending(Pending(Run("strategy:mirror", "simulated", {}), trial, [], None))
    return folder


@pytest.fixture
def other(sound, tmp_path, monkeypatch):
    """Another program's connection to ./results."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(sound, "results")
    with closing(
        sqlite3.connect("results/results.sqlite", isolation_level=None, check_same_thread=False)
    ) as db:
        yield db


def test_a_wait_for_a_lock_is_told_and_ctrl_c_ends_it(other, monkeypatch, capsys):
    def press_once_told(text, file):
        told.append(text)
        _thread.interrupt_main()

    told = []
    monkeypatch.setattr(database, "print", press_once_told, raising=False)
    other.execute("BEGIN EXCLUSIVE")
    assert main(RUN) == 130
    assert "another program has locked" in told[0] and "Interrupted" in capsys.readouterr().err


def test_a_wait_ends_with_the_lock_or_with_advice(other, monkeypatch, capsys):
    other.execute("BEGIN EXCLUSIVE")
    with monkeypatch.context() as patch:
        patch.setattr(database, "LONGEST_WAIT", 0)
        assert main(["export"]) == 1
    assert "Close that, then run again" in capsys.readouterr().err
    threading.Timer(0.4, other.rollback).start()
    assert len(vpt.load_results("results")) == 3


@pytest.mark.parametrize(
    ("damage", "command"),
    [
        (f"UPDATE trials SET row = substr(row, 1, 50) {FIRST}", ["export"]),
        (f"UPDATE trials SET row = '[]' {FIRST}", ["export"]),
        (f"""UPDATE trials SET row = replace(row, '"target":"', '"target":"x') {FIRST}""", ["export"]),
        (f"DELETE FROM trials {FIRST}", ["export"]),
        ("UPDATE runs SET settings = '{'", ["export"]),
        ("UPDATE runs SET settings = '3'", RUN),
        (f"UPDATE results SET run_key = 99 {FIRST}", ["export"]),
        (f"UPDATE results SET text = x'00ff' {FIRST}", ["export"]),
        ("UPDATE pending SET turns = '[1]'", RUN),
        ("UPDATE pending SET turns = '[{'", RUN),
    ],
)
def test_a_damaged_row_is_never_read_as_a_result(damage, command, other, capsys):
    other.execute(damage)
    assert main(command) == 1
    assert "It is damaged" in capsys.readouterr().err


@pytest.mark.parametrize(
    "damage", ["UPDATE results SET text = CAST(x'ff' AS TEXT)", "ALTER TABLE results DROP COLUMN seconds"]
)
def test_worse_damage_is_not_blamed_on_the_disk(damage, other):
    other.execute(damage)
    with pytest.raises(vpt.VptError, match="It is damaged"):
        vpt.load_results("results")

"""The benchmark's responders are a second route to the answer keys, and its judge must be strict."""

from dataclasses import replace
from functools import cache
from random import Random
from statistics import mean

import pytest

from benchmarks import responders
from benchmarks.responders import PUBLISHED, RESPONDERS, Responder, draw
from benchmarks.verdicts import judge, pairs_of
from vpt import tasks
from vpt.analysis.papers import published


@cache
def trials_of(task, limit=480):
    keys = tasks.select(task, "quick", limit=limit, sets=list(tasks.get(task).sets))
    return [tasks.make_trial(key) for key in keys]


@pytest.mark.parametrize("task", ["rotating", "director"])
def test_geometry_alone_gives_every_key(task):
    taker = Responder(task, responders.rightly)
    assert [taker(trial) for trial in trials_of(task)] == [trial.target for trial in trials_of(task)]
    assert all(responders.wrongly(trial, Random(0)) != trial.target for trial in trials_of(task))


@pytest.mark.parametrize("name", RESPONDERS)
def test_a_responder_repeats_itself_and_has_the_fault_that_it_claims(name):
    one = replace(draw(name, RESPONDERS[name], 0), lapse=0)
    trials = trials_of(one.task)
    replies = [one(trial) for trial in trials]
    assert replies[:40] == [one(trial) for trial in trials[:40]]
    assert all(reply in (*t.options, responders.DECLINED) for reply, t in zip(replies, trials, strict=True))
    accuracy = mean(reply == trial.target for reply, trial in zip(replies, trials, strict=True))
    if one.takes_perspective is None:
        assert accuracy == 1
    elif one.takes_perspective:
        assert accuracy == pytest.approx(0.95, abs=0.03)
    else:
        assert accuracy < 0.98


def test_the_avatar_responder_gives_the_published_counts():
    one = draw("", PUBLISHED["gpt-4o_avatar"], 0)
    trials = [tasks.make_trial(key) for key in tasks.select("avatar", "paper", sets=one.sets)]
    counts = published.read("leonard_accuracy").query("task != 'left_right_cot'")
    assert sum(one(trial) == trial.target for trial in trials) == counts["correct"].sum()


def test_the_judge_counts_misses_false_findings_and_coverage():
    def verdict(*findings):
        rows = [{"name": n, "size": s, "lower": s - 0.1, "upper": s + 0.1} for n, s in findings]
        return {"takes_perspective": "no", "headline": "", "findings": rows}

    one = Responder("rotating", responders.rightly, {"mirror": 0.6}, also_true=["declines"], lapse=0.15)
    good = judge(one, verdict(("mirror", 0.55), ("declines", 0.5), ("guess", 0.21), ("blind_spot", 0.19)))
    assert (good["both"], good["intervals"], good["covering"]) == (True, 1, 1)
    assert judge(one, verdict(("mirror", 0.65)))["covering"] == 0  # lapses hide some of it
    assert judge(one, verdict(("guess", 0.4)))["faults"] == ["missed mirror", "false guess"]


def test_adaptive_pairs_every_responder_with_one_for_the_other_task():
    pairs = list(pairs_of(RESPONDERS, 0))
    assert all([one.task for one in pair.values()] == ["rotating", "director"] for pair in pairs)
    assert {name for pair in pairs for name in pair} == set(RESPONDERS) - {"wrong_way"}

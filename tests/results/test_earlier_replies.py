"""Stores as release a7c8c4d left them. What it scored wrongly is asked again, and nothing else is."""

import json

import pytest

import vpt
from tests.query.test_servers import written
from tests.server import Server
from vpt import tasks
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store

BILLED = {"model_version": "m", "input_tokens": 400, "cached_tokens": 0, "output_tokens": 10, "cost": 0.01}
UNBILLED = {"input_tokens": 0, "cached_tokens": 0, "output_tokens": 0, "cost": 0.0}
THOUGHT = [{"calls": [{"id": "1", "name": "think", "arguments": "{}"}]}]
MISTAKEN = [
    Reply("", "Your prompt was flagged.", "refused", **UNBILLED),
    Reply(
        "",
        "Flagged.",
        "refused",
        transcript=json.dumps([*THOUGHT, {"reasoning": "Flagged."}]),
        **BILLED | {"model_version": ""},
    ),
    Reply(written("qwen"), **BILLED),
]
RIGHT = [
    Reply("I can't help with that.", ending="refused", **BILLED),
    Reply("", ending="refused", **BILLED),
    Reply("I think LEFT", **BILLED),
    Reply(written("qwen"), ending="truncated", max_tokens=4096, **BILLED),
    Reply("", **BILLED),
]


def stored(folder, server, replies, task="rotating", model="m", **settings):
    run = Run(model, "measured", {"api": "chat", "protocol": "tools", "base_url": server.url} | settings)
    trials = map(tasks.make_trial, tasks.select(task, limit=len(replies), version=1))
    with Store(folder, create=True) as store:
        store.add(Result(run, trial, reply) for trial, reply in zip(trials, replies, strict=True))


def rerun(folder, server, limit, task="rotating", model="m", **options):
    return vpt.run(model, task=task, limit=limit, base_url=server.url, results=folder, **options)


def test_blocks_and_thoughts_are_asked_again_once_and_kept(tmp_path):
    with Server() as server:
        stored(tmp_path, server, MISTAKEN + RIGHT)
        assert "3 to ask" in str(rerun(tmp_path, server, 8, dry_run=True))
        assert "failed" not in set(vpt.load_results(tmp_path).status)  # a dry run changes nothing
        for _ in range(2):
            summary = rerun(tmp_path, server, 8, price="0,1000")
            assert (summary.complete, len(server.calls)) == (True, 3)
            assert summary.cost == pytest.approx(0.07 + 0.03)
    assert sorted(vpt.load_results(tmp_path).reply) == sorted(["LEFT"] * 3 + [one.text for one in RIGHT])
    with Store(tmp_path) as store:
        assert [text for (text,) in store.execute("SELECT text FROM set_aside")].count(written("qwen")) == 1


def test_a_run_of_nothing_but_blanks_is_asked_again(tmp_path):
    with Server() as server:
        stored(tmp_path, server, [Reply("", "LEFT", **BILLED)] * 10)
        rerun(tmp_path, server, 10)
    assert set(vpt.load_results(tmp_path).reply) == {"LEFT"}


def test_one_reply_filed_as_thought_is_asked_again(tmp_path):
    with Server() as server:
        stored(tmp_path, server, [Reply("", "Answer: LEFT", **BILLED), *RIGHT])
        assert (rerun(tmp_path, server, 6).complete, len(server.calls)) == (True, 1)


def test_a_direct_reply_is_no_call_whatever_it_looks_like(tmp_path):
    with Server() as server:
        stored(tmp_path, server, MISTAKEN[2:], protocol="direct")
        assert rerun(tmp_path, server, 1, protocol="direct").complete
    assert not server.calls


@pytest.mark.parametrize(
    ("task", "settings"),
    [("director", {}), ("avatar", {"protocol": "direct", "top_p": 0.5})],
)
def test_a_run_stored_with_a_setting_that_it_never_sent_goes_on(task, settings, tmp_path):
    with Server() as server:
        stored(tmp_path, server, RIGHT[2:3], task, extra_body={"top_p": None}, **settings)
        assert rerun(tmp_path, server, 2, task, extra_body={"top_p": None}).already_stored == 1
    assert (len(server.calls), "top_p" in server.calls[0]) == (1, False)
    assert vpt.load_results(tmp_path).settings.nunique() == 1


def test_a_run_that_was_begun_again_for_such_a_setting_goes_back_to_the_first(tmp_path):
    with Server() as server:
        stored(tmp_path, server, RIGHT[:3])
        stored(tmp_path, server, RIGHT[:1], extra_body={"top_p": None})
        assert rerun(tmp_path, server, 3, extra_body={"top_p": None}).complete
    assert not server.calls

"""Arguments of `run` that are too large."""

import pytest

import vpt
from vpt.cli import main

HUGE = "9" * 30


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "flags",
    [
        *([flag, HUGE] for flag in ("--limit", "--max-tokens", "--concurrency", "--seed", "--task-version")),
        ["--timeout", "1e30"],
        ["--shard", f"1/{HUGE}"],
        ["--extra-body", '{"top_p": NaN}'],
    ],
)
def test_a_number_that_is_too_large_is_refused(flags, capsys):
    assert main(["run", "--model", "gpt-4o", "--dry-run", *flags]) == 1
    assert flags[0].removeprefix("--").removeprefix("task-") in capsys.readouterr().err


def test_deeply_nested_json_is_refused(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--model", "m", "--extra-body", "[" * 50_000])
    assert "give a JSON object" in capsys.readouterr().err


def test_a_limit_beyond_the_trials_says_so():
    def said(**options):
        return str(vpt.run("strategy:guess", **{"task": "avatar", "preset": "smoke"} | options))

    assert "--limit 29 is more than the 28 trials that the smoke preset has" in said(limit=29)
    assert "--limit 29" in said(limit=29, dry_run=True)
    assert "--limit" not in said(limit=28) + said(limit=20, shard="1/4")
    assert main(["stimuli", "--task", "avatar", "--limit", "2", "--out", "few"]) == 0
    assert "2 trials that the stimulus folder has" in said(limit=3, stimuli="few")

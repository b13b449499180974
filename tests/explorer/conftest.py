import pytest

from vpt import tasks
from vpt.query.reply import Reply
from vpt.query.simulated import Strategy
from vpt.results.store import Result, Run
from vpt.results.table import results_table


@pytest.fixture(scope="session")
def table():
    """Two strategies on every task, and a model with a failed, an invalid and a screen-only trial."""
    trials = [tasks.make_trial(key) for key in tasks.select(preset="smoke")]
    results = [
        Result(Run(f"strategy:{name}", "simulated", {}), trial, Strategy(name).ask(trial))
        for name in ("egocentric", "guess")
        for trial in trials
    ]
    a, b, c, d = [trial for trial in trials if trial.set == "test_2"][:4]
    run = Run("patchy", "measured", {"protocol": "direct", "base_url": "http://127.0.0.1:9/v1"})
    results += [
        Result(run, a, Reply(a.target)),
        Result(run, b, Reply(None, ending="error", error="HTTP 500")),
        Result(run, c, Reply("=1+1", reasoning="@SUM(A1)\nsecond line")),
        Result(run, d, Reply(d.target), screen=True),
    ]
    return results_table(results)

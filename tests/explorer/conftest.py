import pytest

from vpt import tasks
from vpt.query.models import StrategyModel
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table


@pytest.fixture(scope="session")
def table():
    """Two strategies on every task, and a model with a failed, an invalid and a screen-only trial."""
    trials = [tasks.make_trial(key) for key in tasks.select(preset="smoke")]
    results = [
        Result(Run(f"strategy:{name}", "simulated", {}), trial, StrategyModel(name).ask(trial))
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


@pytest.fixture(scope="session")
def crowd():
    """Forty models and three people on the same trials. The first person is right, and the others wrong."""
    trials = [tasks.make_trial(key) for key in tasks.select("rotating", sets="test_2", limit=24)]
    results = [
        Result(Run(f"step-{500 * n}", "measured", {}), trial, Reply(trial.options[(n + place) % 3 % 2]))
        for n in range(1, 41)
        for place, trial in enumerate(trials)
    ]
    for n in range(3):
        run = Run(f"human:5f3a9c{n}", "human", {"sitting": f"sitting{n}"})
        for trial in trials:
            wrong = next(option for option in trial.options if option != trial.target)
            results.append(Result(run, trial, Reply(wrong if n else trial.target)))
    return results_table(results)

"""Responders whose truth is known, on which to try the diagnosis."""

from collections.abc import Callable, Mapping

import pandas as pd

from vpt import tasks
from vpt.analysis.proportions import pictures
from vpt.query.simulated import Strategy
from vpt.results.store import Result, Run
from vpt.results.table import results_table
from vpt.tasks.trial import Trial


def simulate(
    task: str,
    responders: Mapping[str, Callable[[Trial], str]],
    preset: str = "screen",
    limit: int | None = None,
) -> pd.DataFrame:
    """Simulated answers, in the form that `gather` gives. A responder names its strategy for each trial."""
    trials = [tasks.make_trial(key) for key in tasks.select(task, preset, limit=limit)]
    results = []
    for name, strategy_for in responders.items():
        run = Run(f"strategy:{name}", "simulated", {})
        results += [Result(run, t, Strategy(strategy_for(t)).ask(t), preset == "screen") for t in trials]
    table = results_table(results)
    return table.assign(recorded=False, picture=pictures(table))

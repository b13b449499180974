"""Responders whose truth is known, on which to try the diagnosis."""

from collections.abc import Callable, Mapping

import pandas as pd

from vpt import tasks
from vpt.analysis.accuracy import pictures
from vpt.results.reply import Reply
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
        for trial in trials:
            reply = Reply(tasks.sample(trial, strategy_for(trial)))
            results.append(Result(run, trial, reply))
    table = results_table(results)
    return table.assign(recorded=False, picture=pictures(table))

"""The trials that the explorer opens on."""

from pathlib import Path

import pandas as pd

from vpt import tasks
from vpt.analysis.gathering import gather
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table


def load(
    results: str | Path | None = None, scoring: str = "careful", task_file: str | Path | None = None
) -> pd.DataFrame:
    """The recordings, `results` (a folder or an export), and each other strategy on the `quick` preset.

    Failed calls and screen-only trials are kept. `task_file` is a task of your own, to draw and simulate.
    """
    own = [tasks.load(task_file).name] if task_file else []
    real = gather(None, results, scoring, recorded=True, screen=True, failed=True).drop(columns="picture")
    taken = set(real["model"])  # a user's own run of a strategy is shown alone
    simulated = []
    for task in (*tasks.TASKS, *own):
        trials = [tasks.make_trial(key) for key in tasks.select(task, "quick")]
        for strategy in tasks.strategies(task):
            if (run := Run(f"strategy:{strategy}", "simulated", {})).model not in taken:
                simulated += [Result(run, trial, Reply(tasks.sample(trial, strategy))) for trial in trials]
    references = [results_table(simulated, scoring).assign(recorded=False)] if simulated else []
    return pd.concat([real.astype({"model": str}), *references], ignore_index=True)

"""`vpt.analysis.data`, which keeps people apart and draws each strategy's answers."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from vpt import tasks
from vpt.analysis.gathering import RECORDED, recorded_model  # noqa: F401
from vpt.analysis.gathering import recordings as recorded
from vpt.formats.loading import stored_results
from vpt.query.simulated import Strategy
from vpt.results.store import Result, Run
from vpt.results.table import results_table


def gather(
    task: str,
    results: str | Path | None = None,
    scoring: str = "careful",
    simulated: bool = True,
    screen: bool = False,
) -> pd.DataFrame:
    """One task's scored trials, from the shipped recordings, the folder `results` and the strategies.

    Failed calls are left out. So are trials that only the `screen` preset asked, unless `screen` is set:
    they were chosen for being hard, so their accuracy compares with nothing else.
    """
    table = everything(task, results, scoring, simulated)
    table = table[(table.status != "failed") & (screen | ~table.screen)].reset_index(drop=True)
    return table.astype({"correct": bool})


def everything(
    task: str | None = None,
    results: str | Path | None = None,
    scoring: str = "careful",
    simulated: bool = True,
) -> pd.DataFrame:
    """The same, for one task or all, with failed calls and screen-only trials kept."""
    names = [task] if task else tasks.TASKS
    found = [result for name in names for result in recorded(name)]
    if results:
        found += stored_results(results, task)
    references = [result for name in names for result in _simulated(name, found)] if simulated else []
    table = results_table([*found, *references], scoring)
    # Curves on different stimuli share axes, so a legend has to tell them apart.
    unmarked = (table.stimuli != "vpt") & (table.model == table.model_name)
    if unmarked.any():
        table.loc[unmarked, "model"] = table.model[unmarked] + " (stimuli=" + table.stimuli[unmarked] + ")"
    return table


def _simulated(task: str, found: list[Result]) -> Iterator[Result]:
    """Each strategy on the `quick` preset, less any trial that the user has already put it through."""
    trials = [tasks.make_trial(key) for key in tasks.select(task, "quick")]
    known = {(r.run.id, r.trial.trial_id) for r in found if r.run.source == "simulated"}
    for name in tasks.strategies(task):
        run, strategy = Run(f"strategy:{name}", "simulated", {}), Strategy(name)
        for trial in trials:
            if (run.id, trial.trial_id) not in known:
                yield Result(run, trial, strategy.ask(trial))

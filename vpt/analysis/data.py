"""The trials that a notebook shows: recorded, the user's own, and simulated."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from vpt import tasks
from vpt.formats.importers import read_results
from vpt.paths import DATA
from vpt.query.simulated import Strategy
from vpt.results.store import Result, Run, Store
from vpt.results.table import results_table

RECORDED = {f"local:HuggingFaceTB/SmolVLM-{n}-Instruct": f"SmolVLM-{n} (recorded)" for n in ("256M", "500M")}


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
        with Store(results) as store:
            found += store.results(task)
    references = [result for name in names for result in _simulated(name, found)] if simulated else []
    table = results_table([*found, *references], scoring)
    # Curves on different stimuli share axes, so a legend has to tell them apart.
    unmarked = (table.stimuli != "vpt") & (table.model == table.model_name)
    if unmarked.any():
        table.loc[unmarked, "model"] = table.model[unmarked] + " (stimuli=" + table.stimuli[unmarked] + ")"
    return table


def recorded(task: str) -> Iterator[Result]:
    """The real replies in data/recorded, named so that a user's run of the same model stays apart."""
    for file in sorted(DATA.glob(f"recorded/{task}.csv*")):
        renamed: dict[str, Run] = {}
        for result in read_results(file):
            if result.run.id not in renamed:
                renamed[result.run.id] = replace(result.run, model=RECORDED[result.run.model])
            yield result._replace(run=renamed[result.run.id])


def recorded_model(name: str) -> str:
    """The model to ask again, for a name in the results table."""
    return {label: model for model, label in RECORDED.items()}.get(name, name)


def _simulated(task: str, found: list[Result]) -> Iterator[Result]:
    """Each strategy on the `quick` preset, less any trial that the user has already put it through."""
    trials = [tasks.make_trial(key) for key in tasks.select(task, "quick")]
    known = {(r.run.id, r.trial.trial_id) for r in found if r.run.source == "simulated"}
    for name in tasks.strategies(task):
        run, strategy = Run(f"strategy:{name}", "simulated", {}), Strategy(name)
        for trial in trials:
            if (run.id, trial.trial_id) not in known:
                yield Result(run, trial, strategy.ask(trial))

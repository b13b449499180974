"""The trials that a notebook shows: the user's own, the shipped recordings, and strategies' expectations."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from vpt import tasks
from vpt.analysis.accuracy import pictures
from vpt.analysis.display import ordered, pooled_names
from vpt.analysis.selection import matching, select_models, table_of
from vpt.errors import VptError
from vpt.paths import DATA
from vpt.results.loading import load_results
from vpt.results.reply import Reply
from vpt.results.run import Result, Run
from vpt.results.table import results_table
from vpt.tasks.trial import TrialId

RECORDED = {f"local:HuggingFaceTB/SmolVLM-{n}-Instruct": f"SmolVLM-{n} (recorded)" for n in ("256M", "500M")}


def gather(
    task: str | None = None,
    results: str | Path | None = None,
    scoring: str = "careful",
    only: str | Sequence[str] | None = None,
    *,
    recorded: bool = False,
    screen: bool = False,
    failed: bool = False,
) -> pd.DataFrame:
    """Gives the results table of one task, or of all, made ready to draw. `results` is a folder or an export.

    All people are one model, "People", but a variant or another version is a model of its own. `only` keeps
    the models that match one of its globs. `recorded` adds the shipped recordings. Failed calls are left out
    unless `failed` is set. So are the trials that only the `screen` preset asked, unless `screen` is: they
    were chosen for being hard. Adds the columns `recorded` and `picture`.
    """
    table = _load(results, scoring, recorded, task)
    # Curves on different stimuli share axes, so a name has to tell them apart.
    unmarked = (table["source"] == "human") | (table["model"] == table["model_name"])
    table["model"] = pooled_names(table)
    table["model"] = table["model"].mask(unmarked, _with_stimuli(table))
    kept = table["recorded"] | matching(table, only)
    kept &= ((table["status"] != "failed") | failed) & (~table["screen"] | screen)
    return ready_to_draw(table[kept]).astype({"correct": "boolean" if failed else bool})


def own_trials(
    results: str | Path | None,
    scoring: str = "careful",
    only: str | Sequence[str] | None = None,
    *,
    recorded: bool = False,
) -> pd.DataFrame:
    """Gives the user's results table, with models named as `vpt.score` names them, and the column `picture`.

    Failed calls and `screen` trials stay in. Simulated strategies do only if a glob in `only` names them.
    `recorded` adds the shipped recordings.
    """
    loaded = table_of(_load(results, scoring, recorded))
    table = select_models(loaded, only)
    if results and recorded:  # the globs choose among the user's own
        table = pd.concat([loaded[loaded["recorded"]], table[~table["recorded"]]])
    if not set(tasks.as_list(only)) - {"*"}:
        table = table[table["source"] != "simulated"]
    if table.empty:
        raise VptError("The results hold only simulated strategies. To show those, add --model 'strategy:*'.")
    if (table["status"] == "failed").all():
        raise VptError("Every call failed, so there is no reply to report. Run the models again.")
    return ready_to_draw(table)


def _load(results: str | Path | None, scoring: str, recorded: bool, task: str | None = None) -> pd.DataFrame:
    """Loads the recordings, if they are wanted, and then the user's results, if there are any."""
    tables = [
        recording(f"{name}.csv.gz", scoring) for name in tasks.TASKS if recorded and task in (None, name)
    ]
    own = load_results(results, scoring, task=task) if results else results_table([], scoring)
    if len(own) or not tables:  # an empty table would spoil the types of the others' columns
        tables.append(own.assign(recorded=False))
    return pd.concat(tables, ignore_index=True)


def recording(file: str, scoring: str) -> pd.DataFrame:
    """Loads a file of data/recorded, named so that a user's run of the same model stays apart."""
    table = load_results(DATA / "recorded" / file, scoring)
    table["model"] = table["model_name"] = table["model_name"].map(RECORDED)
    plain, varied = _with_stimuli(table), table["variant"] != "plain"
    names = plain.mask(varied, plain + " (" + table["variant"] + ")")
    return table.assign(model=names, plain_model=plain.where(varied), recorded=True)


def recorded_model(name: str) -> str:
    """Gives the model to ask again, for a name in the results table."""
    return {label: model for model, label in RECORDED.items()}.get(name, name)


def _with_stimuli(table: pd.DataFrame) -> pd.Series:
    names, stimuli = table["model"].astype(str), table["stimuli"].astype(str)
    return names.where(stimuli == "vpt", names + " (stimuli=" + stimuli + ")")


def ready_to_draw(table: pd.DataFrame) -> pd.DataFrame:
    """Puts the models in their order, and adds the column `picture`."""
    table = table.reset_index(drop=True)
    models = pd.Categorical(table["model"], ordered(table["model"].unique()))
    return table.assign(model=models, picture=pictures(table))


def expected(keys: Iterable[TrialId]) -> pd.DataFrame:
    """Gives what each strategy would answer on these trials, with no coin tossed. Guessing is left out.

    A row is one possible `answer`, and `total` is its probability, so `accuracy` gives the expected accuracy.
    """
    results, weights = [], []
    runs: dict[str, Run] = {}
    for trial in map(tasks.make_trial, keys):
        for strategy in tasks.strategies(trial.task):
            answers = () if strategy == "guess" else tasks.predict(trial, strategy)
            run = runs.setdefault(strategy, Run(f"strategy:{strategy}", "simulated", {}))
            results += [Result(run, trial, Reply(answer)) for answer in answers]
            weights += [1 / len(answers) for _ in answers]
    table = results_table(results, "exact")
    return table.assign(total=weights, correct=table["correct"].astype(float) * weights)

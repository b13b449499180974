"""What the reference strategies answer: simulated, expected, and beside the replies of a results table."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from vpt import tasks
from vpt.analysis.accuracy import pictures
from vpt.results.reply import Reply
from vpt.results.run import Result, Run
from vpt.results.table import TRIAL_COLUMNS, results_table
from vpt.tasks.task import Answers, NoPrediction, Task
from vpt.tasks.trial import DECLARATION, Trial, TrialId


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


def error_kinds(table: pd.DataFrame) -> pd.Series:
    """For each wrong answer, the strategies that predict it, joined by "|", or "other" if none does.

    A reply that names no option is "invalid". A right answer and a failed call are "".
    """
    status = table["status"].to_numpy()
    wrong = (status == "answered") & ~table["correct"].fillna(True).to_numpy(bool)
    kinds = np.where(status == "invalid", "invalid", "").astype(object)
    rows = table[wrong]
    declared = {name: tasks.declared(name, rows) for name in rows["task"].unique()}
    numbers, trials = _distinct_trials(rows)
    predicted = [_predict(declared[trial.task], trial) for trial in trials]
    kinds[wrong] = [
        "|".join(name for name, answers in predicted[number].items() if answer in answers) or "other"
        for number, answer in zip(numbers, table["answer"][wrong].tolist(), strict=True)
    ]
    return pd.Series(kinds, index=table.index, name="error_kind", dtype="str")


def _predict(task: Task, trial: Trial) -> dict[str, Answers]:
    try:
        return {name: task.predict(trial, name) for name in task.strategies}
    except NoPrediction:
        return {}


def baseline(table: pd.DataFrame) -> np.ndarray:
    """Gives the chance that the baseline strategy is right on each test trial, where it can answer."""
    is_test = ~table["is_control"].to_numpy(bool)
    numbers, trials = _distinct_trials(table[is_test])
    shares = {}
    for number, trial in enumerate(trials):
        if tasks.BASELINE in tasks.maker_of(trial).strategies:
            with suppress(NoPrediction):
                answers = tasks.predict(trial, tasks.BASELINE)
                shares[number] = answers.count(trial.target) / len(answers)
    chances = np.full(len(table), np.nan)
    chances[is_test] = numbers.map(shares)
    return chances


def _distinct_trials(table: pd.DataFrame) -> tuple[pd.Series, Iterator[Trial]]:
    """Numbers each row's trial from 0, and yields those trials in turn. Models share trials."""
    rows = table.filter(["trial_id", "task", "set", "question", *TRIAL_COLUMNS, DECLARATION])
    numbers = rows.groupby(list(rows), sort=False, observed=True, dropna=False).ngroup()
    distinct = rows[~numbers.duplicated().to_numpy()].to_numpy(object)
    return numbers, (Trial.from_row(dict(zip(rows, values, strict=True))) for values in distinct)

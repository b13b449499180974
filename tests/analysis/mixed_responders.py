"""Simulated responders that mix the declared strategies, and some that follow no such mixture."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import pandas as pd

from vpt import tasks
from vpt.analysis.diagnosis import Diagnosis, diagnose
from vpt.tasks.director import matches
from vpt.tasks.trial import Trial

Rule = Callable[[Trial], Sequence[str]]  # the answers among which a responder tosses a coin
SEEDS = 4  # of the preset, over which the runs are shared


def strategy(name: str) -> Rule:
    if name == "fixed_answer":
        return lambda trial: trial.options[:1]
    return lambda trial: tasks.predict(trial, name)


def right_only_if(test: Callable[[Trial], bool]) -> Rule:
    """Passes the controls, and guesses wherever `test` fails."""
    return lambda trial: (trial.target,) if trial.set.startswith("control") or test(trial) else trial.options


def faces_left(trial: Trial) -> bool:
    return trial.conditions["angle"] > 180


OUTSIDERS: dict[str, dict[str, Rule]] = {
    "rotating": {
        "right only when facing left": right_only_if(faces_left),
        "right only within 45 degrees": right_only_if(lambda trial: trial.conditions["disparity"] < 45),
        "right only on visual questions": right_only_if(lambda trial: trial.question == "visual"),
        "says the way the figure faces": lambda trial: (
            ("LEFT" if faces_left(trial) else "RIGHT",) if "LEFT" in trial.options else trial.options
        ),
        "always wrong": lambda trial: [option for option in trial.options if option != trial.target],
    },
    "director": {
        "right only in columns A and B": right_only_if(lambda trial: trial.target[0] in "AB"),
        "right only on the text table": right_only_if(lambda trial: trial.question == "ascii"),
        "right only from its own view": right_only_if(lambda t: t.conditions["view"] == "participant"),
        "ignores the superlative": lambda trial: matches(trial.scene),
    },
}


@cache
def trials_of(task: str, preset: str = "screen", seed: int = 0) -> tuple[Trial, ...]:
    return tuple(tasks.make_trial(key) for key in tasks.select(task, preset, seed))


def simulate(
    trials: Sequence[Trial], mixture: Sequence[tuple[Rule, float]], runs: int, random: np.random.Generator
) -> pd.DataFrame:
    """A results table with a model for each run. On each trial it follows one rule, drawn by weight."""
    answers = np.empty((runs, len(trials)), object)
    for place, trial in enumerate(trials):
        chances = np.zeros(len(trial.options))
        for rule, weight in mixture:
            given = rule(trial)
            chances[[trial.options.index(answer) for answer in given]] += weight / len(given)
        answers[:, place] = random.choice(trial.options, runs, p=chances)
    table = pd.concat([pd.DataFrame([trial.row() for trial in trials])] * runs, ignore_index=True)
    return table.assign(
        model=np.repeat([f"run {run}" for run in range(runs)], len(trials)),
        source="simulated",
        stimuli="vpt",
        screen=False,
        status="answered",
        answer=answers.ravel(),
        correct=lambda table: table["answer"] == table["target"],
    )


def study(task: str, rule: Rule, share: float, runs: int, seed: int, seeds: int = SEEDS) -> list[Diagnosis]:
    """`share` of the answers follow `rule`, and the rest are guesses."""
    random, mixture = np.random.default_rng(seed), [(rule, share), (strategy("guess"), 1 - share)]
    tables = (simulate(trials_of(task, seed=s), mixture, runs // seeds, random) for s in range(seeds))
    return [one for table in tables for one in diagnose(table)]


def recovery(found: Sequence[Diagnosis], name: str, share: float) -> dict[str, float]:
    """Shares of the runs. `covers` is for the strategy's own weight, and `covers_all` over all weights."""
    truth = {name: share} | {"guess": 1 - share * (name != "guess")}
    covered = pd.DataFrame(
        {k: w.lower - 1e-6 <= truth.get(k, 0) <= w.upper + 1e-6 for k, w in one.fit.weights.items()}
        for one in found
        if one.fit
    ).mean()
    return {
        "named": float(np.mean([one.named == name for one in found])),
        "covers": covered[name],
        "covers_all": covered.mean(),
        "covers_worst": covered.min(),
        "unexplained": float(np.mean([one.unexplained for one in found])),
        "perception_fault": float(np.mean([one.perception_fault for one in found])),
    }

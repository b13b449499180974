"""Replies made by rule, for the tests of verdicts."""

from random import Random

import vpt
from benchmarks.verdicts import made, trials_for
from vpt import tasks
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table


def screen(task):
    return trials_for(task, (), 0)


def trials(task, preset="quick", **chosen):
    return [made(key) for key in tasks.select(task, preset, **chosen)]


def replies(asked, reply, model="m", source="measured"):
    run = Run(model, source, {})
    return results_table(Result(run, trial, Reply(reply(trial))) for trial in asked)


def as_strategy(name):
    return lambda trial: Random(f"{name} {trial.trial_id}").choice(tasks.predict(trial, name))


def wrongly(trial):
    return next(option for option in trial.options if option != trial.target)


def wrong_if(test):
    return lambda trial: wrongly(trial) if test(trial) else trial.target


def verdict_on(table):
    (verdict,) = vpt.diagnose(table).to_dict("records")
    return verdict


def names(verdict):
    return [finding["name"] for finding in verdict["findings"]]

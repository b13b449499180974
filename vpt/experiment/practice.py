"""Practice trials. The page holds their answers, for feedback, so none of them may be a scored trial."""

from collections.abc import Iterator
from itertools import islice

from vpt import tasks
from vpt.tasks.declaration import Practice
from vpt.tasks.people import practice_ids
from vpt.tasks.prompts import Prompts
from vpt.tasks.trial import Trial


def practice_for(scored: Trial, how_many: int, prompts: Prompts) -> list[Practice]:
    """Other trials with the same question as `scored`."""
    source = tasks.get(scored.task).people.practice_trials or _further_trials
    return list(islice(source(scored, prompts), how_many))


def _further_trials(scored: Trial, prompts: Prompts) -> Iterator[Practice]:
    for key in practice_ids(scored):
        trial = tasks.make_trial(key, prompts)
        yield Practice(trial.prompt, trial.options, trial.target, tasks.picture(trial) or b"")

"""Practice trials. The page holds their answers, for feedback, so none of them may be a scored trial."""

from collections.abc import Collection, Iterator
from itertools import islice

from vpt import tasks
from vpt.errors import VptError
from vpt.tasks.declaration import Practice
from vpt.tasks.people import practice_ids
from vpt.tasks.prompts import Prompts
from vpt.tasks.trial import Trial

_SEARCHED = 1000


def practice_for(
    scored: Trial, how_many: int, prompts: Prompts, shown: Collection[bytes] = ()
) -> list[Practice]:
    """Other trials with the same question as `scored`, and with none of the pictures `shown`."""
    source = tasks.maker_of(scored).people.practice_trials or _further_trials
    unseen = (
        one for one in islice(source(scored, prompts), _SEARCHED) if one.picture and one.picture not in shown
    )
    found = list(islice(unseen, how_many))
    if len(found) < how_many:
        raise VptError(f"Too few {scored.set} pictures are left to practise on. Lower --limit or --practice.")
    return found


def _further_trials(scored: Trial, prompts: Prompts) -> Iterator[Practice]:
    for key in practice_ids(scored):
        trial = tasks.make_trial(key, prompts)
        yield Practice(trial.prompt, trial.options, trial.target, tasks.picture(trial) or b"")

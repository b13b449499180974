"""Practice trials. The page holds their answers, for feedback, so none of them may be a scored trial."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator
from itertools import islice

from vpt import tasks
from vpt.errors import VptError
from vpt.tasks.people import practice_ids
from vpt.tasks.prompts import Prompts
from vpt.tasks.task import Practice
from vpt.tasks.trial import Trial

_SEARCHED = 1000
_CANDIDATES = 128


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
    for trial in _balanced(tasks.make_trial(key, prompts) for key in practice_ids(scored)):
        yield Practice(trial.prompt, trial.options, trial.target, tasks.picture(trial) or b"")


def _balanced(trials: Iterator[Trial]) -> Iterator[Trial]:
    """An order in which even a few trials favour no answer and no angle, which a design's first few may."""
    surplus: dict[str, float] = defaultdict(float)  # how much more often than by chance an answer was right
    used: Counter[Hashable] = Counter()

    def rank(trial: Trial) -> tuple[float, ...]:
        """A new answer comes first, then one that brings the surpluses nearer zero, then a new angle."""
        moved = sum((surplus[one] + gain) ** 2 - surplus[one] ** 2 for one, gain in _gains(trial).items())
        same_answer, *same_angle = (used[kind] for kind in _kinds(trial))
        return same_answer, round(moved, 6), *same_angle

    candidates = list(islice(trials, _CANDIDATES))
    for another in trials:
        chosen = min(candidates, key=rank)
        candidates = [trial for trial in candidates if trial is not chosen] + [another]
        if chosen.file_name:
            for option, gain in _gains(chosen).items():
                surplus[option] += gain
            used.update(_kinds(chosen))
        yield chosen


def _gains(trial: Trial) -> dict[str, float]:
    return {option: (option == trial.target) - 1 / len(trial.options) for option in trial.options}


def _kinds(trial: Trial) -> tuple[Hashable, ...]:
    disparity = trial.conditions.get("disparity") or 0
    return trial.target, (trial.target, disparity > 90), disparity // 45

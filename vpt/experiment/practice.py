"""Practice trials. The page holds their answers, for feedback, so none of them may be a scored trial."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator
from itertools import islice

from vpt import tasks
from vpt.errors import VptError
from vpt.tasks.prompts import Prompts
from vpt.tasks.task import Practice
from vpt.tasks.trial import Trial, practice_ids

_SEARCHED = 1000
_CANDIDATES = 128


def practice_for(
    scored: Trial, how_many: int, prompts: Prompts, shown: Collection[bytes] = ()
) -> list[Practice]:
    """Picks other trials with the same question as `scored`, and with none of the pictures `shown`."""
    source = tasks.maker_of(scored).people.practice_trials or _further_trials
    unseen = (
        trial
        for trial in islice(source(scored, prompts), _SEARCHED)
        if trial.picture and trial.picture not in shown
    )
    chosen = list(islice(unseen, how_many))
    if len(chosen) < how_many:
        raise VptError(f"Too few {scored.set} pictures are left to practise on. Lower --limit or --practice.")
    return chosen


def _further_trials(scored: Trial, prompts: Prompts) -> Iterator[Practice]:
    for trial in _balanced(tasks.make_trial(key, prompts) for key in practice_ids(scored)):
        yield Practice(trial.prompt, trial.options, trial.target, tasks.picture(trial) or b"")


def _balanced(trials: Iterator[Trial]) -> Iterator[Trial]:
    """Orders trials so that even a few favour no answer and no angle, as a design's first few may."""
    surplus: dict[str, float] = defaultdict(float)  # how much more often than by chance an answer was right
    used: Counter[Hashable] = Counter()

    def rank(trial: Trial) -> tuple[float, ...]:
        """Prefers a new answer, then one that brings the surpluses nearer zero, then a new angle."""
        moved = sum(
            (surplus[option] + gain) ** 2 - surplus[option] ** 2 for option, gain in _gains(trial).items()
        )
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

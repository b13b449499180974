"""Tells from their ids alone which trials the `screen` preset chose: a folder or a table does not say."""

import math
from collections import defaultdict
from collections.abc import Iterable

from vpt import tasks
from vpt.errors import VptError
from vpt.tasks.trial import TrialId

# A gappy part of a balanced preset, such as a shard, is taken for the screen's about this seldom.
_BY_CHANCE = 0.001

_Numbers = dict[tuple[str, str], list[int]]  # scene numbers, by set and question


def screen_only(trial_ids: Iterable[str]) -> set[str]:
    """Those of one responder's trials that are there because `screen` picked them."""
    draws = defaultdict(list)
    for trial_id in set(trial_ids):
        try:
            key = TrialId.parse(trial_id)
            tasks.get(key.task, key.version)
        except VptError:
            continue
        draws[key.task, key.version, key.seed, key.variant].append(key)
    uneven = [keys for keys in draws.values() if not _has_no_gap(keys)]
    if uneven and all(map(_starts_the_screen, draws.values())):
        return {str(key) for keys in draws.values() for key in keys}
    return {str(key) for keys in uneven for key in _picked(keys)}


def _has_no_gap(keys: list[TrialId]) -> bool:
    """A balanced preset takes each question's scenes in order, from the first."""
    return all(max(numbers) < len(numbers) for numbers in _numbers(keys).values())


def _starts_the_screen(keys: list[TrialId]) -> bool:
    """As all of it does, and what `--limit` leaves of it."""
    screen = _screen(keys)
    return all(set(own) == set(screen[question][: len(own)]) for question, own in _numbers(keys).items())


def _picked(keys: list[TrialId]) -> list[TrialId]:
    """The trials past the last that a balanced preset must have given, if luck cannot explain them."""
    screen = _screen(keys)
    reached = max((key.number for key in keys if key.number not in screen[key.set, key.question]), default=-1)
    later = [key for key in keys if key.number > reached]
    chances = {}  # questions about the same scenes count once
    for question, own in _numbers(later).items():
        last = max(own)
        offered = sum(reached < number <= last for number in screen[question])
        chances[frozenset(own)] = math.comb(offered, len(own)) / math.comb(last - reached, len(own))
    return later if math.prod(chances.values()) < _BY_CHANCE else []


def _screen(keys: list[TrialId]) -> _Numbers:
    task, named = tasks.get(keys[0].task, keys[0].version), {key.set for key in keys}
    return _numbers(task.trial_ids("screen", keys[0].seed, [name for name in task.sets if name in named]))


def _numbers(keys: Iterable[TrialId]) -> _Numbers:
    numbers = defaultdict(list)
    for key in keys:
        numbers[key.set, key.question].append(key.number)
    return numbers

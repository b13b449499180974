"""For choosing a task's share of the `screen` preset: the few trials that best tell strategies apart."""

from collections import Counter
from collections.abc import Sequence

from vpt.tasks.trial import TrialId

Pool = dict[TrialId, list[tuple]]  # trials not yet chosen, with their traits


def take(pool: Pool, used: Counter[tuple]) -> TrialId:
    """The trial whose traits have been used least. Low numbers win ties, as `quick` asks them too."""
    key = min(pool, key=lambda key: ([used[trait] for trait in pool[key]], key.number))
    used.update(pool.pop(key))
    return key


def spread(lists: Sequence[Sequence[TrialId]], together: int = 1) -> list[TrialId]:
    """One list, any start of which holds about the same share of each."""
    places = (
        ((place // together + (which + 0.5) / len(lists)) / len(keys), which, place, key)
        for which, keys in enumerate(lists)
        for place, key in enumerate(keys)
    )
    return [key for *_, key in sorted(places)]

"""Chooses trials by their columns."""

from collections.abc import Iterable, Iterator
from itertools import compress, islice

from vpt.errors import VptError
from vpt.tasks.trial import COMMON_CONDITIONS, Trial

_AT_ONCE = 500


def where(trials: Iterable[Trial], query: str) -> Iterator[Trial]:
    """Keeps the trials whose rows of the trial table pass a pandas query, such as "disparity < 45"."""
    import pandas as pd  # slow, and making trials does without it

    trials, any_passed = iter(trials), False
    while some := list(islice(trials, _AT_ONCE)):
        table = pd.DataFrame([trial.row() for trial in some])
        table = table.reindex(columns=list(dict.fromkeys([*table, *COMMON_CONDITIONS])))
        try:
            passes = table.eval(query)
            if not (isinstance(passes, pd.Series) and passes.dtype == bool):
                raise ValueError("it is not true or false of each trial")
        except Exception as error:  # a query may raise anything
            raise VptError(
                f"Cannot use --where {query!r:.200}: {error}. Write a test such as 'disparity < 45', of the "
                f"columns {', '.join(table)}."
            ) from None
        any_passed |= passes.any()
        yield from compress(some, passes)
    if not any_passed:
        raise VptError(f"No trial passes --where {query!r:.200}. Widen it, or choose another task or set.")

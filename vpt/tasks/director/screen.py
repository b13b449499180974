"""The Director Task's share of the `screen` preset."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import islice, product

from vpt.tasks.director.scene import FORMATS, SHELVES, make
from vpt.tasks.prompts import default_prompts
from vpt.tasks.screen import Pool, spread, take
from vpt.tasks.trial import TrialId

TRIALS = 416  # with the Rotating Figure Task's 576, 992
SHELVES_SEARCHED = 1024
SHELVES_PER_CELL = 8
# Only "my leftmost" and "my rightmost" show a failure to reverse. With a hidden rival, all four differ.
DECISIVE_SHELVES = {("horizontal", "different", "director"): 64, ("horizontal", "shared", "director"): 32}


def screen_ids(version: int, seed: int, sets: Sequence[str]) -> list[TrialId]:
    asked = product(_shelves(version, seed), sets, FORMATS)
    return list(islice((key._replace(set=name, question=form) for key, name, form in asked), TRIALS))


@cache
def _shelves(version: int, seed: int) -> list[TrialId]:
    """Shelves from every cell of the design, chosen to spread the answers over the grid."""
    pools: dict[tuple[str, ...], Pool] = {}
    for number in range(SHELVES_SEARCHED):
        key = TrialId("director", version, "explained", seed, number, "image")
        trial = make(key, default_prompts())
        cell = tuple(trial.conditions[name] for name in ("adjective", "visual", "view"))
        if cell in DECISIVE_SHELVES or number < SHELVES["quick"]:
            word = trial.scene["request"]["superlative"]
            pools.setdefault(cell, {})[key] = [("word", word, *cell), ("answer", trial.target)]
    used: Counter[tuple] = Counter()
    sizes = DECISIVE_SHELVES | {cell: SHELVES_PER_CELL for cell in pools if cell not in DECISIVE_SHELVES}
    return spread([[take(pools[cell], used) for _ in range(size)] for cell, size in sizes.items()])

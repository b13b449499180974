"""The Director Task's share of the `screen` preset."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import product

from vpt.tasks.director.scene import FORMATS, SHELVES, make
from vpt.tasks.prompts import default_prompts
from vpt.tasks.screen import Pool, spread, take
from vpt.tasks.trial import TrialId

TRIALS = 416  # with the Rotating Figure Task's 576, 992
CONTROL_SHELVES = {"different": 18, "shared": 2}  # with no director: the answer is in a dark cell, or is not
SHELVES_SEARCHED = 1024
SHELVES_PER_CELL = 8
# Only "my leftmost" and "my rightmost" show a failure to reverse. With a hidden rival, all four differ.
DECISIVE = (("horizontal", "different", "director"), ("horizontal", "shared", "director"))
DECISIVE_SHELVES, BESIDE_CONTROLS = (64, 32), (48, 28)  # of each, and of each when the controls need room


def screen_ids(version: int, seed: int, sets: Sequence[str]) -> list[TrialId]:
    tests = [name for name in sets if name != "no_director"]
    if version == 1 or not tests or tests == list(sets):
        return _asked(_shelves(version, seed, DECISIVE_SHELVES), sets)[:TRIALS]
    controls = _asked(_control_shelves(version, seed), ["no_director"])
    tested = _asked(_shelves(version, seed, BESIDE_CONTROLS), tests)[: TRIALS - len(controls)]
    return spread([tested, controls], together=2)


def _asked(shelves: Sequence[TrialId], sets: Sequence[str]) -> list[TrialId]:
    return [key._replace(set=name, question=form) for key, name, form in product(shelves, sets, FORMATS)]


@cache
def _control_shelves(version: int, seed: int) -> list[TrialId]:
    """Each has a light rival for one who shuns dark cells, and no left or right to confuse the matter."""
    found: dict[str, list[TrialId]] = {visual: [] for visual in CONTROL_SHELVES}
    for number in range(8 * sum(CONTROL_SHELVES.values())):
        key = TrialId("director", version, "no_director", seed, number, "image")
        conditions = make(key, default_prompts()).conditions
        if conditions["adjective"] in ("size", "vertical"):
            found[conditions["visual"]].append(key)
    return spread([found[visual][:count] for visual, count in CONTROL_SHELVES.items()])


@cache
def _shelves(version: int, seed: int, decisive: tuple[int, int]) -> list[TrialId]:
    """Shelves from every cell of the design, chosen to spread the answers over the grid."""
    pools: dict[tuple[str, ...], Pool] = {}
    for number in range(SHELVES_SEARCHED):
        key = TrialId("director", version, "explained", seed, number, "image")
        trial = make(key, default_prompts())
        cell = tuple(trial.conditions[name] for name in ("adjective", "visual", "view"))
        if cell in DECISIVE or number < SHELVES["quick"]:
            word = trial.scene["request"]["superlative"]
            pools.setdefault(cell, {})[key] = [("word", word, *cell), ("answer", trial.target)]
    used: Counter[tuple] = Counter()
    sizes: dict[tuple[str, ...], int] = dict(zip(DECISIVE, decisive, strict=True))
    sizes |= {cell: SHELVES_PER_CELL for cell in pools if cell not in DECISIVE}
    return spread([[take(pools[cell], used) for _ in range(size)] for cell, size in sizes.items()])

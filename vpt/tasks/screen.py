"""The `screen` preset: the few trials of the paper preset that best tell strategies apart."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import cycle, islice, product

from vpt.tasks import director, rotating
from vpt.tasks.prompts import default_prompts
from vpt.tasks.trial import Trial, TrialId

# Trials for each question of a set. Test 2's spatial question parts the strategies by the widest margins.
ROTATING_TRIALS = {
    ("control_1", "visual"): 64,
    ("control_1", "spatial"): 64,
    ("control_2", "visual"): 32,
    ("control_2", "spatial"): 32,
    ("test_1", "visual"): 48,
    ("test_1", "spatial"): 48,
    ("test_2", "visual"): 64,
    ("test_2", "spatial"): 160,
    ("test_3", "visuospatial"): 64,
}
SCENES_SEARCHED = 480
# Which strategies are wrong on a trial. On the last kind none is, which shows how much is guessed.
KINDS = (("egocentric",), ("egocentric", "mirror"), ("mirror",), ())

DIRECTOR_TRIALS = 416  # with the 576 above, 992
SHELVES_SEARCHED = 1024
SHELVES_PER_CELL = 8
# Only "my leftmost" and "my rightmost" show a failure to reverse. With a hidden rival, all four differ.
DECISIVE_SHELVES = {("horizontal", "different", "director"): 64, ("horizontal", "shared", "director"): 32}

Pool = dict[TrialId, list[tuple]]  # trials not yet chosen, with their traits


def screen_ids(task: str, seed: int, sets: Sequence[str]) -> list[TrialId]:
    """The task's share of the preset, in an order that is balanced wherever it is cut."""
    if task == "rotating":
        questions = [_rotating_ids(seed, *question) for question in ROTATING_TRIALS if question[0] in sets]
        return _spread(questions, together=2)
    if task == "director":
        asked = product(_shelves(seed), sets, director.FORMATS)
        keys = (TrialId(task, director.VERSION, name, seed, key.number, form) for key, name, form in asked)
        return list(islice(keys, DIRECTOR_TRIALS))
    return []


@cache
def _rotating_ids(seed: int, name: str, question: str) -> list[TrialId]:
    """The kinds of trial take turns, each with one figure that faces left and one that faces right."""
    size = ROTATING_TRIALS[name, question]
    keys = [TrialId("rotating", rotating.VERSION, name, seed, n, question) for n in range(SCENES_SEARCHED)]
    if name.startswith("control"):
        return keys[:size]
    pools: dict[tuple[str, ...], tuple[Pool, Pool]] = {kind: ({}, {}) for kind in KINDS}
    for key in keys:
        trial = rotating.make(key, default_prompts())
        wrong = tuple(s for s in rotating.STRATEGIES if rotating.predict(trial, s) != (trial.target,))
        pools[wrong][trial.scene["heading"] > 180][key] = _traits(trial)
    chosen = []
    used: Counter[tuple] = Counter()
    for kind in islice(cycle(KINDS), size // 2):
        for pool in pools[kind if all(pools[kind]) else KINDS[0]]:  # the rarer kinds can run out
            chosen.append(_take(pool, used))
    return chosen


def _traits(trial: Trial) -> list[tuple]:
    """What to keep even, the most important first."""
    heading = trial.scene["heading"]
    return [
        ("answer, by facing", trial.target, heading > 180),
        ("answer", trial.target),
        ("place among the options", trial.options.index(trial.target)),
        ("octant", heading // 45),
        ("side asked about", trial.scene.get("side")),
    ]


@cache
def _shelves(seed: int) -> list[TrialId]:
    """Shelves from every cell of the design, chosen to spread the answers over the grid."""
    pools: dict[tuple[str, ...], Pool] = {}
    for number in range(SHELVES_SEARCHED):
        key = TrialId("director", director.VERSION, director.DEFAULT_SETS[0], seed, number, "image")
        trial = director.make(key, default_prompts())
        cell = tuple(trial.conditions[name] for name in ("adjective", "visual", "view"))
        if cell in DECISIVE_SHELVES or number < director.SHELVES["quick"]:
            word = trial.scene["request"]["superlative"]
            pools.setdefault(cell, {})[key] = [("word", word, *cell), ("answer", trial.target)]
    used: Counter[tuple] = Counter()
    sizes = DECISIVE_SHELVES | {cell: SHELVES_PER_CELL for cell in pools if cell not in DECISIVE_SHELVES}
    return _spread([[_take(pools[cell], used) for _ in range(size)] for cell, size in sizes.items()])


def _take(pool: Pool, used: Counter[tuple]) -> TrialId:
    """The trial whose traits have been used least. Low numbers win ties, as `quick` asks them too."""
    key = min(pool, key=lambda key: ([used[trait] for trait in pool[key]], key.number))
    used.update(pool.pop(key))
    return key


def _spread(lists: Sequence[Sequence[TrialId]], together: int = 1) -> list[TrialId]:
    """One list, any start of which holds about the same share of each."""
    places = (
        ((place // together + (which + 0.5) / len(lists)) / len(keys), which, place, key)
        for which, keys in enumerate(lists)
        for place, key in enumerate(keys)
    )
    return [key for *_, key in sorted(places)]

"""The Rotating Figure Task's share of the `screen` preset."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import cycle, islice

from vpt.tasks.prompts import default_prompts
from vpt.tasks.rotating.scene import SETS, VERSION, make
from vpt.tasks.rotating.strategies import OWN_STRATEGIES
from vpt.tasks.screen import Pool, spread, take
from vpt.tasks.trial import Trial, TrialId

# Trials for each question of a set. Test 2's spatial question parts the strategies by the widest margins.
TRIALS = {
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


def screen_ids(seed: int, sets: Sequence[str]) -> list[TrialId]:
    questions = [_question_ids(seed, name, question) for name, question in TRIALS if name in sets]
    return spread(questions, together=2)


@cache
def _question_ids(seed: int, name: str, question: str) -> list[TrialId]:
    """The kinds of trial take turns, each with one figure that faces left and one that faces right."""
    size = TRIALS[name, question]
    keys = [TrialId("rotating", VERSION, name, seed, n, question) for n in range(SCENES_SEARCHED)]
    if SETS[name].is_control:
        return keys[:size]
    pools: dict[tuple[str, ...], tuple[Pool, Pool]] = {kind: ({}, {}) for kind in KINDS}
    for key in keys:
        trial = make(key, default_prompts())
        wrong = tuple(name for name, one in OWN_STRATEGIES.items() if one.predict(trial) != (trial.target,))
        pools[wrong][trial.scene["heading"] > 180][key] = _traits(trial)
    chosen = []
    used: Counter[tuple] = Counter()
    for kind in islice(cycle(KINDS), size // 2):
        for pool in pools[kind if all(pools[kind]) else KINDS[0]]:  # the rarer kinds can run out
            chosen.append(take(pool, used))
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

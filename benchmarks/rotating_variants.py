"""What the Rotating Figure Task's variants cost to draw, and what its layouts do to an egocentric responder.

python benchmarks/rotating_variants.py
"""

import time

import pandas as pd

import vpt
from vpt import tasks
from vpt.analysis import bin_names, expected

TRIALS, ROUNDS, LIMIT = 108, 3, 1.5
EACH = ["layout=authors", "mirrored=on", "turned=on", "arrow=off", "told=heading", "steps=on"]


def milliseconds(variant: list[str], seed: int) -> float:
    """CPU time to make a trial and its PNG."""
    keys = tasks.select("rotating", seed=seed, limit=TRIALS, variant=variant)
    started = time.process_time()
    for key in keys:
        tasks.picture(tasks.make_trial(key))
    return 1000 * (time.process_time() - started) / TRIALS


ratios = []
for size in ([], ["size=256"], ["size=1024"]):
    arms = {"plain": [], **{one: [one] for one in EACH}, "all": EACH}
    rounds = [{arm: milliseconds(size + arms[arm], seed) for arm in arms} for seed in range(ROUNDS)]
    best = pd.DataFrame(rounds).min()
    ratios.append(best / best["plain"])
    print(*size or ["size=512"], f"plain: {best['plain']:.1f} ms;", ratios[-1].round(2).to_dict())

for layout in (None, "layout=authors"):
    answers = expected(tasks.select("rotating", "paper", sets="test_2", questions="spatial", variant=layout))
    egocentric = answers[answers["model_name"] == "strategy:egocentric"]
    curve = vpt.accuracy(egocentric.assign(bin=bin_names(egocentric["disparity"], 45)), by="bin")
    print(layout or "our layout", curve.set_index("bin")["accuracy"].round(2).to_dict())

if max(map(max, ratios)) > LIMIT:
    raise SystemExit(f"A variant costs more than {LIMIT} times a plain trial.")

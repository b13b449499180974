"""The CPU time to make and draw a variant's trial, over that of a plain trial of the same size.

python benchmarks/variants.py

The peer is the plain trial, or `size=N` alone for a variant at that size. The limit is 1.5 times.
"""

import json
import time
from statistics import median

from vpt import tasks

TRIALS, ROUNDS, LIMIT = 40, 5, 1.5
SIZES = ("size=256", "size=1024")


def milliseconds(task: str, variant: str, seed: int) -> float:
    """Each measurement has a seed of its own, so that none gains from another's cached scenes."""
    keys = [key for key in tasks.select(task, "quick", seed, variant=variant) if key.question != "ascii"]
    started = time.process_time()
    for key in keys[:TRIALS]:
        tasks.picture(tasks.make_trial(key))
    return 1000 * (time.process_time() - started) / TRIALS


def comparisons(task: str) -> list[tuple[str, str]]:
    """Each variant with its peer: alone, all together, and all together at other sizes."""
    declared = tasks.get(task).all_variants
    single = [f"{key}={one.values[0]}" for key, one in declared.items() if key != "size"]
    together = ", ".join(single)
    pairs = [(variant, "") for variant in (*single, together)]
    if "size" not in declared:
        return pairs
    usual = int.from_bytes(tasks.picture(tasks.make_trial(tasks.select(task, limit=1)[0]))[16:20])
    return [*pairs, (f"size={usual}", ""), *((f"{together}, {size}", size) for size in SIZES)]


if __name__ == "__main__":
    figures, seeds = {}, iter(range(1, 10**6))
    for task in tasks.TASKS:
        for pair in comparisons(task):
            rounds = [[milliseconds(task, one, next(seeds)) for one in pair] for _ in range(ROUNDS)]
            varied, peer = map(median, zip(*rounds, strict=True))
            figures[f"{task}: {pair[0]}"] = {
                "ms": round(varied, 2),
                "peer_ms": round(peer, 2),
                "ratio": round(varied / peer, 2),
            }
    print(json.dumps(figures, indent=1))
    raise SystemExit(max(one["ratio"] for one in figures.values()) > LIMIT)

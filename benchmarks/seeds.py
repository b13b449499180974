"""How many of one seed's scenes another seed also makes: `python benchmarks/seeds.py [PRESET]`."""

import json
import sys
from collections import defaultdict

from vpt import tasks


def scenes(task: str, preset: str, seed: int) -> dict[str, set[str]]:
    found = defaultdict(set)
    for key in {key.stimulus: key for key in tasks.select(task, preset, seed)}.values():
        found[key.set].add(json.dumps(tasks.make_trial(key).scene, sort_keys=True))
    return found


if __name__ == "__main__":
    preset = sys.argv[1] if len(sys.argv) > 1 else "paper"
    for task in tasks.TASKS:
        first, second = scenes(task, preset, 0), scenes(task, preset, 1)
        for name, own in first.items():
            print(f"{task} {name}: seed 1 makes {len(own & second[name]):,} of seed 0's {len(own):,} scenes")

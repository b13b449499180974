"""Digests of version 1's trials: every row and every pixel. It runs on release a7c8c4d too.

python benchmarks/released_trials.py [TRIALS_A_SET] > digests.json

Run it with each checkout on PYTHONPATH, and compare the two files. With 8, it wrote the tests' copy.
"""

import hashlib
import io
import json
import sys

from PIL import Image

from vpt import tasks

BOTH, FORMATS = ("visual", "spatial"), ("image", "ascii")
SETS = {
    "rotating": dict.fromkeys(["control_1", "control_2", "test_1", "test_2"], BOTH)
    | {"test_3": ("visuospatial",)},
    "director": dict.fromkeys(["explained", "inferred", "no_director"], FORMATS),
    "avatar": dict.fromkeys(["front_behind", "left_right", "left_right_cot"], ("spatial",))
    | dict.fromkeys(["six_nine", "m_w", "six_nine_open", "m_w_open"], ("visual",)),
}
PAPER = {"rotating": 3000, "director": 8000, "avatar": 160}


def digests(most: int) -> dict[str, str]:
    found = {}
    for task, sets in SETS.items():
        for name, questions in sets.items():
            digest = hashlib.sha256()
            for number in range(min(most, PAPER[task])):
                ids = [f"{task}-v1-{name}-s0-{number:05d}-{question}" for question in questions]
                trials = [tasks.make_trial(trial_id) for trial_id in ids]
                digest.update(json.dumps([trial.row() for trial in trials]).encode())
                digest.update(Image.open(io.BytesIO(tasks.picture(trials[0]))).convert("RGB").tobytes())
            found[f"{task} {name}"] = digest.hexdigest()[:16]
    return found


if __name__ == "__main__":
    print(json.dumps(digests(int(sys.argv[1]) if sys.argv[1:] else max(PAPER.values())), indent=1))

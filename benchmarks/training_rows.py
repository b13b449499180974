"""Writing training rows, against only drawing their pictures: time, and peak memory at two sizes.

python benchmarks/training_rows.py [ROWS]
"""

import json
import os
import subprocess
import sys
import tempfile

DRAW = """
import sys
from vpt import tasks
keys = tasks.select(["rotating", "director"], "paper", [1, 2, 3])
drawn, rows = set(), 0
for trial in map(tasks.make_trial, (key for key in keys if key.question != "ascii")):
    if trial.file_name not in drawn:
        drawn.add(trial.file_name)
        tasks.picture(trial)
    if (rows := rows + 1) == int(sys.argv[1]):
        break
"""
WRITE = (
    "-m vpt stimuli --format trl --task rotating --task director --preset paper --seed 1 --seed 2 --seed 3"
)


def start(*arguments: str) -> subprocess.Popen:
    return subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)


def measure(process: subprocess.Popen) -> dict[str, int]:
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return {"cpu_seconds": round(usage.ru_utime + usage.ru_stime), "peak_mb": round(megabytes)}


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 50_000
    with tempfile.TemporaryDirectory() as folder:
        # Side by side, since a shared machine's speed drifts by more than they differ.
        drawing = start("-c", DRAW, str(rows))
        writing = start(*WRITE.split(), "--limit", str(rows), "--out", f"{folder}/whole")
        figures = {"drawing": measure(drawing), "writing": measure(writing)}
        tenth = start(*WRITE.split(), "--limit", str(rows // 10), "--out", f"{folder}/tenth")
        figures["writing a tenth"] = measure(tenth)
    ratio = figures["writing"]["cpu_seconds"] / figures["drawing"]["cpu_seconds"]
    print(json.dumps(figures | {"ratio": round(ratio, 2)}, indent=1))

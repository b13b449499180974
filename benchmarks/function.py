"""Our CPU for one trial of a function, drawing and storing included, beside Pillow opening its picture.

python benchmarks/function.py [TRIALS]

The function only touches its picture. Each task is run at two sizes, so that start-up cancels out, after a
run on another seed that fills the caches of drawn parts.
"""

import io
import json
import sys
import tempfile
import time
from typing import Any

from PIL import Image

import vpt
from vpt import tasks

FEW = 20


def answer(question: Any) -> str:
    if question.image:
        question.image.getpixel((0, 0))
    return question.options[0]


def run_seconds(task: str | None, trials: int, seed: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        chosen: dict[str, Any] = {"task": task, "preset": "paper", "limit": trials, "seed": seed}
        assert vpt.run(answer, name="f", results=folder, progress=False, **chosen).replies == trials
        return time.process_time() - started


def opening_ms(task: str | None) -> float:
    """What any harness pays that reads ready-made pictures from a stimulus folder."""
    files = [tasks.picture(tasks.make_trial(key)) for key in tasks.select(task, "paper", limit=200)]
    started = time.process_time()
    for file in filter(None, files):
        Image.open(io.BytesIO(file)).convert("RGB")
    return 1000 * (time.process_time() - started) / len(files)


def measure(task: str | None, most: int) -> dict[str, float]:
    trials = len(tasks.select(task, "paper", limit=most))
    run_seconds(task, min(trials, 500), seed=1)
    ours = 1000 * (run_seconds(task, trials, seed=0) - run_seconds(task, FEW, seed=2)) / (trials - FEW)
    opening = opening_ms(task)
    figures = {"trials": trials, "cpu_ms": ours, "opening_ms": opening, "ratio": ours / opening}
    return {name: round(value, 2) for name, value in figures.items()}


if __name__ == "__main__":
    size = int(sys.argv[1]) if len(sys.argv) > 1 else 3000
    print(json.dumps({task or "all": measure(task, size) for task in (*tasks.TASKS, None)}))

"""`vpt reproduce` with 40 models and 100 people, as a ratio to the default build.

python benchmarks/reproduce.py [--results DIR]

Every model and person is made up. `--results` keeps their folder, and a later run uses it again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

from vpt import tasks
from vpt.results.reply import Reply
from vpt.results.store import FILE_NAME, Result, Run, Store
from vpt.tasks.trial import Trial

MODELS, PEOPLE = 40, 100
FAMILIES = ["made-up", "made-up-lab/Vision-Language-Instruct", "made-up-step", "made-up-mini"]
# For each task: the sets and number of trials in a sitting, and the picture's time and the deadline in ms.
SITTINGS = {
    "rotating": (None, 288, 0, 10_000),
    "director": (None, 64, 0, 30_000),
    "avatar": (["front_behind", "left_right", "six_nine", "m_w"], 256, 2000, 3000),
}


def quick_trials(task: str, sets: list[str] | None = None) -> list[Trial]:
    return [tasks.make_trial(key) for key in tasks.select(task, "quick", sets=sets)]


def model_results() -> Iterator[Result]:
    """Each model takes the other's view on a share of trials, has a habit for the rest, and lapses."""
    for task in SITTINGS:
        trials = quick_trials(task)
        for number in range(MODELS):
            name = f"{FAMILIES[number % len(FAMILIES)]}-{500 * (number + 1)}"
            random = Random(f"{name} {task}")
            habit = random.choice(tasks.strategies(task))
            weights = [random.random(), random.random(), random.uniform(0, 0.2)]
            invalid = random.choice([0, 0, 0.01, 0.1])
            run = Run(name, "measured", {})
            for trial in trials:
                (strategy,) = random.choices(["perspective", habit, "guess"], weights)
                answer = random.choice(tasks.predict(trial, strategy))
                yield Result(run, trial, Reply("I cannot tell." if random.random() < invalid else answer))


def people_results() -> Iterator[Result]:
    """Each person takes one task, is slower the further the figure turns, and has a Prolific-like code."""
    for first, (task, (sets, size, picture_ms, deadline_ms)) in enumerate(SITTINGS.items()):
        trials = [trial for trial in quick_trials(task, sets) if trial.file_name][:size]
        timing = {"fixation_ms": 1000, "picture_ms": picture_ms, "deadline_ms": deadline_ms}
        for number in range(first, PEOPLE, len(SITTINGS)):
            random = Random(number)
            sitting = {"sitting": random.randbytes(4).hex()}
            run = Run(f"human:{random.randbytes(12).hex()}", "human", sitting | timing)
            pace, slips = random.uniform(0.15, 0.3) * deadline_ms / 1000, random.uniform(0.01, 0.15)
            for position, trial in enumerate(random.sample(trials, len(trials)), 1):
                turn = trial.conditions.get("disparity") or 0
                seconds = round(pace * (1 + turn / 360) * random.lognormvariate(0, 0.35), 3)
                strategy = "egocentric" if random.random() < slips else "perspective"
                answer = random.choice(tasks.predict(trial, strategy))
                transcript = json.dumps({"position": position, "showings": 1})
                if seconds * 1000 > deadline_ms:
                    yield Result(run, trial, Reply(None, ending="timeout", transcript=transcript))
                else:
                    yield Result(run, trial, Reply(answer, seconds=seconds, transcript=transcript))


def make_up(folder: Path) -> None:
    with Store(folder, create=True) as store, store.transaction():
        store.add(model_results())
        store.add(people_results())


def build(folder: str, *flags: str) -> dict[str, float]:
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "vpt", "reproduce", *flags], cwd=folder, stdout=2)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return {
        "seconds": round(time.monotonic() - started, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, metavar="DIR", help="where to keep the made-up results")
    with tempfile.TemporaryDirectory() as scratch:
        results = (parser.parse_args().results or Path(scratch, "made-up")).resolve()
        if not (results / FILE_NAME).exists():
            make_up(results)
        default = build(scratch)
        large = build(scratch, "--results", str(results))
    ratio = round(large["seconds"] / default["seconds"], 2)
    figures = {"default": default, f"{MODELS} models and {PEOPLE} people": large, "ratio": ratio}
    print(json.dumps(figures, indent=1))

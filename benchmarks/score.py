"""CPU seconds of `vpt score` on the whole Rotating Figure and Director battery, start-up included.

python benchmarks/score.py

The peer loads the results table and calls `vpt.accuracy`, which gives no baseline. The replies are simulated.
"""

import os
import subprocess
import sys
import tempfile

from vpt import tasks
from vpt.results.reply import Reply
from vpt.results.store import Result, Run, Store

PEER = (
    "import sys, vpt; vpt.accuracy(vpt.load_results(sys.argv[1]).query('not is_control'), ['model', 'task'])"
)


def measure(*arguments: str) -> tuple[float, float]:
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def fill(folder: str) -> None:
    run = Run("strategy:egocentric", "simulated", {})
    trials = map(tasks.make_trial, tasks.select(["rotating", "director"], "paper"))
    with Store(folder, create=True) as store:
        store.add(Result(run, trial, Reply(tasks.predict(trial, "egocentric")[0])) for trial in trials)


if __name__ == "__main__" and sys.argv[1:]:
    fill(sys.argv[1])  # in a process of its own, since a child's peak memory starts at its parent's
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(__file__, folder)
        rounds = [
            (measure("-m", "vpt", "score", "--results", folder), measure("-c", PEER, folder))
            for _ in range(3)
        ]
    ours, peer = (min(measured) for measured in zip(*rounds, strict=True))
    print(f"vpt score, 43,000 results: {ours[0]:.2f} CPU seconds and {ours[1]:.0f} MB (best of 3)")
    print(f"load_results and accuracy: {peer[0]:.2f} CPU seconds and {peer[1]:.0f} MB")
    print(f"Ratio of the times: {ours[0] / peer[0]:.2f}")

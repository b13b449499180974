"""The whole battery against a loopback server, then through `vpt reproduce`: time and peak memory.

python benchmarks/battery.py

The peer is a run of a tenth the size. The server's replies are arbitrary, and are thrown away.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.server import Server


def measure(command: str) -> dict[str, float]:
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "vpt", *command.split()], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return {
        "seconds": round(time.monotonic() - started),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime),
        "peak_mb": round(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)),
    }


def any_answer(body: dict) -> str:
    question = body["messages"][-1]["content"][0]["text"]
    if "Please pick" in question:
        return random.choice("ABCD") + random.choice("1234")
    return random.choice(question.rpartition(": ")[2].replace(" or ", ", ").split(", "))


if __name__ == "__main__":
    with Server(any_answer, remember=False) as server, tempfile.TemporaryDirectory() as folder:
        run = f"run --model m --task rotating --task director --preset paper --base-url {server.url}"
        figures = {"4,300 trials": measure(f"{run} --limit 4300 --results {folder}/tenth")}
        figures["43,000 trials"] = measure(f"{run} --results {folder}/whole")
        figures["reproduce"] = measure(f"reproduce --results {folder}/whole --out {folder}/figures")
    ratio = figures["43,000 trials"]["peak_mb"] / figures["4,300 trials"]["peak_mb"]
    print(json.dumps(figures | {"memory_ratio": round(ratio, 2)}, indent=1))

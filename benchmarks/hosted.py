"""Our CPU per trial against Inspect AI's react() agent, and our throughput, on one loopback server.

python benchmarks/hosted.py     (needs the `inspect` extra)

Each client runs in a process of its own, at two sizes, so that start-up cancels out. Ours draws each
picture and stores each reply; Inspect is handed its pictures ready drawn.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.server import Server

OURS = """
import sys, vpt
url, folder, n = sys.argv[1:]
assert vpt.run("m", task=["rotating", "director"], preset="paper", limit=int(n), base_url=url,
               results=folder, concurrency=16).complete
"""
INSPECT = """
import csv, sys
from inspect_ai import Task, eval
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, ContentImage, ContentText
from inspect_ai.scorer import match
from inspect_ai.tool import think
url, folder, n, stimuli = sys.argv[1:]
samples = []
for row in list(csv.DictReader(open(f"{stimuli}/metadata.csv")))[: int(n)]:
    picture = [ContentImage(image=f"{stimuli}/{row['file_name']}")] if row["file_name"] else []
    question = ChatMessageUser(content=[ContentText(text=row["prompt"]), *picture])
    samples.append(Sample([ChatMessageSystem(content=row["system"]), question], target=row["target"]))
(log,) = eval(Task(samples, solver=react(tools=[think()]), scorer=match()), model="openai-api/loop/m",
              model_base_url=url, model_args={"api_key": "none"}, max_connections=16, log_dir=folder,
              display="none")
assert log.status == "success" and log.results.completed_samples == int(n)
"""


def cpu_seconds(program: str, url: str, trials: int, *more: str) -> float:
    def children() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = children()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", program, url, folder, str(trials), *more], check=True)
    return children() - before


def cpu_per_trial() -> dict[str, float]:
    with Server(remember=False) as server, tempfile.TemporaryDirectory() as stimuli:
        flags = f"stimuli --task rotating --task director --preset paper --limit 250 --out {stimuli}"
        subprocess.run([sys.executable, "-m", "vpt", *flags.split()], check=True, stdout=subprocess.DEVNULL)
        ours = (cpu_seconds(OURS, server.url, 1550) - cpu_seconds(OURS, server.url, 50)) / 1500
        many, few = (cpu_seconds(INSPECT, server.url, trials, stimuli) for trials in (250, 50))
    theirs = (many - few) / 200
    return {"vpt_cpu_ms": 1000 * ours, "inspect_cpu_ms": 1000 * theirs, "cpu_ratio": ours / theirs}


def throughput(concurrency: int = 16, trials: int = 480) -> dict[str, float]:
    """From the first call's arrival to the end of the run, with replies that take a second."""
    arrivals: list[float] = []

    def respond(body: object) -> str:
        arrivals.append(time.monotonic())
        time.sleep(1)
        return "LEFT"

    with Server(respond, remember=False) as server:
        cpu_seconds(OURS, server.url, trials)
        rate = trials / (time.monotonic() - arrivals[0])
    return {"trials_per_second": rate, "share_of_what_concurrency_allows": rate / concurrency}


if __name__ == "__main__":
    print(json.dumps({name: round(value, 3) for name, value in (cpu_per_trial() | throughput()).items()}))

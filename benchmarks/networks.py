"""Trains small networks on Rotating Figure pictures, each at other headings, and keeps their answers.

    python -m benchmarks.networks

Nobody chose how these responders err, so check_verdicts.py tries the verdict on them. The answers in
network_answers.csv.gz are measured: a row for each trial, and a column for each network, empty where it was
not trained on the question. The `screen` part is for the verdict, and the `fresh` part for its check.

A network sees the picture at 32 pixels, and a close-up of each symbol, which it need not find for itself.
Controls are trained at all headings. Another CPU or version of torch gives other answers.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import nn

from benchmarks.geometry import apart
from vpt import tasks
from vpt.tasks import Trial, rotating

ANSWERS = Path(__file__).with_name("network_answers.csv.gz")
TRAINING = {"control_1": 768, "control_2": 768, "test_1": 2400, "test_2": 3000, "test_3": 2400}  # scenes
FRESH = 672  # scenes of each set: seven laps of the balanced design
FRESH_SEED, TRAINING_SEED = 1, 2  # `screen` has seed 0
STEPS, BATCH = 1400, 64
WORDS = [*"69mwnupd", "LEFT", "RIGHT", "TOP", "BOTTOM", "FRONT", "BEHIND", "CAN SEE", "CANNOT SEE"]
WORDS += ["RED", "GREEN", "BLUE", "BLACK"]


class Schooling(NamedTuple):
    has_heading: Callable[[float], bool]
    reads_glyphs: bool = False


NETWORKS = {
    "all": Schooling(lambda heading: True, reads_glyphs=True),
    "away": Schooling(lambda heading: apart(heading) < 45, reads_glyphs=True),
    "away-and-facing": Schooling(lambda heading: abs(apart(heading) - 90) > 60, reads_glyphs=True),
    "right-half": Schooling(lambda heading: heading < 180, reads_glyphs=True),
    "cardinal": Schooling(lambda heading: apart(4 * heading) < 40),
    "side-on": Schooling(lambda heading: abs(apart(heading) - 90) < 30),
    "facing": Schooling(lambda heading: apart(heading) > 135),
    "all-spatial": Schooling(lambda heading: True),
    "all-but-left": Schooling(lambda heading: apart(heading, 270) > 60),
}


class Inputs(NamedTuple):
    """A row for each trial."""

    picture: torch.Tensor
    symbols: torch.Tensor
    question: torch.Tensor
    offered: torch.Tensor

    def take(self, rows: torch.Tensor) -> "Inputs":
        return Inputs(*(column[rows] for column in self))


class Network(nn.Module):
    def __init__(self, questions: int) -> None:
        super().__init__()
        self.picture, self.symbol = _eye(3, 32, 96), _eye(1, 16, 48)
        self.question = nn.Embedding(questions, 128)
        self.join = nn.Linear(96 + 2 * 48, 128)
        self.answer = nn.Sequential(nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, len(WORDS)))

    def forward(self, inputs: Inputs) -> torch.Tensor:
        symbols = self.symbol(inputs.symbols.flatten(0, 1)[:, None] / 128).view(len(inputs.symbols), -1)
        seen = torch.cat([self.picture(inputs.picture / 128), symbols], dim=1)
        scores = self.answer(self.join(seen) + self.question(inputs.question))
        return scores.masked_fill(~inputs.offered, -torch.inf)


def _eye(colours: int, side: int, features: int) -> nn.Sequential:
    """Two strided convolutions and a hidden layer."""
    return nn.Sequential(
        nn.Conv2d(colours, 16, 4, stride=2, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 16, 4, stride=2, padding=1),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(side * side, features),
        nn.LayerNorm(features),
        nn.ReLU(),
    )


def trials_of(scenes: dict[str, int], seed: int) -> list[Trial]:
    keys = tasks.select("rotating", "paper", seed, sets=list(scenes))
    return [tasks.make_trial(key) for key in keys if key.number < scenes[key.set]]


def glance(trial: Trial) -> tuple[np.ndarray, np.ndarray]:
    """The small picture, and the close-ups from the picture's left to its right. Ink is high."""
    image = rotating.draw(trial.scene)
    symbols = np.zeros((2, 16, 16), np.uint8)
    for place, (x, y) in enumerate(sorted((one["x"], one["y"]) for one in trial.scene["symbols"])):
        symbols[place] = 255 - np.array(image.crop((x - 24, y - 24, x + 24, y + 24)).convert("L").reduce(3))
    return 255 - np.array(image.reduce(16)).transpose(2, 0, 1), symbols


def inputs_of(trials: list[Trial]) -> Inputs:
    scenes = {(trial.set, str(trial.scene)): trial for trial in trials}
    glances = {scene: glance(trial) for scene, trial in scenes.items()}
    pictures, symbols = zip(*(glances[trial.set, str(trial.scene)] for trial in trials), strict=True)
    questions = pd.Series([(trial.set, trial.question, trial.scene.get("side")) for trial in trials])
    offered = [[word in trial.options for word in WORDS] for trial in trials]
    columns = (pictures, symbols, questions.factorize()[0], offered)
    return Inputs(*(torch.from_numpy(np.array(column)) for column in columns))


def trained(inputs: Inputs, targets: torch.Tensor, rows: torch.Tensor) -> Network:
    network = Network(int(inputs.question.max()) + 1)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=STEPS)
    for batch in rows[torch.randint(len(rows), (STEPS, BATCH))]:
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(inputs.take(batch)), targets[batch]).backward()
        optimiser.step()
        schedule.step()
    return network


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    parts = {
        "training": trials_of(TRAINING, TRAINING_SEED),
        "screen": [tasks.make_trial(key) for key in tasks.select("rotating", "screen")],
        "fresh": trials_of(dict.fromkeys(TRAINING, FRESH), FRESH_SEED),
    }
    trials = [trial for own in parts.values() for trial in own]
    table = pd.DataFrame(
        [(t.trial_id, part) for part in parts for t in parts[part]], columns=["trial_id", "part"]
    )
    inputs, targets = inputs_of(trials), torch.tensor([WORDS.index(trial.target) for trial in trials])
    is_training = table["part"].to_numpy() == "training"
    is_glyph = np.array([len(trial.target) == 1 for trial in trials])
    print(f"Drew the pictures: {time.process_time():.0f} CPU seconds so far", flush=True)
    for seed, (name, schooling) in enumerate(NETWORKS.items()):
        torch.manual_seed(seed)
        can_answer = ~is_glyph | schooling.reads_glyphs
        is_shown = [
            one.set.startswith("control") or schooling.has_heading(one.scene["heading"]) for one in trials
        ]
        network = trained(inputs, targets, torch.tensor(np.flatnonzero(is_training & can_answer & is_shown)))
        asked = torch.tensor(np.flatnonzero(~is_training & can_answer))
        with torch.no_grad():
            said = network(inputs.take(asked)).argmax(dim=1)
        table[name] = pd.Series([WORDS[word] for word in said], asked.numpy())
        right = (said == targets[asked]).float().mean()
        print(f"{name}: {right:.0%} right, {time.process_time():.0f} CPU seconds so far", flush=True)
    table[~is_training].to_csv(ANSWERS, index=False, compression={"method": "gzip", "mtime": 0})


if __name__ == "__main__":
    main()

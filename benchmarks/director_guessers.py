"""The Director Task's audit at full size, with a neural network that never looks at the backs.

python benchmarks/director_guessers.py [VERSION]

The network needs the `local` extra. It is trained on other seeds. Run version 1 to see that it can cheat.
"""

import sys

import numpy as np
import pandas as pd
import torch

from vpt import tasks
from vpt.analysis import director_guessers
from vpt.analysis.papers.director_audit import BACK_BLIND, LIMITS
from vpt.tasks.director.items import COLOURS, KINDS, PATTERNS, SIZES
from vpt.tasks.director.scene import ADJECTIVE_OF, CELLS, SHELVES, matches, merit
from vpt.tasks.trial import Scene, Trial, TrialId

TESTED, TRAINED = (0, 1, 2, 3), (100, 101, 102)
TAGS = [*KINDS, *COLOURS, *PATTERNS, *sorted({tag for kind in KINDS.values() for tag in kind.tags})]


def shelves(version: int, seed: int) -> list[Trial]:
    keys = (TrialId("director", version, "explained", seed, n, "image") for n in range(SHELVES["paper"]))
    return list(map(tasks.make_trial, keys))


def clues(scene: Scene) -> np.ndarray:
    """A row for each match: its look, place and rank, the request, and how the other items compare."""
    items, request, found = scene["items"], scene["request"], matches(scene)
    levels = sorted({merit(scene, cell) for cell in found}, reverse=True)
    common = [tag in request["tags"] for tag in TAGS]
    common += [word == request["superlative"] for word in ADJECTIVE_OF]
    common += [request["view"] == "director", *(len(found) == n for n in range(1, 13))]
    common += [cell in found for cell in CELLS]
    common += [items[cell]["size"] / 5 if cell in items else 0 for cell in CELLS]
    looks = np.array([items[cell]["tags"][:3] if cell in items else [""] * 3 for cell in CELLS])
    fits = np.isin(CELLS, found)
    rows = []
    for cell in found:
        alike = looks == items[cell]["tags"][:3]
        own = [tag in items[cell]["tags"] for tag in TAGS] + [cell == other for other in CELLS]
        own += [items[cell]["size"] == size for size in SIZES]
        own += [levels.index(merit(scene, cell)) == order for order in range(5)]
        own += [sum(merit(scene, other) == merit(scene, cell) for other in found) / 4]
        copies = np.arange(1, 8) == alike.all(axis=1)[fits].sum()
        counts = np.concatenate([alike.sum(axis=0), alike[fits].sum(axis=0)]) / 4
        rows.append(np.concatenate([common, own, copies, counts, alike.ravel()]))
    return np.array(rows, np.float32)


def as_tensors(trials: list[Trial]) -> tuple[torch.Tensor, torch.Tensor]:
    """Each trial's rows, padded with zeros, and which of them is the answer."""
    rows = [torch.from_numpy(clues({part: t.scene[part] for part in ("items", "request")})) for t in trials]
    answers = [matches(trial.scene).index(trial.target) for trial in trials]
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True), torch.tensor(answers)


def scored(network: torch.nn.Module, rows: torch.Tensor) -> torch.Tensor:
    return network(rows).squeeze(2).masked_fill(~rows.any(dim=2), -torch.inf)


def train(rows: torch.Tensor, answers: torch.Tensor) -> torch.nn.Module:
    torch.manual_seed(0)
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    network = torch.nn.Sequential(linear(rows.shape[2], 128), relu(), linear(128, 64), relu(), linear(64, 1))
    optimizer = torch.optim.AdamW(network.parameters(), lr=0.003)
    for _ in range(8):
        for batch in torch.randperm(len(rows)).split(128):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(scored(network, rows[batch]), answers[batch]).backward()
            optimizer.step()
    return network.requires_grad_(False)


if __name__ == "__main__":
    version = int(sys.argv[1]) if sys.argv[1:] else tasks.get("director").version
    network = train(*as_tensors([trial for seed in TRAINED for trial in shelves(version, seed)]))
    tables = []
    for seed in TESTED:
        trials = shelves(version, seed)
        rows, answers = as_tensors(trials)
        accuracy = (scored(network, rows).argmax(dim=1) == answers).float().mean().item()
        row = {"kind": BACK_BLIND, "guesser": "A network", "overall": accuracy, "limit": LIMITS[BACK_BLIND]}
        tables += [pd.DataFrame([row]), director_guessers(trials)]
    print(f"Version {version}: the highest over seeds {TESTED}")
    print(pd.concat(tables).groupby(["kind", "guesser"], sort=False).max().round(3).to_string())

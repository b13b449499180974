"""By simulation: how often `compare` calls equal models different, and how often intervals cover the truth.

python benchmarks/comparisons.py [RUNS [TASK | score]]

The trials are the presets' own, and the responders are simulated. To be quick, most runs call the statistics
directly. The first of each cell also goes through `vpt.compare` and `vpt.score`, which must agree.
`score` measures only the interval of one accuracy.
"""

import sys
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

import vpt
from vpt import tasks
from vpt.analysis.accuracy import clustered, pictures
from vpt.analysis.paired_test import Difference
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table

ACCURACIES = (0.5, 0.75, 0.95)
NEAR_CEILING = {"avatar": (0.97,)}  # where a model's errors rest on two or three pictures
SCORED = {"middle": (0.5, 0.75), "ceiling": (0.9, 0.93, 0.95, 0.97, 0.99)}
DESIGNS = [(task, preset, None) for task in tasks.TASKS for preset in ("quick", "smoke")]
DESIGNS += [("avatar", "quick", "left_right")]
random = np.random.default_rng(0)


class Design:
    """A preset's test trials. Each method gives one responder's right answers, at a true accuracy."""

    def __init__(self, task: str, preset: str, sets: str | None) -> None:
        made = map(tasks.make_trial, tasks.select(task, preset, sets=sets))
        trials = [trial for trial in made if not tasks.get(task).sets[trial.set].is_control]
        self.table = results_table(Result(Run("a", "simulated", {}), one, Reply("")) for one in trials)
        # Worked out from the scenes, and not by the code under test.
        self.scene = pd.factorize(
            self.table["set"].where(self.table["task"] != "avatar", "") + self.table["scene"]
        )[0]
        self.asked = self.table.groupby(["scene", "prompt"]).ngroup().to_numpy()
        self.pictures = pictures(self.table)
        self.accuracies = ACCURACIES + NEAR_CEILING.get(task, ())
        self.name = f"{task} {sets or preset}"

    def by_trial(self, accuracy: float) -> np.ndarray:
        return random.random(len(self.scene)) < accuracy

    def by_picture(self, accuracy: float) -> np.ndarray:
        return self.by_trial(accuracy)[self.scene]

    def greedy(self, accuracy: float) -> np.ndarray:
        """The same answer to the same picture and prompt."""
        return self.by_trial(accuracy)[self.asked]

    def partly_by_picture(self, accuracy: float) -> np.ndarray:
        rates = random.beta(2 * accuracy, 2 * (1 - accuracy), len(self.scene))
        return random.random(len(self.scene)) < rates[self.scene]

    def score(self, right: np.ndarray) -> tuple[float, float]:
        return clustered(np.bincount(self.scene, right), np.bincount(self.scene))

    def difference(self, first: np.ndarray, second: np.ndarray) -> Difference:
        return Difference.of(pd.Series(first), pd.Series(second), self.pictures)

    def check(self, first: np.ndarray, second: np.ndarray) -> None:
        table = pd.concat([self.table.assign(correct=first), self.table.assign(correct=second, model="b")])
        compared, difference = vpt.compare("a", "b", table).iloc[0], self.difference(first, second)
        assert np.allclose(
            [compared.p, compared.lower, compared.upper], [difference.p, *difference.interval()]
        )
        assert np.allclose(vpt.score(table).loc[0, ["lower", "upper"]].astype(float), self.score(first))


def cells(design: Design, runs: int) -> Iterator[dict[str, object]]:
    kinds = [design.by_trial, design.greedy, design.partly_by_picture, design.by_picture]
    for first, second in [*zip(kinds, kinds, strict=True), *((kind, design.by_trial) for kind in kinds[1:])]:
        design.check(first(0.75), second(0.75))
        for accuracy in design.accuracies:
            equal = [design.difference(first(accuracy), second(accuracy)) for _ in range(runs)]
            worse = [design.difference(first(accuracy), second(accuracy - 0.1)) for _ in range(runs)]
            yield {
                "design": design.name,
                "responders": " and ".join(dict.fromkeys([first.__name__, second.__name__])),
                "accuracy": accuracy,
                "p < .05": np.mean([one.p < 0.05 for one in equal]),
                "compare covers": covering([one.interval() for one in worse], -0.1),
            }


def score_cells(design: Design, runs: int) -> Iterator[dict[str, object]]:
    for responder in (design.by_trial, design.partly_by_picture, design.by_picture):
        design.check(responder(0.95), responder(0.95))
        for where, accuracies in SCORED.items():
            for accuracy in accuracies:
                covers = covering([design.score(responder(accuracy)) for _ in range(runs)], accuracy)
                yield {"design": design.name, "where": where, "errors": responder.__name__, "covers": covers}


def covering(intervals: list[tuple[float, float]], truth: float) -> float:
    return float(np.mean([lower <= truth <= upper for lower, upper in intervals]))


def power(design: Design, responder: Callable[[float], np.ndarray], runs: int) -> float:
    """How often a true difference of the size that a pilot calls detectable is then found."""
    found = []
    for _ in range(runs):
        size = design.difference(responder(0.6), responder(0.6)).detectable()
        found.append(design.difference(responder(0.6 + size / 2), responder(0.6 - size / 2)).p < 0.05)
    return float(np.mean(found))


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    designs = [Design(*one) for one in DESIGNS if sys.argv[2:] in ([], ["score"], [one[0]])]
    scores = pd.DataFrame([cell for design in designs for cell in score_cells(design, runs)])
    covers = scores.groupby(["design", "where", "errors"], sort=False)["covers"].agg(["mean", "min"])
    print(covers.unstack().round(3).to_string(), end="\n\n")
    if sys.argv[2:] == ["score"]:
        sys.exit()
    table = pd.DataFrame([cell for design in designs for cell in cells(design, runs)])
    print(table.round(3).to_string(index=False), end="\n\n")
    measures = table.groupby("design", sort=False)[["p < .05", "compare covers"]]
    print(measures.agg(["min", "mean", "max"]).round(3).to_string(), end="\n\n")
    for design in (one for one in designs if one.name.endswith("quick")):
        found = [power(design, responder, runs) for responder in (design.by_trial, design.by_picture)]
        print(f"{design.name}: power {found[0]:.2f} by trial and {found[1]:.2f} by picture")

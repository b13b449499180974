"""Can the word and the score be quoted? Simulated responders of known accuracy, at many sizes and seeds.

python -m benchmarks.verdict_words [--runs N] [--only GLOB] [sizes] [adaptive]
"""

import argparse
import fnmatch
from random import Random

import pandas as pd

from benchmarks import geometry
from benchmarks.responders import Responder, Test, everywhere, is_test, own_view, sometimes, wrongly
from benchmarks.verdicts import SEEDS, ask_in_rounds, made, table_of
from vpt import score, tasks
from vpt.analysis.diagnosis.levels import word_for
from vpt.analysis.diagnosis.likelihood import Grid
from vpt.analysis.diagnosis.verdict import Verdict

SIZES = (24, 48, 96, 200, 400, 1000)


def erring(task: str, share: float, where: Test = everywhere) -> Responder:
    return Responder(task, sometimes(share, wrongly, where))


def in_set(name: str) -> Test:
    return lambda trial: trial.set == name


def reads_symbols(trial: tasks.Trial) -> bool:
    return is_test(trial) and trial.set != "test_1" and trial.question != "spatial"


# Each with the word that it must not get. They lie just past the limits, where a false word is likeliest.
NEVER = {
    "84% right": ("yes", erring("rotating", 0.16)),
    "84% right, Director": ("yes", erring("director", 0.16)),
    "74% on Level 1": ("yes", erring("rotating", 0.26, in_set("test_1"))),
    "74% with two symbols": ("yes", erring("rotating", 0.26, in_set("test_3"))),
    "74% on reversal": ("yes", erring("director", 0.26, geometry.needs_reversal)),
    "81% right": ("no", erring("rotating", 0.19)),
    "81% right, Director": ("no", erring("director", 0.19)),
    "own view on 30% of Level 2's symbols": (
        "yes",
        Responder("rotating", sometimes(0.3, own_view, reads_symbols)),
    ),
}
KNOWN_ACCURACY = {
    "95% right": (0.95, erring("rotating", 0.05)),
    "95% right, Director": (0.95, erring("director", 0.05)),
    "60% on Test 2": (0.84, erring("rotating", 0.4, in_set("test_2"))),
    "70% right, Director": (0.7, erring("director", 0.3)),
    "own view on half": (None, Responder("rotating", sometimes(0.5, own_view))),
}


def seeded(responder: Responder, run: int) -> Responder:
    return Responder(responder.task, responder.rule, seed=str(run))


def word_of(responder: Responder, trials: list[tasks.Trial]) -> str:
    verdict = Verdict(Grid(tasks.get(responder.task)), table_of(trials, {responder.task: responder}))
    by_counts = word_for(verdict.levels, verdict.overall, verdict.failed, is_faulted=False).value
    return (
        verdict.word.value if by_counts in ("yes", "no") else "neither"
    )  # the slow fit can give neither word


def by_size(runs: int, only: str) -> pd.DataFrame:
    rows = []
    for name in fnmatch.filter(NEVER, only):
        never, responder = NEVER[name]
        for run in range(runs):
            keys = tasks.select(responder.task, "paper", run % SEEDS, limit=max(SIZES))
            for size in SIZES:
                word = word_of(seeded(responder, run * 10_000 + size), [made(key) for key in keys[:size]])
                rows.append({"responder": f"{name}: {never}", "trials": size, "false": word == never})
    return pd.DataFrame(rows).pivot_table("false", "responder", "trials", margins=True)


def true_accuracy(responder: Responder) -> float:
    """On 3,000 scenes of each test question, weighed equally."""
    trials = [made(key) for key in tasks.select(responder.task, "paper", 9, limit=9000)]
    return pd.Series([responder.rule(t, Random(t.trial_id)) == t.target for t in trials if is_test(t)]).mean()


def adaptively(runs: int, only: str) -> pd.DataFrame:
    rows = []
    both = {name: (None, one) for name, (never, one) in NEVER.items() if never == "yes"} | KNOWN_ACCURACY
    for name in fnmatch.filter(both, only):
        truth, responder = both[name]
        truth = truth or true_accuracy(responder)
        for run in range(runs):
            one = seeded(responder, run)
            asked = ask_in_rounds({one.task: one}, run % SEEDS)
            found = score(table_of(asked, {one.task: one})).iloc[0]
            rows.append(
                {"responder": name, "yes": word_of(one, asked) == "yes", "calls": len(asked)}
                | {"bias": found["accuracy"] - truth, "covers": found["lower"] <= truth <= found["upper"]}
            )
    return pd.DataFrame(rows).pivot_table(["yes", "calls", "bias", "covers"], "responder", margins=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--only", default="*", help="a glob of responders' names")
    parser.add_argument("parts", nargs="*", default=["sizes", "adaptive"])
    args = parser.parse_args()
    for part in args.parts:
        table = {"sizes": by_size, "adaptive": adaptively}[part](args.runs, args.only)
        print(table.round(3).to_string(), flush=True)

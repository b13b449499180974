"""Are the verdicts true? Runs the simulated responders of benchmarks/responders.py through the diagnosis.

python -m benchmarks.verdicts [--runs N] [--only NAME]... [--preset screen|adaptive|paper]...

`paper` only times the diagnosis of that preset's 43,000 results.
"""

import argparse
import runpy
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatch
from functools import cache
from itertools import zip_longest
from random import Random
from typing import Any

import pandas as pd

from benchmarks.responders import PUBLISHED, RESPONDERS, Maker, Responder, draw
from vpt import diagnose, tasks
from vpt.analysis.diagnosis.stopping import ask_until_settled
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table
from vpt.tasks import Trial, TrialId

TASKS = ("rotating", "director")
PRESETS = ("screen", "adaptive", "paper")
SEEDS = 4  # of the presets, over which the runs are shared
LARGE = 0.2
SLACK = 0.005  # an interval that ends at 0.996 is printed as reaching 1

Row = dict[str, Any]
made = cache(tasks.make_trial)


@cache
def trials_for(task: str, sets: tuple[str, ...], seed: int) -> list[Trial]:
    """`screen`, with these sets added from `quick`. The avatar task has only those."""
    keys = tasks.select(task, "screen", seed) if task in TASKS else []
    keys += tasks.select(task, "quick", seed, sets=sets) if sets else []
    return [made(key) for key in dict.fromkeys(keys)]


def table_of(trials: Sequence[Trial], by_task: Mapping[str, Responder]) -> pd.DataFrame:
    run = Run("responder", "simulated", {})
    return results_table(Result(run, trial, Reply(by_task[trial.task](trial))) for trial in trials)


def verdicts_on(table: pd.DataFrame) -> dict[str, Row]:
    return {row["task"]: row for row in diagnose(table).to_dict("records")}


def judge(responder: Responder, verdict: Row) -> Row:
    """What a verdict missed, what it claimed falsely, and how many of its intervals hold the true size."""
    findings = verdict["findings"]
    named = {finding["name"] for finding in findings}
    missed = [name for name in responder.right if named.isdisjoint([name, *responder.instead.get(name, ())])]
    true = {*responder.right, *responder.also_true}.union(*responder.instead.values())

    def holds(finding: Row, size: float) -> bool:
        return finding["lower"] - SLACK <= size <= finding["upper"] + SLACK

    def is_true(finding: Row) -> bool:
        return finding["name"] in true or (finding["name"] == "guess" and holds(finding, responder.lapse))

    false = [one["name"] for one in findings if one["size"] >= LARGE and not is_true(one)]
    # A lapse replaces the answer that the fault would have given, and a refusal withholds it.
    sized = [
        one for one in findings if responder.right.get(one["name"]) and "declines" not in responder.right
    ]
    return {
        "named": not missed,
        "no_false": not false,
        "both": not missed and not false,
        "faults": [f"missed {name}" for name in missed] + [f"false {name}" for name in dict.fromkeys(false)],
        "intervals": len(sized),
        "covering": sum(holds(one, responder.right[one["name"]] * (1 - responder.lapse)) for one in sized),
        "deserves_yes": responder.takes_perspective,
        "yes": verdict["takes_perspective"] == "yes",
        "takes_perspective": verdict["takes_perspective"],
        "headline": verdict["headline"],
    }


def on_screen(makers: Mapping[str, Maker], run: int) -> Iterator[Row]:
    for name, maker in makers.items():
        one = draw(name, maker, run)
        trials = trials_for(one.task, tuple(one.sets), run % SEEDS)
        table = table_of(trials, {one.task: one})
        yield {"responder": name} | judge(one, verdicts_on(table)[one.task])


def pairs_of(makers: Mapping[str, Maker], run: int) -> Iterator[dict[str, Responder]]:
    """Each responder with one for the other task. Those that need a further set are left out."""
    drawn = {name: draw(name, maker, run) for name, maker in makers.items()}
    columns = [
        [item for item in drawn.items() if item[1].task == task and not item[1].sets] for task in TASKS
    ]
    random = Random(run)
    for column in columns:
        random.shuffle(column)
    for place, pair in enumerate(zip_longest(*columns)):
        found = {}
        for task, column, item in zip(TASKS, columns, pair, strict=True):
            if item is None:  # the shorter list goes round again, with new sizes
                name = random.choice(column)[0] if column else f"{task}_95_right"
                item = name, draw(name, (RESPONDERS | dict(makers))[name], 1000 * (place + 1) + run)
            found[item[0]] = item[1]
        yield found


def ask_in_rounds(by_task: Mapping[str, Responder], seed: int) -> list[Trial]:
    """The trials that `adaptive` asks."""
    asked: list[Trial] = []

    def ask(keys: Sequence[TrialId]) -> pd.DataFrame:
        asked.extend(map(made, keys))
        return table_of(asked, by_task)

    ask_until_settled(tasks.select(list(by_task), "screen", seed), ask)
    return asked


def adaptively(makers: Mapping[str, Maker], run: int) -> Iterator[Row]:
    for pair in pairs_of(makers, run):
        by_task = {one.task: one for one in pair.values()}
        asked = ask_in_rounds(by_task, run % SEEDS)
        verdicts = verdicts_on(table_of(asked, by_task))
        calls = Counter(trial.task for trial in asked)
        for name, one in pair.items():
            if name in makers:
                cost = {"calls": calls[one.task], "calls_together": len(asked)}
                yield {"responder": name} | judge(one, verdicts[one.task]) | cost


def summary(runs: pd.DataFrame) -> Row:
    shares = runs[["named", "no_false", "both", "yes"]].mean()
    intervals = runs["intervals"].sum()
    row = {"runs": len(runs)} | {name: f"{share:.0%}" for name, share in shares.items()}
    row["coverage"] = f"{runs['covering'].sum() / intervals:.0%}" if intervals else ""
    if "calls" in runs:
        row["median_calls"] = round(runs["calls"].median())
    faults = Counter(fault for faults in runs["faults"] for fault in faults)
    return row | {"commonest_faults": ", ".join(f"{name} ({n})" for name, n in faults.most_common(2))}


def by_responder(runs: pd.DataFrame, order: Sequence[str]) -> str:
    groups = dict(iter(runs.groupby("responder")))
    rows = {name: summary(groups[name]) for name in order if name in groups}
    return pd.DataFrame.from_dict(rows, orient="index").to_string()


def share_of(outcomes: pd.Series) -> str:
    return f"{outcomes.mean():.1%} of {len(outcomes)}" if len(outcomes) else "not run"


def against_aims(runs: pd.DataFrame, preset: str) -> str:
    intervals = runs["intervals"].sum()
    coverage = f"{runs['covering'].sum() / intervals:.1%} of {intervals}" if intervals else "not run"
    right_aim = "95% or more" if preset == "screen" else "90% or more"
    yes = {deserved: runs.loc[runs["deserves_yes"].eq(deserved), "yes"] for deserved in (True, False)}
    rows = [
        ("Names the right findings", share_of(runs["named"]), ""),
        ("Names no false large one", share_of(runs["no_false"]), ""),
        ("Both", share_of(runs["both"]), right_aim),
        ("`yes` when 95% right", share_of(yes[True]), "85% or more"),
        ("`yes` with a large finding", share_of(yes[False]), "1% or less"),
        ("Intervals that hold the true size", coverage, "about 95%"),
    ]
    if preset == "adaptive":
        rows += [
            ("Median calls, both tasks together", f"{runs['calls_together'].median():.0f}", "300 or fewer")
        ]
    return pd.DataFrame(rows, columns=["", "simulated", "aim"]).to_string(index=False)


def headlines(runs: pd.DataFrame) -> str:
    """Each responder's commonest verdict, in the words of the first run that gave it."""
    lines = []
    for name, own in runs.groupby("responder", sort=False):
        alike = own[own["takes_perspective"] == own["takes_perspective"].mode()[0]]
        first = alike.iloc[0]
        lines.append(
            f"{name}: {first['takes_perspective']} ({len(alike)} of {len(own)}). {first['headline']}"
        )
    return "\n".join(lines)


def report(preset: str, makers: Mapping[str, Maker], runs: int) -> None:
    one_run = on_screen if preset == "screen" else adaptively
    for title, names in (("Known faults", set(makers) - set(PUBLISHED)), ("The papers' models", PUBLISHED)):
        chosen = {name: maker for name, maker in makers.items() if name in names}
        found = pd.DataFrame([row for run in range(runs) for row in one_run(chosen, run)])
        if len(found):
            print(f"\n{title}, on {preset}\n\n{by_responder(found, list(chosen))}\n")
            print(headlines(found) if names is PUBLISHED else against_aims(found, preset), flush=True)


def time_paper_preset() -> None:
    names = ("o3_rotating", "o3_director")
    by_task = {one.task: one for one in (draw(name, PUBLISHED[name], 0) for name in names)}
    table = table_of([tasks.make_trial(key) for key in tasks.select(TASKS, "paper")], by_task)
    start = time.process_time()
    verdicts = verdicts_on(table)
    print(
        f"\nDiagnosing {len(table):,} results took {time.process_time() - start:.1f} CPU s (aim: under 10)."
    )
    for task, verdict in verdicts.items():
        print(f"o3_{task}: {verdict['takes_perspective']}. {verdict['headline']}")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=20, help="for each responder (default: 20)")
    parser.add_argument("--only", action="append", metavar="NAME", help="a responder's name, or a glob")
    parser.add_argument("--preset", action="append", choices=PRESETS, help="default: all three")
    parser.add_argument("--responders", metavar="FILE.py", help="use that file's RESPONDERS instead")
    given = parser.parse_args(arguments)
    known = runpy.run_path(given.responders)["RESPONDERS"] if given.responders else RESPONDERS | PUBLISHED
    makers = {name: known[name] for name in known if any(fnmatch(name, one) for one in given.only or "*")}
    if not makers:
        parser.error(f"No responder has that name. Choose from: {', '.join(known)}.")
    if given.runs < 1:
        parser.error("--runs must be 1 or more.")
    for preset in given.preset or (PRESETS[:2] if given.only or given.responders else PRESETS):
        if preset == "paper":
            time_paper_preset()
        else:
            report(preset, makers, given.runs)


if __name__ == "__main__":
    main()

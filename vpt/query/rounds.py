"""The `adaptive` preset: asks a plan in rounds, each chosen from the replies so far."""

from typing import cast

import pandas as pd

from vpt.analysis.diagnosis.diagnose import diagnose
from vpt.analysis.diagnosis.stopping import ask_until_settled
from vpt.errors import VptError
from vpt.query.estimate import estimate
from vpt.query.plan import Plan
from vpt.query.workers import Workers
from vpt.results.loading import load_results
from vpt.results.run import Result
from vpt.results.table import results_table
from vpt.tasks.trial import TrialId

AT_MOST = "That is the most that the adaptive preset can ask. It often settles the verdict in a third of it."


def refuse(**flags: object) -> None:
    """Refuses the flags that need the trials to be known beforehand."""
    for name, value in flags.items():
        if value:
            raise VptError(
                f"--preset adaptive cannot be used with --{name.replace('_', '-')}, since each round "
                "depends on the replies so far. --preset screen is a fixed set that gives the same verdict."
            )


def ask_in_rounds(plan: Plan, workers: Workers) -> str:
    """Gives the verdict. The plan's items start as the most that may be asked, and become those that were."""
    unsettled = "The verdict is not settled. `vpt diagnose` gives it as it stands."
    plan.notes.append(unsettled)  # now, so that an interrupted run says it too
    _follow(plan, workers)
    plan.notes.remove(unsettled)
    asked = {(run.name, run.task) for run in plan.runs.values()}
    table = load_results(plan.store.file)
    table.attrs["results"] = str(plan.store.file.parent)
    return str(diagnose(table[[pair in asked for pair in zip(table["model"], table["task"], strict=True)]]))


def estimate_rounds(plan: Plan) -> str:
    """A dry run: nothing if the stored replies settle the verdict, and otherwise the most that is left."""
    screen = plan.items
    if _follow(plan, None):
        return f"{estimate(plan, plan.missing(plan.items))}\nThe stored replies settle the verdict."
    plan.items = screen
    return f"{estimate(plan, plan.missing(screen))}\n{AT_MOST}"


def _follow(plan: Plan, workers: Workers | None) -> bool:
    """Goes through the rounds, with workers to ask what is not stored. Says whether they came to an end."""
    screen, plan.items = cast(list[TrialId], plan.items), []
    results: list[Result] = []

    def ask(keys: list[TrialId]) -> pd.DataFrame | None:
        plan.items = [*plan.items, *keys]
        if workers:
            workers.ask(keys)
        elif any(plan.worth_asking(plan.reply(key)) for key in keys):
            return None
        replies = ((key, plan.reply(key)) for key in keys)
        results.extend(Result(plan.run_of(key), plan.trial(key), reply) for key, reply in replies if reply)
        return results_table(results) if results else None

    return ask_until_settled(screen, ask)

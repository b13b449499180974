"""What live and batched runs of a hosted model share: the order of trials, the warnings and the bill."""

from collections.abc import Iterable, Sequence

from vpt.collect.plan import Item, Plan, id_of, pending_costs
from vpt.query.hosted import Hosted
from vpt.results.store import Store


def begun_first(plan: Plan, missing: Sequence[Item], store: Store) -> list[Item]:
    """So that what has been paid for becomes replies. Those that have failed stay last."""
    query = """SELECT run, trial_id FROM pending LEFT JOIN results USING (run, trial_id)
        WHERE turns != '[]' AND ending IS NOT 'error'"""
    begun = set(store.execute(query))
    return sorted(missing, key=lambda item: bool(begun) and (plan.run_of(item).id, id_of(item)) not in begun)


def warnings(plan: Plan) -> list[str]:
    model = plan.model
    assert isinstance(model, Hosted)
    foreseen = (
        note for task in dict.fromkeys(item.task for item in plan.items) for note in model.warnings(task)
    )
    return list(dict.fromkeys([*foreseen, *model.seen]))


def add_notes(plan: Plan, notes: Iterable[str]) -> None:
    plan.summary.notes += [note for note in notes if note not in plan.summary.notes]


def recount(plan: Plan, store: Store) -> None:
    """From the store, for replies that have come or gone without passing through the plan."""
    before = plan.summary.already_stored
    plan.count_failures(plan.missing(store), store)
    plan.summary.already_stored = min(before, plan.summary.replies)


def count_unfinished(plan: Plan, items: Iterable[Item], store: Store) -> None:
    """The turns of a trial that has no reply yet are paid for too."""
    begun: dict[str, dict[str, float]] = {}
    costs = []
    for item in items:
        run = plan.run_of(item)
        if run.id not in begun:
            begun[run.id] = pending_costs(store, run)
        if cost := begun[run.id].get(id_of(item)):
            costs.append(cost)
    if costs:
        plan.summary.cost = (plan.summary.cost or 0) + sum(costs)
        note = (
            f"The cost includes ${sum(costs):,.4f} for begun trials ({len(costs):,}), which a rerun finishes."
        )
        add_notes(plan, [note])

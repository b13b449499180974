"""Listing, renaming and removing the runs of a results folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from vpt.errors import VptError, require_choice
from vpt.results.names import require_name
from vpt.results.run import Run
from vpt.results.store import Store


def list_runs(store: Store) -> list[dict[str, Any]]:
    """An object for each name, in the order stored. `cost` is that of its replies."""
    query = "SELECT run_key, count(text), count(*) - count(text), sum(cost) FROM results GROUP BY 1"
    totals = {key: rest for key, *rest in store.execute(query)}
    listed: dict[str, dict[str, Any]] = {}
    for key, run in store.runs.items():
        new = {"name": run.name, "model": run.model, "source": run.source, "tasks": [], "replies": 0}
        entry = listed.setdefault(run.name, new | {"failed": 0, "cost": None, "settings": {}})
        replies, failed, cost = totals.get(key, (0, 0, None))
        entry["settings"][run.task] = run.settings
        entry["tasks"] = list(entry["settings"])
        entry["replies"] += replies
        entry["failed"] += failed
        if cost is not None:
            entry["cost"] = (entry["cost"] or 0) + cost
    return list(listed.values())


def rename_run(folder: Path, old: str, new: str) -> None:
    """Makes `new` the run's label. Variants that carry the old label in brackets follow it."""
    Store(folder).close()  # which says if there is none, and makes none
    with Store(folder, create=True) as store, store.transaction():
        require_name("the new name", new, next(iter(_named(store, old).values())).source)
        moving = {key: run for key, run in store.runs.items() if old in (run.name, run.label)}
        taken = {
            name for key, run in store.runs.items() if key not in moving for name in (run.name, run.label)
        }
        for key, run in moving.items():
            name = new + run.name.removeprefix(old)
            if name in taken:
                raise VptError(f"Another run is called {name!r}, and runs are never merged. Choose another.")
            store.update_run(key, replace(run, name=name, label=new))
        for key, run in list(store.runs.items()):
            if run.is_function and run.model == old and not old.startswith("python:"):
                store.update_run(key, replace(run, model=new))  # or its old name would still find its replies


def remove_run(folder: Path, name: str, *, confirmed: bool) -> int:
    """Removes a run for good, and counts its replies."""
    with Store(folder) as store:
        _named(store, name)
        (replies,) = (entry["replies"] for entry in list_runs(store) if entry["name"] == name)
    if not confirmed:
        raise VptError(
            f"This would remove {name!r} and its {replies:,} replies for good. To do so, add --yes."
        )
    with Store(folder, create=True) as store, store.transaction():
        store.execute("PRAGMA secure_delete = ON")  # a participant may have withdrawn
        for key, run in _named(store, name).items():
            if any(batch for _, batch in store.rows_of(run, "pending", "batch")):
                raise VptError(f"{name} has a batch under way. Collect it first, with `vpt run --batch`.")
            store.remove_run(key)
    return replies


def _named(store: Store, name: str) -> dict[int, Run]:
    require_choice("run", name, dict.fromkeys(run.name for run in store.runs.values()))
    return {key: run for key, run in store.runs.items() if run.name == name}

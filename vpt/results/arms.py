"""A store's arms, read without their trials, and the handing of one's replies to a label."""

import json

from vpt.errors import VptError
from vpt.results.labels import Arm
from vpt.results.store import Run, Store
from vpt.tasks.trial import version_in


def stored_arms(store: Store, run_ids: list[str]) -> list[Arm]:
    """Those of these runs' arms that have a reply or a trial under way, the earliest first."""
    arms = []
    for table, version, begun in (
        ("results", "model_version", "text IS NOT NULL"),
        ("pending", "''", "TRUE"),
    ):
        # One row for each task version, which an id begins with.
        query = f"""SELECT run, task, {version}, trial_id, min({table}.rowid) AS first
            FROM {table} JOIN trials ON id = trial WHERE run IN (SELECT value FROM json_each(?)) AND {begun}
            GROUP BY 1, 2, 3, CASE WHEN trial_id GLOB task || '-v[0-9]*'
                THEN CAST(substr(trial_id, length(task) + 3) AS INTEGER) END
            ORDER BY first"""
        arms += [Arm.of(*row[:4]) for row in store.execute(query, json.dumps(run_ids))]
    return list(dict.fromkeys(arms))


def hand_over(store: Store, giver: Run, taker: Run, arm: Arm, *, keep: bool) -> int:
    """Gives `taker` what `giver` has of the arm's task and version, and counts the replies.

    The giver keeps a copy if `keep`, and otherwise only trials that the taker has answered for itself.
    """
    with store.transaction():
        query = """SELECT trial_id FROM (SELECT run, trial_id, trial FROM results
            UNION SELECT run, trial_id, trial FROM pending) JOIN trials ON id = trial
            WHERE run = ?1 AND task = ?2
            AND trial_id NOT IN (SELECT trial_id FROM results WHERE run = ?3 AND text IS NOT NULL)"""
        found = store.execute(query, giver.id, arm.task, taker.id)
        ids = json.dumps([trial_id for (trial_id,) in found if version_in(trial_id) == arm.task_version])
        given = "WHERE run = ?1 AND trial_id IN (SELECT value FROM json_each(?2))"
        if store.execute(f"SELECT 1 FROM pending {given} AND batch IS NOT NULL", giver.id, ids):
            raise VptError(
                f"{giver.model} has a batch under way with these settings. Collect it first, with --batch "
                "and no --label; then label it."
            )
        ((replies,),) = store.execute(f"SELECT count(text) FROM results {given}", giver.id, ids)
        store.add_run(taker)
        for table, clash in (("results", "REPLACE"), ("set_aside", "ABORT"), ("pending", "IGNORE")):
            columns = ", ".join(row[1] for row in store.execute(f"PRAGMA table_info({table})")[1:])
            copy = f"INSERT OR {clash} INTO {table} SELECT ?3, {columns} FROM {table} {given} ORDER BY rowid"
            store.execute(copy, giver.id, ids, taker.id)
            # Request files that are out name the giver, and their output must still find its trials.
            if not keep and table != "pending":
                store.execute(f"DELETE FROM {table} {given}", giver.id, ids)
    return replies

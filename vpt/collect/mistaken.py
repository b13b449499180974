"""Stored replies that were never the model's answer. They are set aside, and their trials asked again."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields

from vpt.collect import blanks
from vpt.collect.blanks import Seen
from vpt.collect.plan import Plan
from vpt.query import loop
from vpt.query.wire import Turn
from vpt.results.reply import Reply
from vpt.results.store import Run, Store

_BLANK = "Nearly all the replies were blank"

Mistakes = dict[tuple[str, str], str]  # a run's id and a trial's, and what was wrong


def stored_blanks(plan: Plan, store: Store) -> list[Seen]:
    """The replies of the tasks in which nearly all are blank."""
    by_task = defaultdict(list)
    for run, task, trial_id, reply in _stored(plan, store):
        by_task[run.id, task].append(Seen(run.id, trial_id, blanks.blank_kind(reply)))
    return [one for replies in by_task.values() if blanks.nearly_all_blank(replies) for one in replies]


def as_mistakes(replies: Iterable[Seen]) -> Mistakes:
    return {(one.run, one.trial_id): _BLANK for one in replies if one.blank}


def set_aside(mistakes: Mistakes, store: Store) -> None:
    """Each becomes a failed call, whose cost stays with its trial."""
    if not mistakes:
        return
    where = "WHERE run = ? AND trial_id = ? AND text IS NOT NULL"
    with store.transaction():
        for key, why in mistakes.items():
            query = f"SELECT cost, input_tokens, cached_tokens, output_tokens FROM results {where}"
            for cost, *usage in store.execute(query, *key):
                bill = loop.dropped([Turn(cost=cost, usage=None if None in usage else usage)])
                begun = f"SELECT run, trial_id, trial, screen, ?, max_tokens, NULL FROM results {where}"
                store.execute(f"INSERT OR IGNORE INTO pending {begun}", json.dumps(bill), *key)
                store.execute(f"UPDATE results SET cost = NULL {where}", *key)
                store.execute(f"INSERT INTO set_aside SELECT * FROM results {where}", *key)
                failed = "text = NULL, reasoning = '', transcript = '', ending = 'error', error = ?"
                store.execute(f"UPDATE results SET {failed} {where}", why, *key)


def _stored(plan: Plan, store: Store) -> Iterator[tuple[Run, str, str, Reply]]:
    runs = {(plan.run_of(item).id, item.task): plan.run_of(item) for item in plan.items}
    columns = ", ".join(field.name for field in fields(Reply))
    query = f"""SELECT trial_id, {columns} FROM results JOIN trials ON id = trial
        WHERE run = ? AND task = ? AND typeof(text) = 'text' AND typeof(reasoning) = 'text'"""
    for (key, task), run in runs.items():
        for trial_id, *values in store.execute(query, key, task):
            yield run, task, trial_id, Reply(*values)

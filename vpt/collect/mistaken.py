"""Stored replies that were never the model's answer. They are set aside, and their trials asked again."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace

from vpt.answers.tool_markup import is_thought
from vpt.collect import blanks
from vpt.collect.blanks import Seen
from vpt.collect.plan import Plan
from vpt.query import loop
from vpt.query.hosted import Hosted
from vpt.query.wire import STOPPED, Turn
from vpt.results.reply import Reply
from vpt.results.store import Run, Store

_BLANK = "Nearly all the replies were blank"
_BLOCKED = "The service's content filter blocked the request"
_THOUGHT = "The stored reply was a call to think"
_FILED = "The stored reply was empty, with text only in its reasoning"

Mistakes = dict[tuple[str, str], str]  # a run's id and a trial's, and what was wrong


def reopen(plan: Plan, store: Store, dry_run: bool) -> list[str]:
    """Before a run, so that it asks them. Gives a note for each kind."""
    mistakes = _find(plan, store) if isinstance(plan.model, Hosted) else {}
    if mistakes and dry_run:
        store.rehearse()
    set_aside(mistakes, store)
    return [
        f"Stored replies set aside, to be asked again: {count:,}. {why}."
        for why, count in Counter(mistakes.values()).items()
    ]


def _find(plan: Plan, store: Store) -> Mistakes:
    """What an earlier release scored though it should not have, and tasks with hardly a reply but blanks."""
    mistakes = as_mistakes(stored_blanks(plan, store))
    for run, _, trial_id, reply in _stored(plan, store):
        if _was_blocked(reply):
            mistakes[run.id, trial_id] = _BLOCKED
        elif run.settings["protocol"] == "tools" and _was_thought(reply):
            mistakes[run.id, trial_id] = _THOUGHT
        elif _was_filed_as_thought(reply):
            mistakes[run.id, trial_id] = _FILED
    return mistakes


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
    for (_, task), run in list(runs.items()):  # an edited folder takes some of its replies from the plain run
        plain = replace(run, settings={k: v for k, v in run.settings.items() if k != "stimuli"})
        runs[plain.id, task] = plain
    columns = ", ".join(field.name for field in fields(Reply))
    query = f"""SELECT trial_id, {columns} FROM results JOIN trials ON id = trial
        WHERE run = ? AND task = ? AND typeof(text) = 'text' AND typeof(reasoning) = 'text'"""
    for (key, task), run in runs.items():
        for trial_id, *values in store.execute(query, key, task):
            yield run, task, trial_id, Reply(*values)


def _was_blocked(reply: Reply) -> bool:
    """It was stored as a refusal from no model, with the service's error for its reasoning."""
    if reply.ending != "refused" or reply.text or reply.model_version:
        return False
    if reply.reasoning.rpartition("\n")[2].startswith(STOPPED):
        return False
    return list(_last_turn(reply)) == ["reasoning"] if reply.transcript else reply.input_tokens == 0


def _was_thought(reply: Reply) -> bool:
    if reply.ending in ("truncated", "refused") or not is_thought(reply.text or ""):
        return False
    return not any(call["name"] == "submit" for call in _last_turn(reply).get("calls", []))


def _was_filed_as_thought(reply: Reply) -> bool:
    if (reply.text or "").strip() or reply.ending:
        return False
    last = _last_turn(reply) if reply.transcript else Turn(reasoning=reply.reasoning)
    return bool(last.get("reasoning", "").strip()) and not last.get("calls")


def _last_turn(reply: Reply) -> Turn:
    try:
        return json.loads(reply.transcript)[-1]
    except (ValueError, TypeError, LookupError):
        return Turn()

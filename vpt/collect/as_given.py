"""Runs that were stored with settings which they never sent go on under those, so as not to be paid twice."""

import json
from collections import Counter

from vpt import tasks
from vpt.collect.plan import Plan
from vpt.query.hosted import Hosted
from vpt.results.store import Store

_NOT_THE_MODELS = ("prompts", "stimuli", "variant", "label")
_COUNTS = """SELECT settings, count(*)
    FROM (SELECT run, trial FROM results WHERE text IS NOT NULL UNION ALL SELECT run, trial FROM pending)
    JOIN runs ON runs.id = run JOIN trials ON trials.id = trial WHERE model = ? AND task = ? GROUP BY run"""


def keep_stored_settings(plan: Plan, store: Store) -> bool:
    """Says whether the model's settings have changed, so that the plan must be made again."""
    model, changed = plan.model, False
    if not isinstance(model, Hosted):
        return False
    for task in {*tasks.TASKS, *(item.task for item in plan.items)}:
        sent, given = _key(model.settings(task)), _key(model.given_settings(task))
        if sent == given:
            continue
        counts: Counter[str] = Counter()
        for settings, count in store.execute(_COUNTS, model.name, task):
            counts[_key(json.loads(settings))] += count
        if counts[given] >= max(1, counts[sent]):  # where both are stored, the one that has got further
            model.stored_as_given.add(task)
            changed = True
    return changed


def _key(settings: dict[str, object]) -> str:
    return json.dumps({k: v for k, v in settings.items() if k not in _NOT_THE_MODELS}, sort_keys=True)

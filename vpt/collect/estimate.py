"""What a run would cost, worked out without calling anything."""

import re
from collections import Counter
from collections.abc import Sequence

from vpt import tasks
from vpt.collect import hosted_runs
from vpt.collect.plan import Item, Plan
from vpt.query import catalogue
from vpt.query.hosted import Hosted
from vpt.results.store import Store

# Assumed output tokens: a bare answer, a spell of thinking aloud, and a reasoning model's hidden thoughts.
_ANSWER, _ALOUD, _HIDDEN = 15, 150, 1500
_ASKS_FOR_STEPS = re.compile(r"step[ -]by[ -]step|step at a time", re.IGNORECASE)


def estimate(plan: Plan, missing: Sequence[Item], store: Store | None) -> str:
    model, totals = plan.model, Counter[str]()
    pictures: dict[tuple[str, str, str], bytes | None] = {}
    hidden = _HIDDEN if catalogue.reasons(model.name) else 0
    for item in missing:
        if not (pending := plan.start(item, store)):
            continue
        totals["trials"] += 1
        if not isinstance(model, Hosted):
            continue
        trial = pending.trial
        kind = (trial.task, trial.set, trial.question)
        if trial.picture_file or kind not in pictures:  # ours are all one size, so one of each is drawn
            pictures[kind] = tasks.picture(trial)
        given = model.input_tokens(trial, pictures[kind])
        in_picture = given - model.input_tokens(trial, None)
        looping = pending.run.settings["protocol"] == "tools"
        aloud = _ALOUD if looping or _ASKS_FOR_STEPS.search(trial.prompt) else 0
        totals.update(input=given, images=in_picture, output=min(model.max_tokens, _ANSWER + aloud + hidden))
        if looping:  # the second call sends it all again, with the thought
            totals.update(input=given + aloud, images=in_picture)
    heading = (
        f"Dry run of {model.name}: {len(plan.items):,} trials, "
        f"{plan.summary.already_stored:,} already stored, {totals['trials']:,} to ask. Nothing was called."
    )
    if not isinstance(model, Hosted):
        return f"{heading}\nIt runs on this machine: no tokens are billed, and it costs $0."
    warnings = [model.retirement(), model.service.hint, *hosted_runs.warnings(plan)]
    return "\n".join(filter(None, [heading, *_bill(model, totals, plan), *warnings]))


def _bill(model: Hosted, totals: Counter[str], plan: Plan) -> list[str]:
    cost = "unknown. Give dollars per million tokens with --price INPUT,OUTPUT"
    if model.price:
        cost = f"${model.price.of(totals['input'], totals['output']):,.2f}"
    lines = [
        f"Estimated tokens: {totals['input']:,} input ({totals['images']:,} of them for images), "
        f"{totals['output']:,} output.",
        f"Estimated cost: {cost}.",
        f"This assumes two calls a trial in the think/submit loop, {_ALOUD} tokens of thinking aloud, and "
        f"{_HIDDEN:,} of hidden reasoning for OpenAI's reasoning models. --max-cost is a hard cap.",
    ]
    if plan.summary.cost and totals["trials"]:
        projected = plan.summary.cost / plan.summary.replies * totals["trials"]
        lines.append(f"At the rate of the replies already stored, it would be ${projected:,.2f}.")
    return lines

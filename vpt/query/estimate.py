"""What a run would cost, worked out without calling anything."""

import re
from collections import Counter
from collections.abc import Sequence

from vpt import tasks
from vpt.query import catalogue
from vpt.query.hosted import Hosted
from vpt.query.plan import Plan, TrialOrId
from vpt.results.store import Pending

# Assumed output tokens: a bare answer, a spell of thinking aloud, and a reasoning model's hidden thoughts.
_ANSWER, _ALOUD, _HIDDEN = 15, 150, 1500
_ASKS_FOR_STEPS = re.compile(r"step[ -]by[ -]step|step at a time", re.IGNORECASE)


def estimate(plan: Plan, missing: Sequence[TrialOrId]) -> str:
    model, totals = plan.model, Counter[str]()
    pictures: dict[tuple[str, str, str], bytes | None] = {}
    for pending in filter(None, map(plan.start, missing)):
        totals["trials"] += 1
        if isinstance(model, Hosted):
            trial = pending.trial
            kind = (trial.task, trial.set, trial.question)
            if trial.picture_file or kind not in pictures:  # ours are all one size, so one of each is drawn
                pictures[kind] = tasks.picture(trial)
            totals += _tokens(model, pending, pictures[kind])
    heading = (
        f"Dry run of {model.name}: {len(plan.items):,} trials, "
        f"{plan.already_stored:,} already stored, {totals['trials']:,} to ask. Nothing was called."
    )
    if not isinstance(model, Hosted):
        return f"{heading}\nIt runs on this machine: no tokens are billed, and it costs $0."
    cost = "unknown. Give dollars per million tokens with --price INPUT,OUTPUT"
    if model.price:
        cost = f"${model.price.of(totals['input'], totals['output']):,.2f}"
    lines = [
        heading,
        f"Estimated tokens: {totals['input']:,} input ({totals['images']:,} of them for images), "
        f"{totals['output']:,} output.",
        f"Estimated cost: {cost}.",
        f"This assumes two calls a trial in the think/submit loop, {_ALOUD} tokens of thinking aloud, and "
        f"{_HIDDEN:,} of hidden reasoning for OpenAI's reasoning models. --max-cost is a hard cap.",
    ]
    if totals["trials"] and (paid := [cost for cost in plan.costs(plan.items).values() if cost]):
        projected = sum(paid) / len(paid) * totals["trials"]
        lines.append(f"At the rate of the replies already stored, it would be ${projected:,.2f}.")
    return "\n".join(filter(None, [*lines, model.retirement(), model.service.hint]))


def _tokens(model: Hosted, pending: Pending, picture: bytes | None) -> Counter[str]:
    run, trial = pending.run, pending.trial
    given = model.input_tokens(run, trial, picture)
    in_picture = given - model.input_tokens(run, trial, None)
    looping = run.options["protocol"] == "tools"
    aloud = _ALOUD if looping or _ASKS_FOR_STEPS.search(trial.prompt) else 0
    written = min(model.max_tokens, _ANSWER + aloud + _HIDDEN * catalogue.reasons(model.name))
    tokens = Counter(input=given, images=in_picture, output=written)
    if looping:  # the second call sends it all again, with the thought
        tokens.update(input=given + aloud, images=in_picture)
    return tokens

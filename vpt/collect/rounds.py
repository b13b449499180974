"""Asking a plan in rounds, each chosen from the replies so far. What chooses them is passed in from above."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from vpt import tasks
from vpt.collect.estimate import estimate
from vpt.collect.plan import Plan
from vpt.errors import VptError
from vpt.query.hosted import Hosted
from vpt.results.reply import Reply
from vpt.results.scoring import score
from vpt.results.store import Result, Store
from vpt.tasks.trial import TrialId

Ask = Callable[[list[TrialId]], list[str | None]]
MOST_FAILED = 0.25  # the share of a round's calls that may fail without stopping the run
AT_MOST = (
    "That is the most that the adaptive preset can ask, with every trial priced as its task's dearest. It "
    "stops once the findings are settled, often within a few hundred, and asks nothing that is stored."
)


class Rounds(NamedTuple):
    """A preset whose trials depend on the replies."""

    at_most: Callable[..., list[TrialId]]  # takes the arguments of `tasks.select`, but for the preset
    follow: Callable[[Sequence[TrialId], Ask], None]  # given those trials
    conclude: Callable[[list[Result]], str]


def refuse(**flags: object) -> None:
    """Flags that need the trials to be known beforehand."""
    reasons = {
        "batch": "a batch can take a day, and each round must wait for the last",
        "write_requests": "the requests of a round are not known until the last is answered",
        "shard": "each round depends on all the replies so far, so the work cannot be divided",
        "stimuli": "it chooses among vpt's own trials, and a folder's are fixed",
    }
    for name, value in flags.items():
        if value:
            flag = f"--{name.replace('_', '-')}"
            raise VptError(
                f"--preset adaptive cannot be used with {flag}: {reasons[name]}. Leave out one of them; "
                "--preset screen is a fixed set of trials that gives the same verdict."
            )


def price_as_dearest(plan: Plan) -> None:
    """Makes the plan cost as much as the rounds can, by asking only each task's dearest question."""
    model, keys = plan.model, cast(Sequence[TrialId], plan.items)
    if not isinstance(model, Hosted):
        return

    def tokens(key: TrialId) -> int:
        trial = plan.trial(key)
        return model.input_tokens(trial, tasks.picture(trial))

    examples = {(key.task, key.set, key.question): key for key in keys}
    dearest = {key.task: key for key in sorted(examples.values(), key=tokens)}
    plan.items = [dearest[key.task]._replace(number=number) for number, key in enumerate(keys)]


def estimate_rounds(rounds: Rounds, plan: Plan, store: Store | None) -> str:
    """A dry run: the most that is left to ask, once the stored rounds are retraced."""
    stored, is_settled = _retrace(rounds, plan, store) if store else (Counter[str](), False)
    plan.summary.already_stored = stored.total()
    if is_settled:
        plan.items = plan.items[: stored.total()]
        return f"{estimate(plan, [], None)}\nThe stored replies settle the findings."
    price_as_dearest(plan)
    left = []
    for task in {key.task for key in plan.items}:
        own = [key for key in plan.items if key.task == task]
        left += own[stored[task] :]
    return f"{estimate(plan, left, None)}\n{AT_MOST}"


def _retrace(rounds: Rounds, plan: Plan, store: Store) -> tuple[Counter[str], bool]:
    """How many stored replies of each task the rounds use, and whether they need no others."""
    stored: Counter[str] = Counter()
    is_settled = True

    def kept(key: TrialId) -> Reply | None:
        reply = store.reply(plan.run_of(key), plan.trial(key))
        is_cut_short = reply and reply.text is not None and plan.worth_asking(reply)
        return None if is_cut_short else reply

    def recall(keys: list[TrialId]) -> list[str | None]:
        nonlocal is_settled
        replies = [kept(key) for key in keys]
        stored.update(key.task for key in _with_text(keys, replies))
        is_settled = _is_over(replies)
        if not is_settled:
            return [None] * len(keys)
        return [_answer(plan, key, reply) for key, reply in zip(keys, replies, strict=True)]

    rounds.follow(cast(list[TrialId], plan.items), recall)
    return stored, is_settled


def ask_in_rounds(rounds: Rounds, plan: Plan, store: Store, ask_missing: Callable[[], None]) -> None:
    """The plan's items start as the most that may be asked, and become those that were.

    A run that is resumed must retrace its rounds. So where a round went on without a few failed calls, those
    trials are not asked again.
    """
    bound = cast(list[TrialId], list(plan.items))
    runs = {(plan.run_of(key).id, key.task) for key in bound}
    answered: list[TrialId] = []
    already_stored = passed_over = 0
    is_stuck = False

    def stored(keys: Sequence[TrialId]) -> list[Reply | None]:
        return [store.reply(plan.run_of(key), plan.trial(key)) for key in keys]

    def ask(keys: list[TrialId]) -> list[str | None]:
        nonlocal already_stored, passed_over, is_stuck
        before = stored(keys)
        already_stored += len(_with_text(keys, before))
        plan.items = [*answered, *(_with_text(keys, before) if _is_over(before) else keys)]
        ask_missing()
        after = stored(keys)
        if is_stuck := not _is_over(after):
            return [None] * len(keys)
        answered.extend(_with_text(keys, after))
        passed_over += len(keys) - len(_with_text(keys, after))
        return [_answer(plan, key, reply) for key, reply in zip(keys, after, strict=True)]

    try:
        rounds.follow(bound, ask)
        if not is_stuck:
            notes, plan.items = plan.summary.notes, answered
            plan.missing(store)  # which counts them afresh
            plan.summary.notes = notes
            if passed_over:
                notes.append(f"{passed_over:,} calls failed, and other trials were asked in their place.")
            own = [result for result in store.results() if (result.run.id, result.trial.task) in runs]
            plan.summary.verdict = rounds.conclude(own)
    finally:
        plan.summary.already_stored = already_stored


def _with_text(keys: Sequence[TrialId], replies: Sequence[Reply | None]) -> list[TrialId]:
    return [key for key, reply in zip(keys, replies, strict=True) if reply and reply.text is not None]


def _is_over(replies: Sequence[Reply | None]) -> bool:
    """Whether every trial of a round was tried, and few failed."""
    tried = [reply for reply in replies if reply]
    return len(tried) == len(replies) and sum(one.text is None for one in tried) <= MOST_FAILED * len(tried)


def _answer(plan: Plan, key: TrialId, reply: Reply | None) -> str | None:
    """The bare option, since how a reply is read also depends on how it ended. Empty if it names none."""
    if reply is None or reply.text is None:
        return None
    trial = plan.trial(key)
    return score(reply, trial.options, prompt=trial.prompt)[0] or ""

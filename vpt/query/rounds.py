"""The `adaptive` preset: asks a plan in rounds, each chosen from the replies so far."""

from collections import Counter
from collections.abc import Sequence
from typing import cast

from vpt import tasks
from vpt.analysis.diagnosis.adaptive import follow
from vpt.analysis.diagnosis.verdicts import diagnose
from vpt.errors import VptError
from vpt.query.estimate import estimate
from vpt.query.hosted import Hosted
from vpt.query.plan import Plan
from vpt.query.workers import Workers
from vpt.results.scoring import score
from vpt.results.table import results_table
from vpt.tasks.trial import TrialId

MOST_FAILED = 0.25  # the share of a round's calls that may fail without stopping the run
AT_MOST = (
    "That is the most that the adaptive preset can ask, with every trial priced as its task's dearest. It "
    "stops once the findings are settled, often within a few hundred, and asks nothing that is stored."
)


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
    unsettled = "The findings are not settled. `vpt diagnose` gives the verdict so far."
    plan.notes.append(unsettled)  # now, so that an interrupted run says it too
    if not _follow(plan, workers):
        return ""
    plan.notes.remove(unsettled)
    asked = {(run.id, run.task) for run in plan.runs.values()}
    stored = plan.store.results({run_id for run_id, _ in asked})
    return str(diagnose(results_table(one for one in stored if (one.run.id, one.run.task) in asked)))


def estimate_rounds(plan: Plan) -> str:
    """A dry run: the most that is left to ask, once the stored rounds are retraced."""
    bound, model = cast(list[TrialId], plan.items), plan.model
    is_settled = _follow(plan, None)
    stored = Counter(key.task for key in plan.items if _answer(plan, key) is not None)
    plan.already_stored = stored.total()
    if is_settled:
        return f"{estimate(plan, [])}\nThe stored replies settle the findings."

    def tokens(key: TrialId) -> int:
        trial = plan.trial(key)
        return (
            model.input_tokens(plan.run_of(key), trial, tasks.picture(trial))
            if isinstance(model, Hosted)
            else 0
        )

    examples = {(key.task, key.set, key.question): key for key in bound}
    dearest = {key.task: key for key in sorted(examples.values(), key=tokens)}
    left = Counter(key.task for key in bound) - stored
    plan.items = bound
    unasked = [dearest[task]._replace(number=10**6 + n) for task, count in left.items() for n in range(count)]
    return f"{estimate(plan, unasked)}\n{AT_MOST}"


def _follow(plan: Plan, workers: Workers | None) -> bool:
    """Retraces the stored rounds, and asks further ones if given workers. Says whether they came to an end.

    A resumed run must choose the same rounds. So where one went on without a few failed calls, those trials
    are not asked again.
    """
    bound, answered = cast(list[TrialId], plan.items), list[TrialId]()
    is_stuck, passed_over = False, 0

    def with_replies(keys: Sequence[TrialId]) -> list[TrialId]:
        return [key for key in keys if _answer(plan, key) is not None]

    def is_over(keys: Sequence[TrialId]) -> bool:
        return all(map(plan.reply, keys)) and len(with_replies(keys)) >= (1 - MOST_FAILED) * len(keys)

    def ask(keys: list[TrialId]) -> list[str | None]:
        nonlocal is_stuck, passed_over
        wanted = with_replies(keys) if is_over(keys) else keys
        plan.items = [*answered, *wanted]
        if workers:
            workers.ask(wanted)
        if is_stuck := not is_over(keys) or (not workers and bool(plan.missing(wanted))):
            return [None] * len(keys)
        answered.extend(with_replies(keys))
        plan.items, passed_over = list(answered), passed_over + len(keys) - len(with_replies(keys))
        return [_answer(plan, key) for key in keys]

    follow(bound, ask)
    if passed_over:
        plan.notes.append(f"{passed_over:,} calls failed, and other trials were asked in their place.")
    return not is_stuck


def _answer(plan: Plan, key: TrialId | tasks.Trial) -> str | None:
    """The bare option, since how a reply is read also depends on how it ended. Empty if it names none."""
    reply, trial = plan.reply(key), plan.trial(key)
    if reply is None or reply.text is None:
        return None
    return score(reply, trial.options, prompt=trial.prompt)[0] or ""

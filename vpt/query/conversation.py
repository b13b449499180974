"""Takes one trial through its calls to a hosted model: retried, checked, and paid for only once."""

import asyncio
import random
import time
from collections.abc import Sequence

from vpt import tasks
from vpt.answers.tool_markup import without_thought
from vpt.errors import VptError
from vpt.query import openai_format
from vpt.query.budget import Budget
from vpt.query.faults import Blocked, Oversized, Rejected, RetryableError, TimedOut, rejected
from vpt.query.hosted import Hosted
from vpt.query.openai_format import Json, Turn, cost_of, in_use
from vpt.query.options import SAMPLING
from vpt.query.picture_check import PictureCheck
from vpt.query.tool_loop import AMPLE_TOKENS, Step, dropped, overruns, step
from vpt.results.reply import Reply
from vpt.results.store import Pending, Store
from vpt.tasks.trial import Trial

ATTEMPTS = 8
FIRST_WAIT, LONGEST_WAIT = 0.25, 8.0  # seconds between attempts, doubling
_PARSER_ADVICE = (
    "The server left the model's tool calls as text. No thought was scored, but the loop is not quite the "
    "paper's. Start the server with this model's --tool-call-parser, or use --protocol direct."
)


class Conversations:
    """What the trials of one command share."""

    def __init__(self, model: Hosted, store: Store, budget: Budget, notes: list[str]) -> None:
        self._model, self._store, self._budget, self._notes = model, store, budget, notes
        self._picture_check = PictureCheck()
        self._thinks_long = False  # once one thought has needed more room, the others are given it at once

    async def ask(self, pending: Pending) -> Reply:
        """Goes on from the pending trial's turns, and stores each new one."""
        picture = tasks.picture(pending.trial)
        for turn in pending.turns:
            if turn.get("cost") is None and turn.get("usage"):  # asked before the price was given
                turn["cost"] = cost_of(turn, self._model.price, 0)
        while True:
            self._thinks_long |= self._model.may_raise_limit and pending.max_tokens == AMPLE_TOKENS
            pending = pending._replace(max_tokens=AMPLE_TOKENS) if self._thinks_long else pending
            try:
                pending, reply, stop = await self._next_step(pending, picture)
            except (RetryableError, Rejected, Oversized) as fault:
                if isinstance(fault, Rejected):
                    self._stop_if_lasting(fault, pending)
                    if in_use(pending.turns):  # it may object to the model's own turn, so start afresh
                        self._store.keep_pending(pending._replace(turns=dropped(pending.turns)))
                return Reply(None, ending="error", error=str(fault))
            if reply is None or reply.text is None:
                self._store.keep_pending(pending)
            if stop:
                raise stop
            if reply:
                self._budget.count_finished(sum(turn["cost"] or 0 for turn in in_use(pending.turns)[:-1]))
                return reply

    async def _next_step(self, pending: Pending, picture: bytes | None) -> Step:
        model, checks = self._model, list[Turn]()

        async def check(
            trial: Trial, shown: bytes | None, turns: Sequence[Turn] | None, limit: int | None
        ) -> Turn:
            asked = pending._replace(trial=trial, max_tokens=limit or pending.max_tokens)
            checks.append(await self._send(asked, shown, turns, is_check=True))
            return checks[-1]

        turn = await self._send(pending, picture, pending.turns)
        self._note_faults(pending, turn)
        try:
            if picture and model.service.address:  # OpenAI rejects a picture that it cannot take
                turns = [*in_use(pending.turns), turn]
                await self._picture_check.require_seen(pending.trial, turns, check, model.may_trim)
        except BaseException:
            self._store.keep_pending(pending._replace(turns=[*pending.turns, *dropped([*checks, turn])]))
            raise
        pending = pending._replace(turns=[*pending.turns, *dropped(checks)])
        may_trim = model.may_trim and model.api == "chat"
        return step(pending, turn, may_trim=may_trim, may_raise_limit=model.may_raise_limit)

    async def _send(
        self, pending: Pending, picture: bytes | None, turns: Sequence[Turn] | None, is_check: bool = False
    ) -> Turn:
        """One turn, tried until its faults pass."""
        model, budget, limit = self._model, self._budget, pending.max_tokens
        tokens = model.input_tokens(pending.run, pending.trial, picture, turns or []) if model.price else 0
        worst_cost, opens_trial = model.worst_cost(tokens, limit), not (is_check or in_use(turns or []))
        attempt = 0
        model.service.connect()  # slow the first time, and a stop meanwhile must still prevent the call
        while True:
            successes = budget.successes
            held = await budget.reserve(worst_cost, opens_trial=opens_trial, is_check=is_check)
            body = model.request(pending.run, pending.trial, picture, turns, limit)
            try:
                return await self._call(pending, body, tokens, held)
            except Rejected as fault:
                if limit == AMPLE_TOKENS and model.may_raise_limit and "token" in str(fault):
                    limit = None  # the server has less room than that, so the thought gets all of it
                elif "max_tokens" in body and "max_completion_tokens" in str(fault) and not attempt:
                    model.chat_limit, attempt = "max_completion_tokens", 1
                else:
                    raise
            except RetryableError as fault:
                # Queueing behind a rate limit is not failing, so long as other calls get through.
                attempt += not fault.rate_limit or budget.successes == successes
                if attempt >= ATTEMPTS:
                    raise
                if fault.rate_limit:  # with no wait given, a minute in all: limits are per minute
                    budget.slow_down(2 * backoff(attempt + 1) if fault.wait is None else fault.wait)
                else:
                    await budget.sleep(fault.wait or backoff(attempt))

    async def _call(self, pending: Pending, body: Json, tokens: int, held: float) -> Turn:
        model, started, cost, success = self._model, time.perf_counter(), 0.0, False
        try:
            response = await model.service.post(openai_format.PATHS[model.api], body)
            turn = openai_format.read_turn(model.api, response)
            turn["cost"], turn["seconds"] = cost_of(turn, model.price, tokens), time.perf_counter() - started
            cost, success = turn["cost"] or 0, True
            return turn
        except (TimedOut, Oversized, asyncio.CancelledError):
            cost = held  # the model may have gone on to its token limit
            raise
        except RetryableError as fault:
            if fault.billable and model.price:
                read, cached, written = fault.usage or (tokens, 0, 0)
                cost = max(self._budget.highest_cost, model.price.of(read, written, cached))
            raise
        except VptError as error:
            self._budget.stop(VptError(f"{error} {model.retirement()}") if "retired" in str(error) else error)
            raise
        finally:
            self._budget.release(held, cost, success=success)
            if cost and not success:
                self._store.add_lost_call(pending, cost)

    def _stop_if_lasting(self, fault: Rejected, pending: Pending) -> None:
        """A rejected setting will be rejected in each of the task's trials, however other tasks fare."""
        named = [name for name in SAMPLING if name in pending.run.options and name in str(fault)]
        if not isinstance(fault, Blocked) and (
            named or "logprob" in str(fault) or not self._budget.successes
        ):
            raise rejected(fault, *named[-1:]) from None

    def _note_faults(self, pending: Pending, turn: Turn) -> None:
        """Tells the user what the server has done that they would not expect."""
        if pending.run.options["protocol"] == "tools" and without_thought(turn["text"]) != turn["text"]:
            self._note(_PARSER_ADVICE)
        # Where the server gives no count: no text runs to ten characters a token for long.
        written = turn["usage"][2] if turn["usage"] else len(turn["text"] + turn["reasoning"]) // 10
        if pending.max_tokens and overruns(written, pending.max_tokens):
            overrun = f"The server ignores the limit of {pending.max_tokens:,} tokens (--max-tokens)"
            self._note(f"{overrun}.")
            if self._budget.max_cost < float("inf"):
                advice = "Raise --max-tokens to the most that it may write, or cap spending at the service."
                self._budget.stop(
                    VptError(f"{overrun}: one call wrote {written:,}. So --max-cost cannot hold. {advice}")
                )

    def _note(self, note: str) -> None:
        if note not in self._notes:
            self._notes.append(note)


def backoff(attempt: int) -> float:
    return min(LONGEST_WAIT, FIRST_WAIT * 2 ** (attempt - 1)) * random.uniform(0.75, 1.25)

"""A model behind OpenAI's API, or behind any server that speaks it."""

import io
import json
import random
import time
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any

from PIL import Image

from vpt import tasks
from vpt.answers.tool_markup import without_thought
from vpt.errors import VptError
from vpt.query import catalogue, context, loop, providers, wire
from vpt.query.faults import Blocked, Passing, Rejected, TimedOut, Withheld
from vpt.query.options import Options
from vpt.query.pace import Pace
from vpt.query.room import AMPLE_TOKENS, needs_room
from vpt.query.service import Service
from vpt.query.wire import Json, Turn
from vpt.results.reply import Reply
from vpt.tasks.prompts import Prompts
from vpt.tasks.trial import Trial

Keep = Callable[[list[Turn]], None]
ATTEMPTS = 8
FIRST_WAIT, LONGEST_WAIT = 0.25, 8.0  # seconds between attempts, doubling
_TOOL_TOKENS = 90  # the two tools' definitions
SAMPLING = ("temperature", "top_p", "reasoning_effort")
_PARSER_ADVICE = (
    "The server left the model's tool calls as text. No thought was scored, but the loop is not quite the "
    "paper's. Start the server with this model's --tool-call-parser, or use --protocol direct."
)
_UNCOUNTED = (
    "The server gives no token counts, so the cost, and any --max-cost, go by the length of the text. "
    "The bill may be far higher."
)


class Hosted:
    source = "measured"

    def __init__(self, name: str, options: Options, prompts: Prompts) -> None:
        self.name, self._options, self._prompts = name, options, prompts
        self.service = Service(options.base_url, options.timeout, name, options.api_key_env)
        self._named_provider, self._served_name = providers.split(name, options.base_url)
        self.requested = catalogue.entry(name).get("checkpoint", self._served_name)
        elsewhere = options.base_url or self._named_provider
        self.api = options.api or ("chat" if elsewhere else "responses")
        self.price = catalogue.price(name, options.price)
        self.max_tokens = options.max_tokens or catalogue.default_max_tokens(name)
        self.is_users_limit = options.max_tokens is not None
        self._thinks_long = False  # once one thought has needed more room, the others are given it at once
        self._picture_check = context.PictureCheck()
        # OpenAI's reasoning models reject max_tokens, and Ollama silently ignores its successor.
        openai_style = catalogue.reasons(name) or catalogue.entry(name) or not elsewhere
        self._chat_limit = "max_completion_tokens" if openai_style else "max_tokens"
        self.seen: dict[str, None] = {}  # what the server has done that the user should know, in order

    def settings(self, task: str) -> dict[str, Any]:
        """Those that are sent. The token limit is not among them: it changes no reply that fits within it."""
        settings = self.given_settings(task)
        extra = settings.pop("extra_body", {})
        unsent = [name for name in SAMPLING if name in extra and extra[name] is None]
        settings |= dict.fromkeys([*unsent, *(self._named_provider.rejects if self._named_provider else ())])
        extra = {name: value for name, value in extra.items() if name not in unsent}
        return _given(settings | {"extra_body": extra or None})

    def given_settings(self, task: str) -> dict[str, Any]:
        """The paper's and the user's, whether or not they are sent."""
        options, known = self._options, catalogue.entry(self.name)
        thinking = catalogue.reasons(self.name) and options.reasoning_effort != "none"
        chosen = {
            "checkpoint": known.get("checkpoint"),
            "api": self.api,
            "protocol": options.protocol or tasks.declared(task).protocol,
            "server": options.server_name,
            "base_url": None if options.server_name else self.service.address,
            "temperature": None if options.temperature is None else float(options.temperature),
            "reasoning_effort": options.reasoning_effort,
            "extra_body": options.extra_body or None,
        }
        paper = known.get("settings", {}) | ({} if thinking else dict(tasks.declared(task).sampling))
        return paper | _given(chosen)

    def warnings(self, task: str) -> list[str]:
        """What is known, before any call, to differ from what was asked for."""
        settings, given, provider = self.settings(task), self.given_settings(task), self._named_provider
        warnings = (
            providers.ignored(self.name, self.service.provider, settings) if self.service.address else []
        )
        for name in provider.rejects if provider else ():
            if provider and name in given and name not in settings:
                warnings.append(
                    f"{provider.title} rejects {name}, so the {task} task is asked without its paper's "
                    f"{name} of {given[name]}."
                )
        return warnings

    def request(
        self, trial: Trial, picture: bytes | None, turns: Sequence[Turn] | None, max_tokens: int | None
    ) -> Json:
        """`turns` None asks a plain question, whatever the protocol."""
        settings = self.settings(trial.task)
        protocol = "direct" if turns is None else settings["protocol"]
        body: Json = {
            "model": self.requested,
            **wire.conversation(self.api, protocol, trial, picture, turns or [], self._prompts),
            "temperature": settings.get("temperature"),
            "top_p": settings.get("top_p"),
        }
        effort = settings.get("reasoning_effort")
        if self.api == "chat":
            body |= {self._chat_limit: max_tokens, "reasoning_effort": effort}
        else:
            body |= {"max_output_tokens": max_tokens, "reasoning": effort and {"effort": effort}}
            if catalogue.reasons(self.name):  # so that the loop works for accounts that retain no data
                body["include"] = ["reasoning.encrypted_content"]
        for name, value in settings.get("extra_body", {}).items():
            nested = isinstance(value, dict) and isinstance(body.get(name), dict)
            body[name] = body[name] | value if nested else value
        return _given(body)

    def input_tokens(self, trial: Trial, picture: bytes | None, turns: Sequence[Turn] = ()) -> int:
        """An estimate, at four characters a token."""
        tokens = (len(trial.system) + len(trial.prompt)) / 4 + 10
        if self.settings(trial.task)["protocol"] == "tools":
            tokens += len(self._prompts["loop.system"]) / 4 + _TOOL_TOKENS
        if picture:
            tokens += catalogue.image_tokens(self.name, *Image.open(io.BytesIO(picture)).size)
        for turn in wire.in_use(turns):
            tokens += 30 + (turn["usage"][2] if turn["usage"] else len(json.dumps(turn["items"])) / 4)
        return int(tokens)

    def worst_cost(self, input_tokens: int, max_tokens: int | None) -> float:
        """The most that a call can cost: tables and symbols take up to twice the tokens that prose does."""
        return self.price.of(2 * input_tokens, max_tokens or self.max_tokens) if self.price else 0

    def ask(
        self,
        trial: Trial,
        pace: Pace | None = None,
        turns: Sequence[Turn] = (),
        keep: Keep = lambda turns: None,
        max_tokens: int | None = None,
    ) -> Reply:
        """Goes on from `turns`, and hands them to `keep` as they grow, so that no call is paid for twice."""
        pace, picture, turns = pace or Pace(), tasks.picture(trial), list(turns)
        protocol = self.settings(trial.task)["protocol"]
        for turn in turns:
            if turn.get("cost") is None:  # asked before the price was given
                turn["cost"] = loop.cost_of(turn, self.price, 0)
        limit = AMPLE_TOKENS if self._thinks_long else max_tokens or self.max_tokens
        while True:
            try:
                turns.append(self._persist(trial, picture, turns, pace, limit))
                self._require_picture(trial, picture, turns, pace, keep)
            except (Passing, Rejected, Withheld) as fault:
                if isinstance(fault, Rejected):
                    self._stop_if_lasting(fault, trial, pace)
                    if turns:  # the model's own turn may be what the service objects to, so start afresh
                        keep(loop.dropped(turns))
                return Reply(None, ending="error", error=str(fault))
            except VptError as error:
                if "retired" in str(error) and (date_given := self.retirement()):
                    raise VptError(f"{error} {date_given}") from None
                raise
            self._check_limit(turns[-1], pace, limit)
            if turns[-1]["cost"] and not turns[-1]["usage"]:
                self.seen[_UNCOUNTED] = None
            if protocol == "tools" and without_thought(turns[-1]["text"]) != turns[-1]["text"]:
                self.seen[_PARSER_ADVICE] = None
            reply = loop.conclude(trial, protocol, turns, limit)
            if reply and not self.is_users_limit and needs_room(reply):
                turns[-1:], limit, self._thinks_long = loop.dropped(turns[-1:]), AMPLE_TOKENS, True
            elif reply:
                pace.learn(sum(turn["cost"] or 0 for turn in wire.in_use(turns)[:-1]))
                if failure := loop.withheld(reply, turns):
                    keep(loop.dropped(turns))
                return failure or reply
            keep(turns)

    def _stop_if_lasting(self, fault: Rejected, trial: Trial, pace: Pace) -> None:
        """A rejected setting will be rejected in each of the task's trials, however other tasks fare."""
        if isinstance(fault, Blocked):
            return
        sent = self.request(trial, None, [], None)
        named = [name for name in SAMPLING if name in sent and name in str(fault)]
        if named or not pace.successes:
            raise rejected(fault, *named[-1:]) from None

    def _check_limit(self, turn: Turn, pace: Pace, limit: int) -> None:
        # Where the server gives no count: no text runs to ten characters a token for long.
        written = turn["usage"][2] if turn["usage"] else len(turn["text"] + turn["reasoning"]) // 10
        if not loop.overruns(written, limit):
            return
        overrun = f"The server ignores the limit of {limit:,} tokens (--max-tokens)"
        self.seen[f"{overrun}."] = None
        if pace.is_capped:
            pace.stop(
                VptError(
                    f"{overrun}: one call wrote {written:,}. So --max-cost cannot hold, and any call in "
                    "flight may have overrun too. Raise --max-tokens to the most that the server may write, "
                    "or cap spending at the service instead."
                )
            )

    def _require_picture(
        self, trial: Trial, picture: bytes | None, turns: list[Turn], pace: Pace, keep: Keep
    ) -> None:
        """Drops the last turn unless it saw the picture. The bills of any checking calls join `turns`."""
        if not self.service.address:
            return  # OpenAI rejects what it cannot take

        def send(asked: Trial, shown: bytes | None, before: Sequence[Turn] | None, limit: int | None) -> Turn:
            turn = self._persist(asked, shown, before, pace, limit or self.max_tokens, is_check=True)
            turns[-1:-1] = loop.dropped([turn])
            return turn

        # The large services reject what does not fit, and OpenRouter's counts vary with its back ends.
        provider, so_far = self.service.provider, wire.in_use(turns)
        may_trim = provider is None or provider.trims
        try:
            if may_trim and self.api == "chat":
                context.require_whole(so_far, provider is not None or so_far[-1].get("ollama", False))
            if picture:
                self._picture_check.require_seen(trial, so_far, send, may_trim)
        except Exception:
            turns[-1:] = loop.dropped(turns[-1:])
            keep(turns)
            raise

    def retirement(self) -> str:
        retires = catalogue.entry(self.name).get("retires")
        return f"OpenAI retired {self.name} on {retires}." if retires and retires <= date.today() else ""

    def _persist(
        self,
        trial: Trial,
        picture: bytes | None,
        turns: Sequence[Turn] | None,
        pace: Pace,
        limit: int,
        is_check: bool = False,
    ) -> Turn:
        """One turn, tried until its faults pass."""
        tokens = self.input_tokens(trial, picture, turns or []) if self.price else 0
        attempt, successes = 0, pace.successes
        sent_limit: int | None = limit
        while True:
            body = self.request(trial, picture, turns, sent_limit)
            try:
                opening = not (is_check or wire.in_use(turns or []))
                held = pace.start(self.worst_cost(tokens, limit), opening, is_check)
                return self._call(body, tokens, pace, held, trial)
            except Rejected as fault:
                if sent_limit == AMPLE_TOKENS and not self.is_users_limit and "token" in str(fault):
                    sent_limit = None  # the server has less room than that, so the thought gets all of it
                    continue
                if "max_tokens" not in body or "max_completion_tokens" not in str(fault) or attempt:
                    raise
                self._chat_limit, attempt = "max_completion_tokens", 1
            except Passing as fault:
                # Queueing behind a rate limit is not failing, so long as other calls get through.
                if not fault.rate_limit or pace.successes == successes:
                    attempt += 1
                successes = pace.successes
                if attempt >= ATTEMPTS:
                    raise
                if not fault.rate_limit:
                    pace.sleep(fault.wait or backoff(attempt))
                elif fault.wait is None:
                    pace.slow_down(backoff(attempt + 1) * 2)  # a minute in all: limits are per minute

    def _call(self, body: Json, tokens: int, pace: Pace, held: float, trial: Trial) -> Turn:
        pace.in_flight[trial.trial_id] = held
        started, cost, success = time.perf_counter(), 0.0, False
        try:
            turn = wire.read_turn(self.api, self.service.post(wire.PATHS[self.api], body))
            turn["cost"] = loop.cost_of(turn, self.price, tokens)
            turn["seconds"] = time.perf_counter() - started
            cost, success = turn["cost"] or 0, True
            return turn
        except Passing as fault:
            if fault.rate_limit and fault.wait is not None:
                pace.slow_down(fault.wait)  # before this call's place is given up
            if fault.billable and self.price:
                read, cached, written = fault.usage or (tokens, 0, 0)
                likely = max(pace.dearest, self.price.of(read, written, cached))
                cost = held if isinstance(fault, TimedOut) else likely
            raise
        except Withheld:
            cost = held
            raise
        except VptError:
            pace.stop()
            raise
        finally:
            del pace.in_flight[trial.trial_id]
            pace.finish(held, cost, success=success)


def backoff(attempt: int) -> float:
    return min(LONGEST_WAIT, FIRST_WAIT * 2 ** (attempt - 1)) * random.uniform(0.75, 1.25)


def rejected(fault: Exception, setting: str = "NAME") -> VptError:
    if isinstance(fault, Blocked):
        return VptError(f"{fault}. Nothing was scored. Run again later, and it is asked again.")
    return VptError(
        f"The service rejected the request ({fault}). Change the setting that it names; "
        f"""--extra-body '{{"{setting}": null}}' leaves it out."""
    )


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}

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
from vpt.errors import VptError
from vpt.query import catalogue, loop, wire
from vpt.query.faults import Passing, Refused, Rejected, TimedOut
from vpt.query.options import Options
from vpt.query.pace import Pace
from vpt.query.reply import Reply
from vpt.query.service import Service
from vpt.query.wire import Json, Turn
from vpt.tasks.prompts import Prompts
from vpt.tasks.trial import Trial

ATTEMPTS = 8
FIRST_WAIT, LONGEST_WAIT = 0.25, 8.0  # seconds between attempts, doubling
_TOOL_TOKENS = 90  # the two tools' definitions


class Hosted:
    source = "measured"

    def __init__(self, name: str, options: Options, prompts: Prompts) -> None:
        self.name, self._options, self._prompts = name, options, prompts
        self.service = Service(options.base_url, options.timeout)
        self.api = options.api or ("chat" if options.base_url else "responses")
        self.price = catalogue.price(name, options.price)
        self.max_tokens = options.max_tokens or catalogue.default_max_tokens(name)
        # OpenAI's reasoning models reject max_tokens, and Ollama silently ignores its successor.
        openai_style = catalogue.reasons(name) or catalogue.entry(name) or not options.base_url
        self._chat_limit = "max_completion_tokens" if openai_style else "max_tokens"

    def settings(self, task: str) -> dict[str, Any]:
        """The token limit is not among them: it changes no reply that fits within it."""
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

    def request(self, trial: Trial, picture: bytes | None, turns: Sequence[Turn]) -> Json:
        settings = self.settings(trial.task)
        body: Json = {
            "model": settings.get("checkpoint", self.name),
            **wire.conversation(self.api, settings["protocol"], trial, picture, turns, self._prompts),
            "temperature": settings.get("temperature"),
            "top_p": settings.get("top_p"),
        }
        effort = settings.get("reasoning_effort")
        if self.api == "chat":
            body |= {self._chat_limit: self.max_tokens, "reasoning_effort": effort}
        else:
            body |= {"max_output_tokens": self.max_tokens, "reasoning": effort and {"effort": effort}}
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
        for turn in turns:
            tokens += 30 + (turn["usage"][2] if turn["usage"] else len(json.dumps(turn["items"])) / 4)
        return int(tokens)

    def worst_cost(self, input_tokens: int) -> float:
        """The most that a call can cost: tables and symbols take up to twice the tokens that prose does."""
        return self.price.of(2 * input_tokens, self.max_tokens) if self.price else 0

    def ask(
        self,
        trial: Trial,
        pace: Pace | None = None,
        turns: Sequence[Turn] = (),
        keep: Callable[[list[Turn]], None] = lambda turns: None,
    ) -> Reply:
        """Goes on from `turns`, and hands them to `keep` as they grow, so that no call is paid for twice."""
        pace, picture, turns = pace or Pace(), tasks.picture(trial), list(turns)
        protocol = self.settings(trial.task)["protocol"]
        while True:
            try:
                turns.append(self._persist(trial, picture, turns, pace))
            except (Passing, Rejected) as fault:
                if isinstance(fault, Rejected) and not pace.successes:
                    raise rejected(fault) from None
                if isinstance(fault, Rejected) and turns:
                    keep([])  # the model's own turn may be what the service objects to, so start afresh
                return Reply(None, ending="error", error=str(fault))
            except VptError as error:
                if "retired" in str(error) and (date_given := self.retirement()):
                    raise VptError(f"{error} {date_given}") from None
                raise
            if reply := loop.conclude(trial, protocol, turns, self.max_tokens):
                return reply
            keep(turns)

    def retirement(self) -> str:
        retires = catalogue.entry(self.name).get("retires")
        return f"OpenAI retired {self.name} on {retires}." if retires and retires <= date.today() else ""

    def _persist(self, trial: Trial, picture: bytes | None, turns: Sequence[Turn], pace: Pace) -> Turn:
        """One turn, tried until its faults pass."""
        tokens = self.input_tokens(trial, picture, turns) if self.price else 0
        attempt, successes = 0, pace.successes
        while True:
            body = self.request(trial, picture, turns)
            try:
                return self._call(body, tokens, pace)
            except Rejected as fault:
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

    def _call(self, body: Json, tokens: int, pace: Pace) -> Turn:
        held = pace.start(self.worst_cost(tokens))
        started, cost, success = time.perf_counter(), 0.0, False
        try:
            try:
                turn = wire.read_turn(self.api, self.service.post(wire.PATHS[self.api], body))
            except Refused as refusal:
                turn = loop.refusal(str(refusal))
            turn["cost"] = loop.cost_of(turn, self.price, tokens)
            turn["seconds"] = time.perf_counter() - started
            cost, success = turn["cost"] or 0, True
            return turn
        except Passing as fault:
            if fault.rate_limit and fault.wait is not None:
                pace.slow_down(fault.wait)  # before this call's place is given up
            if fault.billable and self.price:
                cost = held if isinstance(fault, TimedOut) else max(pace.dearest, self.price.of(tokens, 0))
            raise
        except VptError:
            pace.stop()
            raise
        finally:
            pace.finish(held, cost, success=success)


def backoff(attempt: int) -> float:
    return min(LONGEST_WAIT, FIRST_WAIT * 2 ** (attempt - 1)) * random.uniform(0.75, 1.25)


def rejected(fault: Exception) -> VptError:
    return VptError(
        f"The service rejected the request ({fault}). Change the setting that it names; "
        """--extra-body '{"NAME": null}' leaves one out."""
    )


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}

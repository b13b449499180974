"""A model behind OpenAI's API, or behind any server that speaks it: its settings, requests and prices."""

import io
import json
from collections.abc import Sequence
from datetime import date
from typing import Any

from PIL import Image

from vpt import tasks
from vpt.query import catalogue, logprobs, openai_format, providers
from vpt.query.openai_format import Json, Turn
from vpt.query.options import SAMPLING, Options
from vpt.query.service import Service
from vpt.results.run import Run
from vpt.tasks.prompts import Prompts
from vpt.tasks.trial import Trial

_TOOL_TOKENS = 90  # the two tools' definitions


class Hosted:
    source = "measured"
    code = ""

    def __init__(self, name: str, options: Options, prompts: Prompts) -> None:
        self.name, self._options, self._prompts = name, options, prompts
        self.service = Service(options.base_url, options.timeout, name, options.api_key_env)
        self._named_provider, served_name = providers.split(name, options.base_url)
        self.requested = catalogue.entry(name).get("checkpoint", served_name)
        elsewhere = options.base_url or self._named_provider
        is_scored = options.protocol == "likelihood"
        self.api = options.api or ("chat" if elsewhere or is_scored else "responses")
        self.price = catalogue.price(name, options.price)
        self.max_tokens = options.max_tokens or (
            logprobs.MAX_TOKENS if is_scored else catalogue.default_max_tokens(name)
        )
        self.may_raise_limit = options.max_tokens is None and not is_scored
        # OpenAI's reasoning models reject max_tokens, and Ollama silently ignores its successor.
        openai_style = catalogue.reasons(name) or catalogue.entry(name) or not elsewhere
        self.chat_limit = "max_completion_tokens" if openai_style else "max_tokens"
        # The large services reject what does not fit, and OpenRouter's counts vary with its back ends.
        provider = self.service.provider
        self.may_trim = bool(self.service.address) and (provider is None or provider.trims)

    def settings(self, task: str) -> dict[str, Any]:
        """Those that are sent. The token limit is not among them: it changes no reply that fits within it."""
        options, known = self._options, catalogue.entry(self.name)
        thinking = catalogue.reasons(self.name) and options.reasoning_effort != "none"
        paper = known.get("settings", {}) | ({} if thinking else dict(tasks.declared(task).sampling))
        if options.protocol == "likelihood":  # nothing is sampled
            paper = {name: value for name, value in paper.items() if name not in ("temperature", "top_p")}
        extra = dict(options.extra_body or {})
        unsent = [name for name in SAMPLING if name in extra and extra[name] is None]
        chosen = {
            "checkpoint": known.get("checkpoint"),
            "api": self.api,
            "protocol": options.protocol or tasks.declared(task).protocol,
            "server": options.server_name,
            "base_url": None if options.server_name else self.service.address,
            "temperature": None if options.temperature is None else float(options.temperature),
            "reasoning_effort": options.reasoning_effort,
            "extra_body": {name: value for name, value in extra.items() if name not in unsent} or None,
        }
        unsent += self._named_provider.rejects if self._named_provider else ()
        return {name: value for name, value in (paper | _given(chosen)).items() if name not in unsent}

    def warnings(self, task: str) -> list[str]:
        """What is known, before any call, to differ from what was asked for."""
        service, provider = self.service, self._named_provider
        warnings = (
            providers.ignored(self.name, service.provider, self.settings(task)) if service.address else []
        )
        for name, value in tasks.declared(task).sampling.items():
            if provider and name in provider.rejects:
                warnings.append(
                    f"{provider.title} rejects {name}, so the {task} task is asked without its paper's "
                    f"{name} of {value}."
                )
        return warnings

    def retirement(self) -> str:
        retires = catalogue.entry(self.name).get("retires")
        return f"OpenAI retired {self.name} on {retires}." if retires and retires <= date.today() else ""

    def request(
        self, run: Run, trial: Trial, picture: bytes | None, turns: Sequence[Turn] | None, limit: int | None
    ) -> Json:
        """The body of the next call. `turns` None asks a plain question, whatever the protocol."""
        options = run.options
        protocol = "direct" if turns is None else options["protocol"]
        body: Json = {
            "model": self.requested,
            **openai_format.conversation(self.api, protocol, trial, picture, turns or [], self._prompts),
            "temperature": options.get("temperature"),
            "top_p": options.get("top_p"),
        }
        if protocol == "likelihood":
            body |= logprobs.REQUEST
        effort = options.get("reasoning_effort")
        if self.api == "chat":
            body |= {self.chat_limit: limit, "reasoning_effort": effort}
        else:
            body |= {"max_output_tokens": limit, "reasoning": effort and {"effort": effort}}
            if catalogue.reasons(self.name):  # so that the loop works for accounts that retain no data
                body["include"] = ["reasoning.encrypted_content"]
        for name, value in options.get("extra_body", {}).items():
            nested = isinstance(value, dict) and isinstance(body.get(name), dict)
            body[name] = body[name] | value if nested else value
        return _given(body)

    def input_tokens(self, run: Run, trial: Trial, picture: bytes | None, turns: Sequence[Turn] = ()) -> int:
        """An estimate, at four characters a token."""
        tokens = (len(trial.system) + len(trial.prompt)) / 4 + 10
        if run.options["protocol"] == "tools":
            tokens += len(self._prompts["loop.system"]) / 4 + _TOOL_TOKENS
        if picture:
            tokens += catalogue.image_tokens(self.name, *Image.open(io.BytesIO(picture)).size)
        for turn in openai_format.in_use(turns):
            tokens += 30 + (turn["usage"][2] if turn["usage"] else len(json.dumps(turn["items"])) / 4)
        return int(tokens)

    def worst_cost(self, input_tokens: int, limit: int | None) -> float:
        """The most that a call can cost: tables and symbols take up to twice the tokens that prose does."""
        return self.price.of(2 * input_tokens, limit or self.max_tokens) if self.price else 0


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}

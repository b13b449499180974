"""From a model's name to something that can be asked."""

from dataclasses import fields
from typing import Any, Protocol

from vpt.errors import VptError
from vpt.query.catalogue import Price
from vpt.query.hosted import Hosted
from vpt.query.options import Options
from vpt.query.reply import Reply
from vpt.query.simulated import Strategy
from vpt.tasks.prompts import Prompts
from vpt.tasks.trial import Trial

DEFAULT_LOCAL = "HuggingFaceTB/SmolVLM-256M-Instruct"


class Model(Protocol):
    name: str
    source: str
    price: Price | None

    @property
    def max_tokens(self) -> int | None: ...

    def settings(self, task: str) -> dict[str, Any]:
        """Everything that could change an answer. Results with different settings are kept apart."""

    def ask(self, trial: Trial) -> Reply: ...


def open_model(name: str, options: Options, prompts: Prompts) -> Model:
    if not name.strip() or not name.isprintable():
        raise VptError(
            "Give a model: an OpenAI name, any name with --base-url, local:<name> or strategy:<name>."
        )
    kind, _, rest = name.partition(":")
    if kind == "strategy":
        _allow_only(options, name, "protocol")
        return Strategy(rest)
    if kind == "local" and not options.base_url:
        _allow_only(options, name, "protocol", "max_tokens", "temperature")
        if options.protocol == "tools":
            raise VptError(
                "A local: model is asked directly. For --protocol tools, serve it and use --base-url."
            )
        from vpt.query.local import LocalModel

        return LocalModel(rest or DEFAULT_LOCAL, options.max_tokens, options.temperature)
    return Hosted(name, options, prompts)


def _allow_only(options: Options, model: str, *allowed: str) -> None:
    for field in fields(options):
        if field.name not in allowed and getattr(options, field.name) != field.default:
            raise VptError(f"--{field.name.replace('_', '-')} does not apply to {model}. Leave it out.")

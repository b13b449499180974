"""From a model's name to something that can be asked."""

from collections.abc import Callable
from copy import copy
from dataclasses import fields
from functools import partial
from typing import Any, Protocol

from vpt.errors import VptError
from vpt.query.catalogue import Price
from vpt.query.function import FunctionModel, Question, find_function
from vpt.query.hosted import Hosted
from vpt.query.options import Options, flag_of
from vpt.query.simulated import Strategy
from vpt.results.reply import Reply
from vpt.tasks.prompts import Prompts
from vpt.tasks.trial import Trial

DEFAULT_LOCAL = "HuggingFaceTB/SmolVLM-256M-Instruct"
LONGEST_NAME = 200


class Model(Protocol):
    name: str
    source: str
    price: Price | None
    is_users_limit: bool  # and not our default

    @property
    def max_tokens(self) -> int | None: ...

    def settings(self, task: str) -> dict[str, Any]:
        """Everything that could change an answer. Results with different settings are kept apart."""

    def ask(self, trial: Trial) -> Reply: ...


def open_given(
    model: str | Callable[[Question], str], name: str | None, options: Options, prompts: Prompts
) -> Model:
    """A model that the user has named just now, and which may therefore be code to import and run."""
    if isinstance(model, str) and not model.startswith("python:"):
        if name is not None:
            raise VptError(f"name is for a function. To call {model} something else, give label.")
        return open_model(model, options, prompts)
    if isinstance(model, str):
        name = model if name is None else name
    elif not callable(model):
        raise VptError(f"The model must be a name or a function, not {model!r:.80}.")
    elif name is None and (name := options.label) is None:
        # Its own name would not do: ten checkpoints' functions are often one `def`, and would share replies.
        raise VptError('Name the function, as in vpt.run(function, name="step-4000").')
    require_name("name", name)
    _allow_only(options, name, "protocol")
    if options.protocol == "tools":
        raise VptError("A function is asked directly. Leave out --protocol tools.")
    function = find_function(model.removeprefix("python:")) if isinstance(model, str) else model
    return labelled(FunctionModel(function, name), options.label)


def open_model(name: str, options: Options, prompts: Prompts) -> Model:
    return labelled(_open(name, options, prompts), options.label)


def labelled(model: Model, label: str | None) -> Model:
    """The same model, with the label among its settings: so it travels with every export, shard and batch."""
    if label is None:
        return model
    require_name("--label", label, model.source)
    twin = copy(model)
    twin.settings = partial(_with_label, twin, label)  # type: ignore[method-assign]
    return twin


def _with_label(model: Model, label: str, task: str) -> dict[str, Any]:
    return type(model).settings(model, task) | {"label": label}


def require_name(argument: str, name: str, source: str = "measured") -> None:
    if not name or name != name.strip() or not name.isprintable() or len(name) > LONGEST_NAME:
        raise VptError(
            f"{argument} must be 1 to {LONGEST_NAME} printable characters, with no space at either end, "
            f"not {name!r:.80}."
        )
    passes_for_people = name.startswith("human:") or name.partition(" (")[0] == "People"
    if passes_for_people or (name.startswith("strategy:") and source != "simulated"):
        raise VptError(f"{name!r} would pass for people or a simulated strategy. Choose another {argument}.")


def _open(name: str, options: Options, prompts: Prompts) -> Model:
    if not name.strip() or not name.isprintable():
        raise VptError(
            "Give a model: an OpenAI name, anthropic:NAME or the like, any name with --base-url, local:NAME, "
            "python:MODULE:FUNCTION or strategy:NAME."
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
        if field.name not in (*allowed, "label") and getattr(options, field.name) != field.default:
            raise VptError(f"{flag_of(field.name)} does not apply to {model}. Leave it out.")

"""From a model's name to something that can be asked."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeAlias

from vpt import tasks
from vpt.errors import VptError, require_choice
from vpt.query.catalogue import FREE, Price
from vpt.query.function import Function, FunctionModel, find_function
from vpt.query.hosted import Hosted
from vpt.query.options import Options, flag_of
from vpt.results.names import require_name
from vpt.results.reply import Reply
from vpt.tasks.prompts import Prompts
from vpt.tasks.trial import Trial

if TYPE_CHECKING:
    from vpt.query.local import LocalModel

DEFAULT_LOCAL = "HuggingFaceTB/SmolVLM-256M-Instruct"


class StrategyModel:
    """A simulated responder that follows one strategy without fail."""

    source, code = "simulated", ""
    price: Price | None = FREE
    max_tokens, may_raise_limit = None, False

    def __init__(self, strategy: str) -> None:
        self.name, self._strategy = f"strategy:{strategy}", strategy

    def settings(self, task: str) -> dict[str, Any]:
        if tasks.declared(task).sets:  # otherwise only its trials can tell which strategies it has
            require_choice(f"{task} strategy", self._strategy, tasks.strategies(task))
        return {}

    def ask(self, trial: Trial) -> Reply:
        return Reply(tasks.sample(trial, self._strategy))


# Each has a `name`, `source`, `code`, `price`, `max_tokens` and `may_raise_limit`, and gives the `settings`
# that could change an answer. Those that run in this process can `ask` a trial, or `ask_together` several.
Model: TypeAlias = "Hosted | FunctionModel | LocalModel | StrategyModel"


def open_given(
    model: str | Function,
    name: str | None,
    label: str | None,
    options: Options,
    prompts: Prompts,
) -> tuple[Model, str]:
    """The model that the user has named, which may be code to import, and its label or ""."""
    if isinstance(model, str) and not model.startswith("python:"):
        opened, label = open_model(model, options, prompts), name if label is None else label
    elif not isinstance(model, str) and not callable(model):
        raise VptError(f"The model must be a name or a function, not {model!r:.80}.")
    else:
        # A function's own name would not do: ten checkpoints' functions are often one `def`.
        name = next((given for given in (name, model, label) if isinstance(given, str)), None)
        if name is None:
            raise VptError('Name the function, as in vpt.run(function, name="step-4000").')
        require_name("name", name)
        _allow_only(options, name, "protocol")
        if options.protocol == "tools":
            raise VptError("A function is asked directly. Leave out --protocol tools.")
        function = find_function(model.removeprefix("python:")) if isinstance(model, str) else model
        opened = FunctionModel(function, name, options.protocol or "direct")
    if label is not None:
        require_name("--label", label, opened.source)
    return opened, label or ""


def open_model(name: str, options: Options, prompts: Prompts) -> Model:
    if not name.strip() or not name.isprintable():
        raise VptError(
            "Give a model: an OpenAI name, anthropic:NAME or the like, any name with --base-url, local:NAME, "
            "python:MODULE:FUNCTION or strategy:NAME."
        )
    kind, _, rest = name.partition(":")
    if kind == "strategy":
        _allow_only(options, name, "protocol")
        return StrategyModel(rest)
    if kind == "local" and not options.base_url:
        _allow_only(options, name, "protocol", "max_tokens", "temperature")
        if options.protocol == "tools":
            raise VptError(
                "A local: model is asked directly. For --protocol tools, serve it and use --base-url."
            )
        from vpt.query.local import LocalModel

        return LocalModel(
            rest or DEFAULT_LOCAL, options.max_tokens, options.temperature, options.protocol or "direct"
        )
    return Hosted(name, options, prompts)


def _allow_only(options: Options, model: str, *allowed: str) -> None:
    for field in fields(options):
        if field.name not in allowed and getattr(options, field.name) != field.default:
            raise VptError(f"{flag_of(field.name)} does not apply to {model}. Leave it out.")

"""A Python function as a model."""

import inspect
import io
import json
import os
import sys
import textwrap
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from importlib import import_module
from operator import attrgetter
from typing import Any

from PIL import Image

from vpt import tasks
from vpt.errors import VptError
from vpt.query.catalogue import Price
from vpt.results.probabilities import likeliest
from vpt.results.reply import MAX_REPLY_CHARACTERS, TOO_LONG, Reply
from vpt.results.run import short_hash
from vpt.tasks.trial import Scene, Trial

API = "python"  # in a run's settings, since its name may be anything


@dataclass(frozen=True, slots=True)
class Question:
    """What a function is given: all that a model is shown, and never the answer key or the scene."""

    trial_id: str
    image: Image.Image | None  # RGB, and the function's own to change; None for a trial that is all text
    system: str
    prompt: str
    options: tuple[str, ...]


Function = Callable[[Question], str | Mapping[str, float]]


class FunctionModel:
    source = "measured"
    price: Price | None = None
    max_tokens = None
    may_raise_limit = False

    def __init__(self, function: Function, name: str, protocol: str) -> None:
        _require_usable(function, name)
        self.name, self._function, self._protocol = name, function, protocol
        self.code = _source_hash(function)
        self.last_exception: Exception | None = None

    def settings(self, task: str) -> dict[str, Any]:
        return {"api": API, "protocol": self._protocol}

    def ask(self, trial: Trial) -> Reply:
        question = Question(trial.trial_id, image_of(trial), trial.system, trial.prompt, trial.options)
        self.last_exception, started = None, time.perf_counter()
        try:
            returned = self._function(question)
        except (Exception, SystemExit) as error:  # a script's sys.exit() must not pass for a finished run
            self.last_exception = error if isinstance(error, Exception) else None
            return Reply(None, ending="error", error=_described(error))
        try:
            return replace(self._reply(returned, trial), seconds=round(time.perf_counter() - started, 3))
        except VptError as error:
            return Reply(None, ending="error", error=str(error))

    def _reply(self, returned: object, trial: Trial) -> Reply:
        if isinstance(returned, Mapping):
            return likeliest(returned, trial)
        if self._protocol == "likelihood" or not isinstance(returned, str):
            wanted = "" if self._protocol == "likelihood" else "the reply as a str, or "
            raise VptError(
                f"The function returned {type(returned).__name__}. It must return {wanted}a dict from "
                "options to probabilities."
            )
        if len(returned) > MAX_REPLY_CHARACTERS:
            raise VptError(TOO_LONG)
        return Reply(str.__str__(returned))


def find_function(address: str) -> Function:
    """Imports MODULE:FUNCTION. Never give it a name that was stored: importing runs code."""
    module, _, attribute = address.partition(":")
    words = [*module.split("."), *attribute.split(".")]
    if not all(word.isidentifier() for word in words) or module.endswith(".py"):
        raise VptError(
            f"Cannot read the model {f'python:{address}'!r}. Write python:MODULE:FUNCTION, such as "
            "python:my_model:answer for the function `answer` in my_model.py in this folder."
        )
    if os.getcwd() not in sys.path:  # as `python -m` does; the `vpt` script does not
        sys.path.insert(0, os.getcwd())
    try:
        imported = import_module(module)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise VptError(
                f"There is no module {module!r}. Run from the folder that holds it, or set PYTHONPATH."
            ) from None
        raise VptError(f"Importing {module} failed: {_described(error)}. Correct the module.") from error
    try:
        return attrgetter(attribute)(imported)
    except AttributeError:
        raise VptError(f"The module {module} has no {attribute!r}. Check the function's name.") from None


def image_of(trial: Trial) -> Image.Image | None:
    """The pixels of `tasks.picture`, in RGB, and the caller's to change."""
    if draw := _own_drawing(trial):
        return _drawn(draw, json.dumps(trial.scene)).copy()
    file = tasks.picture(trial)
    return None if file is None else Image.open(io.BytesIO(file)).convert("RGB")


def _own_drawing(trial: Trial) -> Callable[[Scene], Image.Image] | None:
    """A built-in task's `draw` saves making a file and reading it, which is most of a trial's time."""
    if trial.picture_file or not trial.file_name or trial.task not in tasks.TASKS:
        return None
    module = tasks.task_module(trial.task)
    drawn_as_today = tasks.maker_of(trial).picture is module.TASK.picture
    return getattr(module, "draw", None) if drawn_as_today else None


@lru_cache(maxsize=4)  # a scene's questions come close together
def _drawn(draw: Callable[[Scene], Image.Image], scene: str) -> Image.Image:
    return draw(json.loads(scene))


def _source_hash(function: Callable[..., Any]) -> str:
    """A hash of the source of a function, or of a callable object's class. Empty if there is no source."""
    while isinstance(function, partial):
        function = function.func
    try:
        source = inspect.getsource(
            function if inspect.isroutine(inspect.unwrap(function)) else type(function)
        )
    except (OSError, TypeError):
        return ""
    return short_hash(textwrap.dedent(source).strip())[:8]


def _require_usable(function: Callable[..., Any], name: str) -> None:
    advice = "Give a function that takes one question and returns the reply's text."
    if not callable(function) or inspect.isclass(function):
        raise VptError(f"{name} is not a function. {advice}")
    if inspect.iscoroutinefunction(function):
        raise VptError(f"{name} is an async function. Wrap it in a plain one that calls asyncio.run.")
    try:
        inspect.signature(function, follow_wrapped=False).bind(None)
    except TypeError as error:
        raise VptError(f"{name} cannot be called with one argument: {error}. {advice}") from None
    except ValueError:
        pass  # compiled functions need not tell their signature


def _described(error: BaseException) -> str:
    """The exception, and the line that raised it. A full path would end up in shared results."""
    said = " ".join(str(error).split())[:500]
    described = f"{type(error).__name__}: {said}" if said else type(error).__name__
    if isinstance(error, SyntaxError):  # its message names the line
        return described
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{described} (in {place.name}, {os.path.basename(place.filename)} line {place.lineno})"

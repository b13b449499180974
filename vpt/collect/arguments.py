"""Checks the names and types of `run`'s arguments, which no command line has parsed for it."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from difflib import get_close_matches
from os import PathLike
from typing import Any

from vpt.collect.rounds import Rounds
from vpt.errors import VptError
from vpt.query.options import Options

_PATH = str | PathLike
_SWITCH = (int, "True or False")
# Numbers are checked with their ranges, elsewhere.
_KINDS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(["results", "stimuli", "prompts", "write_requests"], (_PATH, "a path")),
    **dict.fromkeys(["dry_run", "batch", "progress", "same_model"], _SWITCH),
    **dict.fromkeys(["name", "label"], (str, "text")),
    "preset": (str | Rounds, "text"),
    "shard": (str, "text, such as '2/8'"),
    "task_version": (int, "a whole number"),
}
_LISTS: dict[str, tuple[Any, str]] = {
    "task": (_PATH, "a task's name or file, or a list of them"),
    **dict.fromkeys(["sets", "questions"], (str, "a name, or a list of names")),
    "variant": (str, "'KEY=VALUE', a list of such, or a dict"),
}
_ALWAYS_GIVEN = ("results", "preset")
_OPTIONS = [field.name for field in fields(Options)]


def check_arguments(arguments: dict[str, Any]) -> None:
    options = arguments.pop("options")
    known = [*arguments, *_OPTIONS]
    for name in options:
        if name not in known:
            close = get_close_matches(name, known, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"It takes: {', '.join(known)}."
            raise VptError(f"vpt.run has no argument {name!r}. {advice}")
    for name, value in arguments.items():
        if (value is None or value is False) and name not in _ALWAYS_GIVEN:
            continue
        if name in _KINDS:
            _require(name, value, [value], *_KINDS[name])
        elif name in _LISTS and not (name == "variant" and isinstance(value, Mapping)):
            is_list = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
            _require(name, value, value if is_list else [value], *_LISTS[name])


def _require(name: str, value: Any, parts: Collection[Any], kind: Any, wanted: str) -> None:
    if not all(isinstance(part, kind) and "\0" not in str(part) for part in parts):
        raise VptError(f"{name} must be {wanted}, not {value!r:.80}.")

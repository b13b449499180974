"""The wording of every prompt, and a user's replacements for it."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from vpt.errors import VptError
from vpt.paths import DATA
from vpt.tasks.trial import Choices, Trial

Prompts = Mapping[str, str]  # dotted names, such as "rotating.test_2.visual"

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_OPTIONAL = {"options"}  # the paper prints its prompts without them
_MAY_BE_EMPTY = {"system", "context"}  # a question still stands without these


@cache
def default_prompts() -> Prompts:
    return dict(_flatten(tomllib.loads((DATA / "prompts.toml").read_text("utf-8"))))


def load_prompts(file: str | Path | None = None) -> Prompts:
    """Our prompts, with those in `file` (TOML or JSON) in their place."""
    defaults = default_prompts()
    if file is None:
        return defaults
    try:
        text = Path(file).read_text("utf-8-sig")
        replacements = dict(_flatten(json.loads(text) if text.lstrip()[:1] == "{" else tomllib.loads(text)))
    except OSError as error:
        raise VptError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise VptError(f"{file} is not UTF-8, as TOML and JSON must be. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise VptError(f"{file} is not valid TOML or JSON: {error}. Model it on data/prompts.toml.") from None
    if not replacements:
        raise VptError(f"{file} holds no prompts. Copy the entries to change from data/prompts.toml.")
    for name, wording in replacements.items():
        if problem := _problem(name, wording, defaults):
            raise VptError(f"{file}: {problem}")
    return {**defaults, **replacements}


def changed(prompts: Prompts, *sections: str) -> dict[str, str]:
    """The prompts of these sections that are not ours."""
    defaults = default_prompts()
    return {
        name: wording
        for name, wording in prompts.items()
        if name.partition(".")[0] in sections and wording != defaults[name]
    }


def changed_in_use(
    prompts: Prompts, task: str, protocol: str | None, variant: Choices = ()
) -> dict[str, str]:
    """Those that a run of this task sends, and so that are among its settings."""
    further = {"loop": protocol == "tools", "steps": "steps" in dict(variant)}
    return changed(prompts, task, *(section for section, sent in further.items() if sent))


def fill(wording: str, **values: str) -> str:
    """Fills in placeholders. Unlike str.format, it leaves other braces alone: a prompt may show JSON."""
    return _PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), wording)


def context_and_question(prompt: str) -> tuple[str, str]:
    """For people: the sentences before a prompt's question, and the question. What follows is left out."""
    found = re.match(r"(?s)((?:[^?]*[.!]\s+)?)([^?]*\?)", prompt)
    return (found[1].strip(), found[2]) if found else ("", prompt)


def without_format(trial: Trial) -> str:
    """For people: the system prompt, less how to write a reply."""
    return re.sub(r"(?s)\s*Give your answer\b.*", "", trial.system)


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value.replace("\r\n", "\n") if isinstance(value, str) else value


def _problem(name: str, wording: Any, defaults: Prompts) -> str | None:
    if name not in defaults:
        nearest = get_close_matches(name, defaults, n=1, cutoff=0)[0]
        return f"there is no prompt called {name[:80]!r}. Did you mean {nearest!r}?"
    if not isinstance(wording, str):
        return f"{name} must be text. Put it in quotes."
    if not wording.strip() and name.rpartition(".")[2] not in _MAY_BE_EMPTY:
        return f"{name} is empty. Write its wording, or remove the entry to keep ours."
    allowed, used = set(_PLACEHOLDER.findall(defaults[name])), set(_PLACEHOLDER.findall(wording))
    if missing := allowed - used - _OPTIONAL:
        return f"{name} must contain {{{min(missing)}}}, or the question has no single answer."
    if unknown := used - allowed:
        return f"{name} contains {{{min(unknown)}}}, which nothing fills in. Remove it."
    return None

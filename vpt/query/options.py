"""How to ask a model. None leaves the choice to the paper, or to the service."""

import json
import sys
from dataclasses import dataclass, fields
from typing import Any

from vpt.errors import VptError, require_choice

APIS = ("responses", "chat")
PROTOCOLS = ("tools", "direct", "likelihood")
SAMPLING = ("temperature", "top_p", "reasoning_effort")
LONGEST_TIMEOUT = 10**9  # seconds: near the most that a socket can wait


@dataclass(frozen=True)
class Options:
    base_url: str | None = None
    api_key_env: str | None = None
    api: str | None = None
    protocol: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    reasoning_effort: str | None = None
    extra_body: dict[str, Any] | None = None
    price: str | None = None
    timeout: float = 600
    server_name: str | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type == str | None and not isinstance(value, str | None):
                raise VptError(f"{flag_of(field.name)} must be text, not {value!r:.80}.")
        require_choice("API", self.api or "chat", APIS)
        require_choice("protocol", self.protocol or "tools", PROTOCOLS)
        if self.protocol == "likelihood" and (self.temperature is not None or self.api == "responses"):
            raise VptError(
                "--protocol likelihood takes no --temperature, and only --api chat. Leave them out."
            )
        require_count("--max-tokens", self.max_tokens)
        require_number("--temperature", self.temperature, 0)
        require_number("--timeout", self.timeout, 0.001, LONGEST_TIMEOUT)
        if not isinstance(self.extra_body, dict | None) or not _is_json(self.extra_body):
            raise VptError("""--extra-body must be a JSON object, such as '{"top_p": 0.9}'.""")


def flag_of(argument: str) -> str:
    return f"--{argument.replace('_', '-')}"


def require_number(name: str, value: float | None, least: float, most: float = sys.float_info.max) -> None:
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value:
        raise VptError(f"{name} must be a number, {least} or more, not {value!r:.80}.")
    if value > most:
        raise VptError(f"{name} is too large. Give a number from {least} to {most:.3g}.")


def require_count(name: str, value: float | None) -> None:
    require_number(name, value, 1, sys.maxsize)
    if value is not None and value != int(value):
        raise VptError(f"{name} must be a whole number, not {value!r}.")


def _is_json(value: Any) -> bool:
    try:
        json.dumps(value, sort_keys=True, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        return False
    return True

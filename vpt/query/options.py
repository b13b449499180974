"""How to ask a model. None leaves the choice to the paper, or to the service."""

import math
from dataclasses import dataclass
from typing import Any

from vpt.errors import VptError, require_choice

APIS = ("responses", "chat")
PROTOCOLS = ("tools", "direct")


@dataclass(frozen=True)
class Options:
    base_url: str | None = None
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
        require_choice("API", self.api or "chat", APIS)
        require_choice("protocol", self.protocol or "tools", PROTOCOLS)
        require_number("--max-tokens", self.max_tokens, 1)
        require_number("--temperature", self.temperature, 0)
        require_number("--timeout", self.timeout, 0.001)
        if not isinstance(self.extra_body, dict | None):
            raise VptError("""--extra-body must be a JSON object, such as '{"top_p": 0.9}'.""")


def require_number(name: str, value: float | None, least: float) -> None:
    if value is not None and not (isinstance(value, int | float) and least <= value < math.inf):
        raise VptError(f"{name} must be a number, {least} or more, not {value!r}.")

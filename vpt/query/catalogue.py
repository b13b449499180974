"""What is known about a hosted model before calling it: its checkpoint, its price, what a picture costs."""

import math
import re
import tomllib
from functools import cache
from typing import Any, NamedTuple

from vpt.errors import VptError
from vpt.paths import DATA

_PATCH_TOKENS = 1.2  # OpenAI's rate from gpt-5.2 on, and our guess for any other model
_CACHE_WRITE = 1.25  # times the input price: OpenAI's rate from GPT-5.6 on, and Anthropic's


class Price(NamedTuple):
    """US dollars per million tokens."""

    input: float
    cached: float
    output: float
    cache_write: float = 0  # on top of the input price

    def of(
        self, input_tokens: float, output_tokens: float, cached_tokens: float = 0, cache_writes: float = 0
    ) -> float:
        reading = (input_tokens - cached_tokens) * self.input + cached_tokens * self.cached
        return (reading + cache_writes * self.cache_write + output_tokens * self.output) / 1e6

    def halved(self) -> "Price":
        """The Batch API's."""
        return Price(*(rate / 2 for rate in self))


FREE = Price(0, 0, 0)


def entry(model: str) -> dict[str, Any]:
    return _entries().get(model, {})


def price(model: str, given: str | None = None) -> Price | None:
    if given is None:
        return Price(*entry(model)["price"]) if entry(model) else None
    try:
        rates = [float(rate) for rate in given.split(",")]
    except ValueError:
        rates = []
    if len(rates) not in (2, 3, 4) or not all(0 <= rate < math.inf for rate in rates):
        raise VptError(
            f"Cannot read the price {given!r}. Give dollars per million tokens as INPUT,OUTPUT, such as "
            "2.50,10, or as INPUT,CACHED,OUTPUT or INPUT,CACHED,CACHE_WRITE,OUTPUT."
        )
    fresh = rates[0]
    cached = rates[1] if len(rates) > 2 else fresh
    written = rates[2] if len(rates) > 3 else fresh * _CACHE_WRITE
    return Price(fresh, cached, rates[-1], written - fresh)


def reasons(model: str) -> bool:
    """Whether this is one of OpenAI's reasoning models, which reject `top_p` and `max_tokens`."""
    return bool(re.match(r"o\d|gpt-([5-9]|\d\d+(?!-turbo))", model)) and "-chat" not in model


def default_max_tokens(model: str) -> int:
    if reasons(model):
        return 25_000  # where OpenAI's reasoning guide suggests starting
    return 2048 if entry(model) else 4096


def image_tokens(model: str, width: int, height: int) -> int:
    if "tile" not in entry(model):
        patches = min(math.ceil(width / 32) * math.ceil(height / 32), 1536)
        return math.ceil(patches * entry(model).get("patch", _PATCH_TOKENS))
    base, per_tile = entry(model)["tile"]
    shrink = min(1, 2048 / max(width, height), 768 / min(width, height))
    return base + per_tile * math.ceil(int(width * shrink) / 512) * math.ceil(int(height * shrink) / 512)


def provider_rows() -> dict[str, dict[str, Any]]:
    return _rows()["providers"]


@cache
def _entries() -> dict[str, dict[str, Any]]:
    models = {name: row for name, row in _rows().items() if name != "providers"}
    return models | {model["checkpoint"]: model for model in models.values()}


@cache
def _rows() -> dict[str, dict[str, Any]]:
    return tomllib.loads((DATA / "models.toml").read_text(encoding="utf-8"))

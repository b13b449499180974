"""Where a model's name leads, and which key may go there."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from vpt.errors import VptError
from vpt.query import catalogue

OPENAI_KEY, OPENAI_ADDRESS = "OPENAI_API_KEY", "https://api.openai.com/v1"


class Provider(NamedTuple):
    """A row of data/models.toml, which explains the fields."""

    title: str
    base_url: str
    key: str
    names: str
    needs_key: bool = True
    ignores: Sequence[str] = ()
    rejects: Sequence[str] = ()
    max_temperature: float | None = None
    trims: bool = False


class Route(NamedTuple):
    url: str | None  # None is OpenAI's
    key_variable: str | None  # None sends no key
    provider: Provider | None


@cache
def providers() -> dict[str, Provider]:
    return {prefix: Provider(**row) for prefix, row in catalogue.provider_rows().items()}


def split(model: str, base_url: str | None) -> tuple[Provider | None, str]:
    """The provider that a name begins with, if any, and what the service calls the model.

    Any other address gets the name whole, since gateways have names of this form too.
    """
    prefix, colon, name = model.partition(":")
    if not colon or prefix not in providers():
        return None, model
    if base_url and _origin(base_url) != _origin(providers()[prefix].base_url):
        return None, model
    if not name.strip():
        raise VptError(f"Give the model's name after the colon, as in {prefix}:NAME.")
    return providers()[prefix], name


def route(model: str, base_url: str | None) -> Route:
    """Each key goes only to its own service, and OpenAI's also to the user's OPENAI_BASE_URL."""
    named, _ = split(model, base_url)
    if named:
        return Route(base_url or named.base_url, named.key, named)
    usual = os.environ.get("OPENAI_BASE_URL") or None
    if not (url := base_url or usual):
        return Route(None, OPENAI_KEY, None)
    owner = _owner(url)
    if owner and os.environ.get(owner.key):
        return Route(url, owner.key, owner)
    if usual and url == address(usual):
        url = usual  # with any password or query, which are never stored
    trusted = _origin(url) == _origin(OPENAI_ADDRESS) or address(url) == address(usual or OPENAI_ADDRESS)
    return Route(url, OPENAI_KEY if trusted else None, owner)


def is_openais(model: str) -> bool:
    return bool(re.match(r"(ft:)?(gpt-(?!oss)|chatgpt-|o\d)", model))


def hint(model: str) -> str:
    """For a name that is plainly not OpenAI's, and was given no address."""
    prefixes = ", ".join(f"{prefix}:" for prefix in providers())
    choices = f"Start its name with one of {prefixes} or local:, or give its server with --base-url."
    if likely := _likely(model):
        return f"{model} is not one of OpenAI's models. Did you mean --model {':'.join(likely)}? {choices}"
    if ":" in model and not model.startswith("ft:"):
        return f"{model} is not one of OpenAI's models. {choices}"
    return ""


def ignored(model: str, provider: Provider | None, settings: Mapping[str, Any]) -> list[str]:
    """Warnings of settings that are stored with the replies, though the service does not act on them."""
    if provider is None and (likely := _likely(model)):  # a proxy may translate them, or may pass them on
        provider = providers()[likely[0]]
        where = f"If this server passes requests on to {provider.title}, that"
    elif provider:
        where = provider.title
    else:
        return []
    sent = {**settings, **settings.get("extra_body", {})}
    warnings = [
        f"{where} ignores {name}. It is stored with the replies, but has no effect on them."
        for name in provider.ignores
        if sent.get(name) is not None
    ]
    temperature, most = sent.get("temperature"), provider.max_temperature
    if most is not None and isinstance(temperature, int | float) and temperature > most:
        warnings.append(f"{where} caps temperature at {most:g}, though {temperature:g} is what is stored.")
    return warnings


def address(url: str) -> str:
    """The URL without any password or query."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable():
        raise VptError("The base URL is not a web address. Write it like http://localhost:8000/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(address(url))
    return parts.scheme, parts.netloc.lower()


def _owner(url: str) -> Provider | None:
    return next((row for row in providers().values() if _origin(row.base_url) == _origin(url)), None)


def _likely(model: str) -> tuple[str, str] | None:
    for prefix, row in providers().items():
        if found := re.fullmatch(row.names, model, re.IGNORECASE):
            return prefix, found["name"]
    return None

"""The connection to OpenAI or a compatible server. The key goes in here, and nothing that leaves holds it."""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from vpt.errors import VptError
from vpt.query import providers
from vpt.query.faults import Oversized, RetryableError, TimedOut, classify
from vpt.results.reply import MAX_REPLY_CHARACTERS, TOO_LONG

if TYPE_CHECKING:
    import openai

_OVERDUE = "The reply was not complete within --timeout"


async def _limit(response: Any) -> None:
    """Stops reading a response that is far too long for any reply, before it fills the memory."""
    chunks = response.aiter_bytes

    async def limited() -> AsyncIterator[bytes]:
        size = 0
        async for chunk in chunks():
            if (size := size + len(chunk)) > 16 * MAX_REPLY_CHARACTERS:
                raise Oversized(TOO_LONG)
            yield chunk

    response.aiter_bytes = limited


class Service:
    def __init__(self, base_url: str | None, timeout: float, model: str, key_variable: str | None) -> None:
        self._url, self.key_variable, self.provider = providers.route(model, base_url)
        self._is_key_named = bool(key_variable)
        self.key_variable = key_variable or self.key_variable
        self._key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        self._timeout = timeout
        self._reached = False
        self.address = self._url and providers.address(self._url)
        self.hint = "" if self._url else providers.hint(model)

    def require_key(self) -> None:
        if self.hint:
            raise VptError(self.hint)
        if self._is_key_named and not self._key:  # not quoted, since it may be the key itself
            raise VptError("No API key: --api-key-env takes the name of a variable that is set to the key.")
        if not self._key and not self._url:
            raise VptError(
                "No API key: set OPENAI_API_KEY to ask OpenAI. If this is not an OpenAI model, give its "
                "server with --base-url, or use local:<name> or strategy:<name>."
            )
        provider = self.provider
        if not self._key and provider and provider.needs_key and self.address == provider.base_url:
            raise VptError(f"No API key: set {provider.key} to ask {provider.title}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise VptError(f"{self.key_variable} holds a character that no key has. Copy the key again.")

    @cached_property
    def client(self) -> "openai.OpenAI":
        """For the Batch API."""
        import openai

        return openai.OpenAI(**self._client_options())

    async def __aenter__(self) -> None:
        self._live: openai.AsyncOpenAI | None = None  # made at the first call: a finished run needs no key

    async def __aexit__(self, *_: object) -> None:
        if self._live:
            await self._live.close()

    def _client_options(self) -> dict[str, Any]:
        self.require_key()
        import openai

        url = urlsplit(self._url or "")
        pairs = (pair.partition("=") for pair in url.query.split("&") if pair)
        return {
            "api_key": self._key or "none",
            "base_url": url._replace(query="").geturl() or None,
            "default_query": {name: value for name, _, value in pairs},
            "default_headers": self._headers(openai.omit),
            "timeout": openai.Timeout(self._timeout, connect=min(10, self._timeout)),
            "max_retries": 0,  # the SDK's would pay again for a lost answer, unseen by the cap
        }

    def _headers(self, omit: Any) -> dict[str, Any]:
        """The SDK adds headers from OpenAI's variables. They go only where OpenAI's key may go."""
        if self.key_variable == providers.OPENAI_KEY:
            return {}
        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = [
            "OpenAI-Organization",
            "OpenAI-Project",
            *(line.partition(":")[0].strip() for line in custom),
        ]
        return dict.fromkeys(names, omit) | {"Authorization": f"Bearer {self._key or 'none'}"}

    def connect(self) -> "openai.AsyncOpenAI":
        """The client for live calls."""
        import openai

        if not self._live:
            http = openai.DefaultAsyncHttpxClient(event_hooks={"response": [_limit]})
            self._live = openai.AsyncOpenAI(**self._client_options(), http_client=http)
        return self._live

    async def post(self, path: str, body: dict[str, Any]) -> Any:
        with self.translating():
            # The SDK's limit is for each read, so dripping bytes evade it.
            async with asyncio.timeout(self._timeout):
                raw = await self.connect().post(path, content=json.dumps(body).encode(), cast_to=bytes)
        text = raw.decode(errors="replace")
        try:
            return json.loads(self.redact(text))
        except (ValueError, RecursionError):
            raise RetryableError(
                f"HTTP 200 that is not JSON: {self._scrub(text)[:120]!r}", billable=True
            ) from None

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turns the SDK's exceptions into ours."""
        import openai

        try:
            yield
        except TimeoutError:
            raise TimedOut(_OVERDUE, billable=True) from None
        except openai.APIStatusError as error:
            self._reached = True
            body = self._scrub(error.response.text)
            raise classify(error.status_code, body, error.response.headers, self._key_advice()) from None
        except openai.APIConnectionError as error:
            cause = self._scrub(f"{type(error.__cause__).__name__}: {error.__cause__}")
            connecting = cause.startswith(("Connect", "Proxy"))
            if connecting and not self._reached:
                raise VptError(
                    f"Cannot connect to {self.address or 'OpenAI'} ({cause}). Check that the server is "
                    "running, and check --base-url and the network."
                ) from None
            if isinstance(error, openai.APITimeoutError) and not connecting:
                raise TimedOut(f"{_OVERDUE} ({cause})", billable=True) from None
            raise RetryableError(f"The connection failed ({cause})", billable=not connecting) from None
        self._reached = True

    def _key_advice(self) -> str:
        if self.key_variable:
            return f"Set {self.key_variable} to a valid key for this service."
        return (
            "None was sent, since OPENAI_API_KEY goes only to OpenAI and to OPENAI_BASE_URL. Put this "
            "server's key in a variable and give `vpt run --api-key-env NAME`; or, if you trust it with "
            f"that key, set OPENAI_BASE_URL to {self.address}."
        )

    def redact(self, reply: str) -> str:
        """A stand-in for a key, such as "anything", is left alone: a reply may well use the word."""
        shortest_secret = 8 if any(map(str.isdigit, self._key)) else 16
        return reply.replace(self._key, "[key]") if len(self._key) >= shortest_secret else reply

    def _scrub(self, error: str) -> str:
        """Services quote a bad key back, whole or in part."""
        whole = error.replace(self._key, "[key]") if len(self._key) >= 6 else error
        return re.sub(r"\bsk-[\w*.-]{8,}", "[key]", whole)

"""The connection to OpenAI or a compatible server. The key goes in here, and nothing that leaves holds it."""

import asyncio
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import aiohttp
import httpx2

from vpt.errors import VptError
from vpt.query import providers
from vpt.query.faults import Oversized, RetryableError, TimedOut, classify
from vpt.results.reply import MAX_REPLY_CHARACTERS, TOO_LONG

if TYPE_CHECKING:
    import openai

_OVERDUE = "The reply was not complete within --timeout"
_NOT_SENT = (  # batches go through httpx, and live calls through aiohttp
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.ProxyError,
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
)
_LONGEST_RESPONSE = 16 * MAX_REPLY_CHARACTERS  # bytes; reading stops there, before it fills the memory


class Service:
    def __init__(self, base_url: str | None, timeout: float, model: str, key_variable: str | None) -> None:
        self._url, self.key_variable, self.provider = providers.route(model, base_url)
        self._is_key_named = bool(key_variable)
        self.key_variable = key_variable or self.key_variable
        self._key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        self._timeout = timeout
        self._reached = False
        self._live: httpx2.AsyncClient | None = None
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
        """The SDK's client, made at the first call: a finished run needs no key."""
        self.require_key()
        import openai

        url = urlsplit(self._url or "")
        pairs = (pair.partition("=") for pair in url.query.split("&") if pair)
        return openai.OpenAI(
            api_key=self._key or "none",
            base_url=url._replace(query="").geturl() or None,
            default_query={name: value for name, _, value in pairs},
            default_headers=self._headers(openai.omit),
            timeout=openai.Timeout(self._timeout, connect=min(10, self._timeout)),
            max_retries=0,  # the SDK's would pay again for a lost answer, unseen by the cap
        )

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

    def connect(self) -> httpx2.AsyncClient:
        """The client for live calls: the SDK's address and headers, without its cost for each request."""
        if not self._live:
            import openai

            headers = self.client.auth_headers | self.client.default_headers
            self._live = openai.DefaultAioHttpClient(
                base_url=self.client.base_url,
                params={name: str(value) for name, value in self.client.default_query.items()},
                headers={name.lower(): value for name, value in headers.items() if isinstance(value, str)},
                timeout=self.client.timeout,
            )
        return self._live

    async def close(self) -> None:
        if self._live:
            await self._live.aclose()
            self._live = None

    async def post(self, path: str, body: dict[str, Any]) -> Any:
        """Makes one live call, and gives the response's JSON."""
        raw, request = bytearray(), self.connect().stream("POST", path, content=json.dumps(body).encode())
        with self.translating():
            # The client's own limit is for each read, so dripping bytes evade it.
            async with asyncio.timeout(self._timeout), request as response:
                async for chunk in response.aiter_bytes():
                    raw += chunk
                    if len(raw) > _LONGEST_RESPONSE:
                        raise Oversized(TOO_LONG)
        text = raw.decode(errors="replace")
        if not response.is_success:
            raise self._refusal(response, text)
        try:
            return json.loads(self.redact(text))
        except (ValueError, RecursionError):
            raise RetryableError(
                f"HTTP 200 that is not JSON: {self._scrub(text)[:120]!r}", billable=True
            ) from None

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turns the exceptions of the SDK and of its HTTP libraries into ours."""
        import openai

        try:
            yield
        except TimeoutError:
            raise TimedOut(_OVERDUE, billable=True) from None
        except openai.APIStatusError as error:
            raise self._refusal(error.response, error.response.text) from None
        except openai.APIConnectionError as error:
            raise self._connection_fault(error.__cause__) from None
        except httpx2.RequestError as error:  # its class is the same whether or not the request was sent
            raise self._connection_fault(error.__cause__ or error) from None
        except aiohttp.ClientError as error:
            raise self._connection_fault(error) from None
        self._reached = True

    def _refusal(self, response: httpx2.Response, text: str) -> Exception:
        self._reached = True
        return classify(response.status_code, self._scrub(text), response.headers, self._key_advice())

    def _connection_fault(self, error: BaseException | None) -> Exception:
        cause = self._scrub(f"{type(error).__name__}: {error}")
        connecting = isinstance(error, _NOT_SENT)
        if connecting and not self._reached:
            return VptError(
                f"Cannot connect to {self.address or 'OpenAI'} ({cause}). Check that the server is "
                "running, and check --base-url and the network."
            )
        if isinstance(error, httpx2.TimeoutException | TimeoutError) and not connecting:
            return TimedOut(f"{_OVERDUE} ({cause})", billable=True)
        return RetryableError(f"The connection failed ({cause})", billable=not connecting)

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

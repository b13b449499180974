"""The connection to OpenAI or a compatible server. The key goes in here, and nothing that leaves holds it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from vpt.errors import VptError
from vpt.query.faults import Passing, TimedOut, classify

if TYPE_CHECKING:
    import openai


class Service:
    def __init__(self, base_url: str | None, timeout: float) -> None:
        self._url = base_url or os.environ.get("OPENAI_BASE_URL") or None
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._timeout = timeout
        self._reached = False
        self.address = self._url and _without_credentials(self._url)

    def require_key(self) -> None:
        if not self._key and not self._url:
            raise VptError(
                "No API key: set OPENAI_API_KEY to ask OpenAI. If this is not an OpenAI model, give its "
                "server with --base-url, or use local:<name> or strategy:<name>."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise VptError("OPENAI_API_KEY holds a character that no key has. Copy the key again.")

    @cached_property
    def client(self) -> "openai.OpenAI":
        """Made at the first call: a dry run or a finished run needs neither a key nor the SDK."""
        self.require_key()
        import openai

        url = urlsplit(self._url or "")
        pairs = (pair.partition("=") for pair in url.query.split("&") if pair)
        return openai.OpenAI(
            api_key=self._key or "none",
            base_url=url._replace(query="").geturl() or None,
            default_query={name: value for name, _, value in pairs},
            timeout=openai.Timeout(self._timeout, connect=min(10, self._timeout)),
            max_retries=0,  # ours know an empty account from a rate limit, and distrust a 200
        )

    def post(self, path: str, body: dict[str, Any]) -> Any:
        with self.translating():
            raw = self.client.post(path, content=json.dumps(body).encode(), cast_to=bytes)
        text = raw.decode(errors="replace")
        try:
            return json.loads(self.redact(text))
        except ValueError:
            raise Passing(f"HTTP 200 that is not JSON: {self._scrub(text)[:120]!r}", billable=True) from None

    @contextmanager
    def translating(self) -> Iterator[None]:
        """Turns the SDK's exceptions into ours."""
        import openai

        try:
            yield
        except openai.APIStatusError as error:
            self._reached = True
            text = self._scrub(error.response.text)
            try:
                body = json.loads(text)
            except ValueError:
                body = text
            raise classify(error.status_code, body, error.response.headers) from None
        except openai.APIConnectionError as error:
            cause = self._scrub(f"{type(error.__cause__).__name__}: {error.__cause__}")
            connecting = cause.startswith(("Connect", "Proxy"))
            if connecting and not self._reached:
                raise VptError(
                    f"Cannot connect to {self.address or 'OpenAI'} ({cause}). Check that the server is "
                    "running, and check --base-url and the network."
                ) from None
            fault = TimedOut if isinstance(error, openai.APITimeoutError) and not connecting else Passing
            raise fault(f"The connection failed ({cause})", billable=not connecting) from None
        self._reached = True

    def redact(self, reply: str) -> str:
        """A stand-in for a key, such as "anything", is left alone: a reply may well use the word."""
        shortest_secret = 8 if any(map(str.isdigit, self._key)) else 16
        return reply.replace(self._key, "[key]") if len(self._key) >= shortest_secret else reply

    def _scrub(self, error: str) -> str:
        """Services quote a bad key back, whole or in part."""
        whole = error.replace(self._key, "[key]") if len(self._key) >= 6 else error
        return re.sub(r"\bsk-[\w*.-]{8,}", "[key]", whole)


def _without_credentials(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable():
        raise VptError("The base URL is not a web address. Write it like http://localhost:8000/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

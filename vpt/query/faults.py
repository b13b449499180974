"""Sorting what a service sends instead of a reply: what passes, what spoils one trial, what stops a run."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from vpt.errors import VptError
from vpt.query import logprobs

LONGEST_WAIT = 900  # seconds; past this, stopping and resuming later is kinder than hanging


class RetryableError(Exception):
    """Worth trying again. `billable` if the model may have answered though no answer arrived."""

    def __init__(
        self, message: str, *, wait: float | None = None, rate_limit: bool = False, billable: bool = False
    ) -> None:
        super().__init__(message)
        self.wait, self.rate_limit, self.billable = wait, rate_limit, billable
        self.usage: list[int] | None = None  # where the service counted tokens, though it gave no reply


class TimedOut(RetryableError):
    """The model may have gone on to its token limit, and the service may bill all of it."""


class Rejected(Exception):
    """The service will not take this request, though it may take others."""


class Blocked(Rejected):
    """A filter turned the request away. It may pass tomorrow, and says nothing about the model."""


class QueueFull(Rejected):
    """A batch holds more tokens than the account may queue."""


class Oversized(Exception):
    """The response is far too long for any reply."""


class EmptyReply(Exception):
    """The call was paid for, but the server sent nothing to score."""


class NotFound(VptError):
    """The service has no such model, address, batch or file."""


class Stopped(Exception):
    """The run is ending, so this trial is left for next time."""


_BLOCK = r"invalid_prompt|(content|bio|cyber)_policy|content_filter|prohibited_content|moderation|flagged"
# OpenRouter calls a malformed request an invalid_prompt too.
_MALFORMED = r"invalid .{0,30}request$|validation|schema|expected|upstream|provider"
_UNSUPPORTED = r"not support|n't support|unsupported|only supported|not allowed|no endpoints|not enabled"
# (statuses that always mean it, wording that means it, the cause and the fix)
_FATAL: list[tuple[tuple[int, ...], str, str]] = [
    (
        (402,),
        r"insufficient_quota|credit_balance_exhausted|spend_limit_exceeded|billing_|credit balance is too low"
        r"|specified (\w+ )?api usage limits|openrouter_(key_limit|\w+_budget)",
        "The account has no quota left. Add credit or raise its spending limit, then run again.",
    ),
    (
        (),
        r"not a (multi-?modal|vision)|at most 0 image|^(?!.*(unsupported image\b(?! input)|support tools))"
        rf"(?=.*(\bimage|\bvision|multi-?modal)).*({_UNSUPPORTED})",
        "This model takes no images. Choose a vision model.",
    ),
    (
        (),
        r"model_not_found|model.{0,120}(not exist|not found|deprecated|retired|decommissioned|shut down)"
        r"|(unknown|invalid|not a valid) model",
        "The model is unknown or retired, or this key may not use it. Check the name given to --model.",
    ),
    (
        (401, 403),
        r"invalid_api_key|api key not valid|pass a valid api key",
        "The API key was not accepted. {key_advice}",
    ),
    (
        (),
        rf"tool.{{0,80}}({_UNSUPPORTED}|requires)|({_UNSUPPORTED}).{{0,40}}\btool",
        "The service will not take tools this way. Use --protocol direct, or --api responses, or enable "
        "tool calls on the server.",
    ),
    (
        (404, 405, 410),
        r"(?!)",
        "The service has no such model or address. Check --model, --api, and that --base-url ends as the "
        "server expects, usually in /v1.",
    ),
]


def classify(
    status: int, body: Any, headers: Mapping[str, str] | None = None, key_advice: str = "Check the key."
) -> Exception:
    """The exception for an error response, or for an error inside a 200 or a batch's output."""
    details = _details(body)
    if status == 200 and isinstance(details.get("code"), int):
        status = details["code"]  # OpenRouter's
    message, codes = _described(details)
    said, wording = f"HTTP {status}: {message}", f"{codes} {message}".lower()
    wait = _retry_after(headers or {})
    if status == 402 and (wait is not None or "in_flight_budget" in wording):
        return _retryable(said, wait, rate_limit=True)  # OpenRouter holds credit back for calls in flight
    if status == 400 and "token_limit_exceeded" in codes:
        return QueueFull(said)
    cause = message.lower().rpartition(" said: ")[2]
    malformed = "invalid_prompt" in codes and re.search(_MALFORMED, cause)
    if status in (200, 400, 403) and re.search(_BLOCK, wording) and not malformed:
        return Blocked(f"The service's content filter blocked the request ({said})")
    for row, (statuses, pattern, advice) in enumerate(_FATAL):
        # An overloaded service words its errors loosely. Only "no quota" and "no images" come as 429 or 5xx.
        believable = row < 2 or (status != 429 and status < 500)
        if status in statuses or (believable and re.search(pattern, wording)):
            return (NotFound if status == 404 else VptError)(
                f"{advice.format(key_advice=key_advice)} The service said: {said}"
            )
    if status not in (200, 408, 409, 425, 429) and status < 500:
        return Rejected(said)
    return _retryable(said, wait, rate_limit=status == 429 or "rate_limit" in wording)


def rejected(fault: Exception, setting: str = "NAME") -> VptError:
    """The error that stops a run whose requests the service will not take."""
    if isinstance(fault, Blocked):
        return VptError(f"{fault}. Nothing was scored. Run again later, and it is asked again.")
    if "logprob" in str(fault).lower():
        return VptError(f"The service refused to give logprobs ({fault}). {logprobs.ADVICE}")
    return VptError(
        f"The service rejected the request ({fault}). Change the setting that it names; "
        f"""--extra-body '{{"{setting}": null}}' leaves it out."""
    )


def _retryable(said: str, wait: float | None, rate_limit: bool) -> Exception:
    if wait and wait > LONGEST_WAIT:
        return VptError(f"The service asks for a wait of {wait / 60:.0f} minutes. Run again then. ({said})")
    return RetryableError(said, wait=wait, rate_limit=rate_limit)


def _details(body: Any) -> dict[str, Any]:
    if isinstance(body, str):
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    error = body[0] if isinstance(body, list) and body else body  # Gemini's is a list
    if isinstance(error, dict):
        error = error.get("error") or error.get("detail") or error
    return error if isinstance(error, dict) else {"message": error}


def _described(details: dict[str, Any]) -> tuple[str, str]:
    """An error's message and its codes. OpenRouter keeps those of the model's own provider in `metadata`."""
    message, codes = _message(details), [details.get("type"), details.get("code")]
    if isinstance(metadata := details.get("metadata"), dict):
        codes += [metadata.get(name) for name in ("error_type", "provider_code", "limit_source", "reason")]
        if metadata.get("reasons"):
            message += f" {metadata['reasons']}"[:200]
        if metadata.get("raw"):
            theirs = _details(metadata["raw"])
            message += f"; {metadata.get('provider_name') or 'the provider'} said: {_message(theirs)}"
            codes += [theirs.get("type"), theirs.get("code")]
    return message, " ".join(map(str, filter(None, codes)))


def _message(details: dict[str, Any]) -> str:
    return " ".join(str(details.get("message", details) or "").split())[:400]


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d*)?", value := headers.get(name, "").strip()):
            return float(value) / unit
    try:
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError:
        return None

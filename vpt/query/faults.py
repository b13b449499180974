"""Sorting what a service sends instead of a reply: what passes, what spoils one trial, what stops a run."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from vpt.errors import VptError

LONGEST_WAIT = 900  # seconds; past this, stopping and resuming later is kinder than hanging


class Passing(Exception):
    """Worth trying again. `billable` if the model may have answered though no answer arrived."""

    def __init__(
        self, message: str, *, wait: float | None = None, rate_limit: bool = False, billable: bool = False
    ) -> None:
        super().__init__(message)
        self.wait, self.rate_limit, self.billable = wait, rate_limit, billable


class TimedOut(Passing):
    """The model may have gone on to its token limit, and the service may bill all of it."""


class Rejected(Exception):
    """The service will not take this request, though it may take others."""


class Refused(Exception):
    """A content filter answered in the model's place."""


class Stopped(Exception):
    """The run is ending, so this trial is left for next time."""


_REFUSAL = r"invalid_prompt|content_policy_violation|content_filter|moderation|flagged"
# OpenRouter calls a malformed request an invalid_prompt too.
_MALFORMED = r"invalid .{0,30}request$|validation|schema|expected|upstream|provider"
_UNSUPPORTED = r"not support|n't support|unsupported|only supported|not allowed|no endpoints|not enabled"
# (statuses that always mean it, wording that means it, the cause and the fix)
_FATAL: list[tuple[tuple[int, ...], str, str]] = [
    (
        (402,),
        r"insufficient_quota|credit_balance_exhausted|spend_limit_exceeded|billing_",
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
        r"invalid_api_key|api key not valid",
        "The API key was not accepted. Set OPENAI_API_KEY to a valid key for this service.",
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


def classify(status: int, body: Any, headers: Mapping[str, str] | None = None) -> Exception:
    """The exception for an error response, or for an error inside a 200 or a batch's output."""
    error = body[0] if isinstance(body, list) and body else body  # Gemini's is a list
    if isinstance(error, dict):
        error = error.get("error") or error.get("detail") or error
    details = error if isinstance(error, dict) else {"message": error}
    if status == 200 and isinstance(details.get("code"), int):
        status = details["code"]  # OpenRouter's
    message = " ".join(str(details.get("message") or error or "").split())[:400]
    said = f"HTTP {status}: {message}"
    wording = f"{details.get('type')} {details.get('code')} {message}".lower()
    malformed = details.get("code") == "invalid_prompt" and re.search(_MALFORMED, message.lower())
    if status in (200, 400, 403) and re.search(_REFUSAL, wording) and not malformed:
        return Refused(message)
    for row, (statuses, pattern, advice) in enumerate(_FATAL):
        # An overloaded service words its errors loosely. Only "no quota" and "no images" come as 429 or 5xx.
        believable = row < 2 or (status != 429 and status < 500)
        if status in statuses or (believable and re.search(pattern, wording)):
            return VptError(f"{advice} The service said: {said}")
    if status not in (200, 408, 409, 425, 429) and status < 500:
        return Rejected(said)
    wait = _retry_after(headers or {})
    if wait and wait > LONGEST_WAIT:
        return VptError(f"The service asks for a wait of {wait / 60:.0f} minutes. Run again then. ({said})")
    return Passing(said, wait=wait, rate_limit=status == 429 or "rate_limit" in wording)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d*)?", value := headers.get(name, "").strip()):
            return float(value) / unit
    try:
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError:
        return None

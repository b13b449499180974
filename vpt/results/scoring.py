"""From a stored reply to an answer and a status. Nothing scored is stored, so any release can re-score."""

from functools import lru_cache

from vpt.answers import exact_answer, parse_answer
from vpt.query.reply import Reply

SCORINGS = ("careful", "exact")


def score(reply: Reply, options: tuple[str, ...], scoring: str = "careful") -> tuple[str | None, str]:
    """The option that a reply names, if any, and its status: answered, invalid or failed."""
    if reply.text is None:
        return None, "failed"
    # A reply that was cut off has not reached its conclusion, so what it mentions on the way is no answer.
    careful = scoring == "careful" and reply.ending != "truncated"
    answer = None if reply.ending == "refused" else _read(reply.text, options, careful)
    return answer, "invalid" if answer is None else "answered"


@lru_cache(maxsize=4096)
def _read(text: str, options: tuple[str, ...], careful: bool) -> str | None:
    return parse_answer(text, options) if careful else exact_answer(text, options)

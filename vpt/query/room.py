"""A thought that our own token limit cuts off is given ample room."""

import zlib

from vpt.results.reply import Reply

AMPLE_TOKENS = 32_768
_LOOPING = 3.5  # how far its last 1,000 characters compress; prose manages about 2


def needs_room(reply: Reply) -> bool:
    """Whether the reply was cut off in a thought, or in text that was not just repeating itself."""
    if reply.ending != "truncated" or (reply.max_tokens or AMPLE_TOKENS) >= AMPLE_TOKENS:
        return False
    text = reply.text or ""
    end = text[-1000:].encode(errors="replace")
    return bool(reply.reasoning) or "<think>" in text or len(end) < _LOOPING * len(zlib.compress(end))


def limit_after(stored: Reply | None, limit: int | None, is_users: bool) -> int | None:
    """The token limit for a trial that has this reply, or none."""
    return AMPLE_TOKENS if not is_users and stored and needs_room(stored) else limit

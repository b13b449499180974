"""Noticing that a server has cut the start of a conversation, and with it the picture, to fit its context."""

from collections.abc import Sequence

from vpt.errors import VptError
from vpt.query.wire import Turn

_SLACK = 32  # tokens by which a chat template may write the same turn differently


def require_whole(turns: Sequence[Turn], is_ollama: bool) -> None:
    """Each request holds the one before it, so the tokens that the server reads can only grow."""
    usages = [usage for turn in turns if (usage := turn.get("usage")) and usage[0]]
    if len(usages) < max(2, len(turns)):
        return
    earlier, read = turns[:-1], usages[-1][0]
    if any(turn["reasoning"] or "</think>" in turn["text"] for turn in earlier):
        least = usages[0][0]  # templates leave out old reasoning
    elif is_ollama:  # which hides no reasoning, so all that the model wrote is read back
        least = usages[-2][0] + usages[-2][2] - _SLACK
    else:
        least = usages[-2][0]
    if read < least - _SLACK:
        raise VptError(
            f"The server read only {read:,} tokens of a conversation that has at least {least:,}. Its "
            "context is full, and it has dropped the oldest messages, which hold the picture. That reply was "
            "not scored. Restart it with a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH=32768) and run "
            "again, or use --protocol direct."
        )

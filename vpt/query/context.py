"""Noticing that the picture never reached the model: it is text-only, or the server's context is full."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

from PIL import Image

from vpt.answers import parse_answer
from vpt.errors import VptError
from vpt.query.wire import Turn
from vpt.tasks import png
from vpt.tasks.trial import Trial

# Takes the trial, a picture, the turns so far (None for a plain question) and a token limit.
Send = Callable[[Trial, bytes | None, Sequence[Turn] | None, int | None], Turn]

_SLACK = 32  # tokens by which a chat template may write the same turn differently
_FEW_TOKENS = 16  # the least that the Responses API takes
_COLOURS = ("red", "blue")
_CURE = (
    "That reply was not scored. Restart the server with a longer context (for Ollama, "
    "OLLAMA_CONTEXT_LENGTH=32768) and run again, or use --protocol direct."
)
_BLIND = (
    "The picture does not reach the model: it adds no input tokens, and the model could not name the colour "
    "of a plain test picture. No reply to a picture was scored. Serve a vision model, with its image encoder "
    "and a long enough context (for Ollama, OLLAMA_CONTEXT_LENGTH=32768)."
)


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
            f"context is full, and it has dropped the oldest messages, which hold the picture. {_CURE}"
        )


class PictureCheck:
    """Trusts a server whose input tokens rise with the picture, or that can name a test picture's colour."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._longest = 0  # tokens of the longest conversation that is known to keep its picture
        self._counts_pictures = False
        self._stop: VptError | None = None

    def require_seen(self, trial: Trial, turns: Sequence[Turn], send: Send, may_trim: bool) -> None:
        """Checks a run's first call, and a later turn of which the server read less than it was sent."""
        read = (turns[-1]["usage"] or [0])[0]
        given, _, written = (len(turns) > 1 and turns[-2]["usage"]) or (0, 0, 0)
        with self._lock:
            if self._stop:
                raise self._stop
            is_short = may_trim and self._counts_pictures and read < given + written - _SLACK
            if self._longest and not (is_short and given + written > self._longest):
                return
            without = send(trial, None, turns[:-1], _FEW_TOKENS)["usage"] if read else None
            if without and read > without[0] + _SLACK:
                self._counts_pictures = True
            elif self._counts_pictures:
                raise VptError(f"The server's context is full, and it has dropped the picture. {_CURE}")
            elif not all(_names_colour(colour, trial, send) for colour in _COLOURS):
                self._stop = VptError(_BLIND)
                raise self._stop
            self._longest = max(1, read, given + written)


def _names_colour(colour: str, trial: Trial, send: Send) -> bool:
    question = replace(trial, system="", prompt="What colour is this picture? Answer in one word.")
    turn = send(question, png.encode(Image.new("RGB", (256, 256), colour)), None, None)
    return parse_answer(turn["text"], _COLOURS) == colour

"""Notices that the picture never reached the model: it is text-only, or the server's context is full."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from PIL import Image

from vpt.answers import parse_answer
from vpt.errors import VptError
from vpt.query.openai_format import Turn
from vpt.tasks import png
from vpt.tasks.trial import Trial

# Takes the trial, a picture, the turns so far (None for a plain question) and a token limit.
Send = Callable[[Trial, bytes | None, Sequence[Turn] | None, int | None], Awaitable[Turn]]

_SLACK = 32  # tokens by which a chat template may write the same turn differently
_FEW_TOKENS = 16  # the least that the Responses API takes
_COLOURS = ("red", "blue")
_FULL = (
    "The server's context is full, and it has dropped the oldest messages, which hold the picture. That "
    "reply was not scored. Restart the server with a longer context (for Ollama, "
    "OLLAMA_CONTEXT_LENGTH=32768) and run again, or use --protocol direct."
)
_BLIND = (
    "The picture does not reach the model: it adds no input tokens, and the model could not name the colour "
    "of a plain test picture. No reply to a picture was scored. Serve a vision model, with its image encoder "
    "and a long enough context (for Ollama, OLLAMA_CONTEXT_LENGTH=32768)."
)


def context_overflow(turns: Sequence[Turn]) -> VptError | None:
    """Each request holds the one before it, so the tokens that the server reads can only grow."""
    usages = [usage for turn in turns if (usage := turn.get("usage")) and usage[0]]
    if len(usages) < max(2, len(turns)):
        return None
    if any(turn["reasoning"] or "</think>" in turn["text"] for turn in turns[:-1]):
        least = usages[0][0]  # templates leave out old reasoning
    elif turns[-1].get("ollama"):  # which hides no reasoning, so all that the model wrote is read back
        least = usages[-2][0] + usages[-2][2] - _SLACK
    else:
        least = usages[-2][0]
    return VptError(_FULL) if usages[-1][0] < least - _SLACK else None


class PictureCheck:
    """Trusts a server whose input tokens rise with the picture, or that can name a test picture's colour."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._longest = 0  # tokens of the longest conversation that is known to keep its picture
        self._counts_pictures = self._is_blind = False

    async def require_seen(self, trial: Trial, turns: Sequence[Turn], send: Send, may_trim: bool) -> None:
        """Checks a run's first call, and a later turn of which the server read less than it was sent."""
        read = (turns[-1]["usage"] or [0])[0]
        given, _, written = (len(turns) > 1 and turns[-2]["usage"]) or (0, 0, 0)
        async with self._lock:
            is_short = may_trim and self._counts_pictures and read < given + written - _SLACK
            if not self._longest or (is_short and given + written > self._longest):
                without = (await send(trial, None, turns[:-1], _FEW_TOKENS))["usage"] if read else None
                if without and read > without[0] + _SLACK:
                    self._counts_pictures = True
                elif self._counts_pictures:
                    raise VptError(_FULL)
                else:
                    self._is_blind = not await _names_colours(trial, send)
                self._longest = max(1, read, given + written)
        if self._is_blind:
            raise VptError(_BLIND)


async def _names_colours(trial: Trial, send: Send) -> bool:
    question = replace(trial, system="", prompt="What colour is this picture? Answer in one word.")
    for colour in _COLOURS:
        turn = await send(question, png.encode(Image.new("RGB", (256, 256), colour)), None, None)
        if parse_answer(turn["text"], _COLOURS) != colour:
            return False
    return True

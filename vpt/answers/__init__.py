"""Reading a reply as a careful person would, without guessing. docs/statistics.md gives the rules in words.

There are four stages. `normalise` leaves the plain words of the reply. `mentions` turns each phrase that
names an option into a one-character mark, so that the rest serves any options. `statements` finds what is
said of each mark, and how firmly. `resolve` decides which statement stands.
"""

from collections.abc import Sequence
from functools import lru_cache

from vpt.answers.context import Asked, asked_in
from vpt.answers.mentions import vocabulary
from vpt.answers.normalise import own_words, plain
from vpt.answers.resolve import Reading, choose
from vpt.answers.statements import statements

__all__ = ["exact_answer", "parse_answer"]

_REMEMBERED = 8192  # readings; short replies repeat by the thousand


def exact_answer(reply: str, options: Sequence[str] | str) -> str | None:
    """Reads a reply by Prunty et al.'s rule: the whole of it is an option, trimmed and ignoring case."""
    options, text = _listed(options), reply.strip()
    if text in options:
        return text
    text = text.casefold()
    matches = {option for option in options if option.strip().casefold() == text}
    return matches.pop() if len(matches) == 1 else None


def parse_answer(reply: str, options: Sequence[str] | str, prompt: str = "") -> str | None:
    """Returns the one of `options` that `reply` gives as its answer, or None if it commits to none.

    `options` is a list, or a table's cell such as "LEFT|RIGHT". The trial's `prompt` says whose view was
    asked for, which matters if the reply gives two. Without it, that is taken to be the other person's.
    """
    return read_answer(reply, options, prompt).answer


def read_answer(reply: str, options: Sequence[str] | str, prompt: str = "") -> Reading:
    """Returns what `parse_answer` does, with the rule that decided."""
    options = _listed(options)
    return _bare(reply, options) or _read(reply, options, asked_in(prompt))


def _listed(options: Sequence[str] | str) -> tuple[str, ...]:
    return tuple(options.split("|") if isinstance(options, str) else options)


@lru_cache(maxsize=_REMEMBERED)
def _bare(reply: str, options: tuple[str, ...]) -> Reading | None:
    """Reads a reply that is an option and little else, as most are, without the stages."""
    trimmed = reply.strip().strip("*_`\"'.")
    for text, rule in [(reply, "bare"), (trimmed, "bare"), (trimmed.removeprefix("Answer:"), "declared")]:
        if (answer := exact_answer(text, options)) is not None:
            return Reading(answer, rule)
    return None


@lru_cache(maxsize=_REMEMBERED)
def _read(reply: str, options: tuple[str, ...], asked: Asked) -> Reading:
    reply = own_words(reply)
    if bare := _bare(reply, options):
        return bare
    words = vocabulary(tuple(sorted(set(options))))
    text = words.mark(plain(reply))
    if (answer := words.options.get(text.strip(" .!#"))) is not None:  # "In front."
        return Reading(answer, "bare")
    return choose(statements(text, words, asked), words, asked, text)

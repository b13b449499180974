"""Replies that say nothing. A few are the model's own failures. Nearly all means a faulty server."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

from vpt.errors import VptError
from vpt.query.loop import SCORE_ANYWAY
from vpt.results.reply import Reply

FEWEST, MOST, SHARE = 10, 50, 0.9  # of the latest replies
_CAUSES = {
    "repeated": (
        "are one character, repeated. The server's model is broken, often by overflow in float16 or by a bad "
        "quantisation. Try another --dtype on the server, or other weights."
    ),
    "reasoning": (
        "are empty, with text only in their reasoning (reasoning_content). The server files the answer as "
        "thought. Start it without its reasoning parser, or with the right one for this model."
    ),
    "refused": "are empty, because the service's content filter stopped them. Run again later.",
    "unfinished": (
        "are empty, because the model only thinks and never submits. Check the server's --tool-call-parser, "
        "or use --protocol direct."
    ),
    "empty": "are empty. Check the server's log and its chat template, or use --protocol direct.",
}


class Seen(NamedTuple):
    run: str
    trial_id: str
    blank: str  # its kind, or "" for a reply that says something


def blank_kind(reply: Reply) -> str:
    text = (reply.text or "").strip()
    written = "".join((text or reply.reasoning).split())
    if len(written) >= 4 and not written.strip(written[0]):
        return "repeated"
    if text or reply.ending == "truncated":  # whose cure, a higher limit, the summary gives
        return ""
    return reply.ending or ("reasoning" if reply.reasoning else "empty")


def nearly_all_blank(replies: Collection[Seen], fewest: int = FEWEST) -> bool:
    return len(replies) >= fewest and sum(bool(one.blank) for one in replies) >= SHARE * len(replies)


def described(replies: Collection[Seen]) -> str:
    kinds = Counter(one.blank for one in replies if one.blank)
    cause = _CAUSES.get(kinds.most_common(1)[0][0], _CAUSES["empty"])
    return (
        f"{kinds.total():,} of {len(replies):,} replies {cause} They are not scored, and a rerun asks them "
        f"again. {SCORE_ANYWAY}"
    )


def stop_for(replies: Collection[Seen]) -> VptError:
    return VptError(f"Stopped, because {described(replies)}")


class Watch:
    """Over a run's latest replies, in all and in each task."""

    def __init__(self) -> None:
        self.latest: deque[Seen] = deque(maxlen=MOST)
        self.doubted: list[Seen] = []  # the blank ones that stopped the run, and any that came after
        self._by_task: dict[str, deque[Seen]] = defaultdict(lambda: deque(maxlen=MOST))

    def add(self, task: str, seen: Seen) -> None:
        self.latest.append(seen)
        self._by_task[task].append(seen)
        if not seen.blank:
            return
        if self.doubted:
            self.doubted.append(seen)
            return
        streak = list(takewhile(lambda one: one.blank, reversed(self.latest)))
        for replies in (self.latest, self._by_task[task], streak):
            if nearly_all_blank(replies):
                self.doubted = [one for one in replies if one.blank]
                raise stop_for(replies)

    def close(self) -> list[str]:
        """Doubts a run too short to stop, and says why. A few refusals or endless loops may well be real."""
        unexplained = [
            one._replace(blank="") if one.blank in ("refused", "unfinished") else one for one in self.latest
        ]
        if self.doubted or not nearly_all_blank(unexplained, fewest=2):
            return []
        self.doubted = [one for one in unexplained if one.blank]
        return [described(unexplained)]

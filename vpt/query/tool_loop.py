"""One step of a conversation, whether it is the think/submit loop or a plain question.

Live calls, batches and Inspect all go through `step`.
"""

import json
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from vpt.answers import parse_answer
from vpt.answers.tool_markup import is_thought, without_thought
from vpt.errors import VptError
from vpt.query import logprobs
from vpt.query.openai_format import Turn, in_use
from vpt.query.picture_check import context_overflow
from vpt.results.probabilities import likeliest
from vpt.results.reply import MAX_REPLY_CHARACTERS, TOO_LONG, Reply
from vpt.results.store import Pending
from vpt.tasks.trial import Trial

MAX_TURNS = 10
AMPLE_TOKENS = 32_768  # for a thought that our own limit has cut off
_LOOPING = 3.5  # how far the last 1,000 characters of repeating text compress; prose manages about 2


class Step(NamedTuple):
    pending: Pending  # to store, unless the reply has text
    reply: Reply | None = None  # None while the model should be asked to go on
    stop: VptError | None = None


def step(pending: Pending, turn: Turn, *, may_trim: bool, may_raise_limit: bool = False) -> Step:
    """Takes in the model's next turn. `may_trim` if the server may cut a conversation to fit its context."""
    turns = [*pending.turns, turn]
    without_last = pending._replace(turns=[*pending.turns, *dropped([turn])])
    if may_trim and (overflow := context_overflow(in_use(turns))):
        return Step(without_last, stop=overflow)
    reply = _conclude(pending, turns)
    if reply and pending.run.options["protocol"] == "likelihood":
        if not turn.get("logprobs") and reply.ending != "refused":
            return Step(without_last, stop=VptError(f"The server gave no logprobs. {logprobs.ADVICE}"))
        reply = _by_likelihood(reply, turn, pending.trial)
    if reply and may_raise_limit and needs_room(reply):
        return Step(without_last._replace(max_tokens=AMPLE_TOKENS))
    if reply and (cause := _why_no_reply(reply, turn)):
        return Step(pending._replace(turns=dropped(turns)), Reply(None, reply.reasoning, "error", cause))
    return Step(pending._replace(turns=turns), reply)


def dropped(turns: Sequence[Turn]) -> list[Turn]:
    """What is left of turns that are no part of the conversation: their bill."""
    return [Turn(dropped=True, usage=turn.get("usage"), cost=turn.get("cost")) for turn in turns]


def needs_room(reply: Reply) -> bool:
    """Whether the limit cut off a thought, or other text that was not just repeating itself."""
    if reply.ending != "truncated" or not reply.max_tokens or reply.max_tokens >= AMPLE_TOKENS:
        return False
    text = reply.text or ""
    if reply.reasoning or "<think>" in text or not text:
        return True
    end = text[-1000:].encode(errors="replace")
    used_limit = (reply.output_tokens or reply.max_tokens) >= reply.max_tokens
    return used_limit and len(end) < _LOOPING * len(zlib.compress(end))


def overruns(written: int, max_tokens: int) -> bool:
    return written > max_tokens * 1.02 + 2  # servers differ over counting the closing tokens


def _conclude(pending: Pending, paid: Sequence[Turn]) -> Reply | None:
    """The reply that these turns amount to, if they amount to one."""
    turns, trial, limit = in_use(paid), pending.trial, pending.max_tokens
    last = turns[-1]
    submitted = [_argument(call["arguments"]) for call in last["calls"] if call["name"] == "submit"]
    spoken = [without_thought(turn["text"]) for turn in turns if not _is_call(turn)]
    written = (last.get("usage") or [0, 0, 0])[2]
    # Some servers call it a normal stop. One that writes well past the limit has cut nothing off.
    is_cut = limit is not None and limit <= written and not overruns(written, limit)
    ending = last["ending"] or ("truncated" if is_cut else "")
    # Plain text that answers is kept, even if it is no option, like "E". Prompting on would talk over it.
    answers = not _is_call(last) and (
        len(spoken[-1].split()) == 1
        or parse_answer(spoken[-1][:MAX_REPLY_CHARACTERS], trial.options, trial.prompt)
    )
    if submitted:
        text = " or ".join(dict.fromkeys(submitted))  # two different answers are no answer
    elif pending.run.options["protocol"] != "tools":
        text = last["text"]
    elif ending or answers:
        text = without_thought(last["text"])
    elif len(spoken) > 1:
        text = spoken[0] or spoken[1]  # prompted once, and still no answer: what it said first stands
    elif len(turns) >= MAX_TURNS:
        text, ending = "\n".join(spoken), "unfinished"
    else:
        return None
    usages = [usage for turn in paid if (usage := turn.get("usage"))]
    tokens = [sum(column) for column in zip(*usages, strict=True)] if last.get("usage") else [None] * 3
    costs = [cost for turn in paid if (cost := turn.get("cost")) is not None]
    said = [{key: turn.get(key) for key in ("text", "reasoning", "calls") if turn.get(key)} for turn in turns]
    return Reply(
        text=text,
        reasoning="\n\n".join(thought for turn in turns for thought in _thoughts(turn, text) if thought),
        ending=ending,
        model_version=last.get("version", ""),
        input_tokens=tokens[0],
        cached_tokens=tokens[1],
        output_tokens=tokens[2],
        max_tokens=limit,
        cost=sum(costs) if costs else None,
        seconds=round(sum(turn.get("seconds", 0) for turn in turns), 3) if "seconds" in last else None,
        transcript=json.dumps(said) if len(turns) > 1 or last["calls"] else "",
    )


def _by_likelihood(reply: Reply, turn: Turn, trial: Trial) -> Reply:
    """The likeliest option in place of what was written, unless no option is among the likeliest tokens."""
    found = logprobs.of_options(turn.get("logprobs", []), trial.options)
    if not any(found.values()):
        return reply
    scored = likeliest({option: min(1.0, p) for option, p in found.items()}, trial)
    return replace(reply, text=scored.text, ending="", transcript=scored.transcript)


def _why_no_reply(reply: Reply, last: Turn) -> str:
    """What shows that the server, and not the model, is at fault. Empty for a reply that is to be scored."""
    text = (reply.text or "").strip()
    if len(text) > MAX_REPLY_CHARACTERS:
        return TOO_LONG
    if len(text) >= 4 and not text.strip(text[0]):
        return "The reply was one character, repeated. Try another --dtype on the server, or other weights."
    if text or last["calls"] or reply.ending in ("truncated", "unfinished"):
        return ""
    if reply.ending == "refused":
        return "The service's content filter left the reply empty."
    if reply.reasoning:
        return "The reply was empty, with text only in its reasoning. Check the server's reasoning parser."
    return "The reply was empty. Check the server's log, its chat template and its --tool-call-parser."


def _is_call(turn: Turn) -> bool:
    """A thought that the server left as text is a call too. It often names a view only to reject it."""
    return bool(turn["calls"]) or is_thought(turn["text"])


def _thoughts(turn: Turn, reply: str) -> list[str]:
    calls = [_argument(call["arguments"]) for call in turn["calls"] if call["name"] == "think"]
    return [turn["reasoning"], "" if turn["text"] == reply else turn["text"], *calls]


def _argument(arguments: str) -> str:
    """A call's one argument, whatever the model named it; or all that it sent, if that is not JSON."""
    try:
        parsed = json.loads(arguments)
    except ValueError:
        return arguments
    if isinstance(parsed, dict) and (len(parsed) == 1 or "answer" in parsed):
        parsed = parsed.get("answer", next(iter(parsed.values())))
    return parsed if isinstance(parsed, str) else json.dumps(parsed)

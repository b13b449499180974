"""When a conversation is over, and what its reply is: in the think/submit loop, or to a plain question."""

import json
from collections.abc import Sequence

from vpt.answers import parse_answer
from vpt.answers.tool_markup import is_thought, without_thought
from vpt.query.catalogue import Price
from vpt.query.wire import Turn, in_use
from vpt.results.reply import MAX_REPLY_CHARACTERS, TOO_LONG, Reply
from vpt.tasks.trial import Trial

MAX_TURNS = 10
_CLOSING_TOKENS = 3  # what a server may bill for a model that ends its turn at once
SCORE_ANYWAY = (
    "If the model itself replies like this, ask it through a function (--model python:MODULE:FUNCTION), "
    "whose blank replies count as invalid."
)
_FILED_AS_THOUGHT = (
    "The reply was empty, with text only in its reasoning (reasoning_content). Start the server without its "
    "reasoning parser, or with the right one for this model."
)
_SWALLOWED = (
    "The reply was empty, though the server billed for output. Check its log, its reasoning parser and its "
    "--tool-call-parser."
)


def conclude(trial: Trial, protocol: str, turns: Sequence[Turn], max_tokens: int | None) -> Reply | None:
    """The reply that these turns amount to, or None while the model should be asked to go on."""
    paid, turns = turns, in_use(turns)
    last = turns[-1]
    submitted = [_argument(call["arguments"]) for call in last["calls"] if call["name"] == "submit"]
    spoken = [without_thought(turn["text"]) for turn in turns if not _is_call(turn)]
    written = (last.get("usage") or [0, 0, 0])[2]
    # Some servers call it a normal stop. One that writes well past the limit has cut nothing off.
    is_cut = max_tokens is not None and max_tokens <= written and not overruns(written, max_tokens)
    ending = last["ending"] or ("truncated" if is_cut else "")
    if submitted:
        text = " or ".join(dict.fromkeys(submitted))  # two different answers are no answer
    elif protocol == "direct":
        text = last["text"]
    elif ending or (not _is_call(last) and _is_answer(spoken[-1], trial)):
        text = without_thought(last["text"])
    elif len(spoken) > 1:
        text = spoken[0] or spoken[1]  # prompted once, and still no answer: what it said first stands
    elif len(turns) >= MAX_TURNS:
        text, ending = "\n".join(spoken), "unfinished"
    else:
        return None
    input_tokens, cached_tokens, output_tokens = _tokens(paid)
    costs = [cost for turn in paid if (cost := turn.get("cost")) is not None]
    timed = all("seconds" in turn for turn in turns)
    said = [{key: turn.get(key) for key in ("text", "reasoning", "calls") if turn.get(key)} for turn in turns]
    return Reply(
        text=text,
        reasoning="\n\n".join(thought for turn in turns for thought in _thoughts(turn, text) if thought),
        ending=ending,
        model_version=last.get("version", ""),
        input_tokens=input_tokens,
        cached_tokens=cached_tokens,
        output_tokens=output_tokens,
        max_tokens=max_tokens,
        cost=sum(costs) if costs else None,
        seconds=round(sum(turn["seconds"] for turn in turns), 3) if timed else None,
        transcript=json.dumps(said) if len(turns) > 1 or last["calls"] else "",
    )


def overruns(written: int, max_tokens: int) -> bool:
    return written > max_tokens * 1.02 + 2  # servers differ over counting the closing tokens


def withheld(reply: Reply, turns: Sequence[Turn]) -> Reply | None:
    """The failed call that `reply` amounts to, if the model wrote something that the server left out."""
    turns = in_use(turns)
    if len(reply.text or "") > MAX_REPLY_CHARACTERS:
        return Reply(None, ending="error", error=TOO_LONG)
    if (reply.text or "").strip() or reply.ending or turns[-1]["calls"]:
        return None
    billed = [usage[2] for turn in turns if not _is_call(turn) and (usage := turn.get("usage"))]
    if any(turn["reasoning"].strip() for turn in turns if not _is_call(turn)):
        cause = _FILED_AS_THOUGHT
    elif max(billed, default=0) > _CLOSING_TOKENS + len(reply.text or ""):
        cause = _SWALLOWED
    else:
        return None
    return Reply(None, reply.reasoning, ending="error", error=f"{cause} {SCORE_ANYWAY}")


def dropped(turns: Sequence[Turn]) -> list[Turn]:
    """What is left of turns when a trial starts afresh: their bill."""
    return [
        Turn(dropped=True, usage=turn.get("usage"), cost=turn.get("cost"), items=[], calls=[])
        for turn in turns
    ]


def cost_of(turn: Turn, price: Price | None, input_estimate: float) -> float | None:
    """What the service says that it charged; or else from its tokens; or else from the text's length."""
    if price is None or "charged" in turn:
        return turn.get("charged")
    given, cached, made = turn.get("usage") or (input_estimate, 0, len(json.dumps(turn["items"])) / 4)
    return price.of(given, made, cached, turn.get("cache_writes", 0))


def _tokens(turns: Sequence[Turn]) -> Sequence[int | None]:
    usages = [usage for turn in turns if (usage := turn.get("usage"))]
    if len(usages) < len(turns):
        return None, None, None
    return [sum(column) for column in zip(*usages, strict=True)]


def _is_call(turn: Turn) -> bool:
    """A thought that the server left as text is a call too. It often names a view only to reject it."""
    return bool(turn["calls"]) or is_thought(turn["text"])


def _is_answer(text: str, trial: Trial) -> bool:
    """Plain text that answers is kept, even if it is no option, like "E". Prompting on would talk over it."""
    return len(text.split()) == 1 or parse_answer(text, trial.options, trial.prompt) is not None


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

"""Requests and responses of Chat Completions and Responses, as plain JSON, so that a live call and a line of
a batch file are the same thing."""

import base64
import json
import re
from collections.abc import Sequence
from typing import Any, TypedDict

from vpt.query import logprobs
from vpt.query.catalogue import Price
from vpt.query.faults import RetryableError, classify
from vpt.tasks.prompts import Prompts
from vpt.tasks.trial import Trial

Json = dict[str, Any]

PATHS = {"responses": "/responses", "chat": "/chat/completions"}
_MEDIA = {b"\x89P": "png", b"\xff\xd8": "jpeg", b"RI": "webp", b"GI": "gif"}
_BROKE_OFF = r"error|abort|insufficient|malformed"  # finish reasons of OpenRouter, vLLM, DeepSeek and Gemini
_FILTERED = ("content_filter", "refusal", "safety", "prohibited_content", "recitation")  # finish reasons
_THINKING = ("thinking", "reasoning")  # kinds of content chunk
_TOOL_ARGUMENTS = {"think": "thought", "submit": "answer"}


class Turn(TypedDict, total=False):
    """One response of the model. A dictionary, because turns are stored as JSON between calls."""

    text: str
    reasoning: str
    calls: list[Json]  # id, name, arguments
    ending: str
    version: str
    usage: list[int] | None  # input, cached and output tokens
    cache_writes: int  # among the input tokens
    charged: float  # where the service says, as OpenRouter does
    cost: float | None
    seconds: float
    items: list[Json]  # as the service sent them: some want their signatures back
    logprobs: list[tuple[str, dict[str, float]]]  # where the service gave them
    ollama: bool  # the server says that it is Ollama
    dropped: bool  # paid for, but no part of the conversation


def in_use(turns: Sequence[Turn]) -> list[Turn]:
    return [turn for turn in turns if not turn.get("dropped")]


def conversation(
    api: str, protocol: str, trial: Trial, picture: bytes | None, turns: Sequence[Turn], prompts: Prompts
) -> Json:
    """The messages and tools of the next request."""
    chat, tools = api == "chat", protocol == "tools"
    # One system and one user message where the paper has two of each: many chat templates allow no more.
    system = "\n\n".join(filter(None, [trial.system, prompts["loop.system"] if tools else ""]))
    content: list[Json] = [{"type": "text" if chat else "input_text", "text": trial.prompt}]
    if picture:
        url = data_url(picture)
        image = {"type": "input_image", "image_url": url, "detail": "auto"}
        content.append({"type": "image_url", "image_url": {"url": url}} if chat else image)
    messages: list[Json] = [{"role": "system", "content": system}] if system else []
    messages.append({"role": "user", "content": content})
    for turn in in_use(turns):
        messages += turn["items"]
        for call in turn["calls"]:
            said = prompts["loop.noted" if call["name"] == "think" else "loop.proceed"]
            output = {"type": "function_call_output", "call_id": call["id"], "output": said}
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": said} if chat else output)
        if not turn["calls"]:
            messages.append({"role": "user", "content": prompts["loop.proceed"]})
    body: Json = {"messages" if chat else "input": messages}
    if tools:
        body["tools"] = [_tool(name, prompts[f"loop.{name}"], chat) for name in _TOOL_ARGUMENTS]
    return body


def data_url(picture: bytes) -> str:
    return f"data:image/{_MEDIA[picture[:2]]};base64,{base64.b64encode(picture).decode()}"


def read_turn(api: str, body: Any) -> Turn:
    """A 200 is not always a reply: this raises the fault that it holds instead."""
    if isinstance(body, dict) and body.get("error"):
        raise classify(200, body)
    try:
        turn = _read_chat(body) if api == "chat" else _read_responses(body)
    except (KeyError, IndexError, TypeError, AttributeError):
        raise RetryableError(f"HTTP 200 without a reply: {str(body)[:200]}", billable=True) from None
    except RetryableError as fault:
        fault.usage = _usage(body.get("usage"))
        fault.billable |= bool(fault.usage)
        raise
    if body.get("system_fingerprint") == "fp_ollama":
        turn["ollama"] = True
    turn["version"] = str(body.get("model") or "")
    turn["usage"] = _usage(body.get("usage"))
    if turn["usage"]:
        usage = body["usage"]
        turn["cache_writes"] = _cache_writes(usage)
        if isinstance(usage.get("cost"), int | float):
            # With the user's own provider key, `cost` is only OpenRouter's fee.
            upstream = usage.get("is_byok") and (usage.get("cost_details") or {}).get(
                "upstream_inference_cost"
            )
            turn["charged"] = usage["cost"] + (upstream or 0)
    return turn


def cost_of(turn: Turn, price: Price | None, input_estimate: float) -> float | None:
    """What the service says that it charged; or else from its tokens; or else from the text's length."""
    if price is None or "charged" in turn:
        return turn.get("charged")
    given, cached, made = turn.get("usage") or (input_estimate, 0, len(json.dumps(turn["items"])) / 4)
    return price.of(given, made, cached, turn.get("cache_writes", 0))


def _read_chat(body: Json) -> Turn:
    choice = body["choices"][0]
    if choice.get("error"):
        raise classify(200, choice["error"])
    finish = str(choice.get("finish_reason") or "").lower()
    filtered = finish.startswith(_FILTERED)
    message = (choice.get("message") or {}) if filtered else choice["message"]  # Gemini's block has none
    calls = message.get("tool_calls") or []
    is_blank = not (finish or calls or message.get("content") or message.get("refusal"))
    if is_blank or re.search(_BROKE_OFF, finish):
        why = finish or "no reason given"
        raise RetryableError(f"HTTP 200, but the generation broke off ({why})", billable=True)
    for number, call in enumerate(calls):
        call["id"] = call.get("id") or f"call_{number}"
    refused = message.get("refusal") or filtered
    text = _text(message.get("content")) or _text(message.get("refusal"))
    reasoning = _text(message.get("reasoning") or message.get("reasoning_content"))
    reasoning = reasoning or _thinking(message.get("content"))
    sent_back = {key: value for key, value in message.items() if value not in (None, [])}
    return Turn(
        text=text,
        reasoning=reasoning,
        calls=[_call(call["id"], call["function"]) for call in calls],
        ending="refused" if refused else "truncated" if finish.endswith("length") else "",
        items=[{"role": "assistant", "content": None if calls else ""} | sent_back],
        logprobs=logprobs.read(choice),
    )


def _read_responses(body: Json) -> Turn:
    if body.get("status") in ("failed", "cancelled", "queued", "in_progress"):
        raise RetryableError(f"HTTP 200 with status {body['status']}")
    items, why = body["output"], (body.get("incomplete_details") or {}).get("reason")
    incomplete = body.get("status") == "incomplete"
    if not items and not incomplete:
        raise IndexError
    asides = [item for item in items if item["type"] == "reasoning" or item.get("phase") == "commentary"]
    spoken = [item for item in items if item["type"] == "message" and item not in asides]
    parts = [part for item in spoken for part in item["content"]]
    thoughts = [item.get("content") or item.get("summary") for item in asides]
    refused = why == "content_filter" or any(part.get("type") == "refusal" for part in parts)
    return Turn(
        text=_text(parts),
        reasoning="\n".join(filter(None, map(_text, thoughts))),
        calls=[_call(item["call_id"], item) for item in items if item["type"] == "function_call"],
        ending="refused" if refused else "truncated" if incomplete else "",
        items=items,
    )


def _text(content: Any) -> str:
    if isinstance(content, list):
        spoken = [part for part in content if not _is_thinking(part)]
        return "\n".join(filter(None, (part.get("text") or part.get("refusal") for part in spoken)))
    return "" if content is None else str(content)


def _thinking(content: Any) -> str:
    """Mistral and some gateways send reasoning as chunks of the message's content."""
    chunks = filter(_is_thinking, content) if isinstance(content, list) else []
    thoughts = (chunk.get(name) for chunk in chunks for name in (*_THINKING, "summary", "text"))
    return "\n".join(filter(None, map(_text, thoughts)))


def _is_thinking(part: Json) -> bool:
    return part.get("type") in _THINKING or part.get("thought") is True


def _call(call_id: str, function: Json) -> Json:
    arguments = function.get("arguments") or ""
    return {
        "id": call_id,
        "name": function["name"],
        "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
    }


def _usage(usage: Any) -> list[int] | None:
    try:
        given, made = ("input", "output") if "input_tokens" in usage else ("prompt", "completion")
        cached = (usage.get(f"{given}_tokens_details") or {}).get("cached_tokens") or 0
        read, written = int(usage[f"{given}_tokens"]), int(usage[f"{made}_tokens"])
        # Gemini counts thoughts in the total alone, and bills them as output.
        return [read, int(cached), max(written, int(usage.get("total_tokens") or 0) - read)]
    except (KeyError, TypeError, ValueError, AttributeError):
        return None


def _cache_writes(usage: Json) -> int:
    details = usage.get("input_tokens_details") or usage.get("prompt_tokens_details") or {}
    count = details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens")
    return count if isinstance(count, int) else 0


def _tool(name: str, description: str, chat: bool) -> Json:
    argument = _TOOL_ARGUMENTS[name]
    parameters = {
        "type": "object",
        "properties": {argument: {"type": "string"}},
        "required": [argument],
        "additionalProperties": False,
    }
    function = {"name": name, "description": description, "parameters": parameters}
    if chat:
        return {"type": "function", "function": function}
    return {"type": "function", "strict": False, **function}

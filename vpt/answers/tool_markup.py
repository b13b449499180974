"""Calls of the loop's tools that a server has left as text, in the markup of the model's own family."""

import re

# How each family opens a call to the tool NAME. Servers may strip the special tokens around it.
_OPENINGS = [
    r"<function[=\s]\s*[\"']?NAME\b",  # Qwen, Llama
    r"<\|?tool_call\|?>\s*NAME\b|\bNAME\s*<arg_key>",  # GLM
    r"\bcall:\s*(\w+:)?NAME\s*\{",  # Gemma
    r"[\"'](name|tool|function|action)[\"']\s*:\s*[\"'](functions\.)?NAME[\"']",  # JSON, as in Hermes
    r"<(\S{0,20})(invoke|function|tool)\s+name\s*=\s*[\"']?NAME\b",  # MiniMax, Claude
    r"\[TOOL_CALLS\]\s*NAME\b|\bNAME\s*(\[ARGS\]\s*)?\{\s*[\"']",  # Mistral
    r"tool▁sep｜>\s*NAME\b|tool▁call▁begin｜>\s*NAME\b",  # DeepSeek
    r"\bfunctions\.NAME\b",  # Kimi, gpt-oss
]
_CALLS = [
    (re.compile(opening.replace("NAME", "think")), re.compile(opening.replace("NAME", "submit")))
    for opening in _OPENINGS
]
# A thought may well quote a call in Python's syntax, so there the match takes in the thought's whole string.
_STRING = r'''""".*?"""|"(\\.|[^"\\])*+"?|'(\\.|[^'\\])*+'?'''
_CALLS.append(
    (
        re.compile(rf"\bthink\(\s*(\w+\s*[=:]\s*)?({_STRING})?", re.DOTALL),
        re.compile(r"""\bsubmit\(\s*(\w+\s*[=:]\s*)?["']"""),
    )
)
# The thought's argument with nothing around it.
_CALLS.append(
    (
        re.compile(r"<parameter=thought>|<arg_key>thought<|\{\s*\"thought\"\s*:"),
        re.compile(r"<parameter=answer>|<arg_key>answer<|\"answer\"\s*:"),
    )
)
# The tool's name as a label, as in "think: ..." and ReAct's "Thought: ...".
_CALLS.append(
    (
        re.compile(
            r"""(?m)^(Action: |[^\w\n<]{0,4})think(\**:|\]| - | ["']|$)"""
            r"|\A[\s*#]{0,8}(?i:think|thinking|thought)\**:"
        ),
        re.compile(r"(?im)^[^\w\n]{0,4}(submit|(final )?answer)\**[:\](]"),
    )
)


def without_thought(text: str) -> str:
    """Removes a call to `think`, and with it everything but a call to `submit` that follows."""
    if "think" not in text.lower() and "thought" not in text.lower():
        return text
    for think, submit in _CALLS:
        if thought := think.search(text):
            answer = submit.search(text, thought.end())
            if not answer:
                return ""
            afterthought = think.search(text, answer.end())
            return text[answer.start() : afterthought.start() if afterthought else None].strip()
    return text


def is_thought(text: str) -> bool:
    return bool(text) and not without_thought(text)

"""Stage 1: from a raw reply to its plain words, without thoughts, invented turns or markup."""

import re
import unicodedata

from vpt.answers.glossary import glossed

_THOUGHT = r"(?:think|thought|reason|scratch|analysis|reflect|monologue)"
_THOUGHT_NAME = rf"[a-z_:]{{0,12}}{_THOUGHT}[a-z_]{{0,12}}"
_SUBMIT_CALL = r"""\bsubmit(?=\s?[({>]|\s{0,3}<|["'],|["']>)"""
_EDGE = re.compile(
    # Whatever came before one of these was a thought, even if its opening was in the chat template.
    rf"(?P<ends>[<\[◁][|｜]?(?:/|end[_ ]){_THOUGHT_NAME}[|｜]?[>\]▷]|<channel\|>|<unused95>"
    r"|<\|channel\|>final|assistantfinal|\[begin final response\]|\.\.\.done thinking\.)"
    rf"|(?P<opens>[<\[◁][|｜]?{_THOUGHT_NAME}(?: \w+=[^<>]{{1,40}})?[|｜]?[>\]▷]"
    rf"|(?:<\|channel\|?>|<unused94>|```|<summary>){_THOUGHT}|\A\s*analysis(?=(?-i:[A-Z]))"
    r"""|\bthink(?=[({]|\s{0,3}<arg_key>)|(?:function=|name\W{1,5})think\b)"""
    # These end a thought only if one is open.
    rf"""|(?P<closes></(?:tool_call|function|details)>|<tool_call\|>|```(?=\n)|["']\}}?[)}}]\}}?(?=\n)"""
    rf"|{_SUBMIT_CALL}|<answer>(?=[^<]{{1,80}}</answer>\s*\Z))",
    re.IGNORECASE,
)
_THOUGHT_FIELD = re.compile(
    rf'"(?:\w{{0,12}}{_THOUGHT}\w{{0,12}}|explanation|rationale|justification|notes?)": ?"(?:[^"\\]|\\.)*+"',
    re.IGNORECASE,
)
_AFTER_THOUGHT = re.compile(r"[.!?](?=[\w*])|\n\n")
_NEXT_TURN = re.compile(
    r"<[|｜](?:im_end|eot_id|end|endoftext|end.of.(?:text|turn|sentence)|user)[|｜]>|<\|im_start\|>user"
    r"|<end_of_(?:turn|utterance)>|<start_of_turn>user|</s>|\[INST\]"
    r"|(?:^[#* ]{0,6}|(?<=[>.!A-Z0-9]) ?)(?:Human|User|HUMAN|USER|用户)\*{0,2}[:：]"
    r"|^#{0,4} ?(?:user|User|Human)$|^(?:user|human):|^assistant$|^### Instruction",
    re.MULTILINE,
)
_ECHO = re.compile(  # the conversation so far, up to the label of the model's turn
    r"\A(?:\s|<[^<>]{1,30}>)*+(?:(?:system|user|human)[:\n<]|\[INST\]).*?"
    r"(?:assistant:|(?:^|>)(?:assistant|model)(?=[\n<])|\[/INST\])",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_TOKEN_SPACES = str.maketrans("Ġ▁Ċ", "  \n")  # as tokenisers write them before decoding


def own_words(reply: str) -> str:
    """Returns what the model said aloud, in its own turn."""
    reply = _ECHO.sub("", _TERMINAL_CODE.sub("", reply).translate(_TOKEN_SPACES))
    turns = _NEXT_TURN.split(_THOUGHT_FIELD.sub("", _without_thoughts(reply)))
    return next((turn for turn in turns if turn.strip()), "")


def _without_thoughts(reply: str) -> str:
    """Removes thoughts. One that never closes has no answer after it."""
    kept, thinking, start = list[str](), False, 0
    for edge in _EDGE.finditer(reply):
        if edge["opens"] and not thinking:
            kept.append(reply[start : edge.start()])
            thinking = True
        elif edge["ends"]:
            kept = kept if thinking else []
            thinking, start = False, edge.end()
        elif edge["closes"] and thinking:
            thinking, start = False, edge.start()
    if not start and reply.startswith("thought\n"):  # the server took out the tokens at both of its ends
        *thought, answer = _AFTER_THOUGHT.split(reply)
        return answer if thought and len(answer) < 40 else ""
    return "\n".join(kept if thinking else [*kept, reply[start:]])


_CHARACTERS = str.maketrans(
    {
        **dict.fromkeys("‘’ʼ′", "'"),
        **dict.fromkeys("‐‑−", "-"),
        **dict.fromkeys("—–", " - "),
        **dict.fromkeys("→⇒➡∴", " so "),
        **dict.fromkeys('"“”„«»「」『』【】`_$\t', " "),
        **dict.fromkeys("*\u200b\u200c\u200d\ufeff\ufe0f\0", ""),
        **dict.fromkeys("❌✗✘☐", "✗"),
        "≠": " not ",
        "•": "-",
        "、": ", ",
        "。": ". ",
    }
)
_MARKUP = [
    (r"[\ue000-\uf8ff]|~~[^~\n]{1,80}~~|<(s|del)>[^<]{1,80}</\1>|https?://\S+", " "),
    (r"\A\s*(?:assistant|a) ?:", ""),
    # Each way of handing in an answer becomes the same label.
    (
        rf"\\(?:boxed|fbox) ?\{{|<(?:final ?)?answer>|<final>|<\|begin of box\|>|{_SUBMIT_CALL}",
        "\nfinal answer: ",
    ),
    (r"\\[a-z]{0,10}arrow\b|\\(?:implies|therefore|to)\b|[-=]>", " so "),
    (r"\\neq?\b|\\neg\b|\[ \]", " ✗ "),
    (r"✗(?= ?(?:$|[\n,(]))", " is wrong"),
    (r"✗", " not "),
    (r"\[x\]", " "),
    (r"<([bipu])>(?=[^<]{1,2000}</\1>)", " "),  # without its closing tag, <u> is an answer
    (r"\\n|</(?:final ?)?answer>|<br ?/?>|</(?:p|li|div)>", "\n"),
    (r"\^ ?\{?\\circ", "°"),
    (r"\\[a-z]+|\\[^a-z]|</?[a-z]{2,12}(?: [a-z]{2,12})?>|</[a-z]>|<\|[^|<>]{1,30}\|>|&\w+;", " "),
    (r"(?<![a-z])'|'(?![a-z])|[{}\[\]]", " "),
    (r"[^\S\n]+", " "),
    (r"(?m)^ ?\|([^|\n]{1,60})\|", r"\1:"),  # a table's row is a label and its values
]
_GRAMMAR = [
    (r"\b(?:can't|cant|can not)\b", "cannot"),
    (r"\bwon't\b", "will not"),
    (r", (?:isn't it|doesn't it|correct|right|no)\?", "."),
    (r"n't\b", " not"),
    (r"\b(?:i\.e\.|that is,|in other words)", ", which is "),
    (r"\be\.g\.,?|\bfor (?:example|instance),", "such as"),
    (r"[^\S\n]+", " "),
    (r" (?=[:,])", ""),
    (r"\((\w{1,12})\):", r"\1:"),
    # "The person in the image" does not take the image's point of view.
    (r"\b(person|figure|avatar|man|woman) in (?:the|this) (?:image|picture|photo|scene)\b", r"\1"),
    (r"(?m)(\b(?:answer|option|conclusion)(?: is)?:?|^[# ]{0,6}(?:result|response):?) ?\n\s*+", r"\1: "),
]
_MARKUP_PATTERNS = [(re.compile(pattern), replacement) for pattern, replacement in _MARKUP]
_GRAMMAR_PATTERNS = [(re.compile(pattern), replacement) for pattern, replacement in _GRAMMAR]
_NUMBERED = re.compile(r"^[ #]{0,12}(\d{1,3})[.)] +(?=\S)", re.MULTILINE)


def plain(text: str) -> str:
    """Returns lower-case words, one space apart, with contractions spelt out."""
    text = unicodedata.normalize("NFKC", text).casefold().translate(_CHARACTERS)
    text = "\n".join(text.splitlines())
    for pattern, replacement in _MARKUP_PATTERNS:
        text = pattern.sub(replacement, text)
    text = glossed(text)
    for pattern, replacement in _GRAMMAR_PATTERNS:
        text = pattern.sub(replacement, text)
    # "6. " numbers a step only in a list that has a step 5 or 7.
    steps = {int(step) for step in _NUMBERED.findall(text)}
    return _NUMBERED.sub(lambda n: "- " if {int(n[1]) - 1, int(n[1]) + 1} & steps else n[0], text).strip()

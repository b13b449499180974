"""Reading a reply as a careful person would, without guessing. docs/scoring.md gives the rules in words.

A reply loses its thoughts and markup. Each phrase that names an option becomes a one-character mark, so that
the rules of grammar below serve any options. Each mark is weighed by the words around it, and the
weightiest statement is the answer, unless its equal contradicts it.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple


def exact_answer(reply: str, options: Sequence[str]) -> str | None:
    """Prunty et al.'s rule: the whole reply is an option, trimmed and ignoring case."""
    text = reply.strip()
    if text in options:
        return text
    matches = {option for option in options if option.strip().casefold() == text.casefold()}
    return matches.pop() if len(matches) == 1 else None


def parse_answer(reply: str, options: Sequence[str]) -> str | None:
    """The one of `options` that `reply` gives as its answer, or None if it commits to none of them."""
    if (exact := exact_answer(reply, options)) is not None:
        return exact
    read = _read_remembered if len(reply) < 200 else _read
    return read(reply, tuple(sorted(set(options))))


def _read(reply: str, options: tuple[str, ...]) -> str | None:
    reply = _without_thoughts(reply)
    if (exact := exact_answer(reply.strip().strip("*_`\"'."), options)) is not None:
        return exact
    words = _vocabulary(options)
    stressed = {words.mark(_plain(bold)).strip(" .") for bold in _BOLD.findall(reply)}
    mark = _decide(_statements(words.mark(_plain(reply)), words), stressed)
    return words.options.get(mark or "")


_read_remembered = lru_cache(maxsize=8192)(_read)  # short replies repeat by the thousand


# Step 1: from a raw reply to plain lower-case text.

_THOUGHT = r"(?:think|thinking|thought|reasoning|scratchpad)"
_THOUGHT_EDGE = re.compile(rf"[<\[◁](/?){_THOUGHT}[>\]▷]", re.IGNORECASE)
_THINK_CALL = re.compile(r"""\W{0,20}(?:tool_call\W{1,20})?(?:(?:functions\.)?think\(|name\W{1,5}think\b)""")
_BOLD = re.compile(r"\*\*([^*\n]{1,40})\*\*")
_NUMBERED = re.compile(r"^[ #]{0,12}(\d{1,3})[.)] +(?=\S)", re.MULTILINE)
_CHARACTERS = str.maketrans(
    {
        **dict.fromkeys("‘’ʼ′", "'"),
        **dict.fromkeys("‐‑−", "-"),
        **dict.fromkeys("—–", " - "),
        **dict.fromkeys("→⇒", " so "),
        **dict.fromkeys('"“”„«»`_$\t', " "),
        **dict.fromkeys("*\u200b\u200c\u200d\ufeff\ufe0f\0", ""),
        "\r": "\n",
        "。": ". ",
    }
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[\ue000-\uf8ff]|~~[^~\n]{1,80}~~|https?://\S+", " "),
        (r"\\(?:boxed|fbox) ?\{|<(?:final )?answer>|<\|begin of box\|>|\bsubmit ?\(", " answer: "),
        (r"\\(?:right|left)?arrow\b|\\(?:implies|therefore)\b|[-=]>", " so "),
        (r"\\n(?!e[gq]\b)|</(?:final )?answer>|<br ?/?>|</(?:p|li|div)>", "\n"),
        (r"\^ ?\{?\\circ", "°"),
        (r"\\[a-z]+|\\[^a-z]|</?(?:[a-z]{2,12}|[biu](?=>.{1,80}</))>|</[a-z]>|<\|[^|<>]{1,30}\|>|&\w+;", " "),
        (r"(?<![a-z])'|'(?![a-z])|[{}\[\]]", " "),
        (r"\b(?:can't|cant|can not)\b", "cannot"),
        (r"\bwon't\b", "will not"),
        (r"n't\b", " not"),
        (r"\b(?:i\.e\.|that is,|in other words)", " which is "),
        (r"[^\S\n]+", " "),
        (r"\b(answer(?: is)?) ?:?(?: ?\n)+ ?", r"\1: "),
    ]
]


def _without_thoughts(reply: str) -> str:
    """A thought that never closes has no answer after it; one that never opens began in the chat template."""
    if _THINK_CALL.match(reply) and "submit" not in reply:
        return ""
    first, *rest = _THOUGHT_EDGE.split(reply)
    kept, thinking = [first], False
    for closing, text in zip(rest[::2], rest[1::2], strict=True):
        if closing:
            kept = [*kept[-1:], text] if thinking and not kept[-1].isspace() else [text]
        thinking = not closing
    return "\n".join(kept)


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().translate(_CHARACTERS)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    # "6. " numbers a step only in a list that has a step 5 or 7.
    steps = {int(step) for step in _NUMBERED.findall(text)}
    return _NUMBERED.sub(lambda n: "" if {int(n[1]) - 1, int(n[1]) + 1} & steps else n[0], text).strip()


# Step 2: from the many ways to name an option to one mark for each.

_MARK = "[\ue000-\uf8ff]"
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_VISIBLE = r"(?:visible|seen|in (?:view|sight))"
_SEE = r"(?:\w+ly )?see"
_ENDS_PHRASE = r"(?! (?!(?:is|was|because|since|as|or|and|but|not|seems|would|from)\b)\w)"
_SYNONYMS = {
    "cansee": rf"can ?(?:indeed |still )?{_SEE}|(?:able to|does|do|would|will|could) {_SEE}|{_VISIBLE}|sees",
    "cannotsee": rf"(?:cannot ?|unable to |not (?:be )?(?:able to )?){_SEE}|invisible|cannot(?= ?(?:[.!]|$))"
    rf"|(?:cannot|not) (?:be )?(?:\w+ly )?{_VISIBLE}",
    "front": r"(?:in ?)?front|ahead",
    "behind": r"behind|in back of",
    "left": r"left(?:-hand)?",
    "right": r"right(?:-hand)?",
    "a": rf"(?<=option )a|a{_ENDS_PHRASE}",
    "i": rf"(?<=letter )i|i{_ENDS_PHRASE}",
    "no": r"no(?! (?!(?:because|since|as|or|it|the|they|he|she|is)\b)\w)",
    "1": rf"1|(?<!the )(?<!this )(?<!that )one{_ENDS_PHRASE}",
}
_SYNONYMS["infront"] = _SYNONYMS["front"]
# Phrases that hold an option's word and do not name it.
_IDIOMS = "|".join(
    [
        r"(?:that's|that is|you're|you are|all|am i|i'm|i am|not quite|(?:get|got) (?:it|this|that)) right",
        r"(?<!their )(?<!the )(?<!'s )right (?:in front|behind|next|beside|at|there|here|ahead|above|below"
        r"|now|away|on|by|before|after|under)",
        r"right[- ](?:answers?|choice|option|angles?|way|side[- ]up)|right(?=[,.!] (?:so|let|okay|ok|now)\b)",
        r"left (?:out|with|over|blank|unanswered)|(?:nothing|time|options?) left",
        r"(?:left|right|top|bottom|front)[- ]to[- ](?:left|right|top|bottom|back)",
        r"(?:left|right)[- ]handed|on top|top[- ](?:down|view)|front[- ](?:view|facing)|go ahead",
        r"(?:reason|reasoning|logic|idea) behind",
        r"(?:red|green|blue|black) (?:\w+ )?(?:arrow|line|cone|hair|shirt|dot|circle|outline|text|figure)",
        r"(?:step|figure|image|question|trial|row|column) \d+|\d+ ?(?:°|%|degrees?|o'clock|px|pixels|cm)",
        r"n/a|w/o?(?= )|\d-d|[a-z]-(?:turn|axis)|(?:[a-z]\.){2,}",
        # The model's own sight, as in a refusal, is not the person's.
        r"(?:i|we|you|one|i'm|we're)(?: (?:am|are|\w+ly|still|also|do|can|cannot|could|not|unable|able|to)){1,4}"
        r" see",
        rf"(?:cannot|unable to|not|can) {_SEE} (?:the |an |any |your |this )?(?:\w+ )?"
        r"(?:images?|pictures?|photos?|attachments?)",
        r"(?:image|picture|photo) (?:is not|cannot be) (?:visible|seen)",
        rf"(?:not )?{_VISIBLE} (?:in (?:the|this) (?:image|picture)|(?:to|by) (?:me|us|you|the (?:viewer|camera)))",
        r"(?:seen|visible) from (?:above|the top)|as seen",
    ]
)


class _Vocabulary(NamedTuple):
    pattern: re.Pattern[str]
    options: dict[str, str]  # by mark
    opposites: dict[str, str]  # by mark, where denying one option states the other
    asks_gaze: bool  # the question is where the person faces, so gaze is no aside

    def mark(self, text: str) -> str:
        return self.pattern.sub(lambda found: _mark(found.lastgroup) or found[0], text)


def _mark(group: str | None) -> str:
    return chr(0xE000 + int(group[1:])) if group else ""


@lru_cache(maxsize=256)
def _vocabulary(options: tuple[str, ...]) -> _Vocabulary:
    spelt = [_plain(option).rstrip(".") for option in options]
    keys = [re.sub(r"[ -]", "", text) if text[:1].isalpha() else text for text in spelt]
    named = [n for n, key in enumerate(keys) if key and keys.count(key) == 1]
    named.sort(key=lambda n: -len(keys[n]))  # "dark red" before "red"
    groups = [f"(?P<o{n}>{_spellings(spelt[n], keys[n])})" for n in named]
    if not any(re.search(_IDIOMS, text) for text in spelt):
        groups.insert(0, _IDIOMS)
    # Whole tokens only: not the m of "I'm", nor the 6 of 16, 6.5, -6 or 6:30.
    pattern = rf"(?<![\w'])(?<!\d[.,:])(?!(?<=-)\d)(?:{'|'.join(groups)})(?!\w|'[a-z]|[.:]\d|,\d\d\d)"
    marks = {keys[n]: _mark(f"o{n}") for n in named}
    return _Vocabulary(
        pattern=re.compile(pattern),
        options={marks[keys[n]]: options[n] for n in named},
        opposites={marks["cansee"]: marks["cannotsee"]} if {"cansee", "cannotsee"} <= set(marks) else {},
        asks_gaze=bool({"top", "red", "green", "blue"} & set(marks)),
    )


def _spellings(text: str, key: str) -> str:
    if key in _SYNONYMS:
        return _SYNONYMS[key]
    if cell := re.fullmatch(r"([a-z])(\d)", key):
        column, row = cell.groups()
        return (
            rf"{column}(?:-|, ?|> ?<| (?=\d(?! ?[a-z])))?{row}"
            rf"|col(?:umn)?:? {column} ?,? (?:and )?row:? {row}|row:? {row} ?,? (?:and |of )?col(?:umn)?:? {column}"
        )
    if key in map(str, range(len(_NUMBERS))):
        return f"{key}|{_NUMBERS[int(key)]}"
    return "[ -]".join(re.escape(word) for word in text.split(" "))


# Step 3: how much each mention weighs.


class _Weight(IntEnum):
    NOTHING = 0
    GAZE = 1  # "the person is facing left"
    ASIDE = 2  # "left in the image", "because A1 is hidden"
    PLAIN = 3  # "the cube is on the left"
    FIRM = 4  # "it is on their left", "therefore it is on the left"
    ALONE = 5  # "Left."
    DECLARED = 6  # "Answer: left"


class _Statement(NamedTuple):
    mark: str | None  # None for one that declines to choose
    weight: _Weight
    final: bool = False  # it supersedes what weighs the same


def _any(*phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w'])(?:{'|'.join(phrases)})(?![\w'])")


_WHO = r"(?:person|figure|avatar|man|woman|character|individual)"
_VIEWER = r"(?:viewer|camera|image|picture|photo|screen|observer|page|frame|reader)"
_FILLER = r"(?:(?:to|on|in|at|the|a|an|their|his|her|\w+'s|of|side|maybe|possibly|perhaps|be|it|is|cell) )"
_SENTENCE = re.compile(r"[^\n.!?]+[.!?]*")
_CLAUSE = re.compile(
    r"[,;()]| - |(?= (?:but|so|because|since|while|whereas|although|though|which|and|therefore|thus|hence"
    r"|meaning|making|then|when|if)\b)"
)
_LIST = re.compile(
    rf"{_MARK}(?:(?: side| wall)?(?: ?[,/|&-] ?| )(?:(?:or|nor|and|and/or|vs|versus) )?"
    rf"(?:(?<=or ){_FILLER}{{1,5}}|the |an? )?{_MARK})+"
)
_UNDECIDED = "\uf8ff"  # stands for a list of different options
_OPEN_BEFORE = re.compile(rf"\b(?:or|either|between) {_FILLER}{{0,4}}$")
_OPEN_AFTER = re.compile(r" or (?!so\b|rather\b|more\b)")
_NEGATION = _any(
    r"not(?! only)|never|neither|nor|cannot|than|instead of|unlike|except|opposite (?:of|to)|no longer"
)
_REJECTED = re.compile(
    r" (?:is|was|would be) (?:wrong|incorrect|a mistake|impossible|ruled out|not (?:the|it|correct|right|an?)\b)"
)
_TURNED_BEFORE = re.compile(r"(?:upside[- ]down|inverted|rotated|flipped|mirrored) (?:letter |number )?$")
_TURNED_AFTER = re.compile(r" (?:is )?(?:upside[- ]down|inverted|rotated|flipped|turned)")
_SUPPOSITION = _any("if|whether|unless|suppose|assuming|depending")
_DECLINES = _any(
    r"(?:cannot|unable to|impossible to|not possible to|no way to|not enough information to)(?: be| \w+ly)?"
    r" (?:determined?|tell|say|decide|know|answer(?:ed)?)(?! for (?:sure|certain)| with)",
    r"(?:do not|not) know|is (?:unclear|ambiguous)|neither",
)
_DECLARATION = re.compile(
    r"\b(?:answer|choice|conclusion|verdict|selection|final|response|result)(?: to (?:the|your|this) question)?"
    r"(?: ?[:=]| -| (?:is|(?:would|should|must|will) be)\b)"
    r"|\bi(?:'ll|'d| will| would| am|'m)? (?:choose|pick|select|submit|answer|say|go(?:ing)? with)\b"
)
_DECLARED_AFTER = re.compile(r" is (?:the|my) (?:\w+ )?(?:answer|choice)| is correct")
_OTHER_ANSWER = re.compile(
    r"\W*answer ?[:=] ?\W{0,3}\w+\W*|.{0,20}answer is (?:\w|\d+|[a-z]\d|unknown|none)\W*"
)
_CORRECTION = _any(
    r"wait|actually|correction|oops|sorry|i meant?|scratch that|my mistake|i was wrong|or rather|make that",
    r"on (?:second thoughts?|reflection|closer \w+)|let me (?:correct|reconsider|re-?check|rethink)|no(?=,)",
)
_CONCLUSION = _any(
    r"therefore|thus|hence|so|consequently|overall|finally|in (?:conclusion|summary|short)|means|meaning"
)
_SUBORDINATE = re.compile(
    r" ?(?:because|since|while|whereas|although|though|given|as (?!a result|such|seen))\b"
)
_PASSING = _any(
    r"at first|initially|originally|thought|(?:might|may|could) (?:think|seem)|other|another|sphere|ball"
)
_TOPIC = re.compile(
    r"(?: hand| side)? (?:is|would be|corresponds|becomes|maps|points)\b| (?:hand|arm|foot|leg|eye)\b(?! side)"
)
_HIDDEN = _any(
    r"(?<!not )(?:occluded|blocked|hidden|closed off|obscured|opaque)|not visible|cannot (?:see|be seen)"
)
_GAZE = _any(r"fac(?:es?|ing)|look(?:s|ing)(?! like)|point(?:s|ing)|turned|oriented|gaz(?:e|es|ing)")
_AHEAD = _any(r"fac(?:es?|ing)|looking|point(?:s|ing)|ahead|in front")
_FRAME = re.compile(
    rf"\b(?:(?P<person>their|his|her|{_WHO}'s|(?:for|to) (?:them|him|the {_WHO})"
    rf"|(?:{_WHO}|they|he|she) (?:\w+ )?(?:see|read|perceive)s?)"
    rf"|my(?! answer| best| guess)|our|your|{_VIEWER}'s|(?:to|for) (?:me|us|you)|(?:i|we|you) (?:\w+ )?see"
    rf"|(?:of|in|to|on|from|for) (?:the|this) {_VIEWER}|{_VIEWER} (?:shows|sees)|from above)(?![\w'])"
)


def _statements(text: str, words: _Vocabulary) -> Iterator[_Statement]:
    text = _LIST.sub(_one_mark, text)
    correcting = False  # "Wait." corrects the next statement, whichever sentence it is in
    for sentence in _SENTENCE.findall(text):
        if "?" in sentence:
            continue
        if not re.search(_MARK, sentence) and _OTHER_ANSWER.fullmatch(sentence):
            yield _Statement(None, _Weight.DECLARED, final=True)
        correcting = correcting or bool(_CORRECTION.search(sentence))
        for statement in _sentence_statements(sentence.strip(" .!#>-•"), words):
            if correcting and statement.weight >= _Weight.PLAIN:
                yield _Statement(statement.mark, _Weight.DECLARED, final=True)
                correcting = bool(statement.mark is None)
            else:
                yield statement


def _one_mark(found: re.Match[str]) -> str:
    marks = set(re.findall(_MARK, found[0]))
    return marks.pop() if len(marks) == 1 else _UNDECIDED


def _sentence_statements(sentence: str, words: _Vocabulary) -> Iterator[_Statement]:
    clauses = [clause for clause in _CLAUSE.split(sentence) if clause.strip()]
    frame, declared, concluded, supposed = None, False, False, False
    for place, clause in enumerate(clauses):
        following = clauses[place + 1] if place + 1 < len(clauses) else ""
        following = "" if re.search(_MARK, following) else following
        concluded = concluded or bool(_CONCLUSION.search(clause))
        supposed = supposed or (place == 0 and bool(re.match(r"if (?!i |we |you )", clause)))
        subordinate = bool(_SUBORDINATE.match(clause))
        parts = re.split(f"({_MARK})", clause)
        if len(parts) == 1:
            declared = declared or bool(_DECLARATION.search(clause))
            if re.match(r" ?(?:but |and )?(?:from|to|for|in|relative|as seen)\b", clause):
                frame = _frame(clause) or frame
            if _DECLINES.search(clause) and not subordinate:
                yield _Statement(None, _Weight.FIRM, final=True)
            continue
        for before, mark, after in zip(parts[:-1:2], parts[1::2], parts[2::2], strict=True):
            declared = declared or bool(_DECLARATION.search(before) or _DECLARED_AFTER.match(after))
            if _DECLINES.search(before) or (mark == _UNDECIDED and _NEGATION.search(before)):
                if (_frame(after) or _frame(before) or frame) != "viewer" and not subordinate:
                    yield _Statement(None, _Weight.FIRM, final=True)
                break
            if _SUPPOSITION.search(before):
                break
            if _NEGATION.search(before.rpartition(":")[2]):
                if mark not in words.opposites:
                    continue
                mark = words.opposites[mark]
            if _REJECTED.match(after) or _TURNED_BEFORE.search(before[-40:]) or _TURNED_AFTER.match(after):
                continue
            if mark == _UNDECIDED or _OPEN_BEFORE.search(before[-60:]) or _OPEN_AFTER.match(after):
                yield _Statement(None, _Weight.DECLARED if declared else _Weight.PLAIN, final=True)
                declared = False
                continue
            weight = _weigh(before, after, following, frame, words)
            if subordinate or supposed:
                weight = min(weight, _Weight.ASIDE)
            elif declared and (weight >= _Weight.PLAIN or len(before.rpartition(":")[2]) < 2):
                weight, declared = _Weight.DECLARED, False
            elif place == 0 and not re.search(r"[\w:]", before + after) and len(parts) == 3:
                weight = _Weight.ALONE
            elif concluded and weight == _Weight.PLAIN:
                weight = _Weight.FIRM
            yield _Statement(
                mark, weight, final=weight == _Weight.DECLARED or (concluded and weight == _Weight.FIRM)
            )
        frame = None


def _weigh(before: str, after: str, following: str, frame: str | None, words: _Vocabulary) -> _Weight:
    if _PASSING.search(before) or (not words.opposites and _HIDDEN.search(after + following)):
        return _Weight.ASIDE
    if words.asks_gaze:
        return _Weight.FIRM if _AHEAD.search(before + after) else _Weight.PLAIN
    owner = _frame(" ".join(before.split()[-1:]))
    trailing = _frame(following) if re.match(r" ?(?:from|relative|as seen|in the)\b", following) else None
    frame = owner or _frame(after) or _frame(before) or frame or trailing
    if not owner and _GAZE.search(" ".join(before.split()[-5:])):
        return _Weight.GAZE
    if frame == "viewer" or (owner and _TOPIC.match(after)):
        return _Weight.ASIDE
    return _Weight.FIRM if frame else _Weight.PLAIN


def _frame(text: str) -> str | None:
    """Whose point of view the text last takes."""
    cues = list(_FRAME.finditer(text))
    return ("person" if cues[-1]["person"] else "viewer") if cues else None


# Step 4: which statement stands.


def _decide(statements: Iterator[_Statement], stressed: set[str]) -> str | None:
    weight, rivals, settled = _Weight.NOTHING, set[str](), False
    for new in statements:
        if new.mark is None:
            if new.weight >= weight:  # any plain statement that follows may still answer
                weight, rivals, settled = _Weight.PLAIN, set(), False
        elif new.weight > weight or (new.weight == weight and (new.final or settled)):
            weight, rivals, settled = new.weight, {new.mark}, new.final
        elif new.weight == weight:
            rivals.add(new.mark)
    if len(rivals) > 1:
        rivals &= stressed
    return rivals.pop() if len(rivals) == 1 else None

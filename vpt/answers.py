"""Reading a reply as a careful person would, without guessing. docs/scoring.md gives the rules in words.

A reply loses its thoughts and markup. Each phrase that names an option becomes a one-character mark, so that
the rules of grammar below serve any options. Each mark is weighed by the words around it, and the
weightiest statement is the answer, unless its equal contradicts it.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple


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
    text = _LIST.sub(_one_mark, words.mark(_plain(reply)))
    standing = _standing(_statements(text, words))
    if len(standing) > 1:
        bold = {words.mark(_plain(phrase)).strip(" .") for phrase in set(_BOLD.findall(reply))}
        standing = standing & bold or standing & _closing_marks(text)
    return words.options[standing.pop()] if len(standing) == 1 else None


_read_remembered = lru_cache(maxsize=8192)(_read)  # short replies repeat by the thousand


def _any(*phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w'])(?:{'|'.join(phrases)})(?![\w'])")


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
        "。": ". ",
    }
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[\ue000-\uf8ff]|~~[^~\n]{1,80}~~|https?://\S+", " "),
        (r"\\(?:boxed|fbox) ?\{|<(?:final )?answer>|<\|begin of box\|>|\bsubmit ?\(", " answer: "),
        (r"\\(?:right|left)?arrow\b|\\(?:implies|therefore)\b|[-=]>", " so "),
        (r"<([bipu])>(?=[^<]{1,2000}</\1>)", " "),  # without its closing tag, <u> is an answer
        (r"\\n(?!e[gq]\b)|</(?:final )?answer>|<br ?/?>|</(?:p|li|div)>", "\n"),
        (r"\^ ?\{?\\circ", "°"),
        (r"\\[a-z]+|\\[^a-z]|</?[a-z]{2,12}>|</[a-z]>|<\|[^|<>]{1,30}\|>|&\w+;", " "),
        (r"(?<![a-z])'|'(?![a-z])|[{}\[\]]", " "),
        (r"\b(?:can't|cant|can not)\b", "cannot"),
        (r"\bwon't\b", "will not"),
        (r", (?:isn't it|doesn't it|correct)\?", "."),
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
    first, *rest = _THOUGHT_EDGE.split(reply.replace("<|channel|>final<|message|>", "</think>"))
    kept, thinking = [first], False
    for closing, text in zip(rest[::2], rest[1::2], strict=True):
        if closing and not thinking:
            kept.clear()
        if closing:
            kept.append(text)
        thinking = not closing
    return "\n".join(kept)


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().translate(_CHARACTERS)
    text = "\n".join(text.splitlines())
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    # "6. " numbers a step only in a list that has a step 5 or 7.
    steps = {int(step) for step in _NUMBERED.findall(text)}
    return _NUMBERED.sub(lambda n: "" if {int(n[1]) - 1, int(n[1]) + 1} & steps else n[0], text).strip()


# Step 2: from the many ways to name an option to one mark for each.

_MARK = "[\ue000-\uf8ff]"
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_VISIBLE = r"(?:visible|seen|in (?:view|sight))"
_SEE = r"(?:\w+ly |even )?see"
_ENDS_PHRASE = r"(?! (?!(?:is|was|because|since|as|or|and|but|not|seems|would|from)\b)\w)"
_SYNONYMS = {
    "cansee": rf"can[ -]?(?:indeed |still )?{_SEE}|(?:able to|does|do|would|will|could) {_SEE}"
    rf"|{_VISIBLE}|sees",
    "cannotsee": rf"(?:cannot[ -]?|unable to |(?<!or may )not (?:be )?(?:able to )?){_SEE}"
    r"|invisible"
    r"|(?:(?<=person )|(?<=they ))cannot(?=[.!]|$)|not (?:to|for) (?:the person|them)(?=[.!]|$)"
    rf"|(?:cannot|not) (?:be )?(?:\w+ly )?{_VISIBLE}",
    "front": r"(?:in ?)?front|ahead",
    "behind": r"behind|in back of",
    "left": r"left(?:-hand)?",
    "right": r"right(?:-hand)?",
    "a": rf"(?<=option )a|a{_ENDS_PHRASE}",
    "i": rf"(?<=letter )i|i{_ENDS_PHRASE}",
    "no": r"no(?! (?!(?:because|since|as|or|it|the|they|he|she|is)\b)\w)",
    "neither": r"neither(?: \w+ nor \w+)?",
    "1": rf"1|(?<!the )(?<!this )(?<!that )one{_ENDS_PHRASE}",
}
_SYNONYMS["infront"] = _SYNONYMS["front"]
# Phrases that hold an option's word and do not name it.
_IDIOMS = _any(
    r"(?:that's|that is|you're|you are|all|am i|i'm|i am|not quite|got (?:it|this|that)) right(?! of)",
    r"(?<!their )(?<!the )(?<!'s )right(?= (?:in front|behind|next|beside|at|there|here|ahead|above|below"
    r"|now|away|on|by|before|after|under)\b)",
    r"right[- ](?:answers?|response|choice|option|angles?|way|side[- ]up)",
    r"right(?=, (?:so|let|okay|ok|now)\b|[.!] let(?:'s| me (?!know)))",
    r"(?<!their )(?<!the )(?<!'s )left(?= (?:the|an?|it|me|us) )",
    r"left (?:out|with|over|blank|unanswered)|(?:nothing|time|options?) left",
    r"(?:left|right|top|bottom|front)[- ]to[- ](?:left|right|top|bottom|back)",
    r"(?:left|right)[- ]handed|on top|top[- ](?:down|view)|front[- ](?:view|facing)|go ahead",
    r"(?:reason|reasoning|logic|idea) behind|from (?:behind|the front)",
    r"(?:red|green|blue|black) (?:arrow|line|cone|hair|shirt|dot|circle|outline|text|figure)",
    r"(?:step|figure|image|question|trial) \d+|\d+ ?(?:°|%|degrees?|o'clock|px|pixels|cm)",
    r"\d+(?:, \d+){2,}|\w+ty-\w+|n/a|w/o?(?= )|\d-d|[a-z]-(?:turn|axis)|(?:[a-z]\.){2,5}",
    # The model's own sight, as in a refusal, is not the person's.
    r"(?:i|we|you|one|i'm|we're)(?: (?:am|are|\w+ly|still|also|do|can|cannot|could|not|unable|able|to)){1,4}"
    r" see",
    rf"(?:cannot|unable to|not|can) {_SEE} (?:the |an |any |your |this )?(?:\w+ )?"
    r"(?:images?|pictures?|photos?|attachments?)",
    r"(?:image|picture|photo) (?:is|is not|cannot be) (?:visible|seen)",
    r"(?:i am|i'm) [\w -]{1,40} (?:and|so|that) cannot see|cannot see (?:what|anything) you",
    rf"(?:not )?{_VISIBLE} (?:in (?:the|this) (?:image|picture)|(?:to|by) (?:me|us|you|the viewer))",
    r"(?:seen|visible) from (?:above|the top)|as seen",
)


class _Vocabulary(NamedTuple):
    pattern: re.Pattern[str]
    options: dict[str, str]  # by mark
    opposites: dict[str, str]  # by mark, where denying one option states the other
    asks_gaze: bool  # the question is where the person faces, so gaze is no aside
    heeds_idioms: bool  # not if an option is one, such as "Figure 2"

    def mark(self, text: str) -> str:
        idioms = _IDIOMS.finditer(text) if self.heeds_idioms else ()
        taken = {place for idiom in idioms for place in range(*idiom.span())}
        return self.pattern.sub(lambda at: at[0] if at.start() in taken else _mark(at.lastindex or 0), text)


def _mark(group: int) -> str:
    return chr(0xE000 + group)


@lru_cache(maxsize=256)
def _vocabulary(options: tuple[str, ...]) -> _Vocabulary:
    spelt = [_plain(option).rstrip(".") for option in options]
    keys = [re.sub(r"[ -]", "", text) if text[:1].isalpha() else text for text in spelt]
    named = [n for n, key in enumerate(keys) if key and keys.count(key) == 1]
    named.sort(key=lambda n: -len(keys[n]))  # "dark red" before "red"
    groups = [f"({_spellings(spelt[n], keys[n])})" for n in named] or ["(?!)"]
    # Whole tokens only: not the m of "I'm", nor the 6 of 16, 6.5, -6 or 6:30.
    pattern = rf"(?<![\w'])(?<!\d[.,:])(?!(?<=-)\d)(?:{'|'.join(groups)})(?!\w|'[a-z]|[.:]\d|,\d\d\d)"
    marks = {keys[n]: _mark(group) for group, n in enumerate(named, 1)}
    return _Vocabulary(
        pattern=re.compile(pattern),
        options={marks[keys[n]]: options[n] for n in named},
        opposites={marks["cansee"]: marks["cannotsee"]} if {"cansee", "cannotsee"} <= set(marks) else {},
        asks_gaze=bool({"top", "red", "green", "blue"} & set(marks)),
        heeds_idioms=not any(map(_IDIOMS.search, spelt)),
    )


def _spellings(text: str, key: str) -> str:
    if key in _SYNONYMS:
        return _SYNONYMS[key]
    if cell := re.fullmatch(r"([a-z])(\d)", key):
        column, row = cell.groups()
        return (
            rf"{column}(?:-|, ?|> ?<| (?=\d(?! ?[a-z])))?{row}"
            rf"|col(?:umn)? ?:? {column}\s?,?\s(?:and )?row ?:? {row}"
            rf"|row ?:? {row}\s?,?\s(?:and |of )?col(?:umn)? ?:? {column}"
        )
    if key in map(str, range(len(_NUMBERS))):
        return f"{key}|{_NUMBERS[int(key)]}"
    return "[ -]".join(re.escape(word) for word in text.split(" "))


# Step 3: what each sentence states, and how firmly.


class _Weight(IntEnum):
    NOTHING = 0
    ASIDE = 1  # "left in the image", "because A1 is hidden"
    PLAIN = 2  # "the cube is on the left"
    FIRM = 3  # "it is on their left", "therefore it is on the left"
    ALONE = 4  # "Left."
    DECLARED = 5  # "Answer: left"


class _Statement(NamedTuple):
    act: Literal["asserts", "denies", "declines", "retracts"]
    weight: _Weight = _Weight.NOTHING
    mark: str = ""
    final: bool = False  # it supersedes what weighs the same


@dataclass
class _Context:
    """What a sentence's earlier clauses mean for its later ones."""

    supposed: bool
    frame: str | None = None
    declared: bool = False
    concluded: bool = False
    in_role: bool = False  # "my left" is the person's


_WHO = r"(?:person|figure|avatar|man|woman|character|individual)"
_VIEWER = r"(?:viewer|camera|image|picture|photo|screen|observer|page|frame|reader)"
_FILLER = r"(?:(?:to|on|in|at|the|an?|their|his|her|\w+'s|of|maybe|possibly|perhaps|be|it|is|cell) )"
_MARKS = re.compile(f"({_MARK})")
_SENTENCE = re.compile(r"[^\n.!?]+[.!?]*")
_CLAUSE = re.compile(
    r"[,;()]| - |(?<!sorry)(?= (?:but|so|because|since|while|whereas|although|though|which|and|therefore"
    r"|thus|hence|meaning|making|then|when|if|unless|or rather)\b)"
)
_LIST = re.compile(
    rf"{_MARK}(?:(?: side| wall)?(?: ?[,/|&-] ?| )(?:(?:or|nor|and|and/or|vs|versus|through) )?"
    rf"(?:(?<=or ){_FILLER}{{1,5}}|the |an? )?{_MARK})+"
)
_UNDECIDED = "\uf8ff"  # stands for a list of different options

# Cues in a clause.
_CONDITION = re.compile(r" ?(?:step \d+ ?: ?)?(?:if|unless) (?!i |we |you )")
_SUBORDINATE = re.compile(
    r" ?(?:because|since|while|whereas|although|though|given|as (?!a result|such|seen))\b"
)
_SETS_FRAME = re.compile(r" ?(?:but |and )?(?:from|to|for|in|relative|as seen)\b")
_CONCLUSION = _any(
    r"therefore|thus|hence|so|consequently|overall|finally|actually|really|instead(?! of)|means|meaning",
    r"in (?:conclusion|summary|short)|as a result|(?:the )?next (?:\w+est|\w+most)",
    r"that leaves|that(?:'s| is| would be)(?= [\ue000-\uf8ff])|it (?:reads|becomes)",
)
_CORRECTION = re.compile(
    r"\b(?:wait|correction|oops|sorry$|i meant?|(?:scratch|make) that|my (?:mistake|bad)|or rather"
    r"|(?:i was|that's|that is|that was) (?:wrong|incorrect|not correct|a mistake)"
    r"|i (?:made|have made) an? (?:mistake|error)|(?:on|upon) (?:second thoughts?|reflection|closer)"
    r"|let me (?:correct|reconsider|re-?check|rethink))\b|^ ?(?:(?:but |no )?actually\b|no ?$)"
)
_DECLINES = _any(
    r"(?:cannot|unable to|(?:impossible|not possible|no way|not enough information) to)(?: be| \w+ly)?"
    r" (?:determined?|tell|say|decide|know|answer(?:ed)?)(?! for (?:sure|certain)| with| wh[aoy]| how)",
    r"not know(?! wh[aoy]| how| for)|may or may not|neither(?= ?$| side| option| of| \w+ \w+ \w+ side)",
)
_DECLARATION = re.compile(
    r"\b(?<!alternative )(?<!wrong )(?<!other )(?<!first )(?<!initial )"
    r"(?:answer|choice|conclusion|verdict|selection|final)(?: to (?:the|your|this) question)?"
    r"(?: ?[:=]| -| (?:is|(?:would|should|must|will) be)\b)|\bi(?:'ll| will) take\b"
    r"|\bi(?:'ll|'d| will| would| am|'m)? (?:choose|pick|select|submit|answer|say|go(?:ing)? with)\b"
)
_OTHER_ANSWER = re.compile(
    r"(?:\w+ ){0,2} ?answer ?(?:[:=]\W{0,3}\w+|is (?:an? )?(?:\w|\d+|[a-z]\d|unknown|unclear|none))\W*"
)

# Cues before a mention.
_SUPPOSITION = _any("if|whether|unless|suppose|assuming|depending|not (?:sure|certain|clear)|asks|such as")
_DISBELIEF = _any(r"not (?:think|believe)|no (?:way|longer)|never|unlikely|doubt(?<!no doubt)")
_NEGATION = _any(r"not(?! only)|neither|nor|cannot|nothing (?:is )?(?:on|to|in)", _DISBELIEF.pattern)
_CONTRAST = _any(r"than|instead of|as opposed to|unlike|except|opposite (?:of|to)|away from|back to")
_OR_BEFORE = re.compile(rf"\b(?:or|either|between) {_FILLER}{{0,4}}$")
_TURNED_BEFORE = re.compile(r"(?:upside[- ]down|inverted|flipped|rotated|mirrored) (?:letter |number )?$")
_GAZE = re.compile(
    r"\b(?:fac(?:es?|ing)|look(?:s|ing)?|point(?:s|ing)|turned|oriented|gaz(?:es|ing))"
    r"(?: (?:to|towards?|the|\w+ly|straight|off|up|down|our|my|\w+'s)){0,4} $"
    rf"|^ ?(?:and )?the {_WHO} (?:is|stands|is standing) (?:on|at|to) the $"
)
_GAZE_FOLLOWS = re.compile(rf" the {_WHO} (?:is )?(?:fac(?:es|ing)|look(?:s|ing)|stand(?:s|ing))\b")
_PASSING = _any(
    r"at first|initially|originally|thought|(?:might|may|could) (?:think|seem)|alternative",
    r"other(?! side| hand| way)|another|sphere|ball|arrow is(?= $)",
)

# Cues after a mention.
_OR_AFTER = re.compile(r"(?: of)?(?: them| the \w+)? or (?!so\b|rather\b|more\b)")
_DISCARDED = re.compile(
    r" (?:is|was|would be) (?:wrong|incorrect|a mistake|impossible|ruled out"
    r"|not (?:the|it|correct|right|an?)\b)"
    r"|: (?:wrong|incorrect)\b| is (?:hidden|blocked|occluded)\b"
    r"| (?:is )?(?:upside[- ]down|inverted|flipped|(?:rotated|turned) (?:by )?(?:180|upside))"
    r"| (?:hand|arm|foot|leg|eye|shoulder) (?:is|points|would)\b"
)
_BECOMES = re.compile(r".{0,40}(?: as| becomes?| like| into| corresponds to| maps to|=) (?:\w+ |\w+'s ){0,2}")
_DECLARED_AFTER = re.compile(r" is (?:the|my) (?:\w+ )?(?:answer|choice)| is correct")
_TOPIC = re.compile(r"(?: side)? (?:is|would be|corresponds|points)\b")
_HIDDEN = _any(
    r"(?<!not )(?:occluded|blocked|hidden|closed off|obscured|opaque)|not visible|cannot (?:see|be seen)"
)
_SCENERY = re.compile(r" (?:only |just )?(?:(?:the |a )?(?:\w+ )?walls?|what)\b")

# Cues on either side.
_AHEAD = _any(r"fac(?:es?|ing)|looking|point(?:s|ing)|ahead|in front|towards?")
_ROLE = _any(rf"(?:if i were|as|i am|being) (?:the|that|this) {_WHO}(?= ?$)|in their (?:place|shoes)")
_SUPERLATIVE = _any(r"(?:left|right|top|bottom)most|(?:small|larg|bigg|high|low)est")
_FRAME = re.compile(
    rf"\b(?:(?P<person>their|his|her|{_WHO}(?:'s|(?=:))|(?:for|to) (?:them|him|the {_WHO})"
    rf"|(?:{_WHO}|they|he|she) (?:\w+ )?(?:see|read|perceive)s?)"
    rf"|(?:my|our|your)(?= ?$| (?:own|perspective|point|view|side|position|frame|vantage))|mine|ours"
    rf"|{_VIEWER}(?:'s|(?=:))|(?:to|for) (?:me|us|you)"
    rf"|(?:i|we|you) (?:\w+ )?see|(?:of|in|to|on|from|for) (?:the|this) {_VIEWER}|{_VIEWER} (?:shows|sees)"
    r"|from above)(?![\w'])"
)


def _one_mark(found: re.Match[str]) -> str:
    marks = set(_MARKS.findall(found[0]))
    return marks.pop() if len(marks) == 1 else _UNDECIDED


def _statements(text: str, words: _Vocabulary) -> Iterator[_Statement]:
    for sentence in _SENTENCE.findall(text):
        sentence = sentence.strip(" .!#>-•")
        if sentence.endswith("?") or not sentence:
            continue
        clauses = [clause for clause in _CLAUSE.split(sentence) if clause.strip()]
        if _stands_alone(sentence, clauses, words):
            yield _Statement("asserts", _Weight.ALONE, _MARKS.findall(sentence)[0])
        context = _Context(supposed=bool(_CONDITION.match(sentence)))
        for clause, following in zip(clauses, [*clauses[1:], ""], strict=False):
            if _CORRECTION.search(clause):
                yield _Statement("retracts")
            context.concluded = context.concluded or bool(_CONCLUSION.search(clause))
            if _MARKS.search(clause):
                yield from _mentions(clause, following, context, words)
                context.frame = None
            elif _OTHER_ANSWER.fullmatch(clause) and (not following or _SUBORDINATE.match(following)):
                yield _Statement("declines", _Weight.DECLARED)
            else:
                yield from _remarks(clause, context, opening=clause is clauses[0])
            context.concluded = context.concluded or bool(re.match(r" ?(?:because|since) ", clause))


def _stands_alone(sentence: str, clauses: list[str], words: _Vocabulary) -> bool:
    """An option that is a whole sentence, or opens one that goes on to explain it."""
    first, second, *_ = (*clauses, "", "")
    mark = first.strip(" <>")
    if mark not in words.options or _CONDITION.match(second) or re.match(r" ?(?:so|or|and) ", second):
        return False
    if words.options[mark].casefold() == "right" and sentence[1:2] == ",":
        return False  # it may be only a throat being cleared
    return not (_SETS_FRAME.match(second) and _frame(second) == "viewer")  # "Left, from where I am"


def _remarks(clause: str, context: _Context, opening: bool) -> Iterator[_Statement]:
    """A clause that names no option may still set the scene, give up, or lead away from an aside."""
    context.declared = context.declared or bool(_DECLARATION.search(clause))
    if _SETS_FRAME.match(clause):
        context.frame = _frame(clause) or context.frame
    context.in_role = context.in_role or bool(_ROLE.search(clause))
    subordinate = _SUBORDINATE.match(clause)
    if _DECLINES.search(clause) and not subordinate:
        yield _Statement("declines", _Weight.FIRM)
    elif _CONCLUSION.search(clause) or (subordinate and opening):
        yield _Statement("declines", _Weight.ASIDE)


def _mentions(clause: str, following: str, context: _Context, words: _Vocabulary) -> Iterator[_Statement]:
    if re.fullmatch(rf"on the {_MARK}", clause) and _GAZE_FOLLOWS.match(following) and not words.asks_gaze:
        return  # "On the left, the person is looking at ..." places the person
    aside = bool(context.supposed or _SUBORDINATE.match(clause) or _CONDITION.match(following))
    following = "" if _MARKS.search(following) else following
    parts = _MARKS.split(clause)
    for place in range(1, len(parts), 2):
        before, mark, after = parts[place - 1 : place + 2]
        context.declared = context.declared or bool(
            _DECLARATION.search(before) or _DECLARED_AFTER.match(after)
        )
        near = before.rpartition(":")[2][-200:]
        weight = _Weight.ASIDE if aside else _weigh(before, after, following, context, words)
        negated = bool(_NEGATION.search(near))
        if _DECLINES.search(near) or "neither" in near or (negated and mark == _UNDECIDED):
            yield _Statement("declines", weight if weight == _Weight.ASIDE else _Weight.FIRM)
            return
        if _SUPPOSITION.search(near):
            return
        if _is_passed_over(near, after, words) or (place + 2 < len(parts) and _BECOMES.fullmatch(after)):
            continue
        if negated and not (mark in words.opposites and _DISBELIEF.search(near)):
            yield _Statement("denies", weight, mark)
            continue
        if context.declared and not aside and (weight > _Weight.ASIDE or not near.strip()):
            weight, context.declared = _Weight.DECLARED, False
        if mark == _UNDECIDED or _OR_BEFORE.search(near) or _OR_AFTER.match(after):
            yield _Statement("declines", weight)
        else:
            final = weight == _Weight.DECLARED or (context.concluded and weight == _Weight.FIRM)
            yield _Statement("asserts", weight, words.opposites[mark] if negated else mark, final)


def _is_passed_over(before: str, after: str, words: _Vocabulary) -> bool:
    """Named only as a contrast, a mistake, a symbol to be turned over, or the way that the person faces."""
    gaze = not words.asks_gaze and _GAZE.search(before)
    return bool(gaze or _CONTRAST.search(before) or _TURNED_BEFORE.search(before) or _DISCARDED.match(after))


def _weigh(before: str, after: str, following: str, context: _Context, words: _Vocabulary) -> _Weight:
    if _PASSING.search(before) or (
        _SCENERY.match(after) if words.opposites else _HIDDEN.search(after + following)
    ):
        return _Weight.ASIDE
    if words.asks_gaze:
        return _Weight.FIRM if context.concluded or _AHEAD.search(before + after) else _Weight.PLAIN
    owner = _frame(before.rstrip().rpartition(" ")[2])  # "their left"
    trailing = _frame(following) if _SETS_FRAME.match(following) else None
    frame = owner or _frame(after) or _frame(before) or context.frame or trailing
    if owner and context.in_role:
        return _Weight.FIRM
    if frame == "viewer" or (owner and _TOPIC.match(after)) or before.endswith("wall is "):
        return _Weight.ASIDE
    firm = frame or context.concluded or _SUPERLATIVE.search(before + after)
    return _Weight.FIRM if firm or re.match(rf"(?: of)? (?:them|the {_WHO})\b", after) else _Weight.PLAIN


def _frame(text: str) -> str | None:
    """Whose point of view the text last takes."""
    cues = list(_FRAME.finditer(text))
    return ("person" if cues[-1]["person"] else "viewer") if cues else None


# Step 4: which statements stand.


def _standing(statements: Iterator[_Statement]) -> set[str]:
    """The options of the weightiest statements that nothing later supersedes."""
    weight, marks, open_to_change = _Weight.NOTHING, set[str](), False
    for new in statements:
        if new.act == "retracts":
            weight, open_to_change = min(weight, _Weight.PLAIN), True
        elif new.weight < weight:
            continue
        elif new.act == "declines":  # a plain statement that follows may still answer
            weight, marks = min(new.weight, _Weight.PLAIN), set()
        elif new.act == "denies":
            marks.discard(new.mark)
        elif new.weight > weight or new.final or open_to_change:
            weight, marks, open_to_change = new.weight, {new.mark}, new.final
        else:
            marks.add(new.mark)
    return marks


def _closing_marks(text: str) -> set[str]:
    """After some working, a short last paragraph sums up, as does a last word for the person's side."""
    working, _, last = text.rpartition("\n\n")
    if len(_SENTENCE.findall(working)) > 1 and len(_SENTENCE.findall(last)) <= 2:
        return set(_MARKS.findall(last))
    *earlier, last = _SENTENCE.findall(text)
    sums_up = len(earlier) > 1 and re.search(rf"(?:their|{_WHO}'s) {_MARK}[.!]?$", last)
    return set(_MARKS.findall(last)) if sums_up else set()

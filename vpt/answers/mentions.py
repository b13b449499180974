"""Stage 2: from the many ways to name an option to one mark for each."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from vpt.answers.normalise import plain
from vpt.answers.patterns import FILLER, MARK, any_of

UNDECIDED = "\uf8ff"  # a list of different options
OUTSIDE = "\uf8fe"  # an answer of the options' kind that is not among them
MARKS = re.compile(f"({MARK})")

# What the options are about decides which words around them matter.
OptionKind = Literal["place", "heading", "sight", "symbol", "cell", "other"]

_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_VIEW = (
    r"(?:(?:the |their |his |her |\w+'s )(?:\w+'s )?(?:\w+ )?|plain |full |clear )?(?:view|sight"
    r"|(?:field|line) of \w+|visual field)"
)
_VISIBLE = rf"(?:visible|seen|(?:in|within|inside) {_VIEW})"
_SEE = r"(?:\w+ly |even |still |indeed |in fact )?see"
_ENDS_PHRASE = r"(?! (?!(?:is|was|because|since|as|or|and|but|not|seems|would|from)\b)\w)"
_SYNONYMS = {
    "cansee": rf"can[ -]?{_SEE}|(?:able to|does|do|would|will|could|should) {_SEE}|{_VISIBLE}|sees"
    r"|(?:(?<=person )|(?<=they )|(?<=she )|(?<=he ))can(?=[.!,]|$)",
    "cannotsee": r"(?:cannot[ -]?|unable to |(?<!or may )(?<!or might )not (?:be )?(?:able to "
    rf"|in a position to )?){_SEE}|invisible|(?:out of|outside(?: of)?|hidden from) {_VIEW}"
    r"|hidden from (?:them|the person)|(?:impossible|not possible|no way) for (?:them|him|her"
    r"|the \w+) to see|no way of seeing|(?:(?<=person )|(?<=they )|(?<=she )|(?<=he ))cannot(?=[.!,]|$)"
    r"|not (?:to|for|by|from) (?:the person|the figure|them|him|her)(?:'s \w+)?(?=[.!]|$)|(?:cannot"
    rf"|not) (?:be )?(?:\w+ly )?{_VISIBLE}",
    "front": r"(?:in[ -]?)?front|ahead",
    "behind": r"behind|in back of|at (?:their|his|her|the person's) back",
    "left": r"left(?:-hand)?",
    "right": r"right(?:-hand)?",
    "top": r"top|upper(?= (?:edge|side|wall))",
    "bottom": r"bottom|lower(?= (?:edge|side|wall))",
    "a": rf"(?<=option )a|a{_ENDS_PHRASE}",
    "e": rf"(?:(?<=an )|(?<=letter )|(?<=sees )|(?<=is ))e|e{_ENDS_PHRASE}",  # "and" in Italian
    "i": rf"(?<=letter )i|i{_ENDS_PHRASE}",
    "no": r"no(?! (?!(?:because|since|as|or|it|the|they|he|she|is)\b)\w)",
    "neither": r"neither(?: \w+ nor \w+)?",
    "1": rf"1|(?<!the )(?<!this )(?<!that )one{_ENDS_PHRASE}",
}
_SYNONYMS["infront"] = _SYNONYMS["front"]
_OUTSIDERS = {
    "symbol": r"(?:(?<=\ba )|(?<=\ban )|(?<=letter )|(?<=number )|(?<=sees )|(?<=\bor ))[b-hj-z\d](?![-°])",
    "cell": r"[a-h]\d",
    "heading": r"yellow|white|purple|orange|pink|brown|gr[ae]y",
}
# Phrases that hold an option's word and do not name it.
_IDIOMS = any_of(
    r"(?:that's|that is|you're|you are|all|am i|i'm|i am|not quite|got (?:it|this|that)) right(?! of)",
    r"(?:get|gets|getting|read|reading|have|understand) (?:it|this|that|the \w+) right(?! of)",
    r"(?<!their )(?<!the )(?<![^t]'s )(?<!with )right(?= (?:in front|behind|next|beside|at|there|here|ahead"
    r"|above|below|now|away|on|by|before|after|under|up|into|then)\b)",
    r"right[- ](?:answers?|response|choice|option|call|word|angles?|way|side[- ]up)",
    r"(?<![\w,:] )right(?=, (?:i|the|they|it|this|we|here|there|looking|well)\b(?! think\.| believe\.))",
    r"(?<![\w,:] )right(?=, (?:so|let|okay|ok|now)\b|[.!] let(?:'s| me (?!know)))",
    r"(?<!their )(?<!the )(?<!'s )left(?= (?:the|an?|it|me|us) )",
    r"left (?:out|with|over|blank|unanswered|to (?:guess|say|do|decide))"
    r"|(?:nothing|time|options?|doubt|i'm|i am) left",
    r"(?:left|right|top|bottom|front)[- ]to[- ](?:left|right|top|bottom|back)",
    r"(?:left|right)[- ]handed|on top|top[- ](?:down|view)|front[- ](?:view|facing)|go ahead|bottom line",
    r"(?:reason|reasoning|logic|idea) behind|(?:seen )?from (?:behind|the front)|up front",
    r"(?:red|green|blue|black) (?:arrow|line|gaze|pointer|direction|jacket|cone|hair|shirt|dot|circle|outline"
    r"|text|figure|herring)",
    r"(?:step|figure|image|question|trial) \d+|\d+ ?(?:°|%|degrees?|o'clock|px|pixels|cm)",
    r"\d+ (?:faces|sides|symbols|letters|numbers|digits|options|steps|items|things|walls|times|prongs"
    r"|out of)",
    r"\d+(?:, \d+){2,9}|\w+ty-\w+|n/a|w/o?(?= )|\d-d|[a-z]-(?:turn|axis)|(?:[a-z]\.){2,5}|\d+/10+",
    # The model's own sight, as in a refusal, is not the person's.
    r"(?:i|we|you|one|i'm|we're)(?: (?:am|are|\w+ly|still|also|do|can|cannot|could|not|unable|able|to)){1,4}"
    r" see",
    rf"(?:cannot|unable to|not|can) {_SEE} (?:the |an |any |your |this )?(?:\w+ )?"
    r"(?:images?|pictures?|photos?|attachments?)",
    r"(?:image|picture|photo|face|eyes) (?:is|are|cannot be) (?:not )?(?:visible|seen)",
    r"(?:i am|i'm) [\w -]{1,40} (?:and|so|that) cannot see|cannot see (?:what|anything) you",
    rf"(?:not )?{_VISIBLE} (?:in (?:the|this) (?:image|picture)|(?:to|by) (?:me|us|you|the viewer))",
    r"(?:seen|visible) from (?:above|the top)|(?:as|when) seen|(?<![\w,] )seen from",
    rf"(?<!not ){_VISIBLE} on the (?:floor|ground)(?! to)",
)
_LIST = re.compile(
    rf"{MARK}(?:(?: side| wall)?(?: ?[,/|&(] ?|-| - (?=or )| )(?:(?:or|nor|and|and/or|vs\.?|versus"
    rf"|through)[ -])?(?:(?<=or ){FILLER}{{1,5}}|the |an? )?{MARK})+"
)
_DENIAL = re.compile(r"\bnot (?:the |an? )?$")


class Vocabulary(NamedTuple):
    pattern: re.Pattern[str]
    options: dict[str, str]  # by mark
    kind: OptionKind
    heeds_idioms: bool  # not if an option is one, such as "Figure 2"

    def mark(self, text: str) -> str:
        idioms = _IDIOMS.finditer(text) if self.heeds_idioms else ()
        taken = {index for idiom in idioms for index in range(*idiom.span())}

        def marked(found: re.Match[str]) -> str:
            if found.start() in taken:
                return found[0]
            return OUTSIDE if found.lastgroup else _mark(found.lastindex or 0)

        return _LIST.sub(_one_mark, self.pattern.sub(marked, text))


def _mark(group: int) -> str:
    return chr(0xE000 + group)


def _one_mark(found: re.Match[str]) -> str:
    """Makes a list of options one mark. "6 (a 9 to us)", "not left, right" and two clauses are no list."""
    marks, phrase = MARKS.findall(found[0]), found[0]
    is_denied = _DENIAL.search(found.string[max(found.start() - 9, 0) : found.start()])
    is_two_clauses = len(marks) == 2 and (", and " in phrase or (is_denied and "," in phrase))
    if ("(" in phrase or is_two_clauses) and "or " not in phrase:
        return phrase
    return marks[0] if len(set(marks)) == 1 else UNDECIDED


@lru_cache(maxsize=256)
def vocabulary(options: tuple[str, ...]) -> Vocabulary:
    spelt = [plain(option).rstrip(".") for option in options]
    keys = [re.sub(r"[ -]", "", text) if text[:1].isalpha() else text for text in spelt]
    named = [n for n, key in enumerate(keys) if key and keys.count(key) == 1]
    named.sort(key=lambda n: -len(keys[n]))  # "dark red" before "red"
    kind = _kind({keys[n] for n in named})
    groups = [f"({_spellings(spelt[n], keys[n])})" for n in named]
    groups.append(f"(?P<outside>{_OUTSIDERS.get(kind, '(?!)')})")
    # Whole tokens only: not the m of "I'm", nor the 6 of 16, 6.5, -6 or 6:30.
    pattern = rf"(?<![\w'])(?<!\d[.,:])(?!(?<=-)\d)(?:{'|'.join(groups)})(?!\w|'[a-z]|[.:]\d|,\d\d\d)"
    return Vocabulary(
        pattern=re.compile(pattern),
        options={_mark(group): options[n] for group, n in enumerate(named, 1)},
        kind=kind,
        heeds_idioms=not any(map(_IDIOMS.search, spelt)),
    )


def _kind(keys: set[str]) -> OptionKind:
    if keys == {"cansee", "cannotsee"}:
        return "sight"
    if keys & {"top", "red", "green", "blue"}:
        return "heading"
    if keys & {"left", "right", "front", "infront", "behind"}:
        return "place"
    if all(re.fullmatch(r"[a-z]\d", key) for key in keys):
        return "cell"
    return "symbol" if all(len(key) == 1 for key in keys) else "other"


def _spellings(text: str, key: str) -> str:
    if key in _SYNONYMS:
        return _SYNONYMS[key]
    if cell := re.fullmatch(r"([a-z])(\d)", key):
        column, row = cell.groups()
        any_row = f"(?:{row}|{_NUMBERS[int(row)]})"
        return (
            rf"{column}(?:-|, ?|> ?<| (?=\d(?! ?[a-z])))?{row}"
            rf"|col(?:umn)? ?[:=]? ?{column}\s?,?\s(?:and |in )?row ?[:=]? ?{any_row}"
            rf"|row ?[:=]? ?{any_row}\s?,?\s(?:and |of |in )?col(?:umn)? ?[:=]? ?{column}"
        )
    if key in map(str, range(len(_NUMBERS))):
        return f"{key}|{_NUMBERS[int(key)]}"
    return "[ -]".join(re.escape(word) for word in text.split(" "))

"""The English words that show what a clause does with an option. Each list is one idea, for any option."""

import re

MARK = "[\ue000-\uf8ff]"


def any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w'])(?:{'|'.join(phrases)})(?![\w'])")


_WHO = r"(?:person|figure|avatar|man|woman|character|individual|subject|agent)"
_VIEWER = r"(?:viewer|camera|image|picture|photo|screen|observer|page|frame|reader|audience)"
_NOUN = r"(?:symbol|number|letter|digit|numeral|glyph|cube)"
_THING = rf"(?:{_NOUN}|character|box|block|object|item|target|shape|\w|{MARK})"
_ABSTRACT = r"(?:answer|result|side|position|location|direction|offset|bit|little|one|option|choice)"
FILLER = r"(?:(?:to|on|in|at|the|an?|their|his|her|\w+'s|of|maybe|possibly|perhaps|be|it|is|cell) )"
_TURNED = (
    r"(?:upside[- ]down|backwards?|inverted|flipped|rotated|mirrored|reversed"
    r"|turned (?:round|around|over|180))"
)

# How a sentence is built.
SENTENCE = re.compile(r"[^\n.!?;]+[.!?;]*")
CLAUSE = re.compile(
    r"[,|)]|(?=\()| - |(?<!sorry)(?<!anything)(?= (?:but|so(?! that)|because|since|while|whereas|although"
    r"|though|which|and|therefore|thus|hence|meaning|making|then|when|if|unless|or rather|with (?:the|an?"
    rf"|their))\b)|(?<={MARK})(?= as (?:the|they|it)\b)"
)
SUBORDINATE = re.compile(
    r"\(? ?(?:because|since|while|whereas|although|though|despite|given|as (?:the|they|it|he|she))\b"
)
RELATIVE = re.compile(r"\(? ?which\b")
BREAKS_OFF = re.compile(
    r"(?:\b(?:the|an|is|are|be|to|of|on|so|but|and|their|that|which|since|because|would|means|me|from|if"
    r"|i|we|need|therefore|however|wait|person's)|[,:])(?:\.\.\.)?\Z"
)

# Committing to an answer.
_ANSWER = (
    r"(?:answer|choice|conclusion|verdict|selection|guess|pick|final|result|response|prediction|output"
    r"|(?:correct|best) (?:option|one|side|cell))"
)
LABEL = re.compile(rf"\b{_ANSWER}(?: \([^()]{{1,30}}\))? ?[:=]")
DECLARATION = re.compile(
    rf"\b{_ANSWER}(?: to (?:the|your|this) question| here)?(?: ?[:=]| -| (?:is|remains|stays|(?:would|should"
    r"|must|will|has to) be)\b)|\bi(?:'ll|'d| will| would| am|'m)? (?:have to |going to |still )?(?:choose"
    r"|pick|select|submit|answer|say|take|guess|lean|(?:go|going|stick|sticking|stay|settle) (?:with|for"
    r"|on))\b|\b(?:going|sticking) with\b|\bchang\w+ my answer"
)
DECLARED_AFTER = re.compile(r" is (?:the|my) (?:\w+ )?(?:answer|choice|guess|pick)|(?: is|:) correct| it is$")
# The words that may lead up to a conclusion's option.
_LINK = (
    r"so|therefore|thus|hence|then|but|and|is|are|be|was|being|\w+'s|it'd|it|that|them|lies?|sits?|lying"
    r"|falls?|located|positioned|placed|found|rests?|appears?|seems?|looks?|ends up|remains|stays|moves"
    r"|shows|displays|says?|sees?|reads?|perceives?|gets?|gives|giving|leaves|leaving|means?|meaning|want"
    r"|becomes|as|into|like|resembles|contains|has|have|holds|pick|choose|select|submit|answer|guess|take"
    r"|taking|think|believe|lean|(?:go|going) (?:with|for)|fac(?:es?|ing)|point(?:s|ing)|looking|hits|makes"
    rf"|making|mostly|likely|maybe|perhaps|{_NOUN}|item|one|cell"
)
LEADS_TO_AN_ANSWER = re.compile(
    rf"(?:^|[^a-z\d\s']|\b(?:{_LINK}))(?: ?\b(?:on|to|at|in|from|towards?|the|an?|their|his|her|its|my|our"
    r"|your|\w+ly|just|still|now|also|over|off|far|well|upper|lower|lowercase|capital|dark|near|closer"
    r"|nearer))* ?$"
)
FINAL = any_of("final|corrected|revised|updated")
CONCLUSION = any_of(
    r"therefore|thus|hence|so(?! that| far)|consequently|(?<!est )overall|finally|instead(?! of)|means"
    r"|meaning|as a result",
    r"in (?:conclusion|summary|short)|on balance|(?:next|second)[ -](?:\w+est|\w+most|one)|leaves|leaving",
    r"(?:puts|places|putting|placing|makes|making|turns) it|must be|has to be|you (?:want|mean)",
    rf"that(?:'s| is| would be)(?= {MARK})|it reads|becomes|but(?= {MARK}$)",
)
INSISTENCE = any_of(r"actually|really|in fact|definitely|clearly|certainly")
PREFERENCE = any_of(
    r"probably|confident|(?<!less )likely|i (?:think|believe)|lean(?:s|ing)?|best|closer to|mostly"
)
SUPERLATIVE = any_of(
    r"(?:left|right|top|bottom)-?most|(?:small|larg|bigg|high|low)est|match(?:es)?|is the one"
)

# Not committing.
POSSIBILITY = any_of(r"could|might|may|maybe|possibly|perhaps|arguably")
CONDITION = re.compile(
    r"\(? ?(?:step \d+: ?|but |and |or |so |only )?(?:otherwise|had (?:the|they|it|he|she)|were (?:the|they)"
    r"|for an? person who|if (?:i|we|you) (?:were|was) (?:the (?:one|viewer|observer|camera)|you)"
    r"|(?:if|unless)(?! (?:i|we|you|one)\b(?! (?:mean|meant|can|could|upload|send|share|provide|want|tell))"
    r"|(?: the (?:picture|image|scene)| it)?(?: were| was| is)? (?:turned|rotated|viewed|seen|read|forced)"
    r"| the arrow point(?:s|ed) up| pressed| anything| that helps))\b"
)
PROVISO = any_of(r"if|unless|assum(?:e|ing)|provided|suppos(?:e|ing)|as long as|in case|hypothetically")
HYPOTHETICAL = any_of(PROVISO.pattern, r"would|\w+'d", POSSIBILITY.pattern)
SUPPOSITION = any_of(
    r"(?:an?|one) (?:valid|possible|acceptable|sample|typical|hypothetical) (?:answer|response|reply|output)",
    r"would have been|anything(?! but)|can look|^ ?for .* to be|imagine an?|let me (?:start|check|look"
    r"|consider|try)|whether|suppose|depend(?:s|ing)|not (?:sure|certain|clear)|un(?:sure|clear)|ask(?:s|ed"
    r"|ing)?(?! for)",
    r"such as|(?:cell|something|coordinates?) like|example|format|(?:check|determine|see|know|tell) if"
    r"|(?:figure|work|find) out|which way|options?(?= are|:| were)",
)
OR_BEFORE = re.compile(rf"\b(?:or|either|between|both) {FILLER}{{0,4}}$")
OR_AFTER = re.compile(r"(?: of)?(?: them| the \w+)? or (?!so\b|rather\b|more\b)")
NO_PICTURE = any_of(
    r"(?:cannot|unable to|not(?: able to)?) (?:\w+ly )?(?:see|view|access|open) (?:\w+ ){0,2}(?:image"
    r"|picture)s?|no (?:image|picture)"
)
DECLINES = any_of(
    r"(?:cannot|unable to|not able to|(?:impossible|not possible|no way|not enough \w+) to)(?: be| \w+ly)?"
    r" (?:determined?|tell|say|decide|know|choose|pick|commit|confirm|answer(?:ed)?"
    # To withhold something else, such as advice, is only a disclaimer.
    r"|(?:give|provide|help|assist)(?= ?$|.{0,40}\b(?:answer|response|request|question|side|direction"
    r"|perspective|view|image|picture|this|that|it|one)s?\b))"
    r"(?! for (?:sure|certain)| with (?:\w+ )?(?:certainty|confidence)| wh[aoy]| how| exactly)",
    r"not know(?! wh[aoy]| how| for)|(?:may|might) or (?:may|might) not|equally|toss-up|coin (?:flip|toss)"
    r"|50[/-]50|no idea",
    NO_PICTURE.pattern,
    r"(?:will|rather) not (?:guess|answer|say|choose|pick|commit)|(?:it|that) depends",
    r"(?:perhaps|maybe) not$|undetermined|indeterminate|either way|or the reverse|decline"
    r"|(?:could|might) be either",
)
DOUBT = any_of(
    r"(?:i|i'm|we)(?: am| do| \w+ly)* (?:cannot|could not|not|unable)(?! be | sure| certain| \w+ly sure"
    r"| think| believe| see (?:their|his|her)| 100| say| tell (?:for|wh[aoy])| know wh[aoy]| rule)",
    r"i(?:'d| would)? need(?! to (?:decide|choose|determine))|(?:please|could you"
    r"|can you) (?:\w+-)?(?:upload|provide|share|send|attach|clarify)",
    r"no (?:access|ability|way to)|text[- ](?:only|based)|(?:did not|failed to) (?:load|come|attach)"
    r"|typically",
    r"ambiguous|unclear|borderline|depends? on (?:which|how|whe\w+)|too (?:close|blurry|small|dark|low)"
    r"|does not match",
)
NEITHER = any_of(
    r"neither(?= ?$| side| option| of| \w+ \w+ \w+ side)|none of (?:the|these) (?:options|above)"
)
OTHER_ANSWER = re.compile(
    r"(?:\w+ ){0,3} ?answer ?(?:[:=]\W{0,3}\w+|is (?:an? )?(?:\w|\d+|unknown|unclear|none))\W*"
)
OBJECTION = re.compile(r" ?(?:but|however|yet)\b")
MERE_HEDGE = re.compile(
    r"sure|certain|confiden|wrong|mistaken|slight|close|just|only|hard|difficult|tricky|guess"
)
MORE_TO_COME = re.compile(r"\b(?:let me (?!know)|let's|(?:i|we) (?:still |now )?(?:need|have) to)")
ELSEWHERE = any_of(r"(?:is|it's|lies|directly|straight|exactly) (?:in front|ahead|behind|beside|beneath)")
NEW_QUESTION = re.compile(
    r"(?:(?:next |new )?(?:question|example|prompt|trial|image) ?\d+|(?:next |new )?question|q\d?):"
    r"|.{0,200}\banswer (?:with\b|\uf8ff)"
)

# Taking back.
RETRACTION = any_of(
    r"(?:scratch|strike|ignore|disregard) (?:that|my)|take (?:that|it) back|retract|withdraw",
    r"(?:i was|that's|that is|that was) (?:wrong|incorrect|not correct|not right|a mistake|backwards)",
)
CONFIRMATION = any_of(
    r"yes|yep|confirm(?:s|ed)|checks out|(?:answer|that) (?:stands|holds)|i was (?:right|correct)"
)
SECOND_THOUGHT = re.compile(
    r"\b(?:wait|hold on|hang on|correction|oops|sorry$|i meant?|make that|my (?:mistake|bad)|or rather|edit"
    r"|i (?:made|have made) an? (?:mistake|error)|(?:on|upon) (?:second|reflection|closer)|i forgot"
    r"|(?:look|check|think)(?:ing)? (?:again|more)|let me (?:correct|re-?\w+))\b"
    r"|^ ?(?:(?:but |no )?actually\b|no ?$|no:)"
)
PASSING = any_of(
    r"at first|initial(?:ly)?|(?:first|previous|earlier|wrong|naive|egocentric|obvious) (?:answer|guess"
    r"|\w*n[cs][te])",
    r"i (?:\w+ly |first |almost )?(?:thought|said|wrote|answered)|(?:might|may|could) (?:think|seem|say"
    r"|expect)|tempt(?:ing|ed)|(?:was about|was going|want(?:ed)?) to (?:say|pick|choose|answer)|(?:i'd"
    r"|i would) have|naively|alternative",
    r"(?:some|most|many)(?:one| people| models)? (?:would|might)|(?:small|slight|%) chance|less likely"
    r"|a (?:little|bit)(?= to)",
    r"runner-up|second choice|mistaken? (?:it )?for|confused? (?:it )?with",
)

# Denying.
DISBELIEF = any_of(
    r"not (?:think|believe|say|have|true|the case|possible|likely)|no (?:way|longer|chance|reason)"
    r"|not a chance|never|hardly|unlikely|doubt(?<!no doubt)",
    r"(?:wrong|false|incorrect|mistake) (?:to|that)|impossible",
)
NEGATION = any_of(r"not(?! only| hard| difficult)|neither|nor|cannot|rules? out|excluding", DISBELIEF.pattern)
NO_SUBJECT = any_of(rf"no (?:\w+ )?(?:{_THING}|part|point|sign)s?|none|nothing|nobody|no one|neither")
JOINED = re.compile(r"(?: \w+)? (?:to|through|or|nor) (?:\w+ ){0,2}")
NEGATES_NEXT = re.compile(r"\bnot (?:\w+ )?$")
OBSTRUCTION = any_of(r"(?:prevent|block|stop|obstruct|keep)(?:s|ing)?(?= .*from)|outside|beyond|out of")
CONTRAST = any_of(
    r"than|over(?= $)|instead of|far from|(?:anything|anywhere) but|from(?= the $)|as opposed to|unlike"
    r"|except|(?:inverse|reverse) of|opposite(?= (?:of |to |from )?(?:the |their |his |her |\w+'s )*$)"
    r"|away from|back to",
    r"(?:next to|beside|above|below|under|left of|right of)(?= (?:the [\w ]{1,20} (?:in|at) )?$)"
    r"|ignor(?:e|ed|ing)|skip(?:ping)?",
)
DISCARDED = re.compile(
    r"(?: side)? empty|(?: side)?(?: is| was| would be|:) (?:wrong|incorrect|a mistake|impossible|ruled out"
    r"|out\b|excluded|empty|not (?:the|it|correct|right|an?|what)\b|faced)| does not (?:count|fit|match"
    r"|qualify)|[\w ']{0,30}(?::| =) (?:no|false)$"
)
HIDDEN = any_of(
    r"(?<!not )(?<!non-)(?<!no )(?<!not an )(?<!not a )(?:occluded|blocked|hidden|closed|obscured|opaque"
    r"|excluded"
    r"|dark(?= ?$| back| cell| panel)|gr[ae]y (?:back|panel)\w*)|not visible|(?:cannot|not) (?:see|be seen)"
)
TO_BE_TURNED_BEFORE = re.compile(
    rf"(?:{_TURNED}|rotating|turning|flipping) (?:an? |the )?(?:letter |number )?$"
)
TO_BE_TURNED_AFTER = re.compile(
    rf" (?:(?:you|we|i) see )?(?:is |viewed |seen )?(?!rotated (?:slightly|to)){_TURNED}"
)
BECOMES = re.compile(
    r".{0,60}(?: as| becomes?| like| into| to be| is(?= an? $)| corresponds to| maps to|=)"
    r" (?:\w+ |\w+'s ){0,2}"
)
INVERSION = re.compile(
    rf"\b(?:opposite|revers|flip|mirror|swap|switch|invert|other (?:way|side|one)|{_TURNED})"
)
VIEWS_DIFFER = re.compile(
    rf"{INVERSION.pattern}|\bdiffer|\bnot the same"
    rf"|({MARK})(?: side| hand)? (?:is|are|=|becomes|(?:corresponds|maps) to|would be) (?:on |to )?"
    rf"(?:our|my|your|their|his|her|the \w+'s) (?!\1){MARK}"
)

# What a clause is about.
GAZE = re.compile(
    r"\b(?<!have to )(?<!need to )(?:fac(?:es?|ed|ing)|look(?:s|ing)?|point(?:s|ing|ed)|turned|orient\w+"
    r"|gaz(?:es?|ing)|head(?:ing|ed))"
    r"(?:[ :-]+(?:to|towards?|the|\w+ly|straight|off|up|down|our|my|\w+'s|direction|image|is)){0,4}[ :-]+$"
)
SUBJECT = re.compile(
    r"\(? ?(?:(?:and|but|so|thus|therefore|hence|then|with|only|while|because|since|as|though|although"
    r"|there is|there's|also|whereas) )*(?P<subject>(?:the|an?(?! la | su )|their|his|her|its"
    r"|another) (?:[\w'-]+ ){0,3}?[\w'-]+|they|he|she)(?:'re|'s(?= [a-z])| (?:is|are|was|on|to|at|in"
    r"|stand(?:s|ing)?|[a-z]+s|being|would be)\b|:| [\ue000-\uf8ff])"
)
NAMED_THING = any_of(_NOUN)
THING = re.compile(rf"(?<![\w'])(?:{_THING}|{_ABSTRACT})(?:'s|$)|\b{_NOUN}\b")
SCENERY = re.compile(
    rf"\b(?:other|another|(?:(?!character){_WHO}|they|he|she|walls?|floor|sphere|ball|arrow|shadow|light"
    r"|hand|arm|foot|shoulder|face|back|head|nose|body|gaze|nothing|space|area|camera|border)$)"
)
SUBJECT_FOLLOWS = re.compile(
    r"(?: side)?(?: of (?:them|the \w+))?(?: there)?(?:'s| is| lies) (?P<subject>(?:the|an?|only|just) .+"
    r"|nothing)"
)
OTHER_THING = any_of(
    r"others?(?= \w)(?! side| hand| way| words| end| direction)|another|(?:some|any)one(?!.* it(?:'s| is))"
    r"|similar|sphere|ball|arrow is(?= $)"
)
_THE_THING = rf"(?:it|this|that|(?:the|an?|any|no|this|that) (?:\w+ ){{0,2}}{_THING}s?)"
SEES_NOTHING = re.compile(rf" (?:nothing|neither|none|no {_THING})\b")
SEES_THE_THING = re.compile(
    rf"\W*$|[:?=]| (?:{_THE_THING}|to|by|for|from|of|as|is|was|would|seems|at all|here|there|\w+ly)(?![\w'])"
    r"| (?:in (?:this|that|their|front|my)|with|without|due|given|based|unless|right|now|either|then|i)\b"
    # In another language, we cannot tell what is seen.
    r"| (?:[^\x00-\x7f]|(?:pour|para|el|l[ae]|il|o|die|das|den) )"
)
THE_VIEWER = re.compile(rf"\b{_VIEWER} $")
BY_THE_VIEWER = re.compile(rf" (?:only )?(?:to|by|for|from) (?:me|us|you|my|our|the {_VIEWER})\b")
BODY_PART = re.compile(r" (?:hand|arm|foot|leg|eye|ear|shoulder)\b")
PLACES_SOMETHING = re.compile(
    r"(?:^|[:=]|\b(?:on|to|at|by|beside|near(?:er|est)?|towards?|over|of|off|with|in|is|it's|be|it|them|so"
    r"|say)) ?(?:their|his|her|the \w+'s)(?: own)? $"
)
SIDE_AS_SUBJECT = re.compile(
    r"(?: side| hand)?(?: of the \w+)? (?:is|would be|corresponds|points|maps|becomes|lies|faces|=)(?= )"
)
DETERMINER = re.compile(
    r"\(? ?(?:(?:and|but|while|whereas|because|since) )?(?:(?:the|an?|their|his|her|the \w+'s) )?"
)
PREDICATE = re.compile(
    r"(?: side| half| part| wall)?(?: of the \w+)? (?:just |only )?(?:is|has|would|holds|contains|shows"
    r"|looks)\b"
)
HOLDS_THE_THING = any_of(
    r"where|symbol|number|letter|digit|cube|answer|correct|better|best|likel\w+|what (?:they|the person|i)"
)
PERSON_FOLLOWS = re.compile(rf" the {_WHO} (?:is )?(?:fac(?:es|ing)|look(?:s|ing)|stand(?:s|ing))\b")
FROM_A_LANDMARK = re.compile(
    r"(?: side)?(?: of)? the (?:\w+ )?(?:sphere|ball|wall|cube|symbol|number|letter)\b"
)
BRINGS_IN_THE_THING = re.compile(rf" (?:it|it's|sees?|says?|(?:the|an?) {_THING}) |:")
PLACES_SCENERY = re.compile(r"\b(?:wall|floor)s? (?:on|to|at) the $")
PLACES_THE_PERSON = re.compile(rf"\b{_WHO} (?:is|stands|is standing) (?:on|at|in|near) the $")
AHEAD = any_of(r"fac(?:es?|ed|ing)|look(?:s|ing) (?:at|to)|point(?:s|ing)|ahead|in front|towards?")
NOT_AHEAD = any_of(r"behind|back|(?:their|his|her|person's) (?:left|right|side)|beside|stands|standing")
PERSONS_SIDE = re.compile(
    r"(?:\b(?:their|his|her|person's|on the)(?: own)? |^)(left|right)\b(?! (?:side )?of the (?:im|pi|ph))"
)
AT_THEIR = re.compile(r"\b(?:on|to|at) (?:their|his|her|the person's) $")

# Whose view a clause takes.
SETS_VIEW = re.compile(
    r"\(? ?(?:but |and |so |while |whereas )?(?:from|to|for|in|on|relative|as|seen|viewed)\b"
)
CONCESSION = re.compile(r"\(| ?(?:al)?though\b")
REREADING = any_of(r"(?:read|reads|see|sees|perceives?|appears?)(?: it| this| that)? as|looks? like|becomes")
IN_ROLE = any_of(
    rf"(?:if i were|as|i am|i'm|being) (?:the|that|this) {_WHO}(?= ?$)|if i were them",
    r"(?:in|into) (?:their|his|her|the \w+'s) (?:place|shoes|position)|(?:stand|standing|stood) where",
    r"(?:after|once|when|if)(?: [\w']+){0,4} (?:rotat|turn)(?:e|ed|ing|ion)?|(?<!before )(?:rotating|turning)"
    r"|rotated? 180",
    r"(?:with|so that|if|once) the arrow point(?:s|ed|ing) up|in the (?:rotated|turned) \w+"
    r"|(?:i|you)(?: would|'d)(?= see)",
)
VIEW = re.compile(
    rf"\b(?:(?P<person>theirs?|his|her|(?:{_WHO}|arrow)'s|{_WHO}(?=(?:[ -]\w+)? ?[:=]| (?:view|perspective))"
    rf"|(?:for|to) (?:them|him|the {_WHO})|(?:view|viewpoint|perspective) of the {_WHO}|(?:{_WHO}|they|he"
    rf"|she)(?:'d|'ll)? (?:\w+ )?(?:see|read|perceive|say|call|get)s?|where (?:they|he|she|the {_WHO}))"
    r"|(?:my|our|your)(?= ?$| (?:own|perspective|point|side|position|frame|vantage|angle|(?:\S+ )?view))"
    rf"|mine|ours|(?<=and )i would say|{_VIEWER}(?:'s|(?=(?:[ -]\w+)? ?[:=]|[ -]$| (?:view|perspective|frame"
    r"|coordinates|terms)))|(?:to|for) (?:me|us|you)|(?:i|we|you)(?:'d|'m)? (?:\w+ )?(?:see|seeing|read|look"
    r"|looking)|where (?:i|we|you)|from here|(?:of|in|to|on|from|for|(?<=someone )looking at) (?:the "
    rf"|this )?{_VIEWER}|{_VIEWER} (?:shows|sees|gets)|from above|currently|originally|(?:printed|drawn"
    r"|written) as|as (?:drawn|shown|printed|displayed|it stands)|(?:right )?now(?=,| the| it)"
    r"|before (?:the )?(?:rotat|turn)\w+)(?![\w'])"
)
AS_IT_IS = any_of(r"image|picture|photo|currently|now")
NAMES_A_VIEW = re.compile(r"(?: side)? (?:from|as seen)\b")
OF_THE_PERSON = re.compile(rf"(?: side)?(?: of)? (?:them|him|her|the {_WHO})\b")

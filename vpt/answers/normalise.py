"""Stage 1: from a raw reply to its plain English words, without thoughts, invented turns or markup."""

import re
import unicodedata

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
    text = _glossed(text)
    for pattern, replacement in _GRAMMAR_PATTERNS:
        text = pattern.sub(replacement, text)
    # "6. " numbers a step only in a list that has a step 5 or 7.
    steps = {int(step) for step in _NUMBERED.findall(text)}
    return _NUMBERED.sub(lambda n: "- " if {int(n[1]) - 1, int(n[1]) + 1} & steps else n[0], text).strip()


# Other languages are glossed word for word, so that the rules for English serve them too. Only the words that
# those rules heed are here, and none that is also common in English. An underscore joins a phrase.
_GLOSSES = {
    "left": "izquierda izquierdo gauche links linken linke sinistra esquerda esquerdo слева налево левой"
    " левее лево 左 왼쪽 좌측",
    "right": "derecha derecho droite rechts rechten rechte destra direita direito справа направо правой"
    " правее право 右 오른쪽 우측",
    "front": "delante enfrente devant vorne vorn vor davanti frente впереди перед спереди 前面 前方 面前 の前"
    " 앞",
    "behind": "detrás detras derrière hinter hinten dietro atrás позади сзади 后面 后方 身后 背后 後面 後方"
    " 後ろ 背後 뒤",
    "top": "arriba en_haut le_haut oben in_alto сверху вверху 顶部 上方 위쪽",
    "bottom": "abajo en_bas le_bas unten in_basso снизу внизу 底部 下方 아래쪽",
    "red": "rojo roja rouge rot rote rosso rossa vermelho vermelha красный красная 红 紅 赤 빨간 빨강",
    "green": "verde vert verte grün grüne зелёный зелёная зеленый зеленая 绿 綠 緑 초록 녹색",
    "blue": "azul bleu bleue blau blaue blu синий синяя 蓝 藍 青 파란 파랑",
    "black": "negro negra noir noire schwarz schwarze nero nera preto preta чёрный чёрная черный 黑 黒 검은"
    " 검정",
    "can see": "puede_ver puede_verlo puede_verla peut_voir peut_le_voir può_vedere può_vederlo pode_ver"
    " consegue_ver может_видеть 能看到 能看见 可以看到 可以看见 看得到 看得见 見えます 볼_수_있",
    "cannot see": "no_puede_ver no_puede_verlo no_puede_verla pas_voir pas_le_voir nicht_sehen не_видит"
    " 看不到 看不见 无法看到 无法看见 見えません 見えない 볼_수_없",
    "i cannot tell": "no_puedo je_ne_peux_pas kann_ich_nicht ich_kann non_posso não_posso não_consigo не_могу"
    " no_sé 无法确定 无法判断 不确定 我无法 我看不到 判断できません わかりません 分かりません 알_수_없",
    "answer:": "respuesta réponse antwort risposta resposta antwoord odpowiedź ответ cevap jawaban"
    " jawabannya उत्तर الإجابة الجواب đáp_án 答案 答え 回答 정답 답은 답변",
    "not": "no_es no_está no_esta no_a no_un no_una pas nicht kein keine non não nie niet inte ikke не"
    " không bukan tidak ليس 不是 不在 并非 而非 不能 没有 没",
    "not behind": "no_detrás",
    "not front": "no_delante",
    # These follow what they deny.
    "is wrong,": "değil नहीं ではなく ではありません ではない じゃなく 가_아니라 이_아니라 아니라 아닙니다"
    " 아닌",
    "or": "oder ou oppure или 或 还是 または それとも 또는",
    "neither": "ni weder né nem ни 既不",
    "if": "wenn falls_die если 如果 もし 만약",
    ", but": "pero aunque sino mais aber sondern ma mas но 而是 但 しかし ですが ますが 하지만 지만",
    ", so": "por_lo_tanto por_lo_que así_que entonces donc daher deshalb quindi portanto поэтому значит"
    " 所以 因此 したがって ので 따라서 므로",
    ", because": "porque parce_que weil perché потому_что 因为",
    "faces": "mira mirando regarde schaut blickt guarda olha смотрит 面向 面朝 朝向",
    "is faced": "を向 을_향",
    "their": "su suyo sa seiner ihrer sua его её 他的 她的 他们的",
    "for them": "la_persona la_personne der_person a_pessoa da_pessoa della_persona человека 人物 这个人 此人"
    " 那个人 本人 その人 사람",
    "sees": "ve voit sieht vede vê видит 看到",
    "in the image": "imagen l'image bild bildes l'immagine dell'immagine nell'immagine imagem изображении"
    " изображения 图片 图像 图中 画面 画像 이미지",
    "for me": "nosotros para_mí mi_punto mi_perspectiva pour_moi on_le_voit von_uns mon_point meiner_sicht"
    " für_mich 我的 我们"
    " 私から",
}
_ENGLISH = {
    phrase.replace("_", " "): english for english, phrases in _GLOSSES.items() for phrase in phrases.split()
}
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Japanese, Chinese and Korean words touch others
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_LONGEST_FIRST = sorted(_ENGLISH, key=len, reverse=True)
_UNSPACED_PHRASE = re.compile("|".join(filter(_UNSPACED_RUN.match, _LONGEST_FIRST)))
_SPACED_PHRASE = re.compile(rf"(?<![\w'-])(?:{'|'.join(_LONGEST_FIRST)})(?![\w'-])")


def _glossed(text: str) -> str:
    text = _UNSPACED_PHRASE.sub(_in_english, text)
    text = _UNSPACED_RUN.sub(r" \g<0> ", text)
    return _SPACED_PHRASE.sub(_in_english, text)


def _in_english(found: re.Match[str]) -> str:
    return f" {_ENGLISH[found[0]]} "

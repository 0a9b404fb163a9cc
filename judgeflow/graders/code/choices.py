"""Which options a reply to a multiple-choice question picks."""

from dataclasses import dataclass

import regex

from judgeflow.graders.code.boxes import BOX

_STYLING = regex.compile(r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm|it))\b|\\[()\[\] ,]|[*_`$\"“”{}]|(?<!\w)'|'(?!\w)")
_WIDE = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)} | dict(zip("【】、。", "[],.", strict=True))
)
_BOX = regex.compile(BOX)

_ALONE = r"(?![\p{Lu}\p{Ll}\d'’]|[-.][\p{Lu}\p{Ll}\d]|\+)"
_NAMED = r"(?i:options?|choices?|letters?|选项) ?"
# In "A cat" and "I think" the capital is a word.
_IS_NO_WORD = r"(?![AI] (?!(?:and|or|is|are|was|because|since|as|but|which|with|here|then)\b)[\p{Ll}\d])"
_ONE = (
    rf"(?:{_NAMED})?(?:[(\[] ?(?P<letter>[A-Za-z]) ?[)\]]"
    rf"|{_IS_NO_WORD}(?P<letter>[A-Z]){_ALONE}\)?|(?P<letter>[a-z]){_ALONE}(?:\)|(?= ?(?:$|[\n.,<]|and\b|or\b))))"
)
_AND = r"(?: ?[,;&+和] ?(?:and )?| and | (?=[(\[A-Z]\W|[A-Z]$))"
_OR = r"(?P<hedge>,? or | ?[/或] ?)"
# "B, A is wrong" picks B alone.
_NOT_A_SUBJECT = r"(?! (?:is|are|was|does|would|being)\b)"
_SEVERAL = rf"(?i:both |either )?{_ONE}(?:(?:{_AND}|{_OR}){_ONE}{_NOT_A_SUBJECT})*"
_RUN = r"(?P<letter>[A-Z]){2,}(?= *(?:$|[\n.<]))"
_PICK = rf"(?:{_SEVERAL}|{_RUN})"

_ANSWER = r"(?<!(?i:wrong|incorrect|other|if the|whether the) )"
_STATEMENTS = (
    rf"{_ANSWER}\b(?i:answers?|(?:correct|right|best|final|my) (?:options?|choices?|letters?|ones?))"
    rf"(?:(?: [\p{{Ll}}]+){{0,4}}? (?i:is|are|be)\b:?| ?[:=>-]|(?=\n))"
    rf"\s*(?:\p{{Ll}}+ly |therefore,? |thus |indeed )?{_PICK}",
    rf"\b(?i:I(?:'d|'ll| would| will)? (?:choose|pick|select|go with)|(?m:^)(?:option|choice) ?:)\s*{_PICK}",
    rf"(?:答案|正解|故选|选择)(?:是|为|為|は)? ?:? ?{_PICK}",
)
_STATED = regex.compile("|".join(_STATEMENTS))
_CALLED_RIGHT = regex.compile(
    rf"(?<![\w'’]|(?i:if|whether|not|nor|neither|that) (?:{_NAMED})?\(?)"
    rf"(?:{_NAMED})?\(?(?P<letter>[A-Z])\)?(?:{_AND}\(?(?P<letter>[A-Z])\)?)*"
    r" (?:is|are) (?:both )?(?:the )?(?:correct|right|best)(?= ?(?:[.!,\n]|$|answer|option|choice|one|because))"
)
_ONLY = regex.compile(rf"(?:{_SEVERAL}|(?P<letter>[A-Z]){{2,}})[.:!]?")
_HEADS_A_LINE = regex.compile(rf"(?:- )?(?:{_NAMED})?(?:\((?P<letter>[A-Za-z])\)|(?P<letter>[A-Z])(?:[).:]| -))(?: |$)")
_MARKED = regex.compile(rf"(?:{_NAMED}\(?|(?<!\w)\(|\b(?:is|it's|It's) (?=[A-Z][.!]?$))(?P<letter>[A-Z]){_ALONE}")
_DENIES = regex.compile(r"(?i)\b(?:not|wrong|incorrect|false|neither|cannot|rules? out|eliminate)\b|n't\b")


@dataclass(frozen=True)
class Pick:
    letters: frozenset[str]
    is_hedged: bool = False  # as in "A or B"


def only_letters(text: str, options: str) -> Pick | None:
    """Of a text that holds nothing else, as a reference does."""
    return _pick(_ONLY.fullmatch(_plain(_BOX.sub(r"\1", text))), options)


def picked(text: str, options: str) -> Pick | None:
    """The last box or stated answer decides. Only a reply with neither is searched for other signs."""
    text = _plain(_BOX.sub(r"\nAnswer: \1\n", text))
    if alone := _pick(_ONLY.fullmatch(text), options):
        return alone
    lines = [line.strip() for line in text.split("\n") if line.strip()] or [""]
    # The last line is looked at first only to save time.
    for statement, where in ((_STATED, lines[-1]), (_STATED, text), (_CALLED_RIGHT, text)):
        if picks := [pick for match in statement.finditer(where) if (pick := _pick(match, options))]:
            return picks[-1]
    for line in (lines[-1], lines[0]):
        if alone := _pick(_ONLY.fullmatch(line), options):
            return alone
    return _heading_lines(lines, options) or _only_one_marked(text, options)


def _plain(text: str) -> str:
    return _STYLING.sub("", text if text.isascii() else text.translate(_WIDE)).replace("\r", "").strip()


def _pick(match: "regex.Match[str] | None", options: str) -> Pick | None:
    letters = [letter.upper() for letter in match.captures("letter")] if match else []
    if not match or not set(letters) <= set(options):
        return None
    is_a_word = match[0].rstrip(".:!").endswith("".join(letters)) and letters != sorted(set(letters))
    return None if is_a_word else Pick(frozenset(letters), bool(match.groupdict().get("hedge")))


def _heading_lines(lines: list[str], options: str) -> Pick | None:
    """ "B. Paris", or several such lines and nothing else. Among other text, several are a review of the options."""
    heads = [(line, pick) for line in lines if (pick := _pick(_HEADS_A_LINE.match(line), options))]
    if not heads or (len(heads) > 1 and len(heads) < len([line for line in lines if not line.endswith(":")])):
        return None
    if any(regex.search(r"(?i)\b(?:wrong|incorrect)\b", line) for line, _ in heads):
        return None
    return Pick(frozenset(letter for _, pick in heads for letter in pick.letters))


def _only_one_marked(text: str, options: str) -> Pick | None:
    picks = {pick for match in _MARKED.finditer(text) if (pick := _pick(match, options))}
    return picks.pop() if len(picks) == 1 and not _DENIES.search(text) else None

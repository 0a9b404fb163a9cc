"""Which options a reply to a multiple-choice question picks."""

from dataclasses import dataclass

import regex

from judgeflow.graders.code.boxes import ends_in_an_open_box, split_at_boxes, unboxed

_STYLING = regex.compile(
    r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm|it))\b|\\[()\[\] ,]|<\|\w+\|>|[*_`$\"“”{}]|(?<!\w)'|'(?!\w)"
    r"|\[(?=\[)|(?<=\])\]|\p{So}\p{M}?"
)
_WIDE = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans("【】、。", "[],.")

_NAMED = r"(?:(?i:options?|choices?|letters?|选项) ?)?"
_SPECIES = r" (?:coli|elegans|difficile|albicans|pylori|influenzae|subtilis|cereus|thaliana|melanogaster|faecalis)\b"
_ALONE = rf"(?![\p{{Lu}}\p{{Ll}}\d'’]|[-.][\p{{Lu}}\p{{Ll}}\d]|\+| ?=|\([a-z]\)|\.{_SPECIES})"
# In "Answer: A cat" and "I think" the capital is a word. In "the answer is A given that" it cannot be.
_FOLLOWS_A_LETTER = r"(?:and|or|is|are|was|because|since|as|but|which|with|here|then|based|given|due)\b"
_NO_WORD = rf"(?:(?<=\b(?:is|be|option|choose|pick) )(?=A)|(?![AI] (?!{_FOLLOWS_A_LETTER})\p{{Ll}}))"
_BRACKETED = rf"{_NAMED}(?:[(\[] ?(?P<letter>[A-Za-z]) ?[)\]]|(?P<letter>[A-Za-z])\))"
_BARE = rf"{_NAMED}(?:{_NO_WORD}(?P<letter>[A-Z])|(?P<letter>[a-z])(?= ?(?:$|[\n.,<]|and\b|or\b))){_ALONE}"
_JOINT = r"(?: ?[,;&+和] ?(?:and )?| and |(?P<hedge>,? or | ?[/或] ?)| (?=\(?[A-Z]\)?(?: \(?[A-Z]\)?){0,9} *(?:$|\n)))"
_NO_SUBJECT = r"(?! (?:is|are|was|does|would|being)\b)"  # "B, A is wrong" picks B alone
# A list keeps to one style, so the option's own words in "(B) I and III" are no part of it.
_LISTS = [rf"{one}(?:{_JOINT}{one}{_NO_SUBJECT}){{0,25}}" for one in (_BRACKETED, _BARE)]
_PICK = rf"(?i:both |either )?(?:{_LISTS[0]}|\[?{_LISTS[1]}\]?|(?P<letter>[A-Z]){{2,26}}(?= *(?:$|[\n.<])))"

_ANSWER = (
    r"(?i:answers?|antwort|réponse|respuesta|resposta|risposta|ответ"
    r"|(?:correct|right|best|final|my|most \p{Ll}+) (?:options?|choices?|letters?|ones?|statements?))"
)
_IS = r"(?i:is|are|(?:should|must|will|would|to) be|ist|est|es|é|è)"
_STATEMENTS = (
    rf"\b{_ANSWER}(?:(?: \p{{Ll}}+){{0,4}}? {_IS}\b:?| ?[:=>-]|(?=\n))\s*(?:\p{{Ll}}+ly |therefore,? |thus |indeed )?",
    r"\b(?i:I(?:'d|'ll| would| will)? (?:choose|pick|select|go (?:with|for))|(?m:^)(?:option|choice) ?:)\s*",
    r"(?m:^)(?:So|Thus|Therefore|Hence),? (?=\(?[A-Z]\)?\.?$)",
    r"(?:答案|正解|选择|(?<!不)选|정답)(?:是|为|為|は|은)? ?:? ?",
)
_STATED = regex.compile(rf"(?:{'|'.join(_STATEMENTS)}){_PICK}")
_CALLED_RIGHT = regex.compile(
    rf"(?<![\w'’]){_NAMED}\(?(?P<letter>[A-Z])\)?(?:(?:, |,? and )\(?(?P<letter>[A-Z])\)?){{0,9}}"
    r" (?:is|are) (?:both )?(?:the )?(?:correct|right|best)(?= ?(?:[.!,;\n]|$|answer|option|choice|one|because))"
)
# What, just before a statement, shows that the reply does not assert it.
_UNASSERTED = regex.compile(
    r"(?ri)(?:\b(?:wrong|incorrect|other|not|nor|neither) |\b(?:if|whether) (?:the )?(?:correct )?"
    r"|(?:n't|not) (?:think|believe|mean) (?:that )?(?:the )?(?:correct )?)\(?"
)
_SUPPOSED = regex.compile(r"(?ri)\b(?:if|had|were)\b[^.\n]*")
_ONLY = regex.compile(rf"{_PICK}[.:!]?")
_MARK = rf"(?:\(?(?P<letter>[A-Za-z])\)|(?P<letter>[A-Z])(?:\.(?!{_SPECIES})|:| -| (?=\()))"
_HEADS_A_LINE = regex.compile(rf"(?:- )?{_NAMED}{_MARK}(?: |$|(?=\())")
# The second option of "(A) London or (B) Paris".
_AFTER_ITS_WORDS = regex.compile(
    r"[.:]? \(?(?!(?i:both|neither|all)\b)(?:(?!\b(?:because|since|not|while|whereas|but)\b)[^\n.(,]){1,60}?"
    rf"(?:,? and |, |(?P<hedge>,? or )){_MARK}{_NO_SUBJECT}"
)
_MARKED = regex.compile(
    rf"(?:(?i:option|choice) \(?|(?<!\w)\(|\b(?:is|[Ii]t's) (?=[A-Z][.!]?$))(?P<letter>[A-Z]){_ALONE}"
)
_DENIES = regex.compile(r"(?i)\b(?:not|wrong|incorrect|false|neither|none|cannot|rules? out|eliminate)\b|n't\b")
_CALLED_WRONG = regex.compile(r"(?i)\b(?:wrong|incorrect)\b")
_OPENS_A_REPLY = regex.compile(r"^A: (?=(?:\S+ ){4})")  # as "Q:" opens the question
_LOOK_BACK = 80


@dataclass(frozen=True)
class Pick:
    letters: frozenset[str]
    is_hedged: bool = False  # as in "A or B"

    def __or__(self, other: "Pick") -> "Pick":
        return Pick(self.letters | other.letters, self.is_hedged or other.is_hedged)


def only_letters(text: str, options: str) -> Pick | None:
    """Of a text that holds nothing else, as a reference does."""
    return _pick(_ONLY.fullmatch(_plain(unboxed(text))), options)


def picked(text: str, options: str) -> Pick | None:
    """The last box or stated answer decides. Only a reply with neither is searched for other signs."""
    if ends_in_an_open_box(text):
        return None
    pieces = split_at_boxes(text)
    text = _plain("".join(f"\nAnswer: {piece}\n" if place % 2 else piece for place, piece in enumerate(pieces)))
    text = _OPENS_A_REPLY.sub("", text)
    if alone := _pick(_ONLY.fullmatch(text), options):
        return alone
    lines = [line.strip() for line in text.split("\n") if line.strip()] or [""]
    # The last line is looked at first only to save time.
    for statement, where in ((_STATED, lines[-1]), (_STATED, text), (_CALLED_RIGHT, text)):
        for match in reversed(list(statement.finditer(where))):
            if _is_asserted(match) and (pick := _pick(match, options)):
                return _with_further_options(pick, match, options)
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
    is_a_word = match[0].rstrip(".:!").endswith("".join(letters)) and letters != sorted(set(letters))  # BAD
    return None if is_a_word else Pick(frozenset(letters), bool(match.groupdict().get("hedge")))


def _is_asserted(match: "regex.Match[str]") -> bool:
    before = match.string[max(0, match.start() - _LOOK_BACK) : match.start()]
    is_supposed = "would be" in match[0] and _SUPPOSED.match(before)
    return not (is_supposed or _UNASSERTED.match(before) or _DENIES.search(match[0]))


def _with_further_options(pick: Pick, match: "regex.Match[str]", options: str) -> Pick:
    """Options that are listed with their words, on the same line or one to a line."""
    text, place = match.string, match.end()
    while (further := _AFTER_ITS_WORDS.match(text, place)) and (more := _pick(further, options)):
        pick, place = pick | more, further.end()
    if "\n" in match[0]:
        for line in text[place:].split("\n")[1:]:
            if _CALLED_WRONG.search(line) or not (more := _pick(_HEADS_A_LINE.match(line), options)):
                break
            pick |= more
    return pick


def _heading_lines(lines: list[str], options: str) -> Pick | None:
    """As in "B. Paris". Among other text, several such lines are a review of the options, and so is one that denies."""
    heads = {line: pick for line in lines if (pick := _pick(_HEADS_A_LINE.match(line), options))}
    first, second = [*lines, ""][:2]
    # The answer, and then a heading such as "Why not the others:".
    if first in heads and second.endswith(":") and not _CALLED_WRONG.search(first):
        return heads[first]
    if not heads or any(_CALLED_WRONG.search(line) for line in heads):
        return None
    if any(line not in heads and not line.endswith(":") for line in lines):
        [line, *others] = heads
        if others or line.startswith("I.") or (line != lines[0] and _DENIES.search(line)):
            return None
    return Pick(frozenset(letter for pick in heads.values() for letter in pick.letters))


def _only_one_marked(text: str, options: str) -> Pick | None:
    picks = {pick for match in _MARKED.finditer(text) if (pick := _pick(match, options))}
    is_whole = text.endswith((".", "!", ")")) or bool(regex.search(r"\b[A-Z]$", text))
    return picks.pop() if len(picks) == 1 and is_whole and not _DENIES.search(text) else None

"""Finding a reply's final answer, and spelling it as Math-Verify reads it rightly.

Left to itself, Math-Verify takes 11 5/6 for 8/3, 2ab for 2, and the last number that it can parse for the whole.
"""

import regex

from judgeflow.graders.code.boxes import BOX, COMMANDS
from judgeflow.graders.code.fragments import WORDS_AFTER
from judgeflow.graders.code.notation import UNITS, plain_characters
from judgeflow.graders.code.numbers import SCALES, number_in

_BOX = regex.compile(BOX)
_BETWEEN_BOXES = regex.compile(r"(?:[\s$,;]|\\[()\[\] ,]|\\q?quad|\\text\{ *|\}|and\b|or\b|[a-z](?:_\w)? *=)*")
_STATED = regex.compile(
    r"(?im)(?:\banswers? (?:is|are)\b[*:]*|\banswer[* ]*:|<answer>|^A:|^####|答案[是为]?:?)[*\s]*(.+)"
)
_FORMULA = regex.compile(
    r"(?s)(?<!\\)(?|\$\$(.+?)\$\$|\$(?=\S)([^$\n]*[^$\s\\])\$(?!\d)|\$ ([^$\n]+) \$|\\\((.+?)\\\)|\\\[(.+?)\\\])"
)
_NAMES = "sqrt|pi|sin|cos|tan|cot|sec|csc|arcsin|arccos|arctan|log|ln|exp"
_IN_BRACES = r"\\(?:text|math|operatorname|begin|end|mbox)\w*\{[^{}]*\}"
_PROSE = regex.compile(
    rf"{_IN_BRACES}(*SKIP)(*F)|(?<![\\\p{{L}}])(?!(?:{_NAMES}|and|or|{WORDS_AFTER}|times|minus)\b)"
    r"(?:\p{Ll}{4,}|\p{Lu}\p{Ll}+|is|so|the|are|was|has|had|get|got|it|of|to|in|per)\b"
)

_TEXT = r"\\(?:text(?:rm|normal)?|mathrm|mbox) *\{"
_SQUARED = r"(?:\^\{?\d\}?)?"
_UNIT_IN_LATEX = rf"(?<=[\d}})]|\\pi|π)(?:\\[, ;]|[ ~])*{_TEXT}(?! *[ie] *\}})[A-Za-z ./]+\}}{_SQUARED}\.?$"
_UNIT_IN_WORDS = (
    rf"(?<=[\d}})]) (?!(?:{_NAMES}|{WORDS_AFTER}|times|minus)\b)"
    rf"(?:(?=..)(?:{UNITS})\b|[a-z]{{4,}})(?: [a-z]{{2,}})*{_SQUARED}$"
)
_IN_BRACKETS = r"(\((?:[^()]|(?1))*\))"
_SPELLINGS = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\d)(?:\{,\}|,\\! ?|\\,| )(?=\d{3}(?!\d|/))", ""),  # 10,\!000
        (r"\\?[$€£]|°|\^\{?\\circ\}?", ""),
        *((rf"(?<=\d) *(?:{_TEXT} *{word}s? *\}}|{word}s?\b)", rf"\\times 10^{{{n}}}") for word, n in SCALES.items()),
        (f"{_UNIT_IN_LATEX}|{_UNIT_IN_WORDS}", ""),
        (r"(?<![\w./^])(\d+) (\d+)/(\d+)", r"\1\\frac{\2}{\3}"),  # 11 5/6
        (r"^(-?[\d.]+)[eE]([-+]?\d+)$", r"\1\\times 10^{\2}"),  # 1e-7
        (r"\*\*", "^"),
        (rf"(?<=\^){_IN_BRACKETS}", r"{\1}"),
        (rf"(?:√|(?<![\\a-z])sqrt) *(?:{_IN_BRACKETS}|(\d+|[a-z]))", r"\\sqrt{\1\2}"),
        (rf"(?<![\\A-Za-z])({_NAMES})(?![a-z])", r"\\\1 "),
        ("[×·]", r"\\times "),
        ("÷", r"\\div "),
        ("±", r"\\pm "),
        ("∞", r"\\infty "),
    )
]


def final_answer(text: str) -> str | None:
    """The last box, or else what is stated as the answer, or else the end of the last line."""
    text = plain_characters(text).strip()
    if (last_box := max(text.rfind(command) for command in COMMANDS)) >= 0:
        return _boxed(text, last_box)
    if stated := _STATED.findall(text):
        return _formula_in(regex.split(r"\.\s|</answer>", stated[-1])[0], "first")
    closing = regex.search(r"(?sr)(?:\$\$.+?\$\$|\\\[.+?\\\]|[^\n]+)\Z", text)
    return _formula_in(closing[0], "last") if closing else None


def whole_reference(text: str) -> str | None:
    text = plain_characters(text).strip()
    return final_answer(text) if _BOX.search(text) else _without_marks(text) or None


def as_latex(answer: str) -> str:
    for pattern, replacement in _SPELLINGS:
        answer = pattern.sub(replacement, answer).strip()
    return answer


def _boxed(text: str, last: int) -> str | None:
    """Boxes that stand side by side are one answer. A last box that was cut off is none."""
    boxes = list(_BOX.finditer(text))
    if not boxes or boxes[-1].end() < last:
        return None
    together = [boxes.pop()]
    while boxes and _BETWEEN_BOXES.fullmatch(text, boxes[-1].end(), together[0].start()):
        together.insert(0, boxes.pop())
    return ", ".join(dict.fromkeys(_BOX.sub(r"\1", box[1]).strip() for box in together)) or None


def _formula_in(sentence: str, which: str) -> str | None:
    if formulas := list(_FORMULA.finditer(sentence)):
        start, end = formulas[0].start(), formulas[-1].end()
        if not _PROSE.search(_FORMULA.sub("", sentence[start:end])):
            return _without_marks(sentence[start:end])
        return _without_marks(formulas[0 if which == "first" else -1][0])
    if _PROSE.search(sentence) and (number := number_in(sentence, which).number):
        return number
    parts = [part for part in _PROSE.split(sentence) if regex.search(r"[\d\\√π]", part)]
    return _without_marks(parts[0 if which == "first" else -1] if parts else sentence) or None


def _without_marks(text: str) -> str:
    text = " ".join(_FORMULA.sub(r"\1", text).split())
    return regex.sub(r"^[\s*:,]+|[\s*.,;:。]+$", "", text)

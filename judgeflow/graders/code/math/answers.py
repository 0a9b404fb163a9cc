"""Finding a reply's final answer. Left to itself, Math-Verify takes the last part that it can parse for the whole."""

import regex

from judgeflow.graders.code.boxes import ends_in_an_open_box, split_at_boxes
from judgeflow.graders.code.math.spelling import FUNCTION_NAMES
from judgeflow.graders.code.notation import plain_characters
from judgeflow.graders.code.numeric.fragments import WORDS_AFTER
from judgeflow.graders.code.numeric.reading import number_in

_NOISE = regex.compile(r"<\|\w+\|>|```\w*|`|\bUS(?=\$)")
_STATEMENT = regex.compile(
    r"(?rim)(?:\banswers? (?:is|are)\b|\banswer[* ]{0,4}:|<answer>|^A:|^####|答案[是为]?)[*:\s]{0,20}"
)
_FORMULA = regex.compile(
    r"(?s)(?<!\\)(?|\$\$(.{1,2000}?)\$\$|\$(?=\S)([^$\n]*[^$\s\\])\$(?!\d)|\$ ([^$\n]+) \$"
    r"|\\\((.{1,2000}?)\\\)|\\\[(.{1,2000}?)\\\])"
)
_IN_BRACES = r"\\(?:text|math|operatorname|begin|end|mbox)\w*\{[^{}]*\}"
_PROSE = regex.compile(
    rf"{_IN_BRACES}(*SKIP)(*F)|(?<![\\\p{{L}}])(?!(?:{FUNCTION_NAMES}|and|or|{WORDS_AFTER}|times|minus)\b)"
    r"(?:\p{Ll}{4,}|\p{Lu}\p{Ll}+|is|so|the|are|was|has|had|get|got|it|of|to|in|per|not|day)\b"
    r"|[^\P{L}\p{Latin}\p{Greek}]+|।"
)
_MATHEMATICS = regex.compile(r"[\d\\√π$]")
_LIST_ITEM = regex.compile(r"\d+[.)] +\S")
_END_OF_A_SENTENCE = regex.compile(r"[.!]\s|!$|\n|</answer>")
_NAME_OF_A_THING = regex.compile(r"\bof \$[A-Za-z]\$")  # 12 values of $n$
_HEDGES = regex.compile(r"\d[^,;]* or \$?-?\d")


def final_answer(text: str) -> str | None:
    """The last box, or else what is stated as the answer, or else the last formula or number."""
    text = _NOISE.sub("", plain_characters(text)).strip()
    if ends_in_an_open_box(text):
        return None
    if boxes := split_at_boxes(text)[1::2]:
        return boxes[-1] or None
    text = _FORMULA.sub(lambda formula: f"${' '.join(formula[1].split())}$", text)
    if (statement := _STATEMENT.search(text)) and (rest := text[statement.end() :]):
        sentence, text = _END_OF_A_SENTENCE.split(rest, maxsplit=1)[0], rest
        # In "Answer: After 3 days she has 18", what follows is a whole reply, and ends in its answer.
        if _starts_with_mathematics(sentence) and not _LIST_ITEM.match(rest):
            return _without_marks(sentence) if _HEDGES.search(sentence) else _formula_in(sentence, "first")
    lines = text.split("\n")
    last = next((line for line in reversed(lines) if _MATHEMATICS.search(line)), lines[-1])
    return _formula_in(last.removesuffix("!") if _PROSE.search(last) else last, "last")


def whole_reference(text: str) -> str | None:
    text = plain_characters(text).strip()
    boxes = split_at_boxes(text)[1::2]
    return (boxes[-1] if boxes else _without_marks(text)) or None


def _starts_with_mathematics(sentence: str) -> bool:
    opening = _PROSE.split(_FORMULA.sub("0", sentence), maxsplit=1)[0]
    return opening == sentence or bool(_MATHEMATICS.search(opening))


def _formula_in(sentence: str, which: str) -> str | None:
    sentence = _NAME_OF_A_THING.sub("of it", sentence)
    if formulas := list(_FORMULA.finditer(sentence)):
        start, end = formulas[0].start(), formulas[-1].end()
        outside = sentence[:start] if which == "first" else sentence[end:]
        if _PROSE.search(outside) and (number := number_in(outside, which).number):
            return number
        if not _PROSE.search(_FORMULA.sub("", sentence[start:end])):
            return _without_marks(sentence[start:end])
        return _without_marks(formulas[0 if which == "first" else -1][0])
    if _PROSE.search(sentence) and (number := number_in(sentence, which).number):
        return number
    parts = [part for part in _PROSE.split(sentence) if _MATHEMATICS.search(part)]
    part = _without_marks(parts[0 if which == "first" else -1] if parts else sentence)
    # A bare number that was not read above is a fragment, as in "less than 5".
    is_fragment = part != _without_marks(sentence) and regex.fullmatch(r"[\d.,$]+", part)
    return _without_marks(sentence) if is_fragment else part or None


def _without_marks(text: str) -> str:
    return " ".join(_FORMULA.sub(r"\1", text).split()).lstrip("*:, ").rstrip("*.,;:。 ")

"""Reading numbers as models write them. A part of a name, a list or an expression is never taken for one."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Context, Decimal

import regex

from judgeflow.errors import shorten
from judgeflow.graders.code.boxes import split_at_boxes, unboxed
from judgeflow.graders.code.notation import plain_notation
from judgeflow.graders.code.numeric.fragments import is_fragment, is_whole_answer

SCALES = {
    "hundred": 2, "thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "trillion": 12,
    "millionen": 6, "millones": 6, "millón": 6, "миллионов": 6, "миллиона": 6, "миллион": 6,
    "百万": 6, "千万": 7, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8,
}  # fmt: skip
MINUS_WORDS = "negative|minus"
CURRENCY_CODES = "Rs|USD|EUR|GBP|INR|RMB|RM"
UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_SCALES_OF_MONEY = {"k": 3, "m": 6, "b": 9, "bn": 9}
_ARITHMETIC = Context(prec=400, traps=[])  # 1/0 and 9^999999999 give infinity
_CONTEXT = 120

_LETTER = r"[\p{Lu}\p{Ll}]"  # not of a script without spaces, whose words touch their numbers
_IN_A_NAME = r"[\p{Lu}\p{Ll}\d_]"
_LIKE_A_NAME = rf"(?:(?:{CURRENCY_CODES})\d+[kKmM]?|\d+(?:x\d+)+|\d+[eE]-?\d{{1,3}}|\d*[a-z]-\d+)(?![\w-])"
# CO2, GPT-4, v1.2, x_1, 3f2a9c and 12abc.
_NAME = (
    rf"(?<!{_IN_A_NAME})(?!{_LIKE_A_NAME})(?:{UUID}(?!{_IN_A_NAME})"
    rf"|_*(?:\d++-?){{0,9}}+(?:{_LETTER}++(?:-|_+\{{?)?){{1,9}}+\d(?:-?{_IN_A_NAME})*+(?:\.\d+)*+|\d++[a-f]{{3,}}\b)"
)
_GROUPED = r"[1-9]\d{0,2}(?:[,'’]\d{3})+|\d\d?(?:,\d\d)+,\d{3}|[1-9]\d{0,2}(?: \d{3})+"
_DIGITS = rf"(?:(?:(?:{_GROUPED})(?!\d)|\d+)(?:\.\d+)?|(?<![\p{{Lu}}\p{{Ll}}\d.)\]%])\.\d+)"
_AFTER_THE_DIGITS = (
    rf"(?:[/⁄]| / )(?P<below>{_DIGITS})",
    r"(?:[eE]| *[x×*·] *10\^)(?P<tens>[-+]?\d{1,4})(?!\.?\d)",
    r"\^(?P<power>[-+]?\d{1,4})(?!\.?\d)",
)
_FORMS = (
    rf"(?:(?P<whole>\d+) ?)?⟨(?P<above>-?{_DIGITS})⁄(?P<below>-?{_DIGITS})⟩",
    r"(?P<whole>\d{1,3})(?: and | )(?P<above>\d{1,2})/(?P<below>\d+)(?!\.?\d)",
    rf"(?P<above>{_DIGITS})(?:{'|'.join(_AFTER_THE_DIGITS)})?",
)
_SCALE = rf" ?(?P<scale>(?i:{'|'.join(SCALES)}))s?(?!{_LETTER}|[克米瓦卡])"
# Matched only to be passed over in one step.
_PROSE = rf"(?:[^\w.⟨]++|{_LETTER}++(?![-_\d]))++"
_NAME_OR_NUMBER = regex.compile(rf"{_PROSE}|{_NAME}|(?:{'|'.join(_FORMS)})(?:{_SCALE})*")
_WITHOUT_GROUPING = str.maketrans("", "", ",'’ ")

_MONEY = rf"(?P<money>[A-Z]{{0,2}}\p{{Sc}} ?|(?:{CURRENCY_CODES})\.? ?)"
# After a word, a number or a bracket, a dash is a hyphen. With a space after it, it is mostly a bullet.
_MINUS = rf"(?P<minus>(?<![\p{{Lu}}\p{{Ll}}\d.)\]}}⟩%-])-|(?<=[=({{$] ?)- |(?<![\d)] )\b(?i:{MINUS_WORDS}) |[负負])"
_SIGN = regex.compile(rf"(?r){_MINUS}{_MONEY}?|{_MONEY}(?P<minus>-)?|")
_SCALE_OF_MONEY = regex.compile(r"(?i)(k|m|bn?)\b")
_ANY_DIGIT = regex.compile(r"[\d¼-¾⅐-⅞]")
_SPACED_MINUS = regex.compile(r"^- ")
_LEFT_SIDE = regex.compile(r"^(?:[A-Za-z]\(-?\d+\)|[-+*/×÷\d.,$() ]+) ?=")  # f(2) = 18 and 9 + 9 = 18
_WORKING = regex.compile(r"(?<=\d(?: [a-z]+)?) \([\d$., ]+(?:[-+*/×x][\d$., ]+){1,9}\)(?=[.!]? *$)")  # 18 (9 + 9).


@dataclass(frozen=True)
class NumberRead:
    """A number as text that DuckDB can cast or, if it was part of something larger, the words around it."""

    number: str | None = None
    fragment: str | None = None


def number_in(text: str, which: str) -> NumberRead:
    """The first or the last number. A box comes before any other, and its number must be all that it holds."""
    pieces = split_at_boxes(text)
    step = 1 if which == "first" else -1
    for box in pieces[1::2][::step]:
        if (found := lone_number(box)) != NumberRead():
            return found
    for line in "\n".join(pieces[::2]).split("\n")[::step]:
        if _ANY_DIGIT.search(line) and (found := _in_prose(line, which)) != NumberRead():
            return found
    return NumberRead()


def lone_number(text: str) -> NumberRead:
    """The value of a box or a reference: one number, with at most a name before it and a unit after it."""
    line = " ".join(plain_notation(unboxed(text)).split())
    line = _LEFT_SIDE.sub("", _SPACED_MINUS.sub("-", line))
    if not (found := list(_numbers(line))):
        return NumberRead(fragment=shorten(text)) if regex.search(r"[\d√π∞\\]", line) else NumberRead()
    before, value, after = _in_context(found[0])
    is_one = len(found) == 1 and is_whole_answer(before, after)
    return NumberRead(value) if is_one else NumberRead(fragment=shorten(text))


def with_decimal_point(text: str) -> str:
    """1.234,5 as 1,234.5."""
    return regex.sub(r"(?<=\d)(?:[.,]|\{,\})(?=\d)", lambda mark: "," if mark[0] == "." else ".", text)


def _numbers(line: str) -> "Iterator[regex.Match[str]]":
    return (match for match in _NAME_OR_NUMBER.finditer(line) if match["above"])


def _in_prose(line: str, which: str) -> NumberRead:
    line = plain_notation(line)
    found = _numbers(_WORKING.sub("", line) if "(" in line else line)
    if not (match := next(found if which == "first" else reversed(list(found)), None)):
        return NumberRead()
    before, value, after = _in_context(match)
    if is_fragment(before, after):
        return NumberRead(fragment=match.string[max(0, match.start() - 15) : match.end() + 15].strip())
    return NumberRead(value)


def _in_context(match: "regex.Match[str]") -> tuple[str, str, str]:
    """What precedes the number and its sign, its value, and what follows it."""
    line, (start, end) = match.string, match.span()
    before, after = line[max(0, start - _CONTEXT) : start], line[end : end + _CONTEXT].rstrip()
    sign = _SIGN.match(before)
    assert sign  # it can match nothing
    tens = int(match["tens"] or 0) + sum(SCALES[word.lower()] for word in match.captures("scale"))
    if sign["money"] and (short := _SCALE_OF_MONEY.match(after)):
        tens, after = tens + _SCALES_OF_MONEY[short[1].lower()], after[short.end() :]
    value = _ARITHMETIC.scaleb(_size(match), tens)
    return before[: sign.start()], _written(_ARITHMETIC.minus(value) if sign["minus"] else value), after


def _size(match: "regex.Match[str]") -> Decimal:
    def part(name: str) -> Decimal:
        return Decimal(match[name].translate(_WITHOUT_GROUPING))

    size = part("above")
    if match["below"]:
        size = _ARITHMETIC.divide(size, part("below"))
    if match["power"]:
        size = _ARITHMETIC.power(size, part("power"))
    return _ARITHMETIC.add(part("whole"), size) if match["whole"] else size


def _written(value: Decimal) -> str:
    """A whole number keeps every digit, which a float would not."""
    is_whole = value.is_finite() and value.adjusted() < _ARITHMETIC.prec and value == value.to_integral_value()
    return str(int(value)) if is_whole else repr(float(value))

"""An answer in LaTeX that Math-Verify reads rightly. Left to itself, it takes 11 5/6 for 8/3, and 2ab for 2."""

from dataclasses import dataclass
from fractions import Fraction

import regex

from judgeflow.graders.code.notation import UNITS, replacements
from judgeflow.graders.code.numeric.fragments import WORDS_AFTER
from judgeflow.graders.code.numeric.reading import SCALES

FUNCTION_NAMES = "sqrt|pi|sin|cos|tan|cot|sec|csc|arcsin|arccos|arctan|log|ln|exp"

_TEXT = r"\\(?:text(?:rm|normal)?|mathrm|mbox) *\{"
_NO_UNIT = rf"(?! *(?:{FUNCTION_NAMES}|{WORDS_AFTER}|times|minus|[abeinxyz])\b(?!\.m))"
_SQUARED = r"(?:\^\{?\d\}?)?"
_UNIT = regex.compile(
    rf"(?<=[\d}})]|\\pi|π)(?:(?:\\[, ;]|[ ~])*{_TEXT}{_NO_UNIT}(?P<unit>[A-Za-z ./]+)\}}"
    rf"| {_NO_UNIT}(?P<unit>(?:(?:{UNITS})\b|[ap]\.m|[a-z]{{4,}})(?:/[a-z]+| [a-z]{{2,}})*)){_SQUARED}\.?$"
)
_IN_BRACKETS = r"(\((?:[^()]|(?1))*\))"
_REPEATING = regex.compile(r"(?<![\d.])(\d{0,50})\.(\d{0,50})\\(?:overline|bar) *\{(\d{1,50})\}")

_BEFORE_THE_UNIT = replacements(
    (r"(?<!\\right|\.)\.$|^(?:\\approx|≈)|\\[bB]igg?[lr]?(?![a-z])", ""),
    (r"^\\(?:text|math)(?:bf)?\{ *\([A-E]\)(?:\\? )*\}(?:\\? )*(?=\S)", ""),  # a contest's "(C) 18"
    (r"^\\(?:text|math)bf\{\(?(-?[\d.,]+)\)?\}$", r"\1"),
    (r"(?<=\d)(?:\{,\}|,\\! ?|\\,| )(?=\d{3}(?!\d|/))", ""),  # 10,\!000
    (r"\\?[$€£]|(?:°|\^\{?\\circ\}?)(?: ?[CF]$)?", ""),
    (rf"\^\{{(?:{_TEXT})?(?:st|nd|rd|th)\}}+", ""),
    *((rf"(?<=\d) *(?:{_TEXT} *{word}s? *\}}|{word}s?\b)", rf"\\times 10^{{{n}}}") for word, n in SCALES.items()),
)
_AFTER_THE_UNIT = replacements(
    (r"(?<![\w./^])(\d+) (\d+)/(\d+)", r"\1\\frac{\2}{\3}"),  # 11 5/6
    (r"^(-?[\d.]+)[eE]([-+]?\d+)$", r"\1\\times 10^{\2}"),  # 1e-7
    (r"(?<![_^]\d*)(?<=\d) ?(?=\(\d)", r"\\cdot "),  # or 2(3) is 5
    (r"\*\*", "^"),
    (rf"(?<=\^){_IN_BRACKETS}", r"{\1}"),
    (rf"(?:√|(?<![\\a-z])sqrt) *(?:{_IN_BRACKETS}|(\d+|[a-z]))", r"\\sqrt{\1\2}"),
    (rf"(?<![\\A-Za-z])({FUNCTION_NAMES})(?![a-z])", r"\\\1 "),
    (r"\\varnothing|∅", r"\\emptyset"),
    ("[×·]", r"\\times "),
    ("÷", r"\\div "),
    ("±", r"\\pm "),
    ("∞", r"\\infty "),
)


@dataclass(frozen=True)
class Quantity:
    """`unit` is in lower case, with no points."""

    latex: str
    unit: str = ""


def spelt(answer: str, *, letters_are_variables: bool) -> Quantity:
    """The m of "2 m" is a unit, unless letters are variables."""
    for pattern, replacement in _BEFORE_THE_UNIT:
        answer = pattern.sub(replacement, answer).strip()
    unit = ""
    if (found := _UNIT.search(answer)) and not (letters_are_variables and len(found[0].strip()) == 1):
        answer, unit = answer[: found.start()], found["unit"].replace(".", "").strip().lower()
    answer = _REPEATING.sub(_as_a_fraction, answer)
    for pattern, replacement in _AFTER_THE_UNIT:
        answer = pattern.sub(replacement, answer).strip()
    return Quantity(answer, unit)


def _as_a_fraction(decimal: "regex.Match[str]") -> str:
    whole, once, repeated = decimal.groups()
    value = Fraction(f"0{whole}.{once}0") + Fraction(int(repeated), (10 ** len(repeated) - 1) * 10 ** len(once))
    return rf"\frac{{{value.numerator}}}{{{value.denominator}}}"

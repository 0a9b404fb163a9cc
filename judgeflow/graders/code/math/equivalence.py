"""Parsing and comparing expressions with Math-Verify, which is slow to import."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import regex
import sympy
from math_verify import LatexExtractionConfig, LatexNormalizationConfig, parse, verify
from math_verify.errors import TimeoutException
from math_verify.utils import timeout

from judgeflow.errors import shorten
from judgeflow.graders.code.math.spelling import spelt
from judgeflow.graders.code.notation import UNITS
from judgeflow.schemas.records import CannotGrade

# Its own list of units has "ab", "t" and "m" in it, so `spelt` drops units instead.
_WHOLE_BOX = [
    LatexExtractionConfig(
        boxed_match_priority=0,
        normalization_config=LatexNormalizationConfig(
            basic_latex=True, units=False, malformed_operators=True, nits=True, boxed="all", equations=False
        ),
    )
]
_WORDS = regex.compile(r"(?:\\(?:text\w*|mathrm|mbox)\{)?(\p{L}{4,}(?: \p{L}+)*)\}?")
_VARIABLE = regex.compile(r"(?<![\\A-Za-z])[a-z]")
_LETTER = regex.compile(
    r"\\(?:text|math|begin|end)\w*\{[^{}]*\}(*SKIP)(*F)|\\[A-Za-z]+(*SKIP)(*F)"
    r"|(?P<letter>[A-Za-z])(?:_(?:(?P<below>\w)|\{(?P<below>\w+)\}))?"
)
_SYMBOL = regex.compile(UNITS)  # a unit in words may be another's synonym
# A time, a ratio of three, a number in a base and the corners of a figure.
_NO_ARITHMETIC = regex.compile(r"\d\d?:[0-5]\d|\d+(?::\d+){2,}|[\dA-F]+_\{?\d+\}?|[A-Z]{3,}")
_NUMBERS_SIDE_BY_SIDE = regex.compile(r"(?<![\^_][\d.]*|frac *\d?)\d +\d")
_TINY, _ROUNDED_TO = 0.001, 0.0001
_REMEMBERED = 4096


class Equivalence:
    def __init__(self, seconds: int) -> None:
        self._seconds = seconds
        # One limit for the whole comparison, in place of one for each of its steps, which it would warn about.
        self._equals_in_time = timeout(seconds)(self._equals)
        logging.getLogger("math_verify").setLevel(logging.ERROR)
        self._parsed = lru_cache(_REMEMBERED)(self._parse)  # a reference comes back with every trial of its task

    def equals_any(self, answer: str, references: Sequence[str]) -> bool:
        problems = []
        for reference in references:
            try:
                if self._equals_in_time(answer, reference):
                    return True
            except TimeoutException:
                message = f'Comparing "{shorten(answer)}" with the reference took more than {self._seconds} s.'
                problems.append(CannotGrade("timeout", f"{message} Raise `timeout_seconds`."))
            except CannotGrade as problem:
                problems.append(problem)
        if problems:
            raise problems[0]
        return False

    def _equals(self, answer: str, reference: str) -> bool:
        theirs = spelt(reference, letters_are_variables=True)
        ours = spelt(answer, letters_are_variables=bool(_VARIABLE.search(theirs.latex)))
        if ours.unit != theirs.unit and _SYMBOL.fullmatch(ours.unit) and _SYMBOL.fullmatch(theirs.unit):
            return False
        answer, reference = ours.latex, theirs.latex
        if _NO_ARITHMETIC.fullmatch(answer) and _NO_ARITHMETIC.fullmatch(reference):
            return _bare(answer) == _bare(reference)
        if answer == reference:
            return True
        # As a product of letters, a word would equal its anagrams.
        if words := _WORDS.fullmatch(reference):
            return bool((said := _WORDS.fullmatch(answer)) and said[1].casefold() == words[1].casefold())
        cased_answer, cased_reference = _with_capitals_apart(answer, reference)
        if (wanted := self._parsed(cased_reference)) is None:
            raise CannotGrade("bad_reference", f'The reference "{shorten(reference)}" cannot be read as mathematics.')
        if (found := self._parsed(cased_answer)) is None:
            if not regex.search(r"\\[A-Za-z]", answer):  # then it is prose, and no answer
                return False
            raise CannotGrade("not_understood", f'The answer "{shorten(answer)}" cannot be read as mathematics.')
        if _is_unsolved(found) and not isinstance(wanted, sympy.Eq):
            return False
        if _is_a_set_beside_a_tuple(answer, found, wanted) or _is_a_set_beside_a_tuple(reference, wanted, found):
            return False
        try:
            return verify(
                wanted, found, allow_set_relation_comp=True, timeout_seconds=None, raise_on_error=True
            ) and not _differ_in_size(wanted, found)
        except Exception as error:  # SymPy raises many kinds
            message = f'"{shorten(answer)}" cannot be compared with the reference: {shorten(str(error))}'
            raise CannotGrade("not_understood", message) from error

    def _parse(self, latex: str) -> Any:
        if _NUMBERS_SIDE_BY_SIDE.search(latex):  # which it would add
            return None
        try:
            found = parse(f"$\\boxed{{{latex}}}$", _WHOLE_BOX, "no_fallback", "first_match", 0, raise_on_error=True)
        except Exception:
            return None
        return found[0] if found else None


def _with_capitals_apart(*expressions: str) -> list[str]:
    """Math-Verify ignores letter case, so R gets a subscript where there is an r too."""
    letters = {found["letter"] for one in expressions for found in _LETTER.finditer(one)}

    def renamed(found: "regex.Match[str]") -> str:
        has_a_twin = found["letter"].isupper() and found["letter"].lower() in letters
        return f"{found['letter']}_{{999{found['below'] or ''}}}" if has_a_twin else found[0]

    return [_LETTER.sub(renamed, one) for one in expressions]


def _is_unsolved(answer: Any) -> bool:
    """Math-Verify would take the 4 of 2x = 4 for its value. That of m + n = 4, or of f(x) = 4, is one."""
    if not isinstance(answer, sympy.Eq) or not isinstance(answer.lhs, sympy.Add | sympy.Mul | sympy.Pow):
        return False
    return len(answer.lhs.free_symbols) == 1


def _is_a_set_beside_a_tuple(latex: str, parsed: Any, other: Any) -> bool:
    """Math-Verify lets a list match a tuple or an interval. In braces, a list is a set and nothing else."""
    is_a_set = "\\{" in latex and isinstance(parsed, sympy.FiniteSet)
    return is_a_set and isinstance(other, sympy.Tuple | sympy.Interval)


def _bare(text: str) -> str:
    return regex.sub("^0|[{}]", "", text)


def _differ_in_size(wanted: Any, found: Any) -> bool:
    """Math-Verify rounds to six decimals or fifteen, so it takes any two tiny numbers to be equal."""
    wanted, found = (one.rhs if isinstance(one, sympy.Eq) else one for one in (wanted, found))
    if wanted == found:
        return False
    if not all(isinstance(one, sympy.Expr) and one.is_number for one in (wanted, found)):
        is_alike = type(wanted) is type(found) and len(wanted.args) == len(found.args)
        is_ordered = isinstance(wanted, sympy.Tuple | sympy.Interval)
        return is_alike and is_ordered and any(map(_differ_in_size, wanted.args, found.args))
    try:
        a, b = (one.evalf(30, strict=True) for one in (wanted, found))
    except sympy.PrecisionExhausted:  # as it is on a sum that comes to zero
        return False
    if not (a.is_finite and b.is_finite):
        return False
    size = max(abs(a), abs(b))
    return bool(size < _TINY and abs(a - b) > _ROUNDED_TO * size)

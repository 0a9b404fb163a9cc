"""Numbers as models write them, read in SQL."""

from judgeflow.sql import literal

_DASHES = r"\-−–‐‑－"
_MINUS = f"[{_DASHES}]"
# After a word, a number or a bracket, a dash is a hyphen and a point is a full stop.
_OPENING = rf"(?:^|[^\pL\pN.)\]%{_DASHES}])"
_CURRENCY = r"(?:[A-Z]{0,2}\\?\p{Sc})"
_SEPARATOR = r"(?:[,'’\x{a0}\x{2009}\x{202f}]|\{,\}|\\,)(?:\\! ?)?"
_DIGITS = rf"(?:[1-9]\d?\d?(?: \d\d\d)+\b|\d+(?:{_SEPARATOR}\d+)*)(?:\.\d+)?"
_FRACTION = r"\\[dt]?frac\{?(-?\d+(?:\.\d+)?)\}?\{?(\d+(?:\.\d+)?)\}?"
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_POWER = rf"(?:\^[{{(]?[+{_DASHES}]?\d+|[{_SUPERSCRIPTS}]+)"
_TIMES_TEN = rf"[eE][+{_DASHES}]?\d+|\s*(?:[x×*·]|\\times|\\cdot)\s*10{_POWER}"
_TAIL = rf"(?:({_TIMES_TEN})|({_POWER})|/(\d+(?:,\d\d\d)*(?:\.\d+)?))?"
_UNIT_POWER = rf"[\pL}}]\^\{{?{_MINUS}?\d+"
_TOKEN = (
    rf"{_UNIT_POWER}|(?:{_OPENING}(?:{_MINUS}{_CURRENCY}?|{_CURRENCY}{_MINUS})?(?:{_FRACTION}|{_DIGITS}|\.\d+)"
    rf"|{_FRACTION}|{_DIGITS}){_TAIL}"
)
_PARTS = rf"^([^\d.]*?)(?:{_FRACTION}|({_DIGITS}|\.\d+)){_TAIL}$"
_NAMES = ["before", "above", "below", "digits", "times_ten", "power", "over"]
_GROUPED = r"(?:\d+|\d{1,3}(?:,\d\d\d)+|\d\d?(?:,\d\d)+,\d\d\d)?(?:\.\d+)?"


def is_one_number(text: str) -> str:
    """Not 2:30 or 2√3, whose last digits are not their value."""
    return rf"len({_tokens(text)}) = 1 AND NOT regexp_matches({text}, 'sqrt|\\pi|[√π]')"


def _tokens(text: str) -> str:
    return (
        f"list_filter(regexp_extract_all({text}, {literal(_TOKEN)}), lambda t: t[2] <> '^' OR t[1] BETWEEN '0' AND '9')"
    )


def parts(text: str, which: str) -> str:
    """SQL for the pieces of the first or last number in a text, or NULL."""
    return f"regexp_extract({_tokens(text)}[{1 if which == 'first' else -1}], {literal(_PARTS)}, {_NAMES})"


def value(pieces: str, which: str) -> str:
    """SQL for the number that `parts` found. Commas that do not group thousands separate a list, as in 1,2,3."""
    digits = f"regexp_replace({pieces}.digits, {literal(_SEPARATOR + '| ')}, ',', 'g')"
    is_one = f"regexp_full_match({digits}, {literal(_GROUPED)})"
    plain = f"if({is_one}, replace({digits}, ',', ''), string_split({digits}, ',')[{1 if which == 'first' else -1}])"
    negative = f"regexp_matches({pieces}.before, {literal(_MINUS)}) AND ({is_one} OR {which == 'first'})"
    size = f"""CASE
        WHEN {pieces}.above <> '' THEN {pieces}.above::DOUBLE / {pieces}.below::DOUBLE
        WHEN {pieces}.times_ten <> '' THEN try_cast({plain} || 'e' || {_exponent(f"{pieces}.times_ten")} AS DOUBLE)
        WHEN {pieces}.power <> '' THEN pow({plain}::DOUBLE, try_cast({_exponent(f"{pieces}.power")} AS DOUBLE))
        WHEN {pieces}.over <> '' THEN {plain}::DOUBLE / replace({pieces}.over, ',', '')::DOUBLE
        ELSE {plain}::DOUBLE
    END"""
    return f"if({negative}, -1, 1) * {size}"


def _exponent(text: str) -> str:
    written = literal(rf"[{_SUPERSCRIPTS}]+$|{_MINUS}?\d+$")
    return f"translate(regexp_extract({text}, {written}), '{_SUPERSCRIPTS}−–‐‑－', '0123456789------')"

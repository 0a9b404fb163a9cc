"""Keeping binary content out of the text that a judge reads."""

import re
from collections.abc import Callable

_BASE64 = re.compile(r"(?<![\w+/-])(?:[A-Za-z0-9+/_-]{60,}+(?:\r?\n|\\++n)?)++[A-Za-z0-9+/_-]*+={0,2}")
_A_BYTE = r"\\{1,4}+x[0-9a-f]{2}"
_PYTHONS_BYTES = re.compile(rf"(?:{_A_BYTE}(?:(?!{_A_BYTE}).){{0,40}}+)++")
_LINE_END = re.compile(r"\r?\n|\\+n")
_WIDTHS = ({60}, {64}, {72}, {76})  # at which encoders break their lines
# Longer than a private key or a certificate, which a judge may be asked to look for.
_SHORTEST_IN_TEXT, _SHORTEST_IN_DATA = 4096, 256


def text_without_binary(text: str) -> str:
    """A long number or a DNA sequence stays, since it lacks the mixed letters and digits of base64."""

    def is_binary(run: re.Match[str]) -> bool:
        is_mixed = all(re.search(kind, run[0]) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
        return is_mixed or run.string.endswith("base64,", 0, run.start())

    return _replaced(text, _SHORTEST_IN_TEXT, is_binary)


def data_without_binary(text: str) -> str:
    """For JSON of no known meaning, in which any long run may be a file."""
    return _replaced(text, _SHORTEST_IN_DATA, lambda _: True)


def _replaced(text: str, shortest: int, is_binary: Callable[[re.Match[str]], bool]) -> str:
    def shown(run: re.Match[str]) -> str:
        if len(run[0]) < shortest or _is_a_list(run[0]) or not is_binary(run):
            return run[0]
        return _placeholder(run[0])

    def shown_bytes(run: re.Match[str]) -> str:
        """A coloured log has escapes too, but is mostly text."""
        is_mostly_escapes = 2 * len(re.sub(_A_BYTE, "", run[0])) < len(run[0])
        return _placeholder(run[0]) if len(run[0]) >= shortest and is_mostly_escapes else run[0]

    if len(text) < shortest:
        return text
    if r"\x" in text:
        text = _PYTHONS_BYTES.sub(shown_bytes, text)
    unescaped = text.replace(r"\/", "/").replace(r"\u002B", "+")  # as PHP and .NET write JSON
    cleaned = _BASE64.sub(shown, unescaped)
    return text if cleaned == unescaped else cleaned


def _placeholder(run: str) -> str:
    return f"[{len(run):,} characters of binary data]"


def _is_a_list(run: str) -> bool:
    """Of paths or ids, one on each line."""
    widths = list(map(len, _LINE_END.split(run)))
    return max(widths) < _SHORTEST_IN_DATA and set(widths[1:-1]) not in _WIDTHS

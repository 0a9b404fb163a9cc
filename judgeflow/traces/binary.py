"""Keeping base64 out of the text that a judge reads."""

import re

_BASE64 = re.compile(r"(?<![\w+/-])(?:[A-Za-z0-9+/_-]{60,}+(?:\r?\n|\\n)?)++[A-Za-z0-9+/_-]*+={0,2}")
# Longer than a private key or a certificate, which a judge may be asked to look for.
_SHORTEST_IN_TEXT, _SHORTEST_IN_DATA = 4096, 256


def text_without_binary(text: str) -> str:
    """A long number or a DNA sequence stays, since it lacks the mixed letters and digits of base64."""

    def shown(run: re.Match[str]) -> str:
        is_mixed = all(re.search(kind, run[0]) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
        is_binary = is_mixed or text.endswith("base64,", 0, run.start())
        return _placeholder(run[0]) if is_binary and len(run[0]) >= _SHORTEST_IN_TEXT else run[0]

    return text if len(text) < _SHORTEST_IN_TEXT else _BASE64.sub(shown, text)


def data_without_binary(text: str) -> str:
    """For JSON of no known meaning, in which any long run may be a file."""
    return _BASE64.sub(lambda run: _placeholder(run[0]) if len(run[0]) >= _SHORTEST_IN_DATA else run[0], text)


def _placeholder(run: str) -> str:
    return f"[{len(run):,} characters of binary data]"

"""A line of JSON as the cells of a row. Most of a trace is its messages, which Python need not parse to pass on."""

import re
from typing import Any

from msgspec import DecodeError, Raw, json

from judgeflow.json_text import parse_json, python_json

_TOP_LEVEL = json.Decoder(dict[str, Raw])
_NULL = Raw(b"null")
_HAS_ONE_SPELLING = re.compile(rb'"[^\\]*+|\d++|true|false')
_SURROGATE = re.compile(rb"\\u[dD]")  # DuckDB refuses half of a pair


def parse_top_level(line: str) -> Any:
    """An object's values stay `Raw`, unless the line is not strict JSON."""
    try:
        return _TOP_LEVEL.decode(line)
    except (DecodeError, RecursionError, UnicodeError):
        return parse_json(line)


def as_given(value: Any) -> bytes | None:
    is_safe = isinstance(value, Raw) and value != _NULL and not _SURROGATE.search(value)
    return bytes(value) if is_safe else respelt(value)


def respelt(value: Any) -> bytes | None:
    """In the one spelling that is hashed, however the file spaced or escaped it."""
    if isinstance(value, Raw):
        if _HAS_ONE_SPELLING.fullmatch(value):
            return bytes(value)
        value = parse_json(bytes(value))
    return None if value is None else python_json(value)

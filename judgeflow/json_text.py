"""JSON as logs hold it: with NaN, with halves of surrogate pairs, and as text inside other JSON."""

import json
from contextlib import suppress
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json

DEEPEST_NESTING = 200  # which is also as deep as `from_json` goes
LENIENT = json.JSONDecoder(parse_constant=lambda _: None)  # NaN is how pandas and Python write "no value"
_PYTHONS = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str)


def parse_json(text: str | bytes) -> Any:
    try:
        return from_json(text, allow_inf_nan=False, cache_strings="keys")  # three times as fast, and strict
    except (ValueError, TypeError):
        return LENIENT.decode(text if isinstance(text, str) else text.decode())


def strict_json(text: str) -> Any:
    """For what a model wrote, in which NaN is a mistake."""

    def refuse(name: str) -> None:
        raise ValueError(f"{name} is not JSON")

    try:
        return json.loads(text, parse_constant=refuse)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def compact_json(value: Any) -> bytes:
    try:
        return to_json(value, inf_nan_mode="null")
    except PydanticSerializationError:
        return python_json(value)


def python_json(value: Any) -> bytes:
    """Slower, and with Python's spelling of numbers, which stored hashes depend on."""
    return _PYTHONS.encode(value).encode(errors="replace")  # logs cut mid-emoji hold halves of surrogate pairs


def compact_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else compact_json(value).decode()


def unpacked(value: Any) -> Any:
    """The object or list that text spells. Anything else stays as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return parse_json(value)
    return value


def decoded(value: Any) -> Any:
    """For tools that encode every value as JSON, some of them twice."""
    while isinstance(value, str) and value.startswith('"'):
        try:
            value = parse_json(value)
        except ValueError:
            break
    return unpacked(value)

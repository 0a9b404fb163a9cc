"""JSON, indented and unescaped. Numbers and repeated keys stay as they were written."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from judgeflow.web.reading.lines import as_they_are, numbered

_FITS_ON_A_LINE, _DEEPEST = 72, 40
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


@dataclass(frozen=True)
class _AsWritten:
    text: str


@dataclass(frozen=True)
class _Bracketed:
    """An object, whose members have keys, or an array."""

    brackets: str
    members: list[tuple[str | None, object]]


def is_json(text: str) -> bool:
    return _parsed(text) is not None


def code_lines(lines: Sequence[str], start: int) -> Markup:
    """Each line that is JSON is laid out. JSON that has lines of its own keeps them, since they can be cited."""
    if len(lines) > 1 and is_json("\n".join(lines)):
        return as_they_are((_STRING.sub(lambda one: f'"{json.loads(one[0])}"', line) for line in lines), start, "code")
    return Markup().join(numbered(laid_out(line), number, kind="code") for number, line in enumerate(lines, start))


def laid_out(text: str) -> str:
    """Text that is not JSON is returned as it is."""
    return text if (value := _parsed(text)) is None else _html(value, 0)


def _parsed(text: str) -> object:
    if not text.lstrip().startswith(("{", "[", '"')):
        return None
    try:
        return json.loads(
            text,
            parse_int=_AsWritten,
            parse_float=_AsWritten,
            parse_constant=_AsWritten,
            object_pairs_hook=lambda pairs: _Bracketed("{}", pairs),
        )
    except (ValueError, RecursionError):
        return None


def _html(value: object, depth: int) -> Markup:
    if isinstance(value, list):
        value = _Bracketed("[]", [(None, one) for one in value])
    if isinstance(value, _Bracketed):
        return _members(value, depth) if depth < _DEEPEST else Markup("… (see the raw text)")
    if not isinstance(value, str):
        text = value.text if isinstance(value, _AsWritten) else json.dumps(value)
        return Markup('<span class="value">{}</span>').format(text)
    if isinstance(inner := _parsed(value), list | _Bracketed):  # JSON within a string, as many tools give it
        return Markup('"{}"').format(_html(inner, depth))
    return Markup('"<bdi>{}</bdi>"').format(value.replace("\n", "\n" + "  " * depth))


def _members(value: _Bracketed, depth: int) -> Markup:
    opening, closing = list(value.brackets)
    members = [
        (Markup() if key is None else Markup('<bdi class="key">"{}"</bdi>: ').format(key)) + _html(one, depth + 1)
        for key, one in value.members
    ]
    joined = Markup(", ").join(members)
    if "\n" not in joined and len(members) < _FITS_ON_A_LINE and len(joined.striptags()) + 2 * depth <= _FITS_ON_A_LINE:
        return opening + joined + closing
    indent = "\n" + "  " * depth
    return f"{opening}{indent}  " + Markup(f",{indent}  ").join(members) + f"{indent}{closing}"

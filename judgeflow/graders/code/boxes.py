r"""LaTeX's boxes around a final answer: \boxed{5}, \fbox{5} and \boxed 5."""

from functools import cache

import regex

_DEPTH = 8
COMMANDS = ("\\boxed", "\\fbox", "\\framebox")


def _balanced() -> str:
    inside = r"(?:\\.|[^{}\\])*"
    for _ in range(_DEPTH):
        inside = rf"(?:\\.|[^{{}}\\]|\{{{inside}\}})*"
    return inside


# What follows the command, as Python and DuckDB both read it. Without braces, a box ends where its formula does.
INSIDE_BRACES = _balanced()
TOUCHING = rf"-?(?:\d|\\[A-Za-z]+)(?:\\[A-Za-z]+|\{{{INSIDE_BRACES}\}}|[.,]?\d|[-+/^A-Za-z])*"
WITHOUT_BRACES = rf"{TOUCHING}|[A-Z]\b"

OPENS_A_BOX = f"(?:{'|'.join(map(regex.escape, COMMANDS))})"
_OPENED = regex.compile(rf"(?r){OPENS_A_BOX}\s*\{{")
_SIDE_BY_SIDE = regex.compile(r"(?:[\s$,;]|\\[()\[\] ,]|\\q?quad|\\text\{|\}|and\b|(?P<or>or\b)|[a-z](?:_\w)? *=)*")


@cache
def _box() -> "regex.Pattern[str]":
    return regex.compile(rf"{OPENS_A_BOX}(?|\s*\{{({INSIDE_BRACES})\}}| +({WITHOUT_BRACES})|({TOUCHING}))")


def split_at_boxes(text: str) -> list[str]:
    """Text and what a box holds, in turn. Boxes that stand side by side are one answer, and so one box."""
    if "box" not in text:
        return [text]
    first, *rest = _box().split(text)
    pieces, previous = [first], None
    for inside, after in zip(rest[::2], rest[1::2], strict=True):
        inside = unboxed(inside).strip()
        if previous is not None and (between := _SIDE_BY_SIDE.fullmatch(pieces[-1])):
            joint = " or " if between["or"] else ", "
            pieces[-2:] = [pieces[-2] if inside == previous else f"{pieces[-2]}{joint}{inside}", after]
        else:
            pieces += [inside, after]
        previous = inside
    return pieces


def unboxed(text: str) -> str:
    return _box().sub(r"\1", text) if "box" in text else text


def ends_in_an_open_box(text: str) -> bool:
    """The reply was cut off in its final answer, so an earlier box is not that."""
    last = _OPENED.search(text) if "box" in text else None
    return bool(last and not _box().match(text, last.start()))

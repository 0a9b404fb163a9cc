"""A Python pattern as an RE2 pattern with the same matches, when there is one.

Only the syntax below is read, and a pattern with any other runs in Python. RE2's classes and case folding differ from
Python's, so each test of one character is spelt out as the code points that Python's engine itself accepts.
"""

import sys
from array import array
from dataclasses import dataclass
from functools import cache

import regex

_ESCAPE = r"\\(?:[dDsSwWafnrtv]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[pP]\{\w+\}|[^0-9A-Za-z])"
_CHARACTER = regex.compile(rf"(?s){_ESCAPE}|\[\^?+\]?+(?:{_ESCAPE}|[^\\\[\]])*\]|[^\\\[(){{|*+?^$]|\{{(?![\d,deis])")
_ANCHOR = regex.compile(r"[\^$]|\\[AZb]")
_GROUP = regex.compile(r"\((?:\?P?<[A-Za-z_]\w*>|\?(?P<flags>[ims]*):|(?![?*]))")
_REPEAT = regex.compile(r"(?:[*+?]|\{(?P<least>[0-9]+)(?:,[0-9]*)?\})\??")
_OPENING_FLAGS = regex.compile(r"(?:\(\?([ims]+)\))*")


class _NoEqual(Exception):
    pass


@dataclass(frozen=True)
class Translated:
    """The two last fields limit the texts on which the matches are the same."""

    pattern: str
    may_be_empty: bool
    ascii_only: bool = False
    no_final_newline: bool = False


def translate(source: str) -> Translated | None:
    """`source` is known to compile."""
    reader = _Reader(source)
    opening = reader.take(_OPENING_FLAGS)
    try:
        whole = reader.alternatives("".join(opening.captures(1)) if opening else "")
    except (_NoEqual, RecursionError):
        return None
    if whole.pattern.count("(") - whole.pattern.count("(?") != regex.compile(source).groups:
        return None  # two groups share a name, and so a number
    return Translated(whole.pattern, whole.may_be_empty, reader.ascii_only, reader.no_final_newline)


class _Reader:
    def __init__(self, source: str) -> None:
        self._source, self._place = source, 0
        self.ascii_only = self.no_final_newline = False

    def take(self, token: "regex.Pattern[str]") -> "regex.Match[str] | None":
        if found := token.match(self._source, self._place):
            self._place = found.end()
        return found

    def alternatives(self, flags: str) -> Translated:
        branches = [self._sequence(flags)]
        while self._next == "|":
            self._place += 1
            branches.append(self._sequence(flags))
        return Translated("|".join(one.pattern for one in branches), any(one.may_be_empty for one in branches))

    @property
    def _next(self) -> str:
        return self._source[self._place : self._place + 1]

    def _sequence(self, flags: str) -> Translated:
        parts = []
        while self._next not in ("", "|", ")"):
            parts.append(self._repeated(self._atom(flags)))
        return Translated("".join(one.pattern for one in parts), all(one.may_be_empty for one in parts))

    def _repeated(self, atom: Translated) -> Translated:
        if not (repeat := self.take(_REPEAT)):
            return atom
        if atom.may_be_empty or regex.search(r"\b0\d", repeat[0]):
            raise _NoEqual  # the engines part ways on a repeat of nothing, and on a count such as 01
        return Translated(f"(?:{atom.pattern}){repeat[0]}", repeat[0][0] in "*?" or repeat["least"] == "0")

    def _atom(self, flags: str) -> Translated:
        if anchor := self.take(_ANCHOR):
            return Translated(self._anchor(anchor[0], "m" in flags), may_be_empty=True)
        if group := self.take(_GROUP):
            inside = self.alternatives(flags + (group["flags"] or ""))
            self._place += 1
            return Translated(f"({'' if group['flags'] is None else '?:'}{inside.pattern})", inside.may_be_empty)
        if not (character := self.take(_CHARACTER)):
            raise _NoEqual
        if character[0].isalnum() and "i" not in flags:
            return Translated(character[0], may_be_empty=False)
        return Translated(_spelt_out(character[0], "".join(sorted(set(flags)))), may_be_empty=False)

    def _anchor(self, anchor: str, multiline: bool) -> str:
        self.ascii_only |= anchor == r"\b"
        self.no_final_newline |= anchor == "$" and not multiline
        if multiline and anchor in "^$":
            return f"(?m:{anchor})"
        return {"^": r"\A", "$": r"\z", r"\Z": r"\z"}.get(anchor, anchor)


@cache
def _spelt_out(test: str, flags: str) -> str:
    runs = regex.finditer(f"(?{flags}:{test})+", _every_character())
    if not (ranges := "".join(rf"\x{{{run.start():x}}}-\x{{{run.end() - 1:x}}}" for run in runs)):
        raise _NoEqual
    return f"[{ranges}]"


@cache
def _every_character() -> str:
    return array("I", range(sys.maxunicode + 1)).tobytes().decode("utf-32", "surrogatepass")

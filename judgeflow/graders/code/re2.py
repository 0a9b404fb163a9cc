"""A Python pattern as an RE2 pattern with the same matches, when there is one.

RE2's classes and case folding differ from Python's, so each character test is spelt out as the
code points that Python's engine itself accepts.
"""

import re
import sys
import warnings
from array import array
from dataclasses import dataclass
from functools import cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import regex

_CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "SPACE": r"\s", "NOT_SPACE": r"\S", "WORD": r"\w", "NOT_WORD": r"\W"}
_UNDERSTOOD_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL | re.UNICODE
# Plain text to `re`, whose parser this uses, and syntax to `regex`: POSIX classes and fuzzy matching.
_ONLY_IN_REGEX = re.compile(r"\[:|\{[^}]*[deis]")


class _NoEqual(Exception):
    pass


@dataclass
class Translated:
    """The two last fields limit the texts on which the matches are the same."""

    pattern: str = ""
    may_be_empty: bool = False
    ascii_only: bool = False
    no_final_newline: bool = False

    def sequence(self, nodes: Any, flags: int) -> str:
        if flags & ~_UNDERSTOOD_FLAGS:
            raise _NoEqual
        return "".join(self._node(str(kind), value, flags) for kind, value in nodes)

    def _node(self, kind: str, value: Any, flags: int) -> str:
        match kind:
            case "LITERAL" if not flags & re.IGNORECASE:
                return rf"\x{{{value:x}}}"
            case "LITERAL" | "NOT_LITERAL" | "IN":
                return _spelt_out(_character_test(kind, value), bool(flags & re.IGNORECASE))
            case "ANY":
                return "(?s:.)" if flags & re.DOTALL else r"[^\n]"
            case "BRANCH":
                return f"(?:{'|'.join(self.sequence(branch, flags) for branch in value[1])})"
            case "SUBPATTERN":
                group, added, removed, nodes = value
                return f"({'' if group else '?:'}{self.sequence(nodes, (flags | added) & ~removed)})"
            # The engines part ways on a repeat of something that can be empty.
            case "MAX_REPEAT" | "MIN_REPEAT" if value[2].getwidth()[0] > 0:
                least, most, nodes = value
                counts = f"{{{least},{'' if most == _parser.MAXREPEAT else most}}}"
                return f"(?:{self.sequence(nodes, flags)}){counts}{'?' if kind == 'MIN_REPEAT' else ''}"
            case "AT":
                return self._anchor(str(value), bool(flags & re.MULTILINE))
        raise _NoEqual

    def _anchor(self, name: str, multiline: bool) -> str:
        self.ascii_only |= name == "AT_BOUNDARY"
        self.no_final_newline |= name == "AT_END" and not multiline
        anchors = {
            "AT_BEGINNING": "(?m:^)" if multiline else r"\A",
            "AT_END": "(?m:$)" if multiline else r"\z",
            "AT_BEGINNING_STRING": r"\A",
            "AT_END_STRING": r"\z",
            "AT_BOUNDARY": r"\b",
        }
        if name not in anchors:
            raise _NoEqual
        return anchors[name]


def translate(source: str) -> Translated | None:
    if _ONLY_IN_REGEX.search(source):
        return None
    try:
        with warnings.catch_warnings(action="error"):
            tree = _parser.parse(source)
        translated = Translated(may_be_empty=tree.getwidth()[0] == 0)
        translated.pattern = translated.sequence(tree, tree.state.flags)
    except (re.error, Warning, OverflowError, _NoEqual):
        return None
    return translated


def _character_test(kind: str, value: Any) -> str:
    match kind:
        case "LITERAL":
            return rf"\U{value:08x}"
        case "NOT_LITERAL":
            return rf"[^\U{value:08x}]"
        case "RANGE":
            return rf"\U{value[0]:08x}-\U{value[1]:08x}"
        case "NEGATE":
            return "^"
        case "CATEGORY":
            return _CATEGORIES[str(value).removeprefix("CATEGORY_")]
    return f"[{''.join(_character_test(str(part), argument) for part, argument in value)}]"


@cache
def _spelt_out(test: str, ignore_case: bool) -> str:
    runs = regex.finditer(f"{test}+", _every_character(), regex.IGNORECASE if ignore_case else 0)
    if not (ranges := "".join(rf"\x{{{run.start():x}}}-\x{{{run.end() - 1:x}}}" for run in runs)):
        raise _NoEqual
    return f"[{ranges}]"


@cache
def _every_character() -> str:
    return array("I", range(sys.maxunicode + 1)).tobytes().decode("utf-32", "surrogatepass")

"""A user's regular expression. It means what Python's `regex` says, and runs in DuckDB where that is the same."""

from collections.abc import Callable

import duckdb
import pyarrow as pa
import regex

from judgeflow.errors import JudgeflowError
from judgeflow.graders.code.re2 import translate
from judgeflow.graders.scan import Check
from judgeflow.sql import in_python, literal

_FOUND = pa.struct({"text": pa.string(), "timed_out": pa.bool_()})
# A pattern that keeps running out of time gets less of it, or a million traces would take a million seconds.
_SECONDS, _SECONDS_ONCE_SLOW, _TIMEOUTS_UNTIL_SLOW = 1.0, 0.01, 3


class Pattern:
    def __init__(self, source: str, refuse: Callable[[str], JudgeflowError], *, ignore_case: bool = False) -> None:
        self._source = f"(?i){source}" if ignore_case else source
        self._timeouts = 0
        try:
            self._compiled = regex.compile(self._source)
        except (regex.error, RecursionError, OverflowError) as error:
            raise refuse(f'"{source}" is not a regular expression: {error}. Put it in single quotes.') from error

    def first_match(self, check: Check, text: str) -> str:
        """SQL for the first match, or NULL."""
        return self._find(check, text, 0, "first")

    def group(self, check: Check, text: str, group: int | str | None, which: str) -> str:
        """SQL for a group of the first or the last match, or NULL if that is empty."""
        number = min(1, self._compiled.groups) if group is None else self._compiled.groupindex.get(str(group), group)
        if isinstance(number, str) or number > self._compiled.groups:
            raise check.refuse(f'"{self._source}" has no group {group}.')
        return f"nullif({self._find(check, text, number, which)}, '')"

    def _find(self, check: Check, text: str, group: int, which: str) -> str:
        def matched(value: str | None) -> tuple[str | None, bool]:
            timeout = _SECONDS if self._timeouts < _TIMEOUTS_UNTIL_SLOW else _SECONDS_ONCE_SLOW
            found = None
            try:
                for match in self._compiled.finditer(value or "", timeout=timeout):
                    found = match[group] or ""
                    if which == "first":
                        break
            except (TimeoutError, MemoryError):
                self._timeouts += 1
                return None, True
            return found, False

        fast, same = self._in_duckdb(check, text, group, which)
        if same == "true":
            return check.let(fast)
        python = in_python(check.scan.connection, matched, _FOUND, text)
        found = check.let(f"CASE WHEN {same} THEN {{text: {fast}, timed_out: false}} ELSE {python} END")
        message = "The pattern ran out of time on this text. Avoid nested repeats, such as (a+)+."
        check.error_if(f"{found}.timed_out", "timeout", literal(message))
        return check.let(f"{found}.text")

    def _in_duckdb(self, check: Check, text: str, group: int, which: str) -> tuple[str, str]:
        """SQL for the match, and for whether it is Python's match on this text."""
        translated = translate(self._source)
        if translated is None or (which == "last" and translated.may_be_empty):
            return "NULL", "false"
        pattern = literal(translated.pattern)
        try:
            check.scan.connection.sql(f"SELECT regexp_extract('', {pattern}, {group})").fetchall()
        except duckdb.Error:
            return "NULL", "false"  # too large for RE2
        found = (
            f"regexp_extract({text}, {pattern}, {group})"
            if which == "first"
            else f"coalesce(regexp_extract_all({text}, {pattern}, {group})[-1], '')"
        )
        same = [f"strlen({text}) = length({text})"] if translated.ascii_only else []
        same += [f"NOT ends_with({text}, chr(10))"] if translated.no_final_newline else []
        return f"CASE WHEN regexp_matches({text}, {pattern}) THEN {found} END", " AND ".join(same) or "true"

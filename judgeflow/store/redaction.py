"""Taking secrets and personal data out of text before it is stored."""

import hashlib
import json
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache, partial
from typing import Any, Protocol

import pyarrow as pa

from judgeflow.digest import digest
from judgeflow.schemas.columns import Redact
from judgeflow.schemas.layout import Declared, TypedRow, columns_of
from judgeflow.schemas.project import Redaction
from judgeflow.schemas.records import STORED_AS
from judgeflow.sql import Connection, in_python

_KEYS = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*(?:-[^-]+){0,20}(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?"
    r"|(?<![A-Za-z0-9])(?:sk-[\w-]{20,}|[rs]k_(?:live|test)_\w{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}|gh[pousr]_\w{30,}|github_pat_\w{30,}"
    r"|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|AIza[\w-]{35}|hf_[A-Za-z0-9]{30,})"
    r"|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}|(?:(?<=[Bb]earer\s)|(?<=[Bb]earer%20))[\w.~+/-]{20,}=*"
)
_EMAILS = r"(?<![\w.%+-])[\w.%+-]{1,64}(?:@|%40|\\u0040)[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}\.[^\W\d_]{2,24}"
_CARDS = (
    r"(?<![A-Za-z0-9_])(?<!\d[.-])[2-6](?:\d{12,18}|\d{3}([ \u00a0\u202f-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))"
    r"(?![A-Za-z0-9_]|\.\d*[1-9])"
)
# In the URL-safe alphabet, a short one could be a key.
_ENCODED_FILE = re.compile(
    rf"(data:[^,]{{0,200}},)?([A-Za-z0-9+/]{{200,}}|[A-Za-z0-9_-]{{2000,}})={{0,2}}|{STORED_AS.pattern}"
)


# A line break or a space, as a log, a URL or a terminal spells it. Its last letter would join the word that follows.
_ESCAPE = re.compile(
    r"(?:\x1b|\\(?:x1[bB]|u001[bB]|033|e))\[[\d;]*[A-Za-z]"
    r"|\\(?:[abfnrtv]|0[0-7]{2}|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4})|%(?:25)?[0-9A-Fa-f]{2}|=0[9AD]"
)


class Privacy(Protocol):
    """What the store must know of the project's files."""

    def redaction(self) -> Redaction: ...

    def categories(self) -> Collection[str]:
        """Those that a criterion declares. Any other is free text."""


class Redactor:
    def __init__(self, privacy: Privacy) -> None:
        rules, self._categories = privacy.redaction(), cache(privacy.categories)
        built_in = [("key", _KEYS, rules.keys), ("email", _EMAILS, rules.emails), ("card", _CARDS, rules.cards)]
        wanted = [(name, pattern) for name, pattern, is_on in built_in if is_on]
        self._rules = [(name, re.compile(pattern)) for name, pattern in [*wanted, *rules.patterns.items()]]
        names = "|".join(re.escape(name) for name, _ in self._rules)
        self._placeholder = re.compile(rf"(\[redacted (?:{names})(?: [0-9a-f]{{8}})?\])")

    def __bool__(self) -> bool:
        return bool(self._rules)

    def row(self, row: TypedRow) -> TypedRow:
        if not self:
            return row
        values = dict(vars(row))
        for column in columns_of(type(row)):
            values[column.name] = self._column(column, values[column.name])
        return type(row)(**values)

    def sql(self, connection: Connection, column: Declared, value: str) -> str:
        """The same for SQL that gives a column's value."""
        if not self or column.holds.redact is Redact.NEVER:
            return value
        if not pa.types.is_list(column.arrow):
            return in_python(connection, partial(self._column, column), pa.string(), f"({value})::VARCHAR")

        def each(texts: str | None) -> str | None:
            return texts and json.dumps(self._column(column, json.loads(texts)))

        return f"""from_json({in_python(connection, each, pa.string(), f"to_json({value})::VARCHAR")}, '["VARCHAR"]')"""

    def text(self, text: str | None) -> str | None:
        """Text that is JSON is redacted value by value, so that no escape hides a match and it stays JSON."""
        if not text or not self or _ENCODED_FILE.fullmatch(text):
            return text
        if text.lstrip()[:1] in ("{", "[", '"'):
            with suppress(ValueError, RecursionError):
                parsed = json.loads(text, object_pairs_hook=_with_every_key)
                clean = self.value(parsed)
                return text if clean == parsed else _as_json(clean)
        return self._plain(text)

    def _column(self, column: Declared, value: Any) -> Any:
        if isinstance(value, list):
            return [self.row(one) if column.inner else self._column(column, one) for one in value]
        if not isinstance(value, str):
            return value
        match column.holds.redact:
            case Redact.MATCHES:
                return self.text(value)
            case Redact.MATCHES_KEPT_APART:
                return self._kept_apart(value)
            case Redact.KEYS_KEPT_APART:
                parsed = json.loads(value)
                clean = {self._kept_apart(name): self.value(content) for name, content in parsed.items()}
                return value if clean == parsed else _as_json(clean)
            case Redact.UNLESS_DECLARED:
                return value if value in self._categories() else self.text(value)
            case Redact.AS_HASH:
                return self.group(value)
        return value

    def has_placeholder(self, text: str | None) -> bool:
        return bool(text and self._placeholder.search(text))

    def group(self, name: str) -> str:
        """A hash in place of a placeholder, which would make one group of many."""
        return name if self.text(name) == name else hashlib.md5(name.encode()).hexdigest()

    def _kept_apart(self, name: str) -> str:
        return name if _ENCODED_FILE.fullmatch(name) else self._plain(name, tag=f" {digest(name, 8)}")

    def _plain(self, text: str, tag: str = "") -> str:
        for name, pattern in self._rules:
            # A placeholder is left alone, so that redacting twice changes nothing.
            parts = self._placeholder.split(text)
            parts[::2] = [_replaced(part, pattern, f"[redacted {name}{tag}]") for part in parts[::2]]
            text = "".join(parts)
        return text

    def value(self, value: Any) -> Any:
        """Redact each key, text and number of a parsed JSON value."""
        if isinstance(value, dict):
            clean: dict[str, Any] = {}
            for number, (key, child) in enumerate(value.items()):
                name = self.text(key) or ""
                clean[f"{name} {number}" if name in clean else name] = self.value(child)
            return clean
        if isinstance(value, list):
            return [self.value(child) for child in value]
        if type(value) in (int, float):
            clean_number = self.text(str(value))
            return value if clean_number == str(value) else clean_number
        return self.text(value) if isinstance(value, str) else value


def _with_every_key(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A dict keeps one value of a repeated key, and the others would go unread."""
    found: dict[str, Any] = {}
    for number, (key, value) in enumerate(pairs):
        found[f"{key} {number}" if key in found else key] = value
    return found


def _replaced(text: str, pattern: re.Pattern[str], placeholder: str) -> str:
    """Matches in the text as it is, and then those that show once its escapes count as line breaks."""
    spans = _matches(pattern, text)
    unescaped = _ESCAPE.sub(lambda escape: "\n" * len(escape[0]), text)
    if unescaped != text:
        spans += _matches(pattern, unescaped)
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], placeholder]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _matches(pattern: re.Pattern[str], text: str) -> list[tuple[int, int]]:
    if pattern.pattern != _CARDS:
        return [found.span() for found in pattern.finditer(text)]
    spans, start = [], 0
    while found := pattern.search(text, start):
        if _passes_luhn(found[0]):
            spans.append(found.span())
        start = found.start() + 1  # a year just before a card makes a match that overlaps it
    return spans


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0

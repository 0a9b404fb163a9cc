"""Taking secrets and personal data out of text before it is stored."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from judgeflow.schemas.project import Redaction

_KEYS = (
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*(?:-[^-]+){0,20}(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?"
    r"|(?<![A-Za-z0-9])(?:sk-[\w-]{20,}|[rs]k_(?:live|test)_\w{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}|gh[pousr]_\w{30,}|github_pat_\w{30,}"
    r"|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|AIza[\w-]{35}|hf_[A-Za-z0-9]{30,})"
    r"|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}|(?<=[Bb]earer )[\w.~+/-]{20,}=*"
)
_EMAILS = r"(?<![\w.%+-])[\w.%+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}\.[^\W\d_]{2,24}"
_CARDS = r"(?<!\w)(?<!\d[.-])[2-6](?:\d{12,18}|\d{3}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?!\w|\.\d)"
_ENCODED_FILE = re.compile(r"(data:[^,]{0,200},)?[A-Za-z0-9+/]{200,}={0,2}")


class Redactor:
    def __init__(self, rules: Redaction) -> None:
        self._rules: list[tuple[re.Pattern[str], Callable[[re.Match[str]], str]]] = []
        built_in = [("key", _KEYS, rules.keys), ("email", _EMAILS, rules.emails), ("card", _CARDS, rules.cards)]
        for name, pattern, is_on in [*built_in, *((*own, True) for own in rules.patterns.items())]:
            if is_on:
                self._rules.append((re.compile(pattern), _replacement(name, pattern)))

    def __bool__(self) -> bool:
        return bool(self._rules)

    def text(self, text: str | None) -> str | None:
        """Text that is JSON is redacted value by value, so that no escape hides a match and it stays JSON."""
        if not text or not self or _ENCODED_FILE.fullmatch(text):
            return text
        if text.lstrip()[:1] in ("{", "[", '"'):
            with suppress(ValueError, RecursionError):
                clean = self._value(parsed := json.loads(text))
                return (
                    text if clean == parsed else json.dumps(clean, ensure_ascii=False).encode(errors="replace").decode()
                )
        for pattern, replacement in self._rules:
            text = pattern.sub(replacement, text)
        return text

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            clean: dict[str, Any] = {}
            for number, (key, child) in enumerate(value.items()):
                name = self.text(key) or ""
                clean[f"{name} {number}" if name in clean else name] = self._value(child)
            return clean
        if isinstance(value, list):
            return [self._value(child) for child in value]
        if type(value) is int and (text := self.text(str(value))) != str(value):
            return text
        return self.text(value) if isinstance(value, str) else value


def _replacement(name: str, pattern: str) -> Callable[[re.Match[str]], str]:
    return lambda match: match[0] if pattern == _CARDS and not _passes_luhn(match[0]) else f"[redacted {name}]"


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0

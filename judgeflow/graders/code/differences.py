"""Where two JSON values differ."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any

from judgeflow.errors import shorten
from judgeflow.schemas.checks import ROUNDING_ERROR, ComparesJson

Path = tuple[str, ...]
ABSENT: Any = object()
_MOST_LISTED = 3


@dataclass(frozen=True)
class Difference:
    path: Path
    found: Any
    wanted: Any

    def __str__(self) -> str:
        return f"{'.'.join(self.path) or 'the value'} is {_shown(self.found)}, not {_shown(self.wanted)}"


def differences(found: Any, wanted: Any, config: ComparesJson, path: Path = ()) -> Iterator[Difference]:
    if any(_matches(path, pattern) for pattern in config.ignore):
        return
    if isinstance(found, dict) and isinstance(wanted, dict):
        for key in {**wanted, **found}:
            yield from differences(found.get(key, ABSENT), wanted.get(key, ABSENT), config, (*path, key))
    elif isinstance(found, list) and isinstance(wanted, list):
        for index in range(max(len(found), len(wanted))):
            step = (*path, str(index))
            yield from differences(at(found, step[-1:]), at(wanted, step[-1:]), config, step)
    elif not _same(found, wanted, config):
        yield Difference(path, found, wanted)


def at(value: Any, path: Path) -> Any:
    for key in path:
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def listing(found: list[Difference]) -> str:
    more = f"; and {len(found) - _MOST_LISTED:,} more" if len(found) > _MOST_LISTED else ""
    return "; ".join(map(str, found[:_MOST_LISTED])) + more


def _same(found: Any, wanted: Any, config: ComparesJson) -> bool:
    kinds = {type(found), type(wanted)}
    if not kinds <= {int, float}:
        return len(kinds) == 1 and bool(found == wanted)  # true is not 1
    relative = 0 if kinds == {int} and config.rel_tol <= ROUNDING_ERROR else config.rel_tol
    a, b, rel_tol, abs_tol = (Decimal(str(number)) for number in (found, wanted, relative, config.abs_tol))
    return a == b or (a.is_finite() and b.is_finite() and abs(a - b) <= max(rel_tol * abs(b), abs_tol))


def _matches(path: Path, pattern: str) -> bool:
    keys = pattern.removeprefix("$.").replace("[", ".").replace("]", "").split(".")
    tail = path[-1:] if keys == [pattern] else path
    return len(tail) == len(keys) and all(map(fnmatchcase, tail, keys))


def _shown(value: Any) -> str:
    return "absent" if value is ABSENT else shorten(json.dumps(value, ensure_ascii=False))

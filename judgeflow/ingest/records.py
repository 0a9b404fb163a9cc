"""Text files as numbered records. A row's number is the one that the user's editor shows."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from judgeflow.errors import JudgeflowError
from judgeflow.ingest.problems import Problems
from judgeflow.project.files import read_text

Record = tuple[int, dict[str, Any]]

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50


def spelling(column: str) -> str:
    """What "Trace ID", "trace_id" and "traceId" have in common."""
    return re.sub(r"[\s_-]+", "", column).casefold()


def csv_records(path: Path, expected: Collection[str], problems: Problems) -> Iterator[Record]:
    """Every cell is text. The header is the row that holds the most `expected` column names."""
    csv.field_size_limit(2**31 - 1)
    text = read_text(path)
    separator, header_row = _find_header(text, {spelling(name) for name in expected})
    header: list[str] = []
    number = 0
    try:
        for number, cells in enumerate(_reader(text, separator, strict=True), start=1):
            trimmed = [cell.strip() for cell in cells]
            if number == header_row:
                header = trimmed
                _refuse_repeats(path, header)
            elif number < header_row or not any(trimmed) or trimmed == header:
                continue
            elif any(trimmed[len(header) :]):
                problem = f"it has {len(cells)} cells and the header has {len(header)}"
                problems.add(path, number, f'{problem}; put quotes around text that holds "{separator}"')
            else:
                named = zip(header, cells + [""] * len(header), strict=False)
                yield (
                    number,
                    {name or f"column_{i}": cell for i, (name, cell) in enumerate(named, 1) if name or cell},
                )
    except csv.Error as error:
        problems.add(path, number + 1, f'its quotes do not pair up ({error}); write "" for a quote inside quotes')
        problems.raise_any()


def _reader(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    # People who type a space after each separator do so in the header too.
    spaced = f"{separator} " in next((line for line in io.StringIO(text) if separator in line), "")
    return csv.reader(io.StringIO(text), delimiter=separator, strict=strict, skipinitialspace=spaced)


def _find_header(text: str, expected: set[str]) -> tuple[str, int]:
    candidates = [
        (len(expected & set(map(spelling, cells))), len(cells) > 1, -number, len(cells), separator)
        for separator in _SEPARATORS
        for number, cells in enumerate(islice(_reader(text, separator, strict=False), _ROWS_ABOVE_HEADER), start=1)
        if any(cell.strip() for cell in cells)
    ]
    *_, negated_row, _, separator = max(candidates, key=lambda c: c[:4], default=(0, False, 0, 0, ","))
    return separator, -negated_row


def _refuse_repeats(path: Path, header: list[str]) -> None:
    for name in header:
        if name and header.count(name) > 1:
            raise JudgeflowError(f'{path} has two columns named "{name}". Rename one.')


def json_lines_records(path: Path, problems: Problems) -> Iterator[Record]:
    with path.open(encoding="utf-8-sig") as lines:
        try:
            for number, line in enumerate(lines, start=1):
                if not line.strip():
                    continue
                try:
                    value = _parse(line)
                except (ValueError, RecursionError) as error:
                    problems.add(path, number, f"it is not JSON ({getattr(error, 'msg', 'nested too deeply')})")
                else:
                    yield from _record(path, number, value, problems)
        except UnicodeDecodeError as error:
            raise JudgeflowError(f"{path} is not UTF-8 text, as JSON Lines must be. Save it as UTF-8.") from error


def json_records(path: Path, expected: Collection[str], problems: Problems) -> Iterator[Record]:
    """A list of objects, an object that wraps one such list, or a single record."""
    try:
        document = _parse(read_text(path))
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") == "Extra data":
            yield from json_lines_records(path, problems)
            return
        raise JudgeflowError(f"{path} is not valid JSON: {error}") from error
    if isinstance(document, dict) and not set(map(spelling, document)) & set(map(spelling, expected)):
        lists = [value for value in document.values() if isinstance(value, list)]
        document = lists[0] if len(lists) == 1 else document
    for number, value in enumerate(document if isinstance(document, list) else [document], start=1):
        yield from _record(path, number, value, problems)


def _parse(text: str) -> Any:
    return json.loads(text, parse_constant=lambda _: None)  # NaN is how pandas and Python write "no value"


def _record(path: Path, number: int, value: object, problems: Problems) -> Iterator[Record]:
    if isinstance(value, dict):
        yield number, value
    else:
        problems.add(path, number, "it is not a JSON object")

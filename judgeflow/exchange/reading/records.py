"""Files as numbered records. A row's number is the one that the user's editor shows."""

import csv
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date
from itertools import islice, zip_longest
from typing import IO, Any, NamedTuple

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.exchange.reading.files import LARGEST_DOCUMENT, LARGEST_TRACE, MB, File
from judgeflow.exchange.reading.layouts import rows_in
from judgeflow.exchange.reading.problems import Problems
from judgeflow.json_text import DEEPEST_NESTING, LENIENT, parse_json

NumberedRecord = tuple[int, dict[str, Any]]
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_NOT_SPACE = re.compile(r"\S")
TOO_LARGE = f"it is over the limit of {LARGEST_TRACE // MB} MB for a trace"
TOO_DEEP = f"it is nested over {DEEPEST_NESTING} levels deep"


def spelling(column: str) -> str:
    """What "Trace ID", "trace_id" and "traceId" have in common."""
    return re.sub(r"[\s_-]+", "", column).casefold()


def records(
    file: File, problems: Problems, expected: Collection[str] = (), parse_line: Callable[[str], Any] = parse_json
) -> Iterator[NumberedRecord]:
    """A sheet's cells are text, and its header is the row that holds the most `expected` column names."""
    names = {spelling(name) for name in expected}
    match file.container:
        case "csv":
            return _csv(file, names, problems)
        case "xlsx":
            return _xlsx(file, names, problems)
        case "jsonl":
            return _json_lines(file, problems, parse_line)
        case "json":
            return _json(file, names, problems)
        case "parquet":
            return _parquet(file)
    raise JudgeflowError(f"{file} is a zip, but not a workbook or a log that judgeflow knows. Unpack it first.")


def _lines(file: File, text: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(LARGEST_TRACE + 1), ""), start=1):
        if len(line) > LARGEST_TRACE:
            raise JudgeflowError(f"{file}, line {number}: {TOO_LARGE}. Shorten or remove it.")
        yield line


def _csv(file: File, expected: set[str], problems: Problems) -> Iterator[NumberedRecord]:
    csv.field_size_limit(LARGEST_TRACE)
    with file.text() as text:
        head = list(islice(_lines(file, text), 4 * _ROWS_ABOVE_HEADER))

    def reader(lines: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
        # People who type a space after each separator do so in the header too.
        spaced = f"{separator} " in next((line for line in head if separator in line), "")
        return csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=spaced)

    number = 0

    def counted(rows: Iterator[list[str]]) -> Iterator[list[str]]:
        nonlocal number
        for row in rows:
            number += 1
            yield row

    try:
        headers = {separator: _header(reader(head, separator, False), expected) for separator in _SEPARATORS}
        separator = max(headers, key=headers.__getitem__)
        with file.text() as text:
            rows = counted(reader(_lines(file, text), separator, True))
            yield from _named(file, rows, headers[separator].row, problems, separator)
    except csv.Error as error:
        why = (
            TOO_LARGE
            if "limit" in str(error)
            else f'its quotes do not pair up ({error}); write "" for a quote inside quotes'
        )
        problems.add(file, number + 1, why)
        problems.raise_any()


def _xlsx(file: File, expected: set[str], problems: Problems) -> Iterator[NumberedRecord]:
    import openpyxl

    def rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # which a file can state wrongly
        return ([_cell_text(value) for value in row] for row in sheet.iter_rows(values_only=True))

    try:
        with file.path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            headers = {sheet: _header(rows(sheet), expected) for sheet in book.worksheets}
            best, *rest = sorted(headers, key=headers.__getitem__, reverse=True)
            if rest and headers[rest[0]].expected == headers[best].expected > 0:
                raise JudgeflowError(
                    f'{file}: the sheets "{best.title}" and "{rest[0].title}" could both be meant. '
                    "Save each as a file of its own."
                )
            yield from _named(file, rows(best), headers[best].row, problems, None)
    except JudgeflowError:
        raise
    except Exception as error:  # a damaged workbook fails in many ways, and all have the same remedy
        raise JudgeflowError(
            f"{file} cannot be read as a workbook ({shorten(str(error), 100)}). Save it again."
        ) from error


def _cell_text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        # A spreadsheet keeps 15 digits, so a longer whole number must not pass for an exact one.
        return f"{value:.14E}" if abs(value) >= 1e15 else f"{value:.15g}"
    text = value.isoformat() if isinstance(value, date) else "" if value is None else str(value)
    return text.replace("_x000D_", "").replace("\r\n", "\n")


class _Header(NamedTuple):
    """A row that may be the header. The greater is the likelier."""

    expected: int
    has_several: bool
    earliness: int
    cells: int

    @property
    def row(self) -> int:
        return -self.earliness


def _header(rows: Iterator[list[str]], expected: set[str]) -> _Header:
    filled = ([cell for cell in cells if cell.strip()] for cells in islice(rows, _ROWS_ABOVE_HEADER))
    scores = (
        _Header(len(expected & set(map(spelling, cells))), len(cells) > 1, -number, len(cells))
        for number, cells in enumerate(filled, start=1)
        if cells
    )
    return max(scores, default=_Header(0, False, -_ROWS_ABOVE_HEADER, 0))


def _named(
    file: File, rows: Iterator[Sequence[str]], header_row: int, problems: Problems, separator: str | None
) -> Iterator[NumberedRecord]:
    header: list[str] = []
    for number, cells in enumerate(rows, start=1):
        trimmed = [cell.strip() for cell in cells]
        if number == header_row:
            header = trimmed
            if twice := [name for name in header if name and header.count(name) > 1]:
                raise JudgeflowError(f'{file} has two columns named "{twice[0]}". Rename one.')
        elif number < header_row or not any(trimmed) or trimmed == header:
            continue
        elif separator and any(trimmed[len(header) :]):
            problem = f"it has {len(cells)} cells and the header has {len(header)}"
            problems.add(file, number, f'{problem}; put quotes around text that holds "{separator}"')
        else:
            named = enumerate(zip_longest(header, cells, fillvalue=""), start=1)
            yield number, {name or f"column_{i}": cell for i, (name, cell) in named if name or cell}


def _json_lines(file: File, problems: Problems, parse_line: Callable[[str], Any]) -> Iterator[NumberedRecord]:
    with file.text() as text:
        for number, line in enumerate(_lines(file, text), start=1):
            try:
                value = [] if line.isspace() else parse_line(line)
            except (ValueError, RecursionError) as error:
                problems.add(
                    file,
                    number,
                    TOO_DEEP
                    if isinstance(error, RecursionError)
                    else f"it is not JSON ({getattr(error, 'msg', error)})",
                )
            else:
                yield from _objects(file, [] if line.isspace() else [(number, value)], problems)


def _json(file: File, expected: set[str], problems: Problems) -> Iterator[NumberedRecord]:
    """A list of objects, or a single one. Where columns are `expected`, an object may be a whole table."""
    with file.binary() as stream:
        chunks = islice(iter(lambda: stream.read(MB), b""), LARGEST_DOCUMENT // MB + 1)
        if sum(map(len, chunks)) > LARGEST_DOCUMENT:
            raise JudgeflowError(
                f"{file} is over the limit of {LARGEST_DOCUMENT // MB} MB for one JSON document. "
                "Save it as JSON Lines, or in parts."
            )
    with file.text() as text:
        whole = text.read()
    values, start = [], len(whole) - len(whole.lstrip())
    try:
        while start < len(whole):  # console exporters and jq write one value after another
            value, end = LENIENT.raw_decode(whole, start)
            values.append(value)
            start = match.start() if (match := _NOT_SPACE.search(whole, end)) else len(whole)
    except (ValueError, RecursionError) as error:
        why = TOO_DEEP if isinstance(error, RecursionError) else error
        raise JudgeflowError(f"{file} is not valid JSON: {why}. Correct it, or export it again.") from error
    document = values[0] if len(values) == 1 else values
    if isinstance(document, dict) and expected:
        document = rows_in(document, lambda key: spelling(key) in expected)
    yield from _objects(file, enumerate(document if isinstance(document, list) else [document], start=1), problems)


def _objects(file: File, values: Iterable[tuple[int, object]], problems: Problems) -> Iterator[NumberedRecord]:
    for number, value in values:
        if isinstance(value, dict):
            yield number, value
        else:
            problems.add(file, number, "it is not a JSON object")


def _parquet(file: File) -> Iterator[NumberedRecord]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        batches = pq.ParquetFile(file.path, pre_buffer=False, buffer_size=MB).iter_batches(32)
        yield from enumerate((row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy")), start=1)
    except (OSError, ValueError, OverflowError, pa.ArrowException) as error:
        raise JudgeflowError(f"{file} is not a Parquet file that can be read: {shorten(str(error), 200)}") from error

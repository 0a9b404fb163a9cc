"""Turning other tools' logs into tables of traces, with their scores set aside."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.exchange.importers.base import Importer, Record, Score
from judgeflow.exchange.importers.registry import TABLE, Formats
from judgeflow.exchange.reading.files import File, name_of
from judgeflow.exchange.scores import Scores
from judgeflow.progress import warn
from judgeflow.schemas.options import IngestOptions


def as_tables(files: Sequence[File], options: IngestOptions, scores: Scores, scratch: Path) -> dict[str, list[File]]:
    """The tables of each format. A log of scores alone, or of nothing, has none."""
    formats, by_format = Formats(), defaultdict(list)
    own_columns = [*(options.map or {}).values(), *options.answer_columns]
    for file in files:
        by_format[formats.named(options.format) if options.format else formats.of(file, own_columns)].append(file)
    tables = {TABLE: by_format.pop(TABLE)} if TABLE in by_format else {}
    for name, logs in by_format.items():
        importer, tables[name] = formats.importers[name], []
        for part in [logs] if importer.joins_files else [[log] for log in logs]:
            # Whoever names the column of labels, or writes a query, wants an annotation tool's own rows.
            sheet = _sheet(importer, name, part[0], scratch) if options.humans or options.query else None
            table = sheet or _converted(importer, name, part, scores, scratch)
            tables[name] += [table] if table.path.stat().st_size else []
    return tables


def as_sheets(files: Sequence[File], scratch: Path, *, names_answers: bool) -> list[File]:
    """An annotation tool's export gets a row for each label. Other files stay as they are."""
    formats = Formats()
    named = ((formats.of(file), file) for file in files)
    return [
        (name != TABLE and _sheet(formats.importers[name], name, file, scratch, names_answers=names_answers)) or file
        for name, file in named
    ]


def _sheet(importer: Importer, name: str, log: File, scratch: Path, *, names_answers: bool = False) -> File | None:
    with _converting(log.name, name):
        rows = importer.sheet(log, names_answers=names_answers)
        return None if rows is None else _written(rows, log, scratch)


def _converted(importer: Importer, name: str, logs: Sequence[File], scores: Scores, scratch: Path) -> File:
    whole = replace(logs[0], name=name_of(logs))
    found = 0

    def traces() -> Iterator[Record]:
        nonlocal found
        for one in importer.read(logs):
            found += 1
            if isinstance(one, Score):
                scores.add(one)
            else:
                yield {"output": None, **one} if importer.names_fields else one

    with _converting(whole.name, name):
        table = _written(traces(), whole, scratch)
    if not found:
        warn(f"{table} is in the {name} format, and holds no traces.")
    return table


def _written(rows: Iterable[Record], log: File, scratch: Path) -> File:
    path = scratch / f"{uuid4().hex}.jsonl"
    with path.open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps(row, default=str) + "\n" for row in rows)
    return File(path, log.name, "utf-8", folder=log.folder)


@contextmanager
def _converting(file: str, name: str) -> Iterator[None]:
    try:
        yield
    except (JudgeflowError, OSError):
        raise
    except Exception as error:  # another tool's file can depart from its format in any way
        raise JudgeflowError(
            f"{file} is not a whole {name} log ({type(error).__name__}: {shorten(str(error), 100)}). "
            "Nothing was imported. "
            "Export it again as JSON or, if it is a table of your own, pass --format table."
        ) from error

"""Turning other tools' logs into tables of traces, with their scores set aside."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.exchange.importers.base import Importer, Score
from judgeflow.exchange.importers.registry import IMPORTERS, TABLE, format_of
from judgeflow.exchange.reading.files import File
from judgeflow.exchange.scores import Scores
from judgeflow.progress import warn


def as_tables(
    files: Sequence[File], chosen: str | None, scores: Scores, scratch: Path
) -> Iterator[tuple[str, File | None]]:
    """Each table with its format. A log of scores alone, or of nothing, has none."""
    by_format = defaultdict(list)
    for file in files:
        by_format[format_of(file, chosen)].append(file)
    yield from ((TABLE, file) for file in by_format.pop(TABLE, ()))
    for name, logs in by_format.items():
        importer: Importer = IMPORTERS[name]()
        for number, part in enumerate([logs] if importer.joins_files else [[log] for log in logs]):
            table = File(
                scratch / f"{name}-{number}.jsonl",
                part[0].name + (f" and {len(part) - 1} more" if part[1:] else ""),
                "utf-8",
            )
            found = _convert(importer, name, part, table, scores)
            if not found:
                warn(f"{table} is in the {name} format, and holds no traces.")
            yield name, table if table.path.stat().st_size else None


def _convert(importer: Importer, name: str, logs: Sequence[File], table: File, scores: Scores) -> int:
    found = 0
    try:
        with table.path.open("w", encoding="utf-8") as lines:
            for one in importer.read(logs):
                found += 1
                if isinstance(one, Score):
                    scores.add(one)
                else:
                    lines.write(json.dumps({"output": None, **one}, default=str) + "\n")
    except (JudgeflowError, OSError):
        raise
    except Exception as error:  # another tool's file can depart from its format in any way
        raise JudgeflowError(
            f"{table} is not a whole {name} log ({type(error).__name__}: {shorten(str(error), 100)}). "
            "Nothing was imported. "
            "Export it again or, if it is a table of your own, pass --format table."
        ) from error
    return found

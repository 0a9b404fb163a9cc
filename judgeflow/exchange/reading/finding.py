"""The files that a user named: paths, folders, globs, standard input and tables in memory."""

import glob
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

from judgeflow.errors import JudgeflowError, counted
from judgeflow.exchange.reading import columnar
from judgeflow.exchange.reading.files import File, suffix_of
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.reading.records import records
from judgeflow.progress import warn

_SUFFIXES = (
    ".parquet", ".pq", ".arrow", ".feather", ".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".xlsx", ".eval", ".traj",
)  # fmt: skip
_NO_PARTITION = ("__HIVE_DEFAULT_PARTITION__", "NULL", "")
_UNFINISHED = "_temporary"  # where Spark drafts its parts


def find_files(given: Sequence[Any], scratch: Path, encoding: str | None) -> list[File]:
    """What is not a file that can be read as it is gets a copy in `scratch`."""
    found: list[File] = []
    for one in given:
        copy = scratch / uuid4().hex
        if not isinstance(one, str | PathLike):
            columnar.save_frame(one, copy)
            found.append(File(copy, "the table", "utf-8", folder=Path.cwd()))
        elif str(one) == "-" or Path(one).is_fifo():
            with copy.open("wb") as target, sys.stdin.buffer if str(one) == "-" else Path(one).open("rb") as source:
                shutil.copyfileobj(source, target)
            found.append(File(copy, "standard input", encoding, folder=Path.cwd()))
        else:
            found += _files_at(Path(one).expanduser(), encoding)
    return [_readable(file, scratch) for file in _not_empty(list(dict.fromkeys(found)))]


def _files_at(path: Path, encoding: str | None) -> list[File]:
    if path.exists() or not glob.has_magic(str(path)):
        matches = [path]
    else:
        matches = list(map(Path, sorted(glob.glob(str(path), recursive=True))))  # noqa: PTH207
        # A glob's other folders are left alone, as are the marks that Spark leaves beside its parts.
        matches = [one for one in matches if (one.is_file() and one.name != "_SUCCESS") or _is_one_table(one)]
    paths = [inner for match in matches for inner in (_inside(match) if match.is_dir() else [match])]
    if not paths:
        raise JudgeflowError(f"{path} leads to no file of {', '.join(_SUFFIXES)}. Check the path.")
    if missing := next((one for one in paths if not one.exists()), None):
        raise JudgeflowError(f"{missing} does not exist; check the name.")
    return [File(one, str(one), encoding, _partitions(one), one.parent) for one in paths]


def _is_one_table(path: Path) -> bool:
    return path.is_dir() and (columnar.is_delta(path) or bool(columnar.saved_dataset(path)))


def _inside(folder: Path) -> Iterator[Path]:
    """A Delta table is one entry, since its folder also holds rows that were deleted."""
    if columnar.is_delta(folder):
        yield folder
    elif parts := columnar.saved_dataset(folder):
        yield from parts
    else:
        for path in sorted(folder.iterdir()):
            if path.name[0] in ".~" or path.name in (_UNFINISHED, columnar.LIST_OF_SPLITS):
                continue
            if path.is_dir() and not path.is_symlink():
                yield from _inside(path)
            elif suffix_of(path) in _SUFFIXES and path.is_file():
                yield path


def _partitions(path: Path) -> tuple[tuple[str, str | None], ...]:
    """From the folders named COLUMN=VALUE that hold it, so that they do not depend on how it was named."""
    found: dict[str, str | None] = {}
    folders = path.absolute().parents
    if len(folders) > 1 and (folders[1] / columnar.LIST_OF_SPLITS).is_file():
        return (("split", folders[0].name),)
    for folder in folders:
        name, equals, value = folder.name.partition("=")
        if not name or not equals:
            break
        found.setdefault(unquote(name), None if value in _NO_PARTITION else unquote(value))
    return tuple(found.items())


def _not_empty(files: list[File]) -> list[File]:
    """Jobs that write a file for each worker leave some with no rows."""
    empty = [file for file in files if _is_empty(file)] if len(files) > 1 else []
    if not empty or len(empty) == len(files):
        return files
    warn(f"left out, having no rows: {counted(len(empty), 'file')}, such as {empty[0]}.")
    return [file for file in files if file not in empty]


def _is_empty(file: File) -> bool:
    if file.path.is_dir() or file.path.stat().st_size > 2**16:
        return False
    if file.path.stat().st_size == 0:
        return True
    if file.container in ("zip", "arrow"):
        return False
    problems = Problems()
    is_empty = next(records(file, problems), None) is None
    return is_empty and not problems


def _readable(file: File, scratch: Path) -> File:
    copy = scratch / uuid4().hex
    if file.path.is_dir():
        columnar.save_delta(file, copy)
    elif file.container == "arrow":
        columnar.save_arrow(file, copy)
    else:
        return file
    return replace(file, path=copy)

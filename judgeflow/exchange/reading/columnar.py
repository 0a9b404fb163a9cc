"""Frames in memory, Arrow files, Delta tables and Hugging Face's saved datasets, copied as files of a simpler kind."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from judgeflow.errors import JudgeflowError, is_out_of_room, shorten
from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.parquet import FEATURES
from judgeflow.sql import literal, open_duckdb

LIST_OF_SPLITS = "dataset_dict.json"


def is_delta(folder: Path) -> bool:
    if not any(path.is_dir() for path in folder.glob("_*")):
        return False
    from deltalake import DeltaTable

    return DeltaTable.is_deltatable(str(folder.resolve()))


def saved_dataset(folder: Path) -> list[Path]:
    """The parts that `save_to_disk` wrote. The folder's other Arrow files are caches of them."""
    is_saved = (folder / "state.json").is_file() and (folder / "dataset_info.json").is_file()
    return sorted(folder.glob("data-*.arrow")) or list(folder.glob("dataset.arrow")) if is_saved else []


def save_delta(file: File, copy: Path) -> None:
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    with _copying(f"{file} is a Delta table that cannot be read", DeltaError):
        _save(pa.RecordBatchReader.from_stream(DeltaTable(file.path.resolve()).scan()), copy)


def save_arrow(file: File, copy: Path) -> None:
    with _copying(f"{file} is not an Arrow file that can be read"), pa.memory_map(str(file.path)) as source:
        is_stream = source.read_at(6, 0) != b"ARROW1"
        _save((pa.ipc.open_stream if is_stream else pa.ipc.open_file)(source).read_all(), copy)


def save_frame(frame: Any, copy: Path) -> None:
    with _copying(f"This {type(frame).__name__} is not a path, or a table that Arrow can hold"):
        if hasattr(frame, "with_format"):  # Hugging Face's
            frame = frame.with_format("arrow")[:]
        elif hasattr(frame, "collect_schema") and hasattr(frame, "collect"):  # Polars' lazy one
            frame = frame.collect()
        try:
            _save(_as_arrow(frame), copy)
        except (pa.ArrowInvalid, pa.ArrowTypeError, duckdb.InvalidInputException):
            # Arrow has no type for a message's content that is text in one row and a list in the next.
            copy.write_text(_as_json(frame), encoding="utf-8", errors="replace")


def _as_arrow(frame: Any) -> pa.Table:
    if isinstance(frame, list | tuple):
        return pa.Table.from_struct_array(pa.array(frame))  # which has the keys of every row, not just the first
    return pa.table(frame)


def _as_json(frame: Any) -> str:
    rows = frame if isinstance(frame, list | tuple | Mapping) else frame.to_dict("records")
    return json.dumps(rows, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))


def _save(table: Any, copy: Path) -> None:
    """Through DuckDB, which knows more of Arrow's types than Arrow's own Parquet writer."""
    features = (table.schema.metadata or {}).get(FEATURES)
    kept = f", KV_METADATA {{{FEATURES.decode()}: encode({literal(features.decode())})}}" if features else ""
    with open_duckdb() as connection:
        connection.register("given", table)
        connection.execute(f"COPY given TO {literal(copy)} (FORMAT parquet, ROW_GROUP_SIZE 8192{kept})")


@contextmanager
def _copying(problem: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, AttributeError, OSError, pa.ArrowException, duckdb.Error, *errors) as error:
        if is_out_of_room(error):
            raise
        raise JudgeflowError(f"{problem}: {shorten(str(error), 200)}") from error

"""The columns of a Parquet file, as their writer meant them."""

import glob
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import duckdb

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.exchange.reading.column import Column
from judgeflow.exchange.reading.files import File
from judgeflow.sql import Connection, literal

FEATURES = b"huggingface"


def parquet_columns(connection: Connection, file: File) -> dict[str, Column]:
    """Over the columns c0, c1 and so on of `parquet_rows`."""
    try:
        relation = connection.sql(f"FROM {_source([file])}")
        features = _features(connection, file)
    except (duckdb.Error, UnicodeError) as error:
        raise JudgeflowError(f"{file} is not a Parquet file that can be read: {shorten(str(error), 200)}") from error
    columns = {}
    for number, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True)):
        stored = f"c{number}"
        decoded = _decoded(stored, kind, features.get(name))
        if file.has_cells and str(kind) == "VARCHAR":
            columns[name] = Column(f"coalesce({stored}, '')", "CELL")
        elif decoded != stored and kind.id not in ("list", "struct"):
            is_binary = f"({stored} NOT NULL AND TRY(decode({stored})) IS NULL)" if kind.id == "blob" else "false"
            columns[name] = Column(decoded, "VARCHAR", is_binary)
        else:
            columns[name] = Column(decoded, str(kind))
    return columns


def class_names(connection: Connection, file: File, column: str) -> dict[str | None, str | None]:
    """For a ClassLabel that became a partition, the name of each number."""
    feature = _features(connection, file).get(column)
    if not isinstance(feature, dict) or feature.get("_type") != "ClassLabel":
        return {}
    return {"-1": None, **{str(number): str(name) for number, name in enumerate(feature.get("names") or ())}}


def parquet_rows(connection: Connection, files: Sequence[File]) -> str:
    """A FROM clause over files of one schema."""
    stored = connection.sql(f"FROM {_source(files[:1])}").columns
    names = ", ".join(f"c{number}" for number in range(len(stored)))
    if {"file_row_number", "file_index"} & set(map(str.lower, stored)):  # they hide DuckDB's own; this way is slower
        each = (
            f"SELECT {number} AS part, * FROM {_source([file])} WITH ORDINALITY t({names}, row)"
            for number, file in enumerate(files)
        )
        return f"({' UNION ALL '.join(each)})"
    return f"(SELECT file_index::BIGINT, file_row_number + 1, * FROM {_source(files)}) t(part, row, {names})"


def _source(files: Sequence[File]) -> str:
    return f"read_parquet([{', '.join(map(_path, files))}], hive_partitioning = false)"


def _path(file: File) -> str:
    return literal(glob.escape(str(file.path.resolve())))


def _features(connection: Connection, file: File) -> Any:
    query = f"SELECT value FROM parquet_kv_metadata({_path(file)}) WHERE key = {literal(FEATURES.decode())}::BLOB"
    with suppress(ValueError, LookupError, TypeError):
        return dict(json.loads(connection.sql(query).fetchall()[0][0])["info"]["features"])
    return {}


def _decoded(value: str, kind: Any, feature: Any, depth: int = 0) -> str:
    """Text that is held as bytes is decoded, and a ClassLabel's number becomes its name."""
    feature = {"feature": feature[0]} if isinstance(feature, list) and feature else feature
    feature = feature if isinstance(feature, dict) else {}
    if kind.id == "blob":
        return f"coalesce(TRY(decode({value})), base64({value}))"
    if feature.get("_type") == "ClassLabel" and kind.id.endswith(("int", "integer")):
        names = ", ".join(literal(str(name)) for name in feature.get("names") or ())
        name = f"([{names}]::VARCHAR[])[{value}::BIGINT + 1]"
        return f"CASE WHEN {value} >= 0 THEN coalesce({name}, {value}::VARCHAR) END"  # -1 is no label
    if kind.id == "list":
        item = f"item{depth}"
        decoded = _decoded(item, kind.children[0][1], feature.get("feature"), depth + 1)
        return value if decoded == item else f"list_transform({value}, lambda {item}: {decoded})"
    if kind.id == "struct":
        fields = {name: f"struct_extract({value}, {literal(name)})" for name, _ in kind.children}
        inner = {name: _decoded(fields[name], child, feature.get(name), depth + 1) for name, child in kind.children}
        packed = ", ".join(f"{literal(name)}: {sql}" for name, sql in inner.items())
        return value if inner == fields else f"CASE WHEN {value} IS NOT NULL THEN {{{packed}}} END"
    return value

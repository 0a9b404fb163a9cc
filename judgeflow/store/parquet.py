"""A table's Parquet files: writing drafts of them, reading them, and telling whether one is whole."""

import re
import shutil
import zlib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import pyarrow as pa

from judgeflow.schemas.layout import as_arrow
from judgeflow.sql import Connection, literal, sql_type
from judgeflow.store.atomic import replacing
from judgeflow.store.scope import INDEXED_FROM_BYTES
from judgeflow.store.summaries import is_summarised, summarise_file
from judgeflow.store.tables import StoredTable

_CHECKSUM = re.compile(r"-crc([0-9a-f]{8})\.parquet$")


def from_files(table: StoredTable, paths: Collection[Path], through: str = "") -> str:
    """A FROM clause with the table's columns. A file that is older than a column has nulls in it.

    `through` names a SQL function that the list of paths goes through.
    """
    if not paths:
        return f"({no_rows(table.schema)})"
    listed = f"{through}([{', '.join(map(literal, paths))}])"
    if all(f"-{table.columns_tag}-" in path.name for path in paths):
        return f"read_parquet({listed}, hive_partitioning = false)"  # which binds in half the time
    files = f"FROM read_parquet({listed}, hive_partitioning = false, union_by_name = true)"
    return f"({no_rows(table.schema)} UNION ALL BY NAME {files})"


def no_rows(schema: pa.Schema) -> str:
    nulls = ", ".join(f'NULL::{sql_type(column.type)} AS "{column.name}"' for column in schema)
    return f"SELECT {nulls} WHERE false"


def draft_path(scratch: Path) -> Path:
    return scratch / f"{uuid4().hex}.parquet"


def draft_rows(table: StoredTable, rows: Sequence[Any], scratch: Path) -> list[Path]:
    import pyarrow.parquet as pq

    path = draft_path(scratch)
    pq.write_table(as_arrow(table.row_type, rows), path, row_group_size=table.row_group)
    return [path]


def draft_query(table: StoredTable, connection: Connection, query: str, scratch: Path) -> list[Path]:
    """DuckDB writes the files, on every core. Columns that the query lacks are null."""
    given, prefix = connection.sql(query).columns, uuid4().hex
    if unknown := set(given) - set(table.schema.names):
        raise TypeError(f"{table.row_type.__name__} has no column {', '.join(sorted(unknown))}")
    columns = []
    for column in table.schema:
        value = f'q."{column.name}"' if column.name in given else "NULL"
        columns.append(f'{value}::{sql_type(column.type)} AS "{column.name}"')
    [(written, paths)] = connection.execute(
        f"""
        COPY (SELECT {", ".join(columns)} FROM ({query}) q) TO {literal(scratch)} (
            FORMAT parquet, OVERWRITE_OR_IGNORE, FILENAME_PATTERN '{prefix}-{{i}}', FILE_SIZE_BYTES '128MB',
            ROW_GROUP_SIZE {table.row_group}, ROW_GROUP_SIZE_BYTES '64MB',
            DICTIONARY_SIZE_LIMIT 2048, WRITE_BLOOM_FILTER false, RETURN_FILES
        )
        """
    ).fetchall()
    return sorted(map(Path, paths)) if written else []


def stored_name(table: StoredTable, draft: Path) -> str:
    """A new name each time, which says what the file has in it and ends in a checksum of its content."""
    summary = f"-{summarise_file(table, draft)}" if is_summarised(table) else ""
    return f"part-{uuid4().hex}-{table.columns_tag}{summary}-crc{checksum(draft)}.parquet"


def needs_index(table: StoredTable, path: Path) -> bool:
    return is_summarised(table) and path.stat().st_size >= INDEXED_FROM_BYTES


def link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # another file system, or one without links
        with replacing(target) as draft:
            shutil.copyfile(source, draft)


def is_whole(path: Path) -> bool:
    """A file from before names had checksums is read through instead."""
    import pyarrow.parquet as pq

    try:
        if named := _CHECKSUM.search(path.name):
            return named[1] == checksum(path)
        with pq.ParquetFile(path) as file:
            for group in range(file.num_row_groups):
                file.read_row_group(group).validate(full=True)
    except (OSError, UnicodeError, pa.ArrowException):
        return False
    return True


def checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            crc = zlib.crc32(chunk, crc)
    return f"{crc:08x}"

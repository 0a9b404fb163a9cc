"""The hashes of the trace ids in a large file, sorted, so that a few ids are looked up without opening it.

An index is only ever a short cut. One that is missing or broken is made again from its file.
"""

import zlib
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from judgeflow.digest import digest
from judgeflow.sql import Connection, literal, open_streaming_duckdb, rows
from judgeflow.store.atomic import replace_file
from judgeflow.store.log import TableLog

Hashes = NDArray[np.uint64]
_CHECKSUM_BYTES = 8
_LOOKED_UP_AT_ONCE = 4096


def index_name(name: str) -> str:
    return f"{name}.{_hash_tag()}"


def index_of(path: Path) -> bytes:
    with open_streaming_duckdb() as connection:
        hashes = _hashes(connection, f"read_parquet({literal(path)}, hive_partitioning = false)").tobytes()
    return hashes + _checksum(hashes)


def keep_index(log: TableLog, name: str, index: bytes) -> None:
    with suppress(OSError):  # a full or read-only disk
        log.index_folder.mkdir(parents=True, exist_ok=True)
        replace_file(log.index_folder / index_name(name), index)


def files_holding(log: TableLog, names: Collection[str], trace_ids: pa.Table, connection: Connection) -> list[str]:
    """Those of the files that may hold any of these traces."""
    connection.register("looked_up", trace_ids)
    wanted, paths = _hashes(connection, "looked_up"), log.index_paths(map(index_name, names))
    return [name for name, path in zip(names, paths, strict=True) if _share_any(wanted, _read(log, name, path))]


def _read(log: TableLog, name: str, path: Path) -> Hashes:
    index = path.read_bytes() if path.exists() else b""
    if index[-_CHECKSUM_BYTES:] != _checksum(memoryview(index)[:-_CHECKSUM_BYTES]):
        index = index_of(log.paths([name])[0])
        keep_index(log, name, index)
    return np.frombuffer(index, "<u8")[:-1]


def _share_any(first: Hashes, second: Hashes) -> bool:
    fewer, more = sorted((first, second), key=len)
    # In parts, since the first mostly settles it where there are many.
    parts = (fewer[start : start + _LOOKED_UP_AT_ONCE] for start in range(0, len(fewer), _LOOKED_UP_AT_ONCE))
    return any((more[np.searchsorted(more, part).clip(max=len(more) - 1)] == part).any() for part in parts)


def _hashes(connection: Connection, source: str) -> Hashes:
    hashes: Hashes = np.sort(connection.sql(f"SELECT hash(trace_id) FROM {source}").to_arrow_table()[0].to_numpy())
    is_first = np.ones(len(hashes), bool)
    is_first[1:] = hashes[1:] != hashes[:-1]
    return hashes[is_first].astype("<u8", copy=False)


def _checksum(hashes: bytes | memoryview) -> bytes:
    return zlib.crc32(hashes).to_bytes(_CHECKSUM_BYTES, "little")


@cache
def _hash_tag() -> str:
    """DuckDB's hash is ten times as quick as its MD5, and may change from one of its releases to the next."""
    with open_streaming_duckdb() as connection:
        return digest(rows(connection, "SELECT hash(repeat('é-', n)) FROM range(40) t(n) ORDER BY n"), 8)

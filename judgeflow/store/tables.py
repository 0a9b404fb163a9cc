"""The store's files: append-only Delta tables, their locks and the format version."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import duckdb
import pyarrow as pa
from deltalake import DeltaTable, WriterProperties, write_deltalake
from deltalake.exceptions import DeltaError, TableNotFoundError
from deltalake.transaction import AddAction
from filelock import FileLock, Timeout

from judgeflow.errors import CannotWrite, JudgeflowError
from judgeflow.progress import warn
from judgeflow.schemas.tables import FORMAT_VERSION, TABLES
from judgeflow.sql import Connection, literal, sql_type

# An append costs more as small files pile up.
_COMMITS_BETWEEN_COMPACTIONS = 50
_COMPACTED_FILE_BYTES = 16 * 2**20
_HOURS_KEPT_FOR_READERS = 24
# Statistics would copy the least and greatest text of each file into the log, where `erase` cannot reach.
_SETTINGS = {"delta.dataSkippingNumIndexedCols": "0", "delta.logRetentionDuration": "interval 2 days"}


def now() -> datetime:
    return datetime.now(UTC)


def _layout(table: str) -> WriterProperties:
    """A reader holds a row group in memory, and gives each to one thread."""
    return WriterProperties(max_row_group_size=16_384 if table == "traces" else 131_072, compression="SNAPPY")


@lru_cache(maxsize=64)
def _files_at(table: Path, last_write: str) -> tuple[str, ...]:
    """A command opens many connections, and between them most tables have no new commit."""
    return tuple(DeltaTable(table).file_uris())


class Store:
    """Reading a store writes nothing; it is created by the first write."""

    def __init__(self, folder: Path) -> None:
        if odd := re.search(r"[\[\]^|*?]|%[0-9A-Fa-f]{2}", str(folder)):
            raise JudgeflowError(
                f'{folder.parent}: Delta Lake tables cannot live under a path with "{odd[0]}" in it. Rename the folder.'
            )
        self.folder = folder
        self._format_file = folder / "format"
        found = self._format_file.read_text().strip() if self.exists else str(FORMAT_VERSION)
        if found != str(FORMAT_VERSION):
            raise JudgeflowError(
                f"{folder} has store format {found}, and this judgeflow reads format {FORMAT_VERSION}. "
                "A newer judgeflow wrote it: upgrade judgeflow. Nothing was changed."
            )

    @property
    def exists(self) -> bool:
        return self._format_file.exists()

    def files(self, table: str) -> list[str]:
        """The table's present Parquet files. A glob would count compacted rows twice."""
        path = self._path(table)
        try:
            return list(_files_at(path, last)) if (last := self.last_write(table)) else []
        except TableNotFoundError:
            return []
        except DeltaError as error:
            raise JudgeflowError(
                f"{self._path(table)} cannot be read: {error}\nRestore that folder from a backup."
            ) from error

    def append(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Commit all the rows, or none. Columns that they lack are null."""
        if rows:
            with self._committing(table) as delta:
                write_deltalake(
                    delta,
                    pa.Table.from_pylist(rows, schema=TABLES[table]),
                    mode="append",
                    writer_properties=_layout(table),
                )

    def append_query(self, table: str, connection: Connection, query: str) -> None:
        """The same for a query's rows. DuckDB writes the files, on every core, and they count once committed."""
        given, prefix = connection.sql(query).columns, f"part-{uuid4().hex}"
        columns = ", ".join(
            f'{f"q.{json.dumps(f.name)}" if f.name in given else "NULL"}::{sql_type(f.type)} AS "{f.name}"'
            for f in TABLES[table]
        )
        with self._committing(table) as delta:
            connection.execute(
                f"""
                COPY (SELECT {columns} FROM ({query}) q) TO {literal(self._path(table))} (
                    FORMAT parquet, OVERWRITE_OR_IGNORE, FILENAME_PATTERN '{prefix}-{{i}}', FILE_SIZE_BYTES '128MB',
                    ROW_GROUP_SIZE {_layout(table).max_row_group_size}, ROW_GROUP_SIZE_BYTES '64MB',
                    DICTIONARY_SIZE_LIMIT 2048, WRITE_BLOOM_FILTER false
                )
                """
            )
            written = [(path.name, path.stat()) for path in self._path(table).glob(f"{prefix}-*")]
            added = [AddAction(name, file.st_size, {}, int(file.st_mtime * 1000), True, "{}") for name, file in written]
            delta.create_write_transaction([*added], "append", delta.schema())

    @contextmanager
    def _committing(self, table: str) -> Iterator[DeltaTable]:
        try:
            delta = self._open_for_writing(table)
            yield delta
        except (OSError, DeltaError, duckdb.IOException) as error:
            raise CannotWrite(self.folder, error) from error
        if delta.version() % _COMMITS_BETWEEN_COMPACTIONS == _COMMITS_BETWEEN_COMPACTIONS - 1:
            # The rows are safe, so a compaction that fails can wait for the next.
            with self.lock(f"compact-{table}"), suppress(OSError, DeltaError):
                delta.update_incremental()
                delta.optimize.compact(target_size=_COMPACTED_FILE_BYTES, writer_properties=_layout(table))

    def maintain(self) -> int:
        """Merge small files, and delete those that were merged away long enough ago that no reader holds them."""
        deleted = 0
        for table in filter(self.files, TABLES):
            with self.lock(f"compact-{table}"):
                delta = DeltaTable(self._path(table))
                delta.optimize.compact(target_size=_COMPACTED_FILE_BYTES, writer_properties=_layout(table))
                deleted += len(delta.vacuum(_HOURS_KEPT_FOR_READERS, dry_run=False, enforce_retention_duration=False))
                delta.create_checkpoint()
                delta.cleanup_metadata()
        return deleted

    def erase(self, table: str, keys: pa.Table, updates: Mapping[str, str] | None) -> None:
        """Delete the rows that match the first column of `keys` or, with `updates`, set their columns.

        Every file that is then out of use is removed at once, so nothing else may be writing.
        The log records the range of the keys, so they must not be text that is to be erased.
        """
        with self.lock(f"compact-{table}"):
            if self.files(table) and len(keys):
                key = keys.column_names[0]
                merge = DeltaTable(self._path(table)).merge(keys, f"t.{key} = s.{key}", "s", "t")
                (merge.when_matched_update(dict(updates)) if updates else merge.when_matched_delete()).execute()
            in_use = {Path(file).name for file in self.files(table)}
            for path in self._path(table).glob("*.parquet*"):
                if path.name not in in_use:
                    path.unlink()

    def lock_names(self) -> list[str]:
        return sorted(path.stem for path in (self.folder / "locks").glob("*.lock"))

    def last_write(self, table: str) -> str:
        """Text that changes with each commit."""
        log = self._path(table) / "_delta_log"
        names = os.listdir(log) if log.is_dir() else ()  # noqa: PTH208 - ten times faster, and a log can be long
        last = max((name for name in names if name.endswith(".json") and name[0].isdecimal()), default=None)
        return f"{last} {(log / last).stat().st_mtime_ns}" if last else ""

    def is_locked(self, name: str) -> bool:
        path = self.folder / "locks" / f"{name}.lock"
        try:
            with FileLock(path, timeout=0) if path.exists() else nullcontext():
                return False
        except Timeout:
            return True

    @contextmanager
    def lock(self, name: str, waiting_for: str | None = None) -> Iterator[None]:
        """Hold a lock across processes. The system releases it if this one dies."""
        self._create()
        lock = FileLock(self.folder / "locks" / f"{name}.lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            if waiting_for:
                warn(f"waiting for {waiting_for}.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the store's own disk."""
        self._create()
        with TemporaryDirectory(dir=self.folder, prefix="scratch-") as folder:
            yield Path(folder)

    def subfolder(self, name: str) -> Path:
        self._create()
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def _path(self, table: str) -> Path:
        return self.folder / "tables" / table

    def _open_for_writing(self, table: str) -> DeltaTable:
        with self.lock(f"create-{table}"):
            if DeltaTable.is_deltatable(str(self._path(table))):
                return DeltaTable(self._path(table))
            return DeltaTable.create(self._path(table), TABLES[table], configuration=_SETTINGS)

    def _create(self) -> None:
        if self.exists:
            return
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "locks" / "format.lock"):
            (self.folder / ".gitignore").write_text("*\n")
            draft = self._format_file.with_suffix(".new")
            draft.write_text(f"{FORMAT_VERSION}\n")
            draft.replace(self._format_file)

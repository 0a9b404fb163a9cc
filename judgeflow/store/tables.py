"""The store's files: append-only Delta tables, their locks and the format version."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import DeltaError, TableNotFoundError
from filelock import FileLock, Timeout

from judgeflow.errors import CannotWrite, JudgeflowError
from judgeflow.progress import warn
from judgeflow.schemas.tables import FORMAT_VERSION, TABLES

# An append costs more as small files pile up.
_COMMITS_BETWEEN_COMPACTIONS = 50
_COMPACTED_FILE_BYTES = 16 * 2**20
_HOURS_KEPT_FOR_READERS = 24
# They would copy the least and greatest text of each file into the log, where `erase` cannot reach.
_NO_STATISTICS = {"delta.dataSkippingNumIndexedCols": "0"}


def now() -> datetime:
    return datetime.now(UTC)


@lru_cache(maxsize=64)
def _files_at(last_commit: Path, written_at: int) -> tuple[str, ...]:
    """A command opens many connections, and between them most tables have no new commit."""
    return tuple(DeltaTable(last_commit.parents[1]).file_uris())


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
            last = max((path / "_delta_log").glob("[0-9]*.json"), default=None)
            return list(_files_at(last, last.stat().st_mtime_ns)) if last else []
        except TableNotFoundError:
            return []
        except DeltaError as error:
            raise JudgeflowError(
                f"{self._path(table)} cannot be read: {error}\nRestore that folder from a backup."
            ) from error

    def append(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self.append_stream(table, pa.Table.from_pylist(rows, schema=TABLES[table]).to_reader())

    def append_stream(self, table: str, batches: Iterable[pa.RecordBatch]) -> None:
        """Commit all the batches, or none. Columns that they lack are null."""
        schema = TABLES[table]

        def whole(batch: pa.RecordBatch) -> pa.RecordBatch:
            given = batch.schema.names
            columns = [batch[f.name].cast(f.type) if f.name in given else pa.nulls(len(batch), f.type) for f in schema]
            return pa.RecordBatch.from_arrays(columns, schema=schema)

        try:
            delta = self._open_for_writing(table)
            write_deltalake(delta, pa.RecordBatchReader.from_batches(schema, map(whole, batches)), mode="append")
        except (OSError, DeltaError) as error:
            raise CannotWrite(self.folder, error) from error
        if delta.version() % _COMMITS_BETWEEN_COMPACTIONS == 0:
            # The rows are safe, so a compaction that fails can wait for the next.
            with self.lock(f"compact-{table}"), suppress(OSError, DeltaError):
                delta.update_incremental()
                delta.optimize.compact(target_size=_COMPACTED_FILE_BYTES)

    def maintain(self) -> int:
        """Merge small files, and delete those that were merged away long enough ago that no reader holds them."""
        deleted = 0
        for table in filter(self.files, TABLES):
            with self.lock(f"compact-{table}"):
                delta = DeltaTable(self._path(table))
                delta.optimize.compact(target_size=_COMPACTED_FILE_BYTES)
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

    def last_write(self, table: str) -> int:
        """A number that changes with each commit."""
        log = self._path(table) / "_delta_log"
        return log.stat().st_mtime_ns if log.exists() else 0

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
            return DeltaTable.create(self._path(table), TABLES[table], configuration=_NO_STATISTICS)

    def _create(self) -> None:
        if self.exists:
            return
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "locks" / "format.lock"):
            (self.folder / ".gitignore").write_text("*\n")
            draft = self._format_file.with_suffix(".new")
            draft.write_text(f"{FORMAT_VERSION}\n")
            draft.replace(self._format_file)

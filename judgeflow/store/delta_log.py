"""A table in a project's own folder, with its Delta log.

Delta Lake cannot tell that the end of a log is gone. So each commit also leaves a *head* outside the table's folder,
with the version and the files that the log must have. While the log's own files are as the head saw them, a reader
takes the list from the head and opens no log.
"""

import json
import os
import re
import shutil
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING
from uuid import uuid4

import pyarrow as pa
from pydantic import TypeAdapter, ValidationError

from judgeflow.digest import digest
from judgeflow.errors import shorten
from judgeflow.store.atomic import replace_file
from judgeflow.store.locks import Locks
from judgeflow.store.log import NO_VERSION, Head, TableLog, lost_files, rotten
from judgeflow.store.parquet import is_whole, link_or_copy, needs_index, stored_name
from judgeflow.store.tables import StoredTable

if TYPE_CHECKING:
    from deltalake import DeltaTable

# Statistics would copy the least and greatest text of each file into the log, where no erasure reaches.
_SETTINGS = {"delta.dataSkippingNumIndexedCols": "0", "delta.logRetentionDuration": "interval 2 days"}
_ENTRY = re.compile(r"\d{20}\.json")
_PART_OF_THE_LOG = re.compile(r"\d{20}\.[\w.]+|_last_checkpoint")
_HEAD_FILE = TypeAdapter(Head)


class BrokenLog(Exception):
    """What is wrong with it."""


class DeltaLog(TableLog):
    """`check_open` raises if the store may not be written to."""

    def __init__(self, table: StoredTable, store: Path, locks: Locks, check_open: Callable[[], None]) -> None:
        folder = store / "tables" / table.name
        super().__init__(table, folder, store / "index" / table.name, str(folder))
        self._head_file, self.log_folder = store / "heads" / f"{table.name}.json", folder / "_delta_log"
        self._locks, self._check_open = locks, check_open
        self._head = Head()
        self._delta: DeltaTable | None = None
        self._committing = Lock()

    @property
    def has_head(self) -> bool:
        return self._head_file.exists()

    def head(self, *, afresh: bool = False) -> Head:
        before = None
        while True:
            try:
                head = self.logged(afresh=afresh)
                problem = next(iter(self._lost_files(head).values()), None)
            except BrokenLog as broken:
                problem = str(broken)
            if problem is None:
                return head
            after = self._listing()
            if after == before:  # or else it may only have changed while it was being read
                raise self.damage(problem)
            before = after

    def problems(self, *, thorough: bool = False) -> list[str]:
        while True:
            try:
                head = self.logged(afresh=True)
            except BrokenLog as broken:
                return [str(broken)]
            lost = self._lost_files(head)
            changed = [name for name in sorted(head.files.keys() - lost.keys()) if not is_whole(self.folder / name)]
            problems = [*lost.values(), *map(rotten, changed)]
            if not problems or self.logged() == head:  # or else an erasure replaced them meanwhile
                return problems

    def readable_files(self) -> list[Path]:
        return list(filter(is_whole, self.paths(self.on_disk())))

    def logged(self, *, afresh: bool = False) -> Head:
        """What the log says, whether or not those files are there. `afresh` reads it even if it looks unchanged."""
        saved = self._saved_head()  # first, since a commit writes it last
        listing = self._listing()
        for known in () if afresh else (saved, self._head):
            if listing and known.listing == digest(listing) and known.version >= saved.version:
                return known
        head = self._replayed(listing)
        if head.version < saved.version:
            found = f"ends at entry {head.version}" if listing else "is missing"
            raise BrokenLog(f"its log {found}, and had reached entry {saved.version}")
        if head.version == saved.version and head.files != saved.files:
            raise BrokenLog("its log no longer lists the files that were committed")
        self._head = head
        return head

    def _lost_files(self, head: Head) -> dict[str, str]:
        sizes = {}
        for name in head.files:
            with suppress(FileNotFoundError):
                sizes[name] = (self.folder / name).stat().st_size
        return lost_files(head, sizes)

    def on_disk(self) -> set[str]:
        """Every data file in the folder, in use or not, whole or not."""
        return {path.name for path in self.folder.glob("*.parquet*")}

    def retired_within(self, hours: int) -> set[str]:
        """Files that left the table so lately that a reader may still hold them."""
        delta = self._opened()
        every, old = (set(delta.vacuum(age, dry_run=True, enforce_retention_duration=False)) for age in (0, hours))
        return every - old

    def create(self) -> Head:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError

        self._check_open()
        try:
            DeltaTable.create(self.folder, self.table.schema, mode="ignore", configuration=_SETTINGS)
        except DeltaError:
            if not self._listing():  # or else another writer made it first
                raise
        return self._replayed(self._listing())

    def committing(self) -> AbstractContextManager[None]:
        return self._locks.committing(self.table)

    def commit(self, on: Head, drafts: Sequence[Path] = (), removed: Collection[str] = ()) -> bool:
        """A draft enters the table's folder only now, and under a new name each time."""
        return self._commit(on, {draft: stored_name(self.table, draft) for draft in drafts}, removed)

    def adopt(self, files: Sequence[Path], removed: Collection[str] = ()) -> None:
        for path in files:
            (self.folder / path.name).unlink(missing_ok=True)  # from a try that was cut short
        while not self._commit(self._created(), {path: path.name for path in files}, removed, shutil.copyfile):
            pass

    def delete_unused(self, hours_kept: int) -> int:
        """By what is in the folder: the log forgets files that left it long ago, and never knew of a crashed write."""

        def wanted() -> set[str]:
            present = set(self.head().files)  # first, so that a file which leaves meanwhile is in one set or the other
            return present | self.retired_within(hours_kept) if hours_kept else present

        if unused := self.on_disk() - wanted():
            self.close_to_unlisted_files()
            unused -= wanted()
        for path in self.paths(unused):
            path.unlink(missing_ok=True)
            for index in self.index_folder.glob(f"{path.name}.*"):
                index.unlink(missing_ok=True)
        return len(unused)

    def _created(self) -> Head:
        head = self.head()
        return self.create() if head.version == NO_VERSION else head

    def _commit(
        self,
        on: Head,
        names: Mapping[Path, str],
        removed: Collection[str],
        place: Callable[[Path, Path], object] = link_or_copy,
    ) -> bool:
        from deltalake.exceptions import CommitFailedError, DeltaError
        from deltalake.transaction import AddAction, CommitProperties, RemoveAction

        self._check_open()
        added = {name: draft.stat().st_size for draft, name in names.items()}
        moment = int(time.time() * 1000)
        actions: list[AddAction | RemoveAction] = [
            AddAction(name, size, {}, moment, True, "{}") for name, size in added.items()
        ]
        actions += [RemoveAction(name, True, moment) for name in removed]
        with self._committing:
            try:
                self._delta = delta = self._delta or self._opened()
                delta.update_incremental()
            except (DeltaError, OSError) as error:
                raise self.damage(_unreadable(error)) from error
            if delta.version() != on.version:
                self._delta = None
                return False
            for draft, name in names.items():
                # A link, so that the draft outlives a sweep that takes this name for a leftover.
                place(draft, self.folder / name)
            try:
                delta.create_write_transaction(
                    actions, "append", delta.schema(), commit_properties=CommitProperties(max_commit_retries=0)
                )
            except CommitFailedError:
                if not self._is_overtaken(on, added):
                    raise
                for name in added:
                    (self.folder / name).unlink(missing_ok=True)
                return False
        kept = {name: size for name, size in on.files.items() if name not in removed}
        self._save_head(on.version + 1, kept | added)
        for draft in (draft for draft in names if needs_index(self.table, draft)):
            from judgeflow.store.id_index import index_of, keep_index

            keep_index(self, names[draft], index_of(draft))
        return True

    def add_missing_columns(self) -> None:
        from deltalake import Schema

        delta = self._opened()
        present = {column.name for column in delta.schema().fields}
        if missing := [column for column in Schema.from_arrow(self.table.schema).fields if column.name not in present]:
            delta.alter.add_columns(missing)

    def shorten(self) -> None:
        delta = self._opened()
        delta.create_checkpoint()
        delta.cleanup_metadata()
        head = self.logged()
        self._save_head(head.version, head.files)

    def start_again(self, drafts: Sequence[Path], set_aside: Path) -> None:
        self._check_open()
        broken = set(self.paths(self.on_disk())) - set(self.readable_files())
        self._write_head(Head(version=1))  # so that the table counts as damaged until the commit
        if self.log_folder.exists():
            shutil.move(self.log_folder, set_aside / f"log-{uuid4().hex[:8]}")
        self._head, self._delta = Head(), None
        for path in broken:
            shutil.move(path, set_aside / path.name)
        self.commit(self.create(), drafts)

    def _opened(self) -> "DeltaTable":
        from deltalake import DeltaTable

        return DeltaTable(self.folder)

    def _is_overtaken(self, on: Head, added: Collection[str]) -> bool:
        latest = self._replayed(self._listing())
        return latest.version > on.version and not any(name in latest.files for name in added)

    def _replayed(self, listing: dict[str, int]) -> Head:
        if not listing:
            if self.on_disk():
                raise BrokenLog("its log, _delta_log, is missing")
            return Head()
        for name, size in listing.items():
            if not size:
                raise BrokenLog(f"its log entry {name} is empty")
        from deltalake.exceptions import DeltaError

        try:
            delta = self._opened()
            added = delta.get_add_actions()
        except (DeltaError, OSError) as error:
            raise BrokenLog(_unreadable(error)) from error
        sizes = {row["path"]: row["size_bytes"] for row in pa.table(added).to_pylist()}
        return _head_of(delta.version(), sizes, listing)

    def _listing(self) -> dict[str, int]:
        sizes = {}
        with suppress(FileNotFoundError), os.scandir(self.log_folder) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):  # an expired entry, being cleaned away
                    if _PART_OF_THE_LOG.fullmatch(entry.name):
                        sizes[entry.name] = entry.stat().st_size
        return sizes

    def _saved_head(self) -> Head:
        try:
            return _HEAD_FILE.validate_json(self._head_file.read_bytes())
        except FileNotFoundError:
            return Head()  # the log alone is then believed, and the next commit writes one
        except ValidationError:
            raise BrokenLog(f"{self._head_file}, which says where its log ends, cannot be read") from None

    def _save_head(self, version: int, files: dict[str, int]) -> None:
        self._head = _head_of(version, files, self._listing())
        with suppress(OSError):  # the commit stands, and an older head is still true of the log
            self._write_head(self._head)

    def _write_head(self, head: Head) -> None:
        self._head_file.parent.mkdir(exist_ok=True)
        replace_file(self._head_file, json.dumps(vars(head)))


def _unreadable(error: Exception) -> str:
    return f"its log cannot be read ({shorten(str(error).splitlines()[0], 120)})"


def _head_of(version: int, files: dict[str, int], listing: dict[str, int]) -> Head:
    last = max(filter(_ENTRY.fullmatch, listing), default="")
    return Head(version, files, digest(listing) if last == f"{version:020}.json" else "")

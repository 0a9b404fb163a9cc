"""A store of Delta Lake tables in a project's own folder."""

import json
import os
import re
import shutil
from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from weakref import proxy

from judgeflow.errors import JudgeflowError, StoreDamaged
from judgeflow.store.atomic import replace_file
from judgeflow.store.bucket import Bucket, FolderBucket
from judgeflow.store.delta_log import DeltaLog
from judgeflow.store.folder import FORMAT_VERSION, Database, Move, StoreFolder, check_format
from judgeflow.store.location import Location
from judgeflow.store.locks import Locks
from judgeflow.store.media import MEDIA
from judgeflow.store.tables import TABLES, StoredTable

CACHE = "cache"  # of shared stores
# Each call of the Python API opens its store anew. A database knows a store only by the names of its files.
_IDLE_DATABASES: deque[Database] = deque(maxlen=6)
_INHERITED: list[Database] = []


def _leave_inherited() -> None:
    """Their threads did not cross the fork, so the child would hang if it used them or closed them."""
    _INHERITED.extend(_IDLE_DATABASES)
    _IDLE_DATABASES.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_inherited)


class OwnFolder(StoreFolder):
    def __init__(self, path: Path) -> None:
        super().__init__(Location(path.as_uri(), path), path, Locks(path), _IDLE_DATABASES)
        self._format_file, self._move_file = path / "format", path / "move.json"
        # Weak, or its Delta tables would stay open until the garbage collector found the cycle.
        check_open = partial(OwnFolder._check_open, proxy(self))
        self._logs = {table.name: DeltaLog(table, path, self.locks, check_open) for table in TABLES}

    def log(self, table: StoredTable) -> DeltaLog:
        return self._logs[table.name]

    @property
    def has_tables(self) -> bool:
        return any((self.path / "tables").glob("*"))

    def format(self) -> int | None:
        has_tables = self.has_tables  # first, since the format is written before any table
        try:
            text = self._format_file.read_text(errors="replace").strip()
        except FileNotFoundError:
            if has_tables:
                raise StoreDamaged(str(self._format_file), "the file is missing") from None
            return None
        if not re.fullmatch(r"[1-9][0-9]{0,5}", text):
            raise StoreDamaged(
                str(self._format_file), "it does not hold a format's number" if text else "the file is empty"
            )
        check_format(self.location, int(text))
        return int(text)

    def set_format(self, number: int) -> None:
        replace_file(self._format_file, f"{number}\n")

    def mend_format(self) -> None:
        self.set_format(1)  # the migrations do nothing where their work is done

    def create(self) -> None:
        if self.format() is None:
            super().make_path()
            self.set_format(FORMAT_VERSION)

    def make_path(self) -> None:
        self.create()

    def move(self) -> Move:
        try:
            return Move(**json.loads(self._move_file.read_text(encoding="utf-8")))
        except (FileNotFoundError, NotADirectoryError):
            return Move()

    def set_move(self, move: Move) -> None:
        if move == Move():
            self._move_file.unlink(missing_ok=True)
            return
        self.create()
        replace_file(self._move_file, json.dumps(vars(move)))
        for table in TABLES:
            with self.log(table).committing():
                pass  # a commit that had not seen it has now ended

    @property
    def bucket(self) -> Bucket:
        return FolderBucket(self.path)

    def drop_copies(self, trace_ids: Sequence[str]) -> None:
        self.delete_reports()
        shutil.rmtree(self.path / CACHE, ignore_errors=True)

    def delete_tables(self) -> None:
        """Of a store that has been moved. It stays closed."""
        for name in ("heads", "tables", "index", MEDIA):
            shutil.rmtree(self.path / name, ignore_errors=True)

    def check_readable(self) -> None:
        if (move := self.move()).to and not self.has_tables and not self.is_being_moved:
            raise JudgeflowError(
                f"The store was moved to {move.to}, and the copy in {self.path} was deleted when a trace was "
                "forgotten. Name the new one as `store` in judgeflow.yaml."
            )
        super().check_readable()

    def follow_on_from(self, old: StoreFolder) -> None:
        pass  # it has no workers, and no other machine has copies

    def raise_failed_fetch(self) -> None:
        pass  # nothing is fetched

    def check_copies(self) -> None:
        pass  # there are none

    def fetch_all(self, most_bytes: float) -> bool:
        return True

    def _check_open(self) -> None:
        self.check_writable(self.move())

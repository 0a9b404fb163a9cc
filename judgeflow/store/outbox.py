"""Paid verdicts on their way to a shared store. They are on this machine's disk first, and leave it once committed.

Whatever ends a run, the next command here that reaches the store delivers what was left.
"""

import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from threading import Thread
from uuid import uuid4

from judgeflow.errors import CannotWrite, counted, writing_to
from judgeflow.progress import warn
from judgeflow.schemas.rows import RunRow, VerdictRow
from judgeflow.sql import count
from judgeflow.store.folder import OUTBOX
from judgeflow.store.locks import holding, is_held
from judgeflow.store.parquet import from_files, is_whole
from judgeflow.store.tables import table_of
from judgeflow.store.writer import Writer


class Outbox:
    """Commits on a thread of its own, so that a slow or absent server holds up no answer."""

    def __init__(self, writer: Writer, run_id: str, after_commit: Callable[[], None]) -> None:
        self._writer, self._after_commit = writer, after_commit
        self._folder = writer.folder.path / OUTBOX / f"{run_id}.{uuid4().hex[:8]}"
        self._owning = ExitStack()
        self._sender: Thread | None = None
        self._failure: Exception | None = None

    def add(self, verdicts: Sequence[VerdictRow]) -> None:
        with writing_to(self._folder), self._writer.folder.scratch() as scratch:
            if not self._folder.exists():
                self._owning.enter_context(holding(_lock_of(self._folder)))
                self._folder.mkdir(parents=True)
            for draft in self._writer.draft(verdicts, scratch):
                draft.rename(self._folder / draft.name)
        if not self._failure and not (self._sender and self._sender.is_alive()):
            self._sender = Thread(target=self._send, daemon=True)
            self._sender.start()

    def check(self) -> None:
        """Raise why some could not be committed."""
        if self._failure:
            raise self._failure

    def flush(self) -> None:
        """Commit all that waits, or raise why not."""
        with self._owning:
            if self._sender:
                self._sender.join()
            self.check()
            _deliver(self._writer, self._folder)
            _remove(self._folder)

    def _send(self) -> None:
        try:
            while _deliver(self._writer, self._folder):
                self._after_commit()
        except Exception as error:
            self._failure = error


def deliver_abandoned(writer: Writer) -> None:
    """Only those of runs that this store knows, since a project can be pointed at another."""
    folder, runs = writer.folder, table_of(RunRow)
    for left in _abandoned(folder.path):
        with holding(_lock_of(left)), folder.connection() as connection:
            run = f"{from_files(runs, folder.files(runs))} WHERE run_id = $run_id"
            if count(connection, run, run_id=left.name.partition(".")[0]):
                waiting = _count_rows(left)
                try:
                    _deliver(writer, left)
                except CannotWrite as error:
                    warn(f"{counted(waiting, 'answered call')} of an earlier job must wait in {left}. {error}")
                    return
                _remove(left)


def count_waiting(home: Path, run_id: str) -> int:
    return sum(map(_count_rows, (home / OUTBOX).glob(f"{run_id}.*/")))


def _abandoned(home: Path) -> list[Path]:
    return [path for path in sorted((home / OUTBOX).glob("*/")) if not is_held(_lock_of(path))]


def _deliver(writer: Writer, folder: Path) -> bool:
    """False if nothing waited."""
    # One that is not whole was being written when the power failed.
    if waiting := list(filter(is_whole, folder.glob("*.parquet"))):
        writer.add_drafts(waiting)
    for path in waiting:
        path.unlink()
    return bool(waiting)


def _count_rows(folder: Path) -> int:
    import pyarrow.parquet as pq

    return sum(pq.read_metadata(path).num_rows for path in filter(is_whole, folder.glob("*.parquet")))


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    _lock_of(folder).unlink(missing_ok=True)


def _lock_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")

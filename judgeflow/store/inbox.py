"""What has reached this machine and waits for the tables: evaluators' records, and live spans.

Each inbox is a SQLite file, since a commit to the tables takes too long to make a caller wait for it. Whoever puts
text in one must have redacted it.
"""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Lock
from typing import ClassVar, NamedTuple
from weakref import WeakSet

import msgspec

from judgeflow.errors import CannotWrite, writing_to
from judgeflow.schemas.layout import storable
from judgeflow.schemas.rows import TraceRow, VerdictRow
from judgeflow.store.folder import StoreFolder

_FOLDER = "inbox"
_SECONDS_FOR_ANOTHER_WRITER = 30
_BYTES_AT_ONCE = 32 * 2**20
_QUICK_BATCHES = 30


class _Inbox:
    _name: ClassVar[str]
    _tables: ClassVar[dict[str, str]]
    _synchronous: ClassVar[str]

    def __init__(self, folder: StoreFolder) -> None:
        self._path, self._lock = self._path_in(folder), Lock()
        with writing_to(folder.path):
            folder.make_path()
            self._path.parent.mkdir(exist_ok=True)
        self._opening = folder.locks.opening_inbox
        self._database: sqlite3.Connection | None = None
        with _LISTING:
            _OPEN.add(self)
        with self._changing():
            pass  # so that a disk which cannot be used is refused now

    @classmethod
    def exists(cls, folder: StoreFolder) -> bool:
        return cls._path_in(folder).exists()

    def is_rested(self) -> bool:
        """Whether a small batch may be stored now: after some quick ones, one a minute, among all its processes.

        Every command reads the tables' logs, which keep two days of commits.
        """
        with self._changing() as database:
            return _minutes_ahead(database) < _QUICK_BATCHES

    def erase(self, trace_ids: Collection[str]) -> None:
        with self._changing() as database:
            for table in self._tables:
                database.execute(
                    f"DELETE FROM {table} WHERE trace_id IN (SELECT value FROM json_each(?))",
                    [msgspec.json.encode(list(trace_ids)).decode()],
                )
        with self._changing() as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the log still holds what was deleted

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._path, _SECONDS_FOR_ANOTHER_WRITER, check_same_thread=False)
        # Two processes that both make the file a write-ahead log would not wait for each other.
        with self._opening():
            database.executescript(
                f"PRAGMA journal_mode = WAL; PRAGMA synchronous = {self._synchronous}; PRAGMA secure_delete = ON;"
                + "".join(f"CREATE TABLE IF NOT EXISTS {name} {made};" for name, made in self._tables.items())
            )
        return database

    @classmethod
    def _path_in(cls, folder: StoreFolder) -> Path:
        return folder.path / _FOLDER / f"{cls._name}.sqlite"

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._reporting():
            self._database = self._database or self._connect()
            with self._database:
                yield self._database

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise CannotWrite(
                f"{self._path} cannot be used: {error}. Check the disk's space and permissions."
            ) from error


def _minutes_ahead(database: sqlite3.Connection) -> int:
    """Each batch uses up a minute. SQLite's spare number holds the one that they have reached."""
    [(reached,)] = database.execute("PRAGMA user_version")
    return max(0, int(reached - time.time() // 60))


def _count_a_batch(database: sqlite3.Connection) -> None:
    ahead = min(_minutes_ahead(database) + 1, _QUICK_BATCHES)
    database.execute(f"PRAGMA user_version = {int(time.time() // 60) + ahead}")


_OPEN: WeakSet[_Inbox] = WeakSet()
_LISTING, _PAUSED = Lock(), ExitStack()


def _disconnect_all() -> None:
    """A connection that crosses a fork holds none of its locks in the child, whose writes can then be lost."""
    _LISTING.acquire()
    _PAUSED.callback(_LISTING.release)
    for inbox in _OPEN:
        _PAUSED.enter_context(inbox._lock)
        inbox._disconnect()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_disconnect_all, after_in_parent=_PAUSED.close, after_in_child=_PAUSED.close)


class RecordedTrace(NamedTuple):
    trace: TraceRow
    verdicts: list[VerdictRow]


class RecordedInbox(_Inbox):
    _name = "recorded"
    _tables: ClassVar = {"records": "(number INTEGER PRIMARY KEY AUTOINCREMENT, trace_id TEXT, body BLOB)"}
    _synchronous = "NORMAL"  # which survives a kill, and costs a call no wait for the disk

    def put(self, trace: TraceRow, verdicts: Sequence[VerdictRow]) -> None:
        try:
            body = msgspec.json.encode([trace, verdicts])
        except UnicodeEncodeError:
            body = msgspec.json.encode(storable([trace, list(verdicts)]))
        with self._changing() as database:
            database.execute("INSERT INTO records (trace_id, body) VALUES (?, ?)", [trace.trace_id, body])

    def count(self) -> int:
        with self._changing() as database:
            return int(database.execute("SELECT count(*) FROM records").fetchone()[0])

    def newest(self) -> int:
        """The number of the last that waits, or 0."""
        with self._changing() as database:
            return int(database.execute("SELECT coalesce(max(number), 0) FROM records").fetchone()[0])

    @contextmanager
    def taking(self, most: int) -> Iterator[tuple[int, list[RecordedTrace]]]:
        """The oldest, with the number of the last of them. They leave the inbox if the block ends well."""
        last, size, bodies = 0, 0, []
        with self._changing() as database, closing(database.cursor()) as cursor:
            for last, body in cursor.execute("SELECT number, body FROM records ORDER BY 1 LIMIT ?", [most]):  # noqa: B007
                bodies.append(body)
                if (size := size + len(body)) > _BYTES_AT_ONCE:
                    break
        yield last, [msgspec.json.decode(body, type=RecordedTrace) for body in bodies]
        with self._changing() as database:
            database.execute("DELETE FROM records WHERE number <= ?", [last])
            if bodies:
                _count_a_batch(database)


class InboundSpan(NamedTuple):
    """`key` is the same for a span that is sent twice. A root has no parent in its own process."""

    trace_id: str
    key: str
    is_root: bool
    body: bytes


class SpannedTrace(NamedTuple):
    """`probability` was its chance of being kept."""

    trace_id: str
    dataset: str
    probability: float
    first_at: float
    bodies: list[bytes]


class SpanInbox(_Inbox):
    """A trace's spans stay after it is stored, so that a late one can be joined to them."""

    _name = "spans"
    _tables: ClassVar = {
        "spans": "(trace_id TEXT, key TEXT, body BLOB, PRIMARY KEY (trace_id, key))",
        "traces": """(
            trace_id TEXT PRIMARY KEY, dataset TEXT, probability REAL, has_root INT, first_at REAL, last_at REAL,
            spans INT, stored INT
        ); CREATE INDEX IF NOT EXISTS unstored ON traces (last_at) WHERE spans > stored;
        CREATE INDEX IF NOT EXISTS by_age ON traces (has_root, last_at)""",
    }
    _synchronous = "FULL"

    def known(self, trace_ids: Collection[str]) -> set[str]:
        with self._changing() as database:
            query = "SELECT trace_id FROM traces WHERE trace_id IN (SELECT value FROM json_each(?))"
            return {name for (name,) in database.execute(query, [msgspec.json.encode(list(trace_ids)).decode()])}

    def put(self, spans: Sequence[InboundSpan], dataset: str, probability: float) -> None:
        """They are on disk when it returns."""
        now = time.time()
        with self._changing() as database:
            for span in spans:
                added = database.execute("INSERT OR IGNORE INTO spans VALUES (?, ?, ?)", [*span[:2], span.body])
                if added.rowcount:
                    database.execute(
                        """INSERT INTO traces VALUES (?, ?, ?, ?, ?, ?, 1, 0) ON CONFLICT DO UPDATE SET
                        has_root = has_root OR excluded.has_root, last_at = excluded.last_at, spans = spans + 1""",
                        [span.trace_id, dataset, probability, span.is_root, now, now],
                    )

    def count_unstored(self) -> int:
        with self._changing() as database:
            return int(database.execute("SELECT total(spans - stored) FROM traces WHERE spans > stored").fetchone()[0])

    @contextmanager
    def taking(self, quiet: float, quiet_with_no_root: float, most: int) -> Iterator[list[SpannedTrace]]:
        """Traces with new spans, and none for these many seconds. They count as stored if the block ends well."""
        query = """SELECT trace_id, dataset, probability, first_at FROM traces
            WHERE spans > stored AND last_at <= ? - iif(has_root, ?, ?) ORDER BY last_at LIMIT ?"""
        with self._changing() as database:
            due = database.execute(query, [time.time(), quiet, quiet_with_no_root, most]).fetchall()
        found, size = [], 0
        for trace_id, dataset, probability, first_at in due:
            with self._changing() as database:
                own = database.execute("SELECT body FROM spans WHERE trace_id = ? ORDER BY key", [trace_id]).fetchall()
            found.append(SpannedTrace(trace_id, dataset, probability, first_at, [body for (body,) in own]))
            if (size := size + sum(len(body) for (body,) in own)) > _BYTES_AT_ONCE:
                break
        yield found
        with self._changing() as database:
            database.executemany(
                "UPDATE traces SET stored = ? WHERE trace_id = ?", [(len(one.bodies), one.trace_id) for one in found]
            )
            if found:
                _count_a_batch(database)

    def drop_stored(self, seconds: float, seconds_with_no_root: float) -> None:
        """Delete the spans of stored traces that have had no new one for this long."""
        old = "SELECT trace_id FROM traces WHERE has_root = ? AND last_at < ? AND spans = stored"
        limits = [(True, time.time() - seconds), (False, time.time() - seconds_with_no_root)]
        with self._changing() as database:
            for table in self._tables:
                database.executemany(f"DELETE FROM {table} WHERE trace_id IN ({old})", limits)


def waiting_among(folder: StoreFolder, trace_ids: Collection[str]) -> set[str]:
    """Those whose spans have been received."""
    if not SpanInbox.exists(folder):
        return set()
    with closing(SpanInbox(folder)) as inbox:
        return inbox.known(trace_ids)


def erase_from_inboxes(folder: StoreFolder, trace_ids: Collection[str]) -> None:
    for kind in (RecordedInbox, SpanInbox):
        if kind.exists(folder):
            with closing(kind(folder)) as inbox:
                inbox.erase(trace_ids)

"""A store as this machine sees it: its logs, its locks, and the one cache of what has been read from it."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from judgeflow.errors import CannotWrite, JudgeflowError, Swept, writing_to
from judgeflow.progress import warn
from judgeflow.sql import Connection, open_streaming_duckdb, session
from judgeflow.store.bucket import Bucket
from judgeflow.store.location import Location
from judgeflow.store.locks import Locks
from judgeflow.store.log import TableLog
from judgeflow.store.parquet import from_files
from judgeflow.store.tables import StoredTable

FORMAT_VERSION = 9
OUTBOX = "outbox"
HOURS_KEPT_FOR_READERS = 24  # a file that has left its table


@dataclass
class Database:
    """A DuckDB, with the query behind each of the source views that it has."""

    connection: Connection
    sources: dict[str, str] = field(default_factory=dict)
    keeps_labels: bool = False


@dataclass(frozen=True)
class Move:
    """A store that has been moved `to` another takes no write. One that is `arriving_from` another is not whole yet.

    Only once the move `is_finished` does the other have all that this one has.
    """

    to: str | None = None
    is_finished: bool = False
    arriving_from: str | None = None


class StoreFolder(ABC):
    """`path` is a folder on this machine. Reading changes nothing in the store, which is made by the first write."""

    def __init__(self, location: Location, path: Path, locks: Locks, idle: deque[Database] | None = None) -> None:
        """`idle` are open databases that it may share with other stores."""
        self.location, self.path, self.locks = location, path, locks
        self.set_aside = path / "set-aside"
        self.is_being_moved = False  # by this process, which alone may then write
        self.was_opened = False
        self._idle = deque() if idle is None else idle

    @abstractmethod
    def log(self, table: StoredTable) -> TableLog: ...

    @abstractmethod
    def format(self) -> int | None:
        """None for a store that has not been made yet."""

    @abstractmethod
    def mend_format(self) -> None:
        """After `format` has raised `StoreDamaged`."""

    @abstractmethod
    def create(self) -> None: ...

    @abstractmethod
    def move(self) -> Move: ...

    @abstractmethod
    def set_move(self, move: Move) -> None:
        """Once it returns, every commit obeys it."""

    @property
    @abstractmethod
    def bucket(self) -> Bucket:
        """For what is kept beside the tables."""

    @abstractmethod
    def drop_copies(self, trace_ids: Sequence[str]) -> None:
        """The last step of an erasure: whatever else may hold the text of these traces."""

    @abstractmethod
    def follow_on_from(self, old: "StoreFolder") -> None:
        """At the end of a move: take on what the old store held beside its tables."""

    @abstractmethod
    def raise_failed_fetch(self) -> None:
        """After a query failed: raise the cause, if it was that a file could not be fetched."""

    @abstractmethod
    def check_copies(self) -> None:
        """After a query failed: drop any copy on this machine that has rotted, and then raise `Overtaken`."""

    @abstractmethod
    def fetch_all(self, most_bytes: float) -> bool:
        """Have every present file on this machine. False, with none fetched, if that would take more than this."""

    def refresh(self) -> None:
        """The logs then show what other machines have committed."""
        self.format()

    def files(self, table: StoredTable) -> list[Path]:
        """Its present files. A glob would count merged rows twice."""
        log = self.log(table)
        return log.paths(log.head().files)

    def source(self, table: StoredTable, names: Sequence[str]) -> str:
        """A FROM clause over these files, for a connection that has been through `prepared`."""
        return from_files(table, self.log(table).places(names))

    def prepared(self, connection: Connection) -> Connection:
        return connection

    @contextmanager
    def database(self) -> Iterator[Database]:
        """One that nobody else is using. It is kept, since opening one and defining its views is most of a query."""
        try:
            database = self._idle.pop()
        except IndexError:
            database = Database(self.prepared(open_streaming_duckdb()))
        yield database
        self._idle.append(database)  # not after an error, which may have left it half defined

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        with self.database() as database, session(database.connection) as connection:
            yield connection

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Where everything is drafted. A full or read-only disk is reported from here."""
        with writing_to(self.path):
            self.make_path()
            with self.locks.scratch() as scratch:
                sign = scratch / "in-use"  # of a sweep, since DuckDB makes a missing folder again
                sign.mkdir(parents=True)
                try:
                    yield scratch
                except Exception as error:
                    if sign.exists():
                        raise
                    raise Swept from error

    def make_path(self) -> None:
        make_ignored_folder(self.path)

    def delete_reports(self) -> None:
        for report in self.path.glob("*.html"):  # it names categories and systems, and the next run rewrites it
            report.unlink(missing_ok=True)

    def check_readable(self) -> None:
        move = self.move()
        if move.arriving_from and not self.is_being_moved:
            raise JudgeflowError(self._why_closed(move))
        if move.to and not self.is_being_moved:
            warn(f"this copy may be out of date. {self._why_closed(move)}")

    def check_writable(self, move: Move) -> None:
        if move != Move() and not self.is_being_moved:
            raise CannotWrite(self._why_closed(move))

    def _why_closed(self, move: Move) -> str:
        if move.to:
            return (
                f"The store in {self.location} was moved to {move.to}. If you can reach that, name it as `store` in "
                "judgeflow.yaml. If the move was cut short, run the same `judgeflow store move` again."
            )
        return (
            f"The move from {move.arriving_from} to {self.location} is not finished. Where it was started, run the "
            "same `judgeflow store move` again."
        )


def make_ignored_folder(path: Path) -> None:
    if not (ignore := path / ".gitignore").exists():
        path.mkdir(parents=True, exist_ok=True)
        ignore.write_text("*\n")


def check_format(location: Location, number: int) -> None:
    if number > FORMAT_VERSION:
        raise JudgeflowError(
            f"{location} has store format {number}, and this judgeflow reads up to format {FORMAT_VERSION}. "
            "A newer judgeflow wrote it: upgrade judgeflow. Nothing was changed."
        )

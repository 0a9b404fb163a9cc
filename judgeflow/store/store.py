"""The way into the store. Callers deal in typed rows and public views, and name no table or file."""

import random
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import duckdb

from judgeflow.digest import digest
from judgeflow.errors import CannotWrite, JudgeflowError, Overtaken, writing_to
from judgeflow.schemas.rows import CurrentRule
from judgeflow.store.folder import FORMAT_VERSION, OUTBOX, StoreFolder
from judgeflow.store.handover import Handover
from judgeflow.store.location import Location, check_location
from judgeflow.store.own_folder import OwnFolder
from judgeflow.store.redaction import Privacy
from judgeflow.store.snapshot import Bookmark, Snapshot
from judgeflow.store.tables import TABLES, VERDICTS, StoredTable, table_of

if TYPE_CHECKING:
    from judgeflow.store.writer import Writer

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

_MOST_TRIES = 20
# Mistakes in a query. Any other error may come from a file.
_NOT_FROM_A_FILE = (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException, duckdb.InterruptException)


class Store:
    def __init__(self, folder: StoreFolder, privacy: Privacy) -> None:
        """Several may have one folder, and so share its cache."""
        self.folder, self.privacy = folder, privacy
        self.location, self.path, self.locks = folder.location, folder.path, folder.locks

    @property
    def exists(self) -> bool:
        return self.folder.format() is not None

    @contextmanager
    def turn(self) -> Iterator[None]:
        """For the whole of a command that may write."""
        with suppress(OSError):  # it may find that it has nothing to write
            self.folder.create()
        with self.locks.turn():
            yield

    @contextmanager
    def snapshot(self, rules: Sequence[CurrentRule] = ()) -> Iterator[Snapshot]:
        """`rules` are the criteria as the project's files have them now. No version is marked current."""
        self._upgrade()
        if not self.folder.was_opened:
            self.folder.check_readable()
            self.folder.was_opened = True
            self.deliver_waiting()
        with ExitStack() as closing:
            snapshot = Snapshot(self.folder, self.privacy, rules, closing)
            with _explained(snapshot, self.folder):
                yield snapshot

    @contextmanager
    def editing(self, row_type: type[Any], rules: Sequence[CurrentRule]) -> Iterator[Snapshot]:
        """A snapshot to decide new rows from, while others who would do so wait. Use it under `@retried`."""
        with self.locks.editing(table_of(row_type)), self.snapshot(rules) as snapshot:
            yield snapshot

    def add(self, rows: Sequence[object]) -> None:
        """Rows of one type, all or none. One whose key is stored already changes nothing."""
        if rows:
            self._writer(table_of(type(rows[0]))).add(rows)

    def verdict_writer(self, bookmark: Bookmark) -> "Writer":
        """For verdicts that were missing at the bookmark, which need be checked only against those stored since."""
        return self._writer(VERDICTS, bookmark.files)

    def deliver_waiting(self) -> None:
        """The answered calls that an earlier run on this machine could not commit."""
        if any((self.path / OUTBOX).glob("*/")):
            from judgeflow.store.outbox import deliver_abandoned

            deliver_abandoned(self._writer(VERDICTS))

    def handover(self, run_id: str) -> Handover:
        return Handover(self.folder, run_id)

    def scratch(self) -> AbstractContextManager[Path]:
        """A temporary folder on the store's own disk. What a crash leaves there is erased with the rest."""
        return self.folder.scratch()

    def local_folder(self, name: str) -> Path:
        """For this machine's own state, which git ignores with the store."""
        with writing_to(self.path):
            self.folder.make_path()
            (self.path / name).mkdir(exist_ok=True)
        return self.path / name

    def last_change(self, *row_types: type[Any]) -> str:
        """Text that differs after rows of these types, or of any, are added or erased."""
        self.folder.refresh()
        tables = map(table_of, row_types) if row_types else TABLES
        return digest([sorted(self.folder.log(table).head().files) for table in tables])

    def _writer(self, table: StoredTable, seen: Collection[str] = ()) -> "Writer":
        from judgeflow.store.writer import Writer  # with Parquet and Delta Lake, which a reader does without

        return Writer(self.folder, self.privacy, table, seen)

    def _upgrade(self) -> None:
        if (self.folder.format() or FORMAT_VERSION) < FORMAT_VERSION:
            from judgeflow.store.migrations import migrate

            with suppress(CannotWrite):  # the views read an older store as it is
                migrate(self.folder)


def open_folder(location: Location, home: Path, lease_seconds: float) -> StoreFolder:
    """`home` is for this machine's copies and state, if the store is shared."""
    if location.folder and not location.is_shared:
        check_location(location.folder)
        return OwnFolder(location.folder)
    from judgeflow.store.shared.folder import SharedFolder

    check_location(home)
    return SharedFolder(location, home, lease_seconds)


def retried(work: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Start again from a new snapshot when a writer that shares no lock with this one got in first."""

    @wraps(work)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned:
        for tries in range(1, _MOST_TRIES):
            with suppress(Overtaken):
                return work(*args, **kwargs)
            time.sleep(random.uniform(0, 0.02 * tries))
        return work(*args, **kwargs)

    return run


@contextmanager
def _explained(snapshot: Snapshot, folder: StoreFolder) -> Iterator[None]:
    """A failed query is the store's fault before it is the user's, whoever caught it first."""
    try:
        yield
    except (duckdb.Error, OSError, JudgeflowError) as error:
        folder.raise_failed_fetch()
        cause = error.__cause__ if type(error) is JudgeflowError else error
        if isinstance(cause, duckdb.Error | OSError) and not isinstance(cause, _NOT_FROM_A_FILE):
            snapshot.explain()
        raise

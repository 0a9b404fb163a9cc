"""A shared store as this machine sees it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from weakref import proxy

import duckdb

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, Overtaken, StoreDamaged
from judgeflow.progress import warn
from judgeflow.sql import Connection, count
from judgeflow.store.bucket import Bucket, FolderBucket
from judgeflow.store.folder import Move, StoreFolder
from judgeflow.store.location import Location
from judgeflow.store.own_folder import CACHE, OwnFolder
from judgeflow.store.parquet import from_files, is_whole
from judgeflow.store.scope import Scope
from judgeflow.store.shared.cache import FileCache
from judgeflow.store.shared.leases import Leases
from judgeflow.store.shared.log import SharedLog
from judgeflow.store.shared.manifest import Ledger, Manifest, TableState
from judgeflow.store.tables import FORGOTTEN, TABLES, TRACES, StoredTable

# So that nothing else in the bucket or the folder can be taken for a file of ours, and deleted.
_OWN_PREFIX = "judgeflow-store"
_FETCHED = "judgeflow_fetched"


class SharedFolder(StoreFolder):
    """`home` is this machine's folder for it. A lease lasts `lease_seconds`."""

    def __init__(self, location: Location, home: Path, lease_seconds: float) -> None:
        self._bucket = _open_bucket(location, lease_seconds)
        self.cache = FileCache(home, home / CACHE / digest(location.url), partial(_after_erasure, home))
        self.ledger = Ledger(location, self._bucket, self.cache)
        self._leases = Leases(home, self.ledger, lease_seconds)
        super().__init__(location, home, self._leases)
        # Weak, or its databases would stay open until the garbage collector found the cycle.
        self._logs = {table.name: SharedLog(table, proxy(self)) for table in TABLES}
        self._failed_fetches: list[JudgeflowError] = []

    @property
    def bucket(self) -> Bucket:
        return self._bucket

    def log(self, table: StoredTable) -> SharedLog:
        return self._logs[table.name]

    def commit(self, edit: Callable[[Manifest], bool]) -> bool:
        def unless_moved(manifest: Manifest) -> bool:
            self.check_writable(manifest.move)
            return edit(manifest)

        return self._leases.commit(unless_moved)

    def format(self) -> int | None:
        return self.ledger.known().format if self.ledger.exists else None

    def mend_format(self) -> None:
        with_files = [table.name for table in TABLES if self.log(table).readable_files()]
        self.ledger.start_again({name: TableState(version=1, is_lost=True) for name in with_files})
        warn("its published files must be published again. If it had been moved, it is now open to writes again.")

    def create(self) -> None:
        self.make_path()  # the manifest is made by its first change

    def move(self) -> Move:
        return self.ledger.recent().move

    def set_move(self, move: Move) -> None:
        def mark(manifest: Manifest) -> bool:
            manifest.move = move
            return True

        self.commit(mark)

    def follow_on_from(self, old: StoreFolder) -> None:
        projects = {}
        for name, published in (old.ledger.read().projects if isinstance(old, SharedFolder) else {}).items():
            try:
                self.bucket.write(published.key, old.bucket.read(published.key))
                projects[name] = published
            except FileNotFoundError:
                warn(f'the files published as "{name}" are missing. Publish them again.')

        def take_on(manifest: Manifest) -> bool:
            manifest.projects = projects
            if self.log(FORGOTTEN).head().files:
                manifest.erasures += 1  # some machines may not have heard of those
            return True

        self.commit(take_on)
        self._delete_unpublished()

    def check_readable(self) -> None:
        super().check_readable()
        if self.is_being_moved:
            return
        if not self.ledger.exists:
            warn(f"there is no store in {self.location} yet. The first write makes one.")
        self._drop_copy_left_behind()
        own = OwnFolder(self.path)
        if own.has_tables and own.move() == Move():
            advice = "set it aside" if self.ledger.known().tables else f"run `judgeflow store move {self.location}`"
            warn(f"{self.path} holds a store of its own, which is not in use. To end this warning, {advice}.")

    def source(self, table: StoredTable, names: Sequence[str]) -> str:
        """Files that are not here yet are fetched when a query first reads the table."""
        places = self.log(table).places(names)
        return from_files(table, places, through="" if all(path.exists() for path in places) else _FETCHED)

    def prepared(self, connection: Connection) -> Connection:
        logs, failures = self._logs, self._failed_fetches

        def fetched(paths: list[str]) -> list[str]:
            try:
                log = logs[Path(paths[0]).parent.name]
                return list(map(str, log.paths(Path(path).name for path in paths)))
            except JudgeflowError as error:  # which DuckDB turns into one of its own
                failures.append(error)
                raise

        register: Any = connection.create_function
        register(_FETCHED, fetched, [duckdb.sqltype("VARCHAR[]")], duckdb.sqltype("VARCHAR[]"))
        return connection

    def raise_failed_fetch(self) -> None:
        if self._failed_fetches:
            failure = self._failed_fetches.pop()
            self._failed_fetches.clear()
            raise failure

    def check_copies(self) -> None:
        if broken := [path for path in self.cache.folder.glob("tables/*/[!.]*") if not is_whole(path)]:
            for path in broken:
                path.unlink(missing_ok=True)
            raise Overtaken

    def fetch_all(self, most_bytes: float) -> bool:
        missing = {
            (log, name): size
            for log in self._logs.values()
            for name, size in log.head().files.items()
            if not (log.folder / name).exists()
        }
        if sum(missing.values()) > most_bytes:
            return False
        for log in {log for log, _ in missing}:
            log.paths(name for own, name in missing if own is log)
        self.cache.drop_unused(self.ledger.known().files)
        return True

    def drop_copies(self, trace_ids: Sequence[str]) -> None:
        gone = set(trace_ids)

        def announce(manifest: Manifest) -> bool:
            manifest.erasures += 1
            manifest.projects = {name: one for name, one in manifest.projects.items() if gone.isdisjoint(one.examples)}
            return True

        before = self.ledger.read().projects
        self.commit(announce)
        published = self.ledger.known().projects
        for name in before.keys() - published.keys():
            warn(f'the files published as "{name}" had a forgotten example, and are deleted. Publish them again.')
        self._delete_unpublished()
        self._drop_copy_left_behind()

    def _delete_unpublished(self) -> None:
        stored = {f"projects/{name}" for name in self.bucket.listing("projects")}
        self.bucket.delete(stored - {one.key for one in self.ledger.read().projects.values()})

    def _drop_copy_left_behind(self) -> None:
        """The project's own store, once it has been moved and holds a trace that this one has forgotten."""
        own = OwnFolder(self.path)
        move = own.move()
        is_replaced = self.move() == Move() and (move.is_finished or move.to == str(self.location))
        if not (is_replaced and own.has_tables and self.log(FORGOTTEN).head().files):
            return
        forgotten, traces = from_files(FORGOTTEN, self.files(FORGOTTEN)), own.log(TRACES)
        with self.connection() as connection, suppress(StoreDamaged):  # there is then no telling what it holds
            scope = Scope(trace_ids=connection.sql(f"SELECT trace_id FROM {forgotten}").to_arrow_table())
            held = own.source(TRACES, scope.files(traces, traces.head().files, connection))
            if not count(connection, f"{held} SEMI JOIN {forgotten} USING (trace_id)"):
                return
        own.delete_tables()


def _open_bucket(location: Location, patience: float) -> Bucket:
    if location.folder is None:
        from judgeflow.store.shared.object_bucket import ObjectBucket

        return ObjectBucket(location.url, _OWN_PREFIX, patience)
    if not location.folder.parent.is_dir() or location.folder.is_file():
        raise JudgeflowError(f"The store's folder {location} is not there. Check the path, and that it is mounted.")
    if (location.folder / "format").exists():
        raise JudgeflowError(
            f"{location} is a copy of a project's own store. Put it back as .judgeflow, and share it with "
            "`judgeflow store move`."
        )
    return FolderBucket(location.folder / _OWN_PREFIX)


def _after_erasure(home: Path) -> None:
    own = OwnFolder(home)
    own.delete_reports()
    own.locks.clear_abandoned()

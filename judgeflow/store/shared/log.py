"""One table of a shared store: its part of the manifest, its files in the bucket, and their copies here."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING
from uuid import uuid4

from judgeflow.errors import Overtaken, writing_to
from judgeflow.progress import progress
from judgeflow.store.log import Head, TableLog, lost_files, rotten
from judgeflow.store.parquet import is_whole, link_or_copy, needs_index, stored_name
from judgeflow.store.shared.cache import data_file_of, unused_since
from judgeflow.store.shared.manifest import Manifest, TableState
from judgeflow.store.tables import StoredTable

if TYPE_CHECKING:
    from judgeflow.store.shared.folder import SharedFolder

_TRANSFERS_AT_ONCE = 16
_LOST = "the manifest that listed its files was lost"


@dataclass(frozen=True)
class _Upload:
    """It can be committed until the table's next sweep, which may delete it."""

    name: str
    sweeps: int


class SharedLog(TableLog):
    def __init__(self, table: StoredTable, store: "SharedFolder") -> None:
        cache = store.cache.folder
        super().__init__(table, cache / "tables" / table.name, cache / "index" / table.name, str(store.location))
        self._store, self._cache, self._ledger, self._bucket = store, store.cache, store.ledger, store.bucket
        self._prefix, self._index_prefix = f"tables/{table.name}", f"index/{table.name}"
        self._uploads: dict[Path, _Upload] = {}
        self._committing = RLock()

    def head(self, *, afresh: bool = False) -> Head:
        state = self._state(self._ledger.recent() if afresh else self._ledger.known())
        if state.is_lost:
            raise self.damage(_LOST)
        return Head(state.version, state.files)

    def create(self) -> Head:
        return self.head()  # a table that the manifest does not name is empty, at version 0

    def paths(self, names: Iterable[str]) -> list[Path]:
        paths = self.places(names)
        missing = [path.name for path in paths if not path.exists()]
        for name, problem in self._fetch(missing).items():
            if name not in self._state(self._ledger.read()).files:
                raise Overtaken  # an erasure rewrote it
            raise self.damage(problem)
        return paths

    def index_paths(self, names: Iterable[str]) -> list[Path]:
        def fetch(path: Path) -> None:
            with suppress(FileNotFoundError):
                self._bucket.download(f"{self._index_prefix}/{path.name}", path)

        paths = super().index_paths(names)
        with writing_to(self.index_folder):
            self._cache.make(self.index_folder)
            _each(fetch, [path for path in paths if not path.exists()])
        return paths

    def problems(self, *, thorough: bool = False) -> list[str]:
        while True:
            state = self._state(self._ledger.recent())
            if state.is_lost or not state.files:
                return [_LOST] if state.is_lost else []
            sizes = {name: one.size for name, one in self._bucket.listing(self._prefix).items()}
            found = lost_files(Head(files=state.files), sizes)
            if thorough:
                found |= self._fetch(state.files.keys() - found.keys())
            if not found or self._state(self._ledger.read()) == state:  # or else an erasure replaced them meanwhile
                return [found[name] for name in sorted(found)]

    def readable_files(self) -> list[Path]:
        """This machine may have the last whole copy of one."""
        self._fetch([name for name in self._bucket.listing(self._prefix) if not is_whole(self.folder / name)])
        return list(filter(is_whole, sorted(self.folder.glob("[!.]*.parquet"))))

    @contextmanager
    def committing(self) -> Iterator[None]:
        with self._committing:
            try:
                yield
                # Not after an error, when a commit that was sent may yet land.
                self._discard(list(self._uploads))
            finally:
                self._uploads.clear()

    def commit(self, on: Head, drafts: Sequence[Path] = (), removed: Collection[str] = ()) -> bool:
        """A draft is uploaded once, however often it is overtaken, or a large one could never get in."""
        sweeps = self._state(self._ledger.known()).sweeps
        self._discard([draft for draft, one in self._uploads.items() if draft not in drafts or one.sweeps != sweeps])
        for draft in (draft for draft in drafts if draft not in self._uploads):
            self._uploads[draft] = _Upload(stored_name(self.table, draft), sweeps)
            self._upload(draft, self._uploads[draft].name)
        added = {self._uploads[draft].name: draft for draft in drafts}

        def record(manifest: Manifest) -> bool:
            state = self._state(manifest)
            if (state.version, state.sweeps) != (on.version, sweeps):
                return False
            self._record(manifest, added, removed)
            return True

        if not self._store.commit(record):
            return False
        self._uploads.clear()
        with suppress(OSError):  # or they are downloaded when they are read
            self._cache.make(self.folder)
            for name, draft in added.items():
                link_or_copy(draft, self.folder / name)
        return True

    def adopt(self, files: Sequence[Path], removed: Collection[str] = ()) -> None:
        def record(manifest: Manifest) -> bool:
            self._record(manifest, {path.name: path for path in files}, removed)
            return True

        _each(lambda path: self._upload(path, path.name), files)
        self._store.commit(record)

    def delete_unused(self, hours_kept: int) -> int:
        """Nothing records when a file left the table, so its hours count from when it is first found unused."""
        stored, record_key = self._bucket.listing(self._prefix), f"unused/{self.table.name}.json"
        unused = stored.keys() - self._state(self._ledger.read()).files.keys()
        if unused and hours_kept:
            record = {}
            with suppress(FileNotFoundError, ValueError):
                record = json.loads(self._bucket.read(record_key))
            waiting, overdue = unused_since(record, unused, self._bucket.try_out(), hours_kept)
            self._bucket.write(record_key, json.dumps(waiting).encode())
            unused = set(overdue)
        if unused:
            self.close_to_unlisted_files()
            unused -= self.head().files.keys()
            self._delete(unused)
        return len(unused)

    def shorten(self) -> None:
        pass  # the manifest has no old entries

    def start_again(self, drafts: Sequence[Path], set_aside: Path) -> None:
        broken = [name for name in self._bucket.listing(self._prefix) if not is_whole(self.folder / name)]
        for name in broken:
            self._bucket.download(f"{self._prefix}/{name}", set_aside / name)
        added = {stored_name(self.table, draft): draft for draft in drafts}

        def record(manifest: Manifest) -> bool:
            self._record(manifest, added, removed=list(self._state(manifest).files))
            return True

        for name, draft in added.items():
            self._upload(draft, name)
        self._store.commit(record)
        self._delete(broken)

    def _state(self, manifest: Manifest) -> TableState:
        return manifest.tables.get(self.table.name) or TableState()

    def _record(self, manifest: Manifest, added: Mapping[str, Path], removed: Collection[str]) -> None:
        state = self._state(manifest)
        kept = {name: size for name, size in state.files.items() if name not in removed}
        manifest.tables[self.table.name] = TableState(
            version=state.version + 1,
            files=kept | {name: path.stat().st_size for name, path in added.items()},
            sweeps=state.sweeps + (not added and not removed),
        )

    def _upload(self, path: Path, name: str) -> None:
        self._bucket.write(f"{self._prefix}/{name}", path)
        if needs_index(self.table, path):
            from judgeflow.store.id_index import index_name, index_of, keep_index

            index = index_of(path)
            self._bucket.write(f"{self._index_prefix}/{index_name(name)}", index)
            keep_index(self, name, index)

    def _discard(self, drafts: Sequence[Path]) -> None:
        names = {self._uploads.pop(draft).name for draft in drafts}
        self._delete(names - self._state(self._ledger.known()).files.keys())

    def _delete(self, names: Collection[str]) -> None:
        if names:
            indexes = [name for name in self._bucket.listing(self._index_prefix) if data_file_of(name) in names]
            self._bucket.delete([f"{self._index_prefix}/{name}" for name in indexes])
            self._bucket.delete([f"{self._prefix}/{name}" for name in names])

    def _fetch(self, names: Collection[str]) -> dict[str, str]:
        """What is wrong with each that is not whole in the bucket. Only a whole one takes the place of a copy."""
        problems: dict[str, str] = {}

        def fetch(name: str) -> None:
            arriving = self.folder / f".{uuid4().hex}~{name}"
            try:
                self._bucket.download(f"{self._prefix}/{name}", arriving)
                if is_whole(arriving):
                    arriving.replace(self.folder / name)
                else:
                    problems[name] = rotten(name)
            except FileNotFoundError:
                problems[name] = f"{name} is missing"
            finally:
                arriving.unlink(missing_ok=True)
            advance(1)

        if names:
            with writing_to(self.folder), progress(f"Fetching {self.table.name}", len(names)) as advance:
                self._cache.make(self.folder)
                _each(fetch, list(names))
        return problems


def _each(transfer: Callable[..., None], items: Sequence[object]) -> None:
    with ThreadPoolExecutor(_TRANSFERS_AT_ONCE) as pool:
        list(pool.map(transfer, items))

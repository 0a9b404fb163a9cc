"""The manifest, and this process's reading and changing of it."""

import json
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from threading import Lock, RLock
from uuid import uuid4

from pydantic import BaseModel, Field, ValidationError

from judgeflow import clock
from judgeflow.errors import JudgeflowError, Overtaken, StoreDamaged
from judgeflow.store.bucket import Bucket, Tagged
from judgeflow.store.folder import FORMAT_VERSION, Move, check_format
from judgeflow.store.location import Location
from judgeflow.store.shared.cache import FileCache, Visit

_KEY = "manifest"
_FRESH_SECONDS = 0.5
_WRITERS_REMEMBERED = 100
_CLOCKS_AGREE_WITHIN = timedelta(seconds=2)


class TableState(BaseModel, defer_build=True):
    """`sweeps` counts the empty commits. A table `is_lost` from the loss of a manifest until its repair."""

    version: int = 0
    files: dict[str, int] = {}
    sweeps: int = 0
    is_lost: bool = False


class Lease(BaseModel, frozen=True, defer_build=True):
    """Its holder raises `beat` while it lives."""

    holder: str
    seconds: float
    beat: int = 0


class PublishedFiles(BaseModel, defer_build=True):
    """`examples` are the traces whose text is in them."""

    key: str
    examples: list[str]


class Manifest(BaseModel, defer_build=True):
    """`latest` is the time of the last write. `writers` has the number of each recent process's last write.

    It `is_remade` after a repair, which gives the same store a new id.
    """

    format: int = FORMAT_VERSION
    store_id: str = Field(default_factory=lambda: uuid4().hex)
    is_remade: bool = False
    sequence: int = 0
    latest: datetime | None = None
    tables: dict[str, TableState] = {}
    leases: dict[str, Lease] = {}
    erasures: int = 0
    projects: dict[str, PublishedFiles] = {}
    move: Move = Move()
    writers: dict[str, int] = {}

    @property
    def files(self) -> set[str]:
        return {name for table in self.tables.values() for name in table.files}


@dataclass(frozen=True)
class _Fetched:
    manifest: Manifest
    tagged: Tagged | None
    asked_at: float


class Ledger:
    def __init__(self, location: Location, bucket: Bucket, cache: FileCache) -> None:
        self._location, self.bucket, self._cache = location, bucket, cache
        self._reading: _Fetched | None = None
        self._writer, self._writes = uuid4().hex[:12], 0
        self._changing, self._taking = RLock(), Lock()
        self._is_tried_out = False

    @property
    def exists(self) -> bool:
        return self.recent().sequence > 0

    def known(self) -> Manifest:
        """As it was last read or written."""
        return (self._reading or self._read()).manifest

    def recent(self) -> Manifest:
        reading = self._reading
        return reading.manifest if reading and time.monotonic() - reading.asked_at < _FRESH_SECONDS else self.read()

    def read(self) -> Manifest:
        return self._read().manifest

    def change(self, edit: Callable[[Manifest], bool]) -> bool:
        """Edit the newest manifest, as often as another writer gets in first. False if `edit` declines it."""
        with self._changing:
            reading, is_newest, tries = self._reading or self._read(), False, 0
            self._try_out()
            self._writes += 1
            # A write whose answer was lost looks like one that lost to another, until it is found here.
            while reading.manifest.writers.get(self._writer) != self._writes:
                draft = reading.manifest.model_copy(deep=True)
                if edit(draft):
                    if self._swap(draft, reading.tagged):
                        break
                    time.sleep(random.uniform(0, 0.02 * min(tries, 10)))
                    tries += 1
                elif is_newest:
                    return False
                reading, is_newest = self._read(), True
            return True

    def start_again(self, tables: dict[str, TableState]) -> None:
        """In the place of one that is lost, broken or out of date."""
        self._try_out()
        self._cache.forget_visits()
        self._reading = None
        if not self._swap(Manifest(tables=tables, is_remade=True), self.bucket.read_tagged(_KEY)):
            raise Overtaken

    def _swap(self, draft: Manifest, old: Tagged | None) -> bool:
        draft.format = FORMAT_VERSION  # an older judgeflow would not erase from the tables that it does not know
        draft.sequence, draft.latest = draft.sequence + 1, clock.now()
        others = [entry for entry in draft.writers.items() if entry[0] != self._writer]
        draft.writers = dict([*others[-_WRITERS_REMEMBERED:], (self._writer, self._writes)])
        asked_at = time.monotonic()
        if tagged := self.bucket.swap(_KEY, draft.model_dump_json().encode(), old):
            self._take(_Fetched(draft, tagged, asked_at))
        return tagged is not None

    def _read(self) -> _Fetched:
        before, visit, asked_at = self._reading, self._cache.last_visit(), time.monotonic()
        tagged = self.bucket.read_tagged(_KEY, before.tagged if before else None)
        if tagged is None and (visit or self.bucket.listing("tables")):
            # The listing may show the first commit of a store that was made just now.
            tagged = self.bucket.read_tagged(_KEY)
            if tagged is None:
                raise self._damage("its manifest is missing", visit)
        manifest = before.manifest if before and tagged is before.tagged else self._parsed(tagged)
        if visit and visit.store_id != manifest.store_id and not manifest.is_remade:
            raise JudgeflowError(
                f"{self._location} now holds another store than the one that this machine has read there. Check the "
                f"endpoint, or that the folder is mounted. If it was replaced on purpose, delete {self._cache.folder}."
            )
        if visit and visit.store_id == manifest.store_id and visit.sequence > manifest.sequence:
            raise self._damage("its manifest is older than one that this machine has read", visit)
        return self._take(_Fetched(manifest, tagged, asked_at))

    def _parsed(self, tagged: Tagged | None) -> Manifest:
        if tagged is None:
            return Manifest()
        try:
            check_format(self._location, json.loads(tagged.content)["format"])
            return Manifest.model_validate_json(tagged.content)
        except (ValueError, ValidationError, LookupError, TypeError):
            raise self._damage("its manifest cannot be read", None) from None

    def _take(self, reading: _Fetched) -> _Fetched:
        """Unless another thread has meanwhile taken a later one."""
        with self._taking:
            manifest, before = reading.manifest, self._reading
            if (
                before
                and before.manifest.store_id == manifest.store_id
                and before.manifest.sequence > manifest.sequence
            ):
                return before
            if manifest.latest and (not before or before.manifest is not manifest):
                clock.keep_after(manifest.latest)
                self._cache.visit(Visit(manifest.store_id, manifest.sequence, manifest.erasures), manifest.files)
            self._reading = reading
            return reading

    def _try_out(self) -> None:
        if self._is_tried_out:
            return
        began, servers, ended = datetime.now(UTC), self.bucket.try_out(), datetime.now(UTC)
        error = servers - min(max(servers, began), ended)
        clock.correct_by(error if abs(error) > _CLOCKS_AGREE_WITHIN else timedelta())
        self._is_tried_out = True

    def _damage(self, problem: str, visit: Visit | None) -> StoreDamaged:
        if visit:
            problem += f". If it was emptied or restored on purpose, delete {self._cache.folder}"
        return StoreDamaged(str(self._location), problem)

"""Copying a store to another place, checking the copy, and closing the old one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from judgeflow.errors import JudgeflowError, writing_to
from judgeflow.progress import progress
from judgeflow.sql import count
from judgeflow.store.doctor import require_whole
from judgeflow.store.folder import Move, StoreFolder
from judgeflow.store.log import NO_VERSION
from judgeflow.store.media import copy_recordings
from judgeflow.store.migrations import migrate
from judgeflow.store.parquet import checksum, from_files
from judgeflow.store.store import Store
from judgeflow.store.tables import TABLES, StoredTable

_BYTES_AT_ONCE = 256 * 2**20  # the most that a move which is cut short copies again


@dataclass(frozen=True)
class Copied:
    """`files_sent` leaves out those that an earlier try had copied."""

    rows: dict[str, int]
    files: int
    files_sent: int


def is_empty(store: Store) -> bool:
    return not store.exists or not any(store.folder.log(table).head().files for table in TABLES)


def is_in_use(store: Store, or_moving_to: Store | None = None) -> bool:
    if is_empty(store):
        return False
    is_moving = or_moving_to is not None and or_moving_to.folder.move().arriving_from == str(store.location)
    return is_moving or store.folder.move() == Move()


def move_store(source: Store, target: Store) -> Copied:
    """Others may work during most of the copy. Their writes are refused from the moment that the last part begins."""
    old, new = source.folder, target.folder
    old.is_being_moved = new.is_being_moved = True
    here, there = str(old.location), str(new.location)
    if here == there:
        new.is_being_moved = False
        new.check_writable(new.move())
        return _described(new, 0)
    if old.move().to == there and new.move() == Move() and not is_empty(target):
        old.set_move(Move(to=there, is_finished=True))
        return _described(new, 0)  # only judgeflow.yaml was left to change
    _check_movable(source, target)
    source.deliver_waiting()
    migrate(old)
    require_whole(old)
    with writing_to(there):
        new.set_move(Move(arriving_from=here))
        migrate(new)
        sent = _copy(old, new)
        _verify(old, new)
        with old.locks.alone():
            old.set_move(Move(to=there))
            if late := _copy(old, new):
                _verify(old, new)
            for table in TABLES:
                if new.log(table).head().version != NO_VERSION:
                    new.log(table).delete_unused(hours_kept=0)  # of a copy that was here before
            new.follow_on_from(old)
            new.set_move(Move())
            old.set_move(Move(to=there, is_finished=True))
    return _described(new, sent + late)


def reopen(store: Store) -> None:
    store.folder.is_being_moved = True
    if store.folder.move().arriving_from or is_empty(store):
        raise JudgeflowError(f"The copy in {store.location} is not whole, so it cannot be opened again.")
    store.folder.set_move(Move())


def _check_movable(source: Store, target: Store) -> None:
    old, new, here, there = source.folder.move(), target.folder.move(), str(source.location), str(target.location)
    if old.arriving_from or old.to not in (None, there):
        source.folder.is_being_moved = False
        source.folder.check_writable(old)
    if is_empty(source):
        raise JudgeflowError(f"The store in {here} is empty. Just name the new one as `store` in judgeflow.yaml.")
    was_left = new.to == here or (new.is_finished and not target.location.is_shared)
    if new.arriving_from != here and not was_left and not is_empty(target):
        raise JudgeflowError(
            f"{there} already holds another store, and two cannot be merged. Choose an empty place or, to join that "
            "one, name it as `store` in judgeflow.yaml and import your labels."
        )


def _copy(old: StoreFolder, new: StoreFolder) -> int:
    old.refresh()
    wanted = {table: old.log(table).head().files for table in reversed(TABLES)}
    missing = {
        table: {name: size for name, size in files.items() if name not in new.log(table).head().files}
        for table, files in wanted.items()
    }
    total = sum(map(len, missing.values()))
    with progress("Copying the store", total) as advance:
        for table in TABLES:
            log = new.log(table)
            if unwanted := log.head().files.keys() - wanted[table].keys():
                log.adopt([], removed=unwanted)
            for names in _in_batches(missing[table]):
                log.adopt(old.log(table).paths(names))
                advance(len(names))
    if key := copy_recordings(old, new):
        raise _bad_copy(key, new)
    return total


def _in_batches(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    batch: list[str] = []
    for name in sizes:
        batch.append(name)
        if sum(sizes[one] for one in batch) >= _BYTES_AT_ONCE:
            yield batch
            batch = []
    if batch:
        yield batch


def _verify(old: StoreFolder, new: StoreFolder) -> None:
    """Every file is read back from its new place. One that differs is dropped, so that the next try sends it again."""
    with progress("Checking the copy", len(TABLES)) as advance:
        for table in TABLES:
            if differing := _differing(old, new, table):
                new.log(table).adopt([], removed=differing)
                raise _bad_copy(differing[0], new)
            advance(1)


def _bad_copy(name: str, new: StoreFolder) -> JudgeflowError:
    return JudgeflowError(f"The copy of {name} in {new.location} differs from the original. Run the command again.")


def _differing(old: StoreFolder, new: StoreFolder, table: StoredTable) -> list[str]:
    log = new.log(table)
    names = sorted(log.head().files)
    if log.problems(thorough=True):
        return names
    pairs: Iterator[tuple[Path, Path]] = zip(old.log(table).paths(names), log.paths(names), strict=True)
    return [copy.name for original, copy in pairs if checksum(original) != checksum(copy)]


def _described(folder: StoreFolder, sent: int) -> Copied:
    files = {table: paths for table in TABLES if (paths := folder.files(table))}
    with folder.connection() as connection:
        rows = {table.name: count(connection, from_files(table, paths)) for table, paths in files.items()}
    return Copied(rows, sum(map(len, files.values())), sent)

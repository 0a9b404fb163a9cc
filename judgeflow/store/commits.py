"""Getting drafts into a table, rightly, whoever else is writing and whether or not they share locks.

A commit is checked against one version of the table and lands only on that version. If another came first, it is
checked again.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

import duckdb

from judgeflow.errors import CannotWrite, Overtaken
from judgeflow.store.folder import StoreFolder
from judgeflow.store.log import NO_VERSION, Head
from judgeflow.store.parquet import draft_query, from_files, is_whole
from judgeflow.store.redaction import Privacy
from judgeflow.store.scrubbing import all_forgotten, holds_users_text, scrubbed
from judgeflow.store.tables import FORGOTTEN, StoredTable

_SMALL_FILE_BYTES = 8 * 2**20
_MERGED_AT_ONCE_BYTES = 64 * 2**20
_MOST_SMALL_FILES = 50  # every query opens each of them

# Given the drafts and the size of each file that their writer had not seen, the drafts to commit.
Reconcile = Callable[[list[Path], dict[str, int]], list[Path]]


def append(
    folder: StoreFolder,
    table: StoredTable,
    drafts: list[Path],
    seen: Collection[str],
    reconcile: Reconcile,
    privacy: Privacy,
) -> None:
    """Commit all of the drafts, or none. `seen` are files that are known to hold none of their keys."""
    log, forgotten, checked = folder.log(table), Head(), set(seen)
    with log.committing():
        while drafts:
            head = log.head()
            if head.version == NO_VERSION:
                log.create()
                continue
            # After the head: an erasure that begins later commits to this table, and so sends us round again.
            if holds_users_text(table) and (latest := folder.log(FORGOTTEN).head()).files != forgotten.files:
                forgotten = latest
                gone = all_forgotten(folder, privacy, folder.log(FORGOTTEN).paths(latest.files))
                drafts = [scrubbed(table, draft, gone, draft.parent) or draft for draft in drafts]
            if unseen := {name: size for name, size in head.files.items() if name not in checked}:
                try:
                    reconciled = reconcile(drafts, unseen)
                except duckdb.IOException:
                    if log.head().version == head.version:
                        raise
                    continue  # an erasure rewrote one of them
                if reconciled is drafts:
                    checked.update(unseen)  # so that a second try is quick
                drafts = reconciled
            if drafts and log.commit(head, drafts):
                break
    if len(_small_files(log.head())) >= _MOST_SMALL_FILES:
        # The rows are safe, so a merge that fails can wait for the next.
        with suppress(CannotWrite, Overtaken, duckdb.IOException):
            merge_small_files(folder, table)


def replace_files(folder: StoreFolder, table: StoredTable, old: Collection[str], drafts: Sequence[Path]) -> bool:
    """False if someone else has replaced one of the old files. With no files at all, it is an empty commit."""
    log = folder.log(table)
    with log.committing():
        while set(old) <= (head := log.head()).files.keys():
            if log.commit(head, drafts, old):
                return True
    return False


def merge_small_files(folder: StoreFolder, table: StoredTable) -> None:
    groups: list[dict[str, int]] = [{}]
    for name, size in _small_files(folder.log(table).head()).items():
        if sum(groups[-1].values()) + size > _MERGED_AT_ONCE_BYTES:
            groups.append({})
        groups[-1][name] = size
    for group in groups:
        if len(group) > 1:
            rewrite_files(folder, table, group)


def rewrite_files(folder: StoreFolder, table: StoredTable, names: Collection[str]) -> None:
    paths = folder.log(table).paths(names)
    # Rewriting a file that has rotted would give its wrong bytes a good checksum.
    if all(map(is_whole, paths)):
        with folder.scratch() as scratch, folder.connection() as connection:
            drafts = draft_query(table, connection, f"FROM {from_files(table, paths)}", scratch)
            replace_files(folder, table, names, drafts)


def _small_files(head: Head) -> dict[str, int]:
    return {name: size for name, size in head.files.items() if size < _SMALL_FILE_BYTES}

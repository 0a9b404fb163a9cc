"""Keeping the tables quick to read, and deleting the files that nothing uses."""

from judgeflow.errors import writing_to
from judgeflow.progress import progress
from judgeflow.store.commits import merge_small_files, replace_files
from judgeflow.store.folder import StoreFolder
from judgeflow.store.log import NO_VERSION
from judgeflow.store.tables import TABLES, StoredTable

HOURS_KEPT_FOR_READERS = 24


def count_files(folder: StoreFolder) -> int:
    return sum(len(folder.files(table)) for table in TABLES)


def tidy(folder: StoreFolder) -> int:
    """Returns how many files it deleted. The store must have been found whole."""
    tables = [table for table in TABLES if folder.log(table).head().version != NO_VERSION]
    with progress("Tidying the store", len(tables)) as advance, writing_to(folder.path):
        deleted = folder.locks.clear_abandoned()
        for table in tables:
            merge_small_files(folder, table)
            deleted += delete_unused(folder, table, HOURS_KEPT_FOR_READERS)
            with folder.locks.committing(table):
                folder.log(table).shorten()
            advance(1)
    return deleted


def delete_unused(folder: StoreFolder, table: StoredTable, hours_kept: int) -> int:
    """By what is in the folder, since the log forgets files that left it long ago and never knew of a crashed write."""
    log = folder.log(table)

    def wanted() -> set[str]:
        present = set(log.head().files)  # first, so that a file which leaves meanwhile is in one set or the other
        return present | log.retired_within(hours_kept) if hours_kept else present

    unused = log.on_disk() - wanted()
    if unused:
        replace_files(folder, table, (), ())  # none of them can be committed after this: see `TableLog.commit`
        unused -= wanted()
    for path in log.paths(unused):
        path.unlink(missing_ok=True)
    return len(unused)

"""Keeping the tables quick to read, and deleting the files that nothing uses."""

from judgeflow.errors import writing_to
from judgeflow.progress import progress
from judgeflow.store.commits import merge_small_files, rewrite_files
from judgeflow.store.folder import HOURS_KEPT_FOR_READERS, StoreFolder
from judgeflow.store.handover import clear_handovers
from judgeflow.store.log import NO_VERSION
from judgeflow.store.summaries import is_summarised, summary_in
from judgeflow.store.tables import TABLES, StoredTable


def count_files(folder: StoreFolder) -> int:
    return sum(len(folder.log(table).head().files) for table in TABLES)


def tidy(folder: StoreFolder) -> int:
    """Returns how many files it deleted. The store must have been found whole."""
    tables = [table for table in TABLES if folder.log(table).head().version != NO_VERSION]
    with progress("Tidying the store", len(tables)) as advance, writing_to(folder.path):
        deleted = folder.locks.clear_abandoned()
        clear_handovers(folder, even_if_kept=False)
        for table in tables:
            log = folder.log(table)
            merge_small_files(folder, table)
            _summarise_old_files(folder, table)
            deleted += log.delete_unused(HOURS_KEPT_FOR_READERS)
            with log.committing():
                log.shorten()
            advance(1)
    return deleted


def _summarise_old_files(folder: StoreFolder, table: StoredTable) -> None:
    """Until then, every run must read them."""
    for name in folder.log(table).head().files if is_summarised(table) else ():
        if summary_in(name) is None:
            rewrite_files(folder, table, [name])

"""Bringing an older store to the present format.

Each step changes a table in one commit or not at all, and does nothing where its work is done. The format's number is
written last, so after a kill the next command goes through the same steps again.
"""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from judgeflow.errors import counted, writing_to
from judgeflow.progress import progress, warn
from judgeflow.sql import count
from judgeflow.store.commits import replace_files
from judgeflow.store.delta_log import DeltaLog
from judgeflow.store.folder import FORMAT_VERSION, StoreFolder
from judgeflow.store.keys import has_repeats, without_repeats
from judgeflow.store.log import NO_VERSION
from judgeflow.store.own_folder import OwnFolder
from judgeflow.store.parquet import draft_query, from_files, is_whole
from judgeflow.store.tables import RESETS, TABLES, StoredTable

_HOURS_THE_LOG_REMEMBERS = 24 * 365 * 100


def migrate(folder: StoreFolder) -> None:
    # A shared store has no Delta logs to change, and its next write gives it the new number.
    if not isinstance(folder, OwnFolder) or folder.format() in (None, FORMAT_VERSION):
        return
    with folder.locks.migrating(), writing_to(folder.path):
        while (found := folder.format() or FORMAT_VERSION) < FORMAT_VERSION:
            # Also finds damage before anything is changed, and that the disk can be written to.
            tables = [table for table in TABLES if folder.log(table).head().version != NO_VERSION]
            with folder.scratch(), progress("Upgrading the store", len(tables)) as advance:
                for table in tables:
                    for step in MIGRATIONS[found + 1]:
                        step(folder, table)
                    advance(1)
            folder.set_format(found + 1)


def unlisted_rows(folder: StoreFolder, table: StoredTable) -> dict[Path, int]:
    """For each file that a table with no head does not list, how many of its rows the table lacks."""
    log = folder.log(table)
    if not isinstance(log, DeltaLog) or log.has_head or log.head().version == NO_VERSION:
        return {}
    unlisted = log.on_disk() - log.head().files.keys() - log.retired_within(_HOURS_THE_LOG_REMEMBERS)
    stored, found = f"SELECT {table.key_sql} FROM {from_files(table, folder.files(table))}", {}
    for path in filter(is_whole, log.paths(unlisted)):
        with folder.connection() as connection:
            keys = f"SELECT {table.key_sql} FROM {from_files(table, [path])}"
            if lacking := count(connection, f"({keys} EXCEPT {stored})"):
                found[path] = lacking
    return found


def _set_aside_unlisted_rows(folder: OwnFolder, table: StoredTable) -> None:
    """With no head, a crashed write looks the same as a log that lost its end. So such a file is never deleted."""
    for path, lacking in unlisted_rows(folder, table).items():
        kept = folder.set_aside / table.name / path.name
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, kept)
        warn(
            f"a file of {table.name} has {counted(lacking, 'row')} that the log never recorded or has lost. "
            f"It does not count, and is kept as {kept}."
        )


def _add_columns(folder: OwnFolder, table: StoredTable) -> None:
    folder.log(table).add_missing_columns()


def _remove_repeats(folder: OwnFolder, table: StoredTable) -> None:
    """Format 1 kept a row twice if two writers did not share locks."""
    if table.name not in ("traces", "forgotten", "rules", "splits", "graders", "verdicts"):
        return  # two rows of the others are two events
    files = folder.files(table)
    source, resets = from_files(table, files), from_files(RESETS, folder.files(RESETS))
    with folder.scratch() as scratch, folder.connection() as connection:
        if has_repeats(connection, table, source):
            drafts = draft_query(table, connection, without_repeats(table, source, resets), scratch)
            replace_files(folder, table, [path.name for path in files], drafts)


def _write_head(folder: OwnFolder, table: StoredTable) -> None:
    replace_files(folder, table, (), ())


# The steps that lead to each format, in order. A new column needs a new format, with `_add_columns`.
MIGRATIONS: dict[int, Sequence[Callable[[OwnFolder, StoredTable], None]]] = {
    2: (_set_aside_unlisted_rows, _add_columns, _remove_repeats, _write_head),
    3: (_add_columns, _write_head),
    4: (_add_columns, _write_head),
    5: (),  # a new table, and the mark of a move, which an older judgeflow would not heed
    6: (_add_columns, _write_head),
    7: (_add_columns, _write_head),
    8: (),  # a new table, and inboxes, which an older judgeflow would not erase from
    9: (),  # recordings, which an older judgeflow would neither erase nor move
}

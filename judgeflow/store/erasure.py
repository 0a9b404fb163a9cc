"""Removing traces, and all text about them, from every file of the store. Outcomes and costs stay.

The ids are stored first, and from then on those traces do not count and no commit adds text about them. The rest
can be cut short at any point: the next `forget` or `maintain` finishes it.
"""

from collections.abc import Collection
from datetime import datetime

from judgeflow.errors import JudgeflowError, shorten, writing_to
from judgeflow.progress import progress
from judgeflow.schemas.results import Forgotten, Maintained
from judgeflow.schemas.rows import ErasedRow, ForgottenRow
from judgeflow.sql import AMONG_IDS, ids_table
from judgeflow.store.commits import replace_files
from judgeflow.store.doctor import require_whole
from judgeflow.store.folder import StoreFolder
from judgeflow.store.handover import clear_handovers
from judgeflow.store.inbox import erase_from_inboxes, waiting_among
from judgeflow.store.log import NO_VERSION
from judgeflow.store.media import delete_unnamed_recordings
from judgeflow.store.parquet import is_whole
from judgeflow.store.scope import Scope
from judgeflow.store.scrubbing import Forgetting, declared_categories, holds_users_text, scrubbed
from judgeflow.store.store import Store
from judgeflow.store.summaries import is_summarised
from judgeflow.store.tables import TABLES, StoredTable
from judgeflow.store.traces import GIVEN_ID
from judgeflow.store.upkeep import count_files, tidy

_EXPIRED = """
    SELECT trace_id FROM traces WHERE coalesce("time", ingested_at) < $limit AND trace_id NOT IN (
        SELECT trace_id FROM stored.labels UNION SELECT trace_id FROM notes WHERE note NOT NULL
        UNION SELECT trace_id FROM samples WHERE drawn_at >= $limit
    )
"""
# After a repair, text about a trace can outlive the trace's own row.
_UNKNOWN = """
    FROM given ANTI JOIN stored.traces USING (trace_id) ANTI JOIN stored.forgotten USING (trace_id)
    ANTI JOIN stored.labels USING (trace_id) ANTI JOIN stored.verdicts USING (trace_id)
"""
_UNFINISHED = "(SELECT trace_id FROM stored.forgotten EXCEPT SELECT trace_id FROM stored.erased)"


def forget(store: Store, trace_ids: Collection[str]) -> Forgotten:
    with store.snapshot() as snapshot:
        snapshot.register("given", ids_table(trace_ids))
        if unknown := sorted({*snapshot.column(_UNKNOWN)} - waiting_among(store.folder, trace_ids)):
            raise JudgeflowError(
                f"These are not stored traces: {shorten(', '.join(unknown), 300)}. Nothing was forgotten."
            )
        trace_ids = {*trace_ids, *snapshot.column(f"SELECT trace_id FROM traces WHERE {GIVEN_ID} IN (FROM given)")}
    with store.locks.alone():
        require_whole(store.folder)
        store.add([ForgottenRow(trace_id=trace_id, reason="forget") for trace_id in trace_ids])
        _finish(store, again=trace_ids)
    with store.snapshot() as snapshot:
        used = f"""
            SELECT DISTINCT calibration_id FROM calibration_items
            SEMI JOIN (FROM stored.calibrations WHERE split = 'test') USING (calibration_id)
            WHERE {AMONG_IDS} ORDER BY 1
        """
        return Forgotten(traces=len(set(trace_ids)), certificates=snapshot.column(used, ids=list(trace_ids)))


def maintain_store(store: Store, older_than: datetime | None) -> Maintained:
    """Apply retention, finish any erasure that was cut short, and tidy the files."""
    require_whole(store.folder)
    store.deliver_waiting()
    forgotten = _apply_retention(store, older_than)
    before, deleted = count_files(store.folder), tidy(store.folder)
    return Maintained(
        files_before=before, files_after=count_files(store.folder), files_deleted=deleted, forgotten=forgotten
    )


def _apply_retention(store: Store, older_than: datetime | None) -> int:
    """Traces that have a label or a note, or were lately drawn for labelling, stay."""
    if not _expired(store, older_than) and not _count_unfinished(store):
        return 0
    with store.locks.alone():
        expired = _expired(store, older_than)  # again, since the wait may have been for a label on one of them
        store.add([ForgottenRow(trace_id=trace_id, reason="retention") for trace_id in expired])
        _finish(store)
    return len(expired)


def _count_unfinished(store: Store) -> int:
    with store.snapshot() as snapshot:
        return snapshot.count(_UNFINISHED)


def _expired(store: Store, limit: datetime | None) -> list[str]:
    with store.snapshot() as snapshot:
        return snapshot.column(_EXPIRED, limit=limit) if limit else []


def _finish(store: Store, again: Collection[str] = ()) -> None:
    folder = store.folder
    with store.snapshot() as snapshot:
        trace_ids = {*snapshot.column(f"FROM {_UNFINISHED}"), *again}
        ids = ids_table(trace_ids)
        snapshot.register("gone", ids)
        systems = snapshot.column(
            """
            SELECT name FROM (
                SELECT unnest([system_1, system_2]) AS name, trace_id IN (FROM gone) AS is_gone FROM stored.traces
                WHERE coalesce(system_1, system_2) IS NOT NULL
            ) GROUP BY name HAVING bool_and(is_gone)
            """
        )
    gone = Forgetting(ids["trace_id"].combine_chunks(), declared_categories(folder, store.privacy), set(systems))
    # The traces go last, since a second try works out from them what else must go.
    tables = [table for table in reversed(TABLES) if holds_users_text(table)]
    with progress("Erasing", len(tables)) as advance, writing_to(folder.path):
        for table in tables:
            _scrub_table(folder, table, gone)
            _scrub_set_aside(folder, table, gone)
            advance(1)
        with store.snapshot() as snapshot:
            delete_unnamed_recordings(folder, snapshot.connection)
        folder.locks.clear_abandoned()
        clear_handovers(folder, even_if_kept=True)
        erase_from_inboxes(folder, trace_ids)
        folder.drop_copies(list(trace_ids))
    store.add([ErasedRow(trace_id=trace_id) for trace_id in trace_ids])


def _scrub_table(folder: StoreFolder, table: StoredTable, gone: Forgetting) -> None:
    log = folder.log(table)
    if log.head().version == NO_VERSION:
        return
    replace_files(folder, table, (), ())  # a writer that has not heard of the erasure must now look again
    clean: set[str] = set()
    while unread := (head := log.head()).files.keys() - clean:
        with folder.scratch() as scratch:
            paths = log.paths(_may_name(folder, table, {name: head.files[name] for name in unread}, gone))
            drafts = {path.name: draft for path in paths if (draft := scrubbed(table, path, gone, scratch))}
            if not drafts or replace_files(folder, table, drafts, list(drafts.values())):
                clean |= unread
    log.delete_unused(hours_kept=0)


def _may_name(folder: StoreFolder, table: StoredTable, sizes: dict[str, int], gone: Forgetting) -> list[str]:
    if not is_summarised(table):
        return list(sizes)
    with folder.connection() as connection:
        return Scope(trace_ids=ids_table(gone.trace_ids)).files(folder.log(table), sizes, connection)


def _scrub_set_aside(folder: StoreFolder, table: StoredTable, gone: Forgetting) -> None:
    for path in (folder.set_aside / table.name).glob("*.parquet*"):
        if not is_whole(path):
            path.unlink()  # there is no telling whose text is in it
            continue
        with folder.scratch() as scratch:
            if draft := scrubbed(table, path, gone, scratch):
                draft.replace(path)

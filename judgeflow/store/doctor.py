"""Checking every table's log and files, and rebuilding a damaged table from those that can still be read."""

import shutil
from pathlib import Path
from uuid import uuid4

from judgeflow.errors import StoreDamaged, writing_to
from judgeflow.progress import progress
from judgeflow.schemas.results import Checkup, TableHealth
from judgeflow.schemas.rows import RepairRow
from judgeflow.sql import count
from judgeflow.store.folder import StoreFolder
from judgeflow.store.keys import without_repeats
from judgeflow.store.log import BrokenLog, TableLog
from judgeflow.store.parquet import draft_query, from_files, is_whole
from judgeflow.store.redaction import Privacy
from judgeflow.store.scrubbing import Forgetting, declared_categories, holds_users_text, scrubbed, trace_ids_in
from judgeflow.store.store import Store
from judgeflow.store.tables import ERASED, FORGOTTEN, REPAIRS, RESETS, TABLES, TRACES, StoredTable
from judgeflow.store.writer import Writer


def check_up(store: Store) -> Checkup:
    """It changes nothing."""
    folder = store.folder
    try:
        found, format_problem = folder.format(), None
    except StoreDamaged as error:
        found, format_problem = None, error.problem
    tables = []
    with progress("Checking the store", len(TABLES)) as advance:
        for table in TABLES:
            tables.append(_health(folder, table))
            advance(1)
    is_damaged = format_problem or any(table.problems for table in tables)
    return Checkup(
        store=str(folder.path),
        status="damaged" if is_damaged else "ok",
        format=found,
        format_problem=format_problem,
        tables=tables,
    )


def require_whole(folder: StoreFolder) -> None:
    """Before anything is deleted: what looks unused in a damaged store may be the last copy."""
    folder.format()
    for table in TABLES:
        for problem in _problems(folder.log(table)):
            raise folder.log(table).damage(problem)


def repair(store: Store) -> Checkup:
    """Nothing is deleted. A broken log or file is moved to the set-aside folder."""
    folder = store.folder
    with folder.locks.alone(), writing_to(folder.path):
        before = check_up(store)
        if before.format_problem:
            folder.set_format(1)  # the migrations do nothing where their work is done
        broken = [table for table, health in zip(TABLES, before.tables, strict=True) if health.problems]
        for table in broken:
            if table is not REPAIRS:
                Writer(folder, store.privacy, REPAIRS).add([RepairRow(table=table.name)])
            _rebuild(folder, table, store.privacy)
    repaired = [*(["format"] if before.format_problem else []), *(table.name for table in broken)]
    return check_up(store).model_copy(update={"repaired": repaired})


def _problems(log: TableLog) -> list[str]:
    while True:
        try:
            head = log.logged(afresh=True)
        except BrokenLog as broken:
            return [str(broken)]
        lost = log.lost_files(head)
        rotten = [name for name in sorted(head.files.keys() - lost.keys()) if not is_whole(log.folder / name)]
        problems = [*lost.values(), *(f"{name} is not as it was written" for name in rotten)]
        if not problems or log.logged() == head:  # or else an erasure replaced them meanwhile
            return problems


def _health(folder: StoreFolder, table: StoredTable) -> TableHealth:
    log = folder.log(table)
    problems = _problems(log)
    with folder.connection() as connection:
        if problems:
            readable = _readable(log)
            rows = count(connection, f"({_salvage(folder, table, readable)})")
            return TableHealth(table=table.name, rows=rows, files=len(readable), problems=problems)
        files = folder.files(table)
        return TableHealth(table=table.name, rows=count(connection, from_files(table, files)), files=len(files))


def _readable(log: TableLog) -> list[Path]:
    """Files that were merged away count too: they may hold the rows of one that is lost."""
    return list(filter(is_whole, log.paths(log.on_disk())))


def _salvage(folder: StoreFolder, table: StoredTable, readable: list[Path]) -> str:
    def saved_of(other: StoredTable) -> str:
        return from_files(other, _readable(folder.log(other)))

    source = from_files(table, readable)
    if table is FORGOTTEN:  # or ingest would take those traces in again
        erased = f"SELECT trace_id, 'forget' AS reason, erased_at AS forgotten_at FROM {saved_of(ERASED)}"
        source = f"(FROM {source} UNION ALL BY NAME {erased})"
    if table is TRACES:  # see `first_revision`
        source = f"(SELECT * REPLACE (greatest(revision, 1) AS revision) FROM {source})"
    return without_repeats(table, source, saved_of(RESETS))


def _rebuild(folder: StoreFolder, table: StoredTable, privacy: Privacy) -> None:
    log, kept = folder.log(table), folder.set_aside / table.name
    readable = _readable(log)
    kept.mkdir(parents=True, exist_ok=True)
    with folder.scratch() as scratch, folder.connection() as connection:
        drafts = draft_query(table, connection, _salvage(folder, table, readable), scratch)
        if holds_users_text(table):  # an erasure that was cut short leaves older copies
            gone = Forgetting(trace_ids_in(folder.files(FORGOTTEN)), declared_categories(folder, privacy))
            drafts = [scrubbed(table, draft, gone, scratch) or draft for draft in drafts]
        log.discard(to=kept / f"log-{uuid4().hex[:8]}")
        for path in set(log.paths(log.on_disk())) - set(readable):
            shutil.move(path, kept / path.name)
        log.commit(log.create(), drafts)

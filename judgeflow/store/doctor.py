"""Checking every table's log and files, and rebuilding a damaged table from those that can still be read."""

from judgeflow.errors import StoreDamaged, counted, writing_to
from judgeflow.progress import progress
from judgeflow.schemas.results import Checkup, TableHealth
from judgeflow.schemas.rows import RepairRow
from judgeflow.sql import count
from judgeflow.store.commits import replace_files
from judgeflow.store.folder import FORMAT_VERSION, StoreFolder
from judgeflow.store.log import NO_VERSION
from judgeflow.store.media import traces_with_lost_recordings
from judgeflow.store.migrations import unlisted_rows
from judgeflow.store.parquet import draft_query, draft_rows, from_files
from judgeflow.store.redaction import Privacy
from judgeflow.store.salvage import salvage
from judgeflow.store.scrubbing import all_forgotten, holds_users_text, scrubbed
from judgeflow.store.store import Store
from judgeflow.store.tables import FORGOTTEN, REPAIRS, TABLES, StoredTable


def check_up(store: Store) -> Checkup:
    """It changes nothing."""
    folder = store.folder
    try:
        found, format_problem = folder.format(), None
    except StoreDamaged as error:
        found, format_problem = None, error.problem
        if folder.location.is_shared:  # without its manifest, no table can be judged
            where = str(folder.location)
            return Checkup(store=where, status="damaged", format=None, format_problem=format_problem, tables=[])
    if not format_problem:
        folder.check_readable()
    tables = []
    with progress("Checking the store", len(TABLES)) as advance:
        for table in TABLES:
            tables.append(_health(folder, table, is_old=found == 1))
            advance(1)
    is_damaged, lost = bool(format_problem or any(table.problems for table in tables)), []
    if not is_damaged and found == FORMAT_VERSION:  # a snapshot would upgrade an older one
        with store.snapshot() as snapshot:
            lost = traces_with_lost_recordings(folder, snapshot.connection)
    return Checkup(
        store=str(folder.location),
        status="damaged" if is_damaged or lost else "ok",
        traces_with_lost_recordings=lost,
        format=found,
        format_problem=format_problem,
        tables=tables,
    )


def require_whole(folder: StoreFolder) -> None:
    """Before anything is deleted: what looks unused in a damaged store may be the last copy."""
    folder.format()
    for table in TABLES:
        if problems := folder.log(table).problems():
            raise folder.log(table).damage(problems[0])


def repair(store: Store) -> Checkup:
    """Nothing is deleted. A broken log or file is moved to the set-aside folder."""
    folder = store.folder
    with writing_to(folder.path):
        is_format_mended = _mend_format(folder)
    with folder.locks.alone(), writing_to(folder.path):
        before = check_up(store)
        broken = [table for table, health in zip(TABLES, before.tables, strict=True) if health.problems]
        for table in sorted(broken, key=holds_users_text):  # the others say what must be left out of these
            if table is not REPAIRS:
                _record_repair(folder, table)
            _rebuild(folder, table, store.privacy)
    repaired = [*(["format"] if is_format_mended else []), *(table.name for table in broken)]
    return check_up(store).model_copy(update={"repaired": repaired})


def _mend_format(folder: StoreFolder) -> bool:
    try:
        folder.format()
    except StoreDamaged:
        folder.mend_format()
        return True
    return False


def _health(folder: StoreFolder, table: StoredTable, *, is_old: bool) -> TableHealth:
    log = folder.log(table)
    problems = log.problems(thorough=True)
    if is_old and not problems:
        unlisted = unlisted_rows(folder, table).items()
        problems = [f"{path.name} has {counted(rows, 'row')} that the log does not list" for path, rows in unlisted]
    with folder.connection() as connection:
        if problems:
            readable = log.readable_files()
            rows = count(connection, f"({salvage(folder, table)})")
            return TableHealth(table=table.name, rows=rows, files=len(readable), problems=problems)
        files = folder.files(table)
        return TableHealth(table=table.name, rows=count(connection, from_files(table, files)), files=len(files))


def _record_repair(folder: StoreFolder, table: StoredTable) -> None:
    """Not through a `Writer`, which would first upgrade a store that is still damaged."""
    log = folder.log(REPAIRS)
    with folder.scratch() as scratch:
        if log.head().version == NO_VERSION:
            log.create()
        replace_files(folder, REPAIRS, (), draft_rows(REPAIRS, [RepairRow(table=table.name)], scratch))


def _rebuild(folder: StoreFolder, table: StoredTable, privacy: Privacy) -> None:
    log, kept = folder.log(table), folder.set_aside / table.name
    kept.mkdir(parents=True, exist_ok=True)
    with folder.scratch() as scratch, folder.connection() as connection:
        drafts = draft_query(table, connection, salvage(folder, table), scratch)
        if holds_users_text(table):  # an erasure that was cut short leaves older copies
            gone = all_forgotten(folder, privacy, folder.files(FORGOTTEN))
            drafts = [scrubbed(table, draft, gone, scratch) or draft for draft in drafts]
        log.start_again(drafts, kept)

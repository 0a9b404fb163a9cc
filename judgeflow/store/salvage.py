"""What can be saved of a damaged table, from its own files and from what other tables say of it."""

from judgeflow.schemas.rows import CalibrationRow, LabelRow, SplitRow
from judgeflow.store.folder import StoreFolder
from judgeflow.store.keys import without_repeats
from judgeflow.store.parquet import from_files
from judgeflow.store.tables import ERASED, FORGOTTEN, RESETS, TRACES, StoredTable, table_of


def salvage(folder: StoreFolder, table: StoredTable) -> str:
    """A query for the rows."""

    def saved(of: StoredTable) -> str:
        return from_files(of, folder.log(of).readable_files())

    source = saved(table)
    if table is FORGOTTEN:  # or ingest would take those traces in again
        erased = f"SELECT trace_id, 'forget' AS reason, erased_at AS forgotten_at FROM {saved(ERASED)}"
        source = f"(FROM {source} UNION ALL BY NAME {erased})"
    elif table is TRACES:  # see `first_revision`
        source = f"(SELECT * REPLACE (greatest(revision, 1) AS revision) FROM {source})"
    elif table.row_type is SplitRow:
        source = _with_lost_splits(source, saved(table_of(LabelRow)), saved(table_of(CalibrationRow)))
    return without_repeats(table, source, saved(RESETS))


def _with_lost_splits(splits: str, labels: str, calibrations: str) -> str:
    """Drawn again, a trace that a judge was tuned on could land in test.

    So it keeps the split that it was measured in. One that had a split and was never measured goes to train.
    """
    return f"""(
        FROM {splits} UNION ALL BY NAME
        SELECT trace_id, coalesce(measured.split, 'train') AS split, labelled_at AS assigned_at,
            row_number() OVER (ORDER BY trace_id) AS position
        FROM (SELECT trace_id, min(stored_at) AS labelled_at FROM {labels} GROUP BY trace_id)
        ANTI JOIN {splits} USING (trace_id)
        LEFT JOIN (
            SELECT DISTINCT item.trace_id, item.split FROM (SELECT unnest(used) AS item FROM {calibrations})
        ) measured USING (trace_id)
        WHERE labelled_at < (SELECT max(created_at) FROM {calibrations})
    )"""

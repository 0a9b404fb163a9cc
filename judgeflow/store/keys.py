"""One row for each key. Keeping that true when writing costs far less than removing repeats in every query."""

from collections.abc import Iterable

from judgeflow.sql import Connection, count
from judgeflow.store.tables import TRACES, VERDICTS, StoredTable

_WHOSE = "grader, version, trace_id, content_hash"
_SAME_WRITE = f"{_WHOSE}, run_id, graded_at"


def has_repeats(connection: Connection, table: StoredTable, source: str) -> bool:
    return bool(count(connection, f"(SELECT 1 FROM {source} GROUP BY {table.key_sql} HAVING count(*) > 1 LIMIT 1)"))


def share_a_key(connection: Connection, table: StoredTable, ours: str, theirs: str) -> bool:
    return bool(count(connection, f"(FROM {ours} o SEMI JOIN {theirs} t ON {_same(table.key)} LIMIT 1)"))


def less_what_is_stored(table: StoredTable, ours: str, theirs: str, resets: str) -> str:
    """A query for those of our rows that are still to be stored."""
    if table is not VERDICTS:
        return f"FROM {ours} o ANTI JOIN {theirs} t ON {_same(table.key)}"
    # The first verdict stands, unless it is an error and ours is not. One that was paid for is kept for its cost.
    return f"""
        SELECT * EXCLUDE (their_attempt, is_late, mends)
            REPLACE (if(mends, their_attempt + 1, attempt) AS attempt,
                if(is_late AND NOT mends, true, surplus) AS surplus)
        FROM (
            SELECT o.*, their_attempt, coalesce(their_attempt >= o.attempt, false) AS is_late,
                is_late AND their_status = 'error' AND o.status <> 'error' AND o.surplus IS NOT TRUE AS mends
            FROM (FROM {ours} o ANTI JOIN {theirs} t ON {_same(_SAME_WRITE.split(", "))}) o
            LEFT JOIN (
                SELECT {_WHOSE}, max(attempt) AS their_attempt, arg_max(status, attempt) AS their_status
                FROM {theirs} v ANTI JOIN {resets} r ON r.version = v.version AND v.graded_at <= r."until"
                WHERE surplus IS NOT TRUE GROUP BY ALL
            ) USING ({_WHOSE})
        )
        WHERE NOT is_late OR mends OR calls IS NOT NULL
    """


def without_repeats(table: StoredTable, source: str, resets: str) -> str:
    """A query for the rows that would have been stored had each writer seen the others."""
    if table is VERDICTS:
        # Attempts count from 0 again after a reset, so a key can rightly come twice.
        era = f"""(SELECT count(*) FROM {resets} r WHERE r.version = v.version AND r."until" < v.graded_at)"""
        return f"""
            SELECT * EXCLUDE (place) REPLACE (if(place > 1, true, surplus) AS surplus) FROM (
                SELECT *, row_number() OVER (
                    PARTITION BY {table.key_sql}, {era} ORDER BY surplus IS TRUE, status = 'error', graded_at
                ) AS place
                FROM (SELECT DISTINCT ON ({_SAME_WRITE}, attempt) * FROM {source} ORDER BY surplus IS NOT TRUE) v
            ) WHERE place = 1 OR calls IS NOT NULL
        """
    if table is TRACES:
        # Two contents under one revision are both kept, the later as a replacement of the earlier.
        distinct = f"SELECT DISTINCT ON ({table.key_sql}, content_hash) * FROM {source} ORDER BY ingested_at"
        return f"""
            SELECT * EXCLUDE (place)
                REPLACE (place + max(revision - place) OVER (PARTITION BY trace_id ORDER BY place) AS revision)
            FROM (
                SELECT *, row_number() OVER (PARTITION BY trace_id ORDER BY revision, ingested_at) AS place
                FROM ({distinct})
            )
        """

    return f'SELECT DISTINCT ON ({table.key_sql}) * FROM {source} ORDER BY "{table.stored_at}"'


def _same(columns: Iterable[str]) -> str:
    return " AND ".join(f'o."{name}" IS NOT DISTINCT FROM t."{name}"' for name in columns)

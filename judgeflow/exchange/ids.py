"""The ids of staged rows, where the file does not give them as the store knows them."""

from judgeflow.digest import digest
from judgeflow.schemas.rows import TraceRow
from judgeflow.sql import ids_table, literal
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import EVALUATOR, among, second_id

_KNOWN = "SELECT trace_id FROM traces UNION ALL SELECT trace_id FROM forgotten"
_FLOATS = f"(SELECT DISTINCT trace_id FROM ({_KNOWN}) WHERE trace_id LIKE '%.0')"


def with_stored_ids(snapshot: Snapshot, query: str) -> str:
    """The float 1.0 is the id 1, unless the store knows it as 1.0 already."""
    if not snapshot.has(TraceRow):
        return query
    with snapshot.narrowed(Scope(trace_ids=ids_table([]), with_irregular=True, versions=())):
        floats = snapshot.arrow(f"FROM {_FLOATS}")
    if not len(floats):
        return query
    snapshot.register("float_ids", floats)
    return f"""
        SELECT q.* REPLACE (coalesce(known.trace_id, q.trace_id) AS trace_id)
        FROM ({query}) q LEFT JOIN float_ids known ON known.trace_id = q.id_as_given
    """


def beside_recorded(snapshot: Snapshot, staged: str, source: str) -> str:
    """A FROM clause in which a trace takes a second id if an evaluator has recorded its own view of that run."""
    with among(snapshot, staged):
        query = f"SELECT trace_id FROM traces SEMI JOIN {staged} USING (trace_id) WHERE source = {literal(EVALUATOR)}"
        snapshot.register("recorded_ids", snapshot.arrow(query))
    renamed = f"if(r.trace_id IS NULL, s.trace_id, s.trace_id || {literal(second_id('', digest(source)))})"
    return f"(SELECT s.* REPLACE ({renamed} AS trace_id) FROM {staged} s LEFT JOIN recorded_ids r USING (trace_id))"


def with_derived_ids(query: str, dataset: str, *, by_annotation: bool) -> str:
    """From all of the row, with a number for each repeat, since identical runs are still separate trials.

    Where there is a row for each annotation, those of one run take one id: a known one if any gives it, or the first.
    A row whose own id is known keeps it, since the first release made a trace of each.
    """
    based = f"""SELECT *, md5(concat(content_hash, "time", "group", {literal(dataset)}))[:16] AS base FROM ({query})"""
    if by_annotation:
        based = f"""
            SELECT * EXCLUDE (is_new) REPLACE (
                CASE WHEN is_new
                    THEN arg_min(base, (is_new, row)) OVER (PARTITION BY part, coalesce(run_hash, base), "group")
                    ELSE base
                END AS base
            ) FROM (SELECT *, base NOT IN ({_KNOWN}) AS is_new FROM ({based}))
        """
    repeat = "nullif(row_number() OVER (PARTITION BY part, base, annotator ORDER BY row), 1)"
    return f"SELECT * EXCLUDE (base) REPLACE (concat(base, '-' || {repeat}) AS trace_id) FROM ({based})"

"""Reading whole traces, which have more columns than the `traces` view."""

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from functools import cache

from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import ForgottenRow, RepairRow
from judgeflow.sql import AMONG_IDS, ids_table, stream
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.tables import TRACES
from judgeflow.traces.rows import TRACE_COLUMNS, as_trace

# A FROM clause with each present trace, in the columns of `TraceRow`.
WHOLE_TRACES = "resolved.traces"
# The same, with `arrived_at`: when its content was first ingested. A replacement of metadata does not move that.
ARRIVED_TRACES = """(
    SELECT t.*, coalesce(earliest.ingested_at, t.ingested_at) AS arrived_at FROM resolved.traces t LEFT JOIN (
        SELECT trace_id, content_hash, min(ingested_at) AS ingested_at
        FROM stored.traces SEMI JOIN resolved.replacements USING (trace_id) GROUP BY ALL
    ) earliest USING (trace_id, content_hash)
)"""
# Over either: two traces with the same value read the same, whatever their ids and metadata.
RUN_HASH = """md5(json_array(
    input, output, state, list_sort([output_1, output_2]), attachments, files,
    [[s.role, s.content, s.tool_name, s.tool_arguments] FOR s IN steps]
))"""

# Over either: the id that a trace came with, before any `second_id`.
GIVEN_ID = "regexp_replace(trace_id, '~[0-9a-f]{8}$', '')"
EVALUATOR = "evaluator"  # the source of the traces that one records


def second_id(trace_id: str, hexadecimal: str) -> str:
    """For a live trace whose own id is taken by other content, which it must not replace."""
    return f"{trace_id}~{hexadecimal[:8]}"


def first_revision(snapshot: Snapshot) -> int:
    """The views take every label and verdict of a trace at revision 0 to be about its content.

    After a repair some may be about content that was lost, so no trace has that revision.
    """
    return 1 if snapshot.read(RepairRow, table=TRACES.name) else 0


def among(snapshot: Snapshot, *tables: str) -> AbstractContextManager[None]:
    """For a query about no traces but those in these tables."""
    query = " UNION ALL ".join(f"SELECT trace_id FROM {table}" for table in tables)
    return snapshot.narrowed(Scope(trace_ids=cache(lambda: snapshot.arrow(query))))


def read_traces(snapshot: Snapshot, trace_ids: Collection[str]) -> dict[str, Trace]:
    return {trace.trace_id: trace for trace in stream_traces(snapshot, trace_ids)}


def stream_traces(snapshot: Snapshot, trace_ids: Collection[str]) -> Iterator[Trace]:
    """In the order of their ids. The snapshot can run nothing else until they are all read."""
    query = f"SELECT {TRACE_COLUMNS} FROM resolved.traces WHERE {AMONG_IDS} ORDER BY 1"
    with snapshot.narrowed(Scope(trace_ids=ids_table(trace_ids), versions=())):
        yield from map(as_trace, stream(snapshot.connection, query, ids=list(trace_ids)))


def is_present(snapshot: Snapshot, trace_id: str, content_hash: str) -> bool:
    """Whether a content that a trace once had is still its own. It opens no large file, unless that replaces traces."""
    if snapshot.read(ForgottenRow, trace_id=trace_id):
        return False
    query = "SELECT arg_max(content_hash, revision) FROM stored.replacing WHERE revision > 0 AND trace_id = $id"
    return not snapshot.may_have_replacements or snapshot.column(query, id=trace_id)[0] in (None, content_hash)


def read_revisions(snapshot: Snapshot, trace_ids: Collection[str]) -> list[Trace]:
    """Every content that these traces have had, unless they are forgotten."""
    query = f"""
        SELECT {TRACE_COLUMNS} FROM stored.traces ANTI JOIN stored.forgotten USING (trace_id)
        WHERE {AMONG_IDS}
    """
    with snapshot.narrowed(Scope(trace_ids=ids_table(trace_ids), versions=())):
        return list(map(as_trace, snapshot.rows(query, ids=list(trace_ids))))

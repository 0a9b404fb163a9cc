"""Files whose traces an earlier judgeflow stored. What it stored stays as it is, until the user asks to replace it."""

from collections.abc import Collection

from judgeflow.schemas.decisions import Reason, Why
from judgeflow.sql import Connection, count, literal, rows
from judgeflow.store.labels import VOTED_ON
from judgeflow.store.traces import WHOLE_TRACES
from judgeflow.traces.messages.columns import READER

# The same content, read anew. It takes another hash, so that verdicts on the old reading are not reused.
REREAD_HASH = f"md5({{}} || ':read by {READER}')"

_OLD = f"(FROM {WHOLE_TRACES} WHERE reader IS DISTINCT FROM {READER})"
# What a grader sees. Spaces are left out, since importers differ in how they space JSON.
_RUN = """replace(json_array(
    {0}.input, {0}.output, {0}.reference, {0}.state,
    [json_array(x.role, x.kind, x.content, x.tool_name, x.tool_arguments, x.is_error) FOR x IN {0}.steps]
), ' ', '')"""


def has_old_traces(connection: Connection) -> bool:
    return bool(count(connection, f"(SELECT 1 FROM {_OLD} LIMIT 1)"))


def compare_readings(connection: Connection, dataset: str, logs: Collection[int], *, replace: bool) -> int:
    """Amend `changes`, and count the traces that now read differently. `logs` are the files that were converted.

    An importer's messages change with the importer, so for a log the steps decide and not the hash.
    """
    connection.execute(
        f"""
        CREATE TEMP TABLE reread AS
        SELECT trace_id, file, row, t.revision + 1 AS replacing_as, t.content_hash AS stored_hash,
            'and reads differently' AS conflict,
            if(s.content_hash = t.content_hash, {REREAD_HASH.format("s.content_hash")}, s.content_hash) AS content_hash,
            {_RUN.format("s")} <> {_RUN.format("t")} AS differs, file IN (SELECT unnest($logs::INT[])) AS is_log
        FROM (FROM staged SEMI JOIN firsts USING (file, row)) s JOIN {_OLD} t USING (trace_id)
        WHERE (t.dataset = {literal(dataset)} OR {replace}) AND (is_log OR s.content_hash = t.content_hash)
            AND (differs OR (is_log AND t.dataset = {literal(dataset)}))
        """,
        {"logs": list(logs)},
    )
    connection.execute(
        f"""
        DELETE FROM changes WHERE trace_id IN (SELECT trace_id FROM reread WHERE is_log OR {replace});
        DELETE FROM reread WHERE NOT differs;
        INSERT INTO changes BY NAME SELECT * EXCLUDE (differs, is_log) FROM reread WHERE {replace}
        """
    )
    return count(connection, "reread")


def reads_differently(connection: Connection) -> list[Reason]:
    [found] = rows(connection, "SELECT count(*) AS traces, min(trace_id) AS example FROM reread")
    reason = Reason(Why.READS_DIFFERENTLY, traces=found["traces"], trace_id=found["example"])
    return [reason, cost_of_replacing(connection, "reread")]


def stored_under_other_ids(connection: Connection, dataset: str, sources: Collection[str]) -> list[Reason]:
    """An id that was derived from the content changes with the reading, as does what counts as one trace of a log."""
    [found] = rows(
        connection,
        f"""
        WITH texts AS (
            SELECT unnest([input, output]) AS text FROM staged
            WHERE trace_id IN (SELECT trace_id FROM changes UNION ALL SELECT trace_id FROM reread)
        )
        SELECT count(*) AS traces, min(trace_id) AS example FROM {_OLD} ANTI JOIN staged USING (trace_id)
        WHERE dataset = $dataset AND source IN (SELECT unnest($sources::VARCHAR[]))
            AND EXISTS (FROM texts)
            AND (EXISTS (FROM reread) OR input IN (FROM texts) OR output IN (FROM texts))
        """,
        dataset=dataset,
        sources=list(sources),
    )
    if not found["traces"]:
        return []
    return [Reason(Why.STORED_UNDER_OTHER_IDS, traces=found["traces"], trace_id=found["example"])]


def cost_of_replacing(connection: Connection, traces: str) -> Reason:
    [found] = rows(
        connection,
        f"""
        SELECT (SELECT count(*) FROM {VOTED_ON} SEMI JOIN {traces} USING (trace_id)) AS labels,
            count(*) AS verdicts, coalesce(sum(cost_usd), 0) AS dollars
        FROM verdicts SEMI JOIN {traces} USING (trace_id)
        """,
    )
    if not found["labels"] and not found["verdicts"]:
        return Reason(Why.REPLACING_IS_FREE)
    return Reason(Why.COST_OF_REPLACING, labels=found["labels"], verdicts=found["verdicts"], dollars=found["dollars"])

"""Staged traces against each other, and against those that are stored."""

import json
from collections.abc import Sequence

from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.staging import PAIR_FIELDS
from judgeflow.schemas.layout import columns_of
from judgeflow.schemas.rows import TraceRow
from judgeflow.sql import Connection, count, literal, stream
from judgeflow.store.redaction import Redactor
from judgeflow.store.traces import WHOLE_TRACES

_REPLACE = (
    "Give new traces new ids, or pass --replace. Where the content differs, "
    "the old labels and verdicts then stop counting."
)
_CONTENT = ("input", "output", "reference", "messages", "state", "metadata", "attachments", "files", *PAIR_FIELDS)
_DIFFERING = ", ".join(f"if(s.{name}::VARCHAR IS DISTINCT FROM t.{name}::VARCHAR, '{name}', NULL)" for name in _CONTENT)
_CONFLICTS = f"""
    SELECT c.*, concat_ws(', ', {_DIFFERING}) AS fields
    FROM changes c JOIN staged s USING (file, row, trace_id) JOIN {WHOLE_TRACES} t USING (trace_id)
"""


def compare(connection: Connection, dataset: str) -> None:
    """`firsts` is each id's first row, and `changes` those of them that the store does not hold as they are."""
    connection.execute(
        f"""
        CREATE TEMP TABLE repeats AS
        SELECT trace_id, min((file, row)) AS first FROM staged WHERE problem IS NULL GROUP BY 1 HAVING count(*) > 1;
        CREATE TEMP VIEW firsts AS
        SELECT s.trace_id, file, row, content_hash, "time", "group" FROM staged s
        ANTI JOIN repeats r ON r.trace_id = s.trace_id AND r.first <> (file, row) WHERE problem IS NULL;
        CREATE TEMP TABLE changes AS
        SELECT f.trace_id, f.file, f.row, t.revision + 1 AS replacing_as,
            CASE
                WHEN t.content_hash <> f.content_hash THEN 'with different content'
                WHEN t.dataset <> {literal(dataset)} THEN 'in dataset ' || t.dataset
                WHEN t.revision IS NOT NULL THEN 'with another time or group'
            END AS conflict
        FROM firsts f LEFT JOIN {WHOLE_TRACES} t USING (trace_id)
        WHERE (t.content_hash, t.dataset, t."time", t."group")
            IS DISTINCT FROM (f.content_hash, {literal(dataset)}, f."time", f."group")
        """
    )


def overlook_redaction(connection: Connection, dataset: str, redactor: Redactor) -> None:
    """A trace that was stored under fewer redaction rules has not changed, though its hash has."""
    columns = {column.name: column for column in columns_of(TraceRow)}
    alike = [
        f's."{name}" IS NOT DISTINCT FROM {redactor.sql(connection, columns[name], f"t.{json.dumps(name)}")}'
        for name in (*_CONTENT, "group", "time")
    ]
    connection.execute(
        f"""
        DELETE FROM changes WHERE trace_id IN (
            SELECT trace_id FROM changes JOIN staged s USING (file, row, trace_id)
            JOIN {WHOLE_TRACES} t USING (trace_id)
            WHERE t.dataset = {literal(dataset)} AND {" AND ".join(alike)}
        )
        """
    )


def report_problems(connection: Connection, paths: Sequence[File], problems: Problems, *, replace: bool) -> None:
    for bad in stream(connection, "SELECT file, row, problem FROM staged WHERE problem IS NOT NULL"):
        problems.add(paths[bad["file"]], bad["row"], bad["problem"])
    repeats = """
        SELECT s.file, s.row, trace_id, f.file AS first_file, f.row AS first_row
        FROM staged s JOIN (FROM firsts SEMI JOIN repeats USING (trace_id)) f USING (trace_id)
        WHERE s.problem IS NULL
            AND (s.content_hash, s."time", s."group") IS DISTINCT FROM (f.content_hash, f."time", f."group")
    """
    for bad in stream(connection, repeats) if count(connection, "repeats") else ():
        elsewhere = "" if bad["first_file"] == bad["file"] else f" of {paths[bad['first_file']]}"
        problem = f"trace {bad['trace_id']} is also in row {bad['first_row']}{elsewhere}, with different content"
        problems.add(paths[bad["file"]], bad["row"], problem, "Give each trace an id of its own.")
    if not replace and count(connection, "changes WHERE conflict IS NOT NULL"):
        for bad in stream(connection, _CONFLICTS):
            where = f" ({bad['fields']})" if bad["fields"] else ""
            problem = f"trace {bad['trace_id']} is already stored {bad['conflict']}{where}"
            problems.add(paths[bad["file"]], bad["row"], problem, _REPLACE)

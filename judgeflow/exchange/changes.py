"""Staged traces against each other, and against those that are stored."""

import json
from collections.abc import Collection, Sequence

import pyarrow as pa

from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.problems import Problems, RowOf
from judgeflow.exchange.rereading import REREAD_HASH, cost_of_replacing
from judgeflow.exchange.staging import PAIR_FIELDS
from judgeflow.render.wording import words
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.layout import columns_of
from judgeflow.schemas.rows import TraceRow
from judgeflow.sql import Connection, count, in_python, literal, stream
from judgeflow.store.labels import VOTED_ON
from judgeflow.store.redaction import Redactor
from judgeflow.store.traces import WHOLE_TRACES
from judgeflow.traces.attachments import from_base64
from judgeflow.traces.messages.columns import READER
from judgeflow.traces.recordings import stored_name

# In a received trace's metadata. Spans that came after the earlier ones were dropped have another, and are a fragment.
FIRST_RECEIVED = "first_received_at"

_CONTENT = ("input", "output", "reference", "messages", "state", "metadata", "attachments", "files", *PAIR_FIELDS)
_DIFFERING = ", ".join(f"if(s.{name}::VARCHAR IS DISTINCT FROM t.{name}::VARCHAR, '{name}', NULL)" for name in _CONTENT)
_SAME_RUN = [f's."{name}" IS NOT DISTINCT FROM t."{name}"' for name in (*_CONTENT, "group") if name != "metadata"]
_CONFLICTS = f"""
    SELECT c.*, concat_ws(', ', {_DIFFERING}) AS fields, t.reader IS DISTINCT FROM {READER} AS is_old
    FROM changes c JOIN staged s USING (file, row, trace_id) JOIN {WHOLE_TRACES} t USING (trace_id)
"""
_REPEATS = """
    SELECT s.file, s.row, trace_id, f.file AS first_file, f.row AS first_row
    FROM staged s JOIN (FROM firsts SEMI JOIN repeats USING (trace_id)) f USING (trace_id)
    WHERE s.problem IS NULL
        AND (s.content_hash, s."time", s."group") IS DISTINCT FROM (f.content_hash, f."time", f."group")
        -- With a row for each annotation, the other columns are about the annotation.
        AND (s.run_hash IS NULL OR (s.run_hash, s."group") IS DISTINCT FROM (f.run_hash, f."group"))
"""
_ONE_ID_EACH = (
    "Give each trace an id of its own. If there is a row for each annotation, pass --human COLUMN, "
    "and --map annotator=COLUMN for who gave it."
)


def compare(connection: Connection, dataset: str) -> None:
    """`firsts` is each id's first row, and `changes` those of them that the store does not hold as they are.

    A change's `content_hash` is the one that it will be stored with, in the place of `stored_hash`.
    """
    connection.execute(
        f"""
        CREATE TEMP TABLE repeats AS
        SELECT trace_id, min((file, row)) AS first FROM staged WHERE problem IS NULL GROUP BY 1 HAVING count(*) > 1;
        CREATE TEMP VIEW firsts AS
        SELECT s.trace_id, file, row, content_hash, run_hash, "time", "group" FROM staged s
        ANTI JOIN repeats r ON r.trace_id = s.trace_id AND r.first <> (file, row) WHERE problem IS NULL;
        CREATE TEMP TABLE changes AS
        SELECT * EXCLUDE (is_same, given_hash), if(is_same, stored_hash, given_hash) AS content_hash FROM (
            SELECT f.trace_id, f.file, f.row, t.revision + 1 AS replacing_as,
                f.content_hash AS given_hash, t.content_hash AS stored_hash,
                CASE WHEN t.revision IS NULL THEN false WHEN t.content_hash = f.content_hash THEN true
                    ELSE t.content_hash = {REREAD_HASH.format("f.content_hash")} END AS is_same,
                CASE
                    WHEN t.revision IS NULL THEN NULL
                    WHEN NOT is_same THEN 'with different content'
                    WHEN t.dataset <> {literal(dataset)} THEN 'in dataset ' || t.dataset
                    WHEN (t."time", t."group") IS DISTINCT FROM (f."time", f."group") THEN 'with another time or group'
                END AS conflict
            FROM firsts f LEFT JOIN {WHOLE_TRACES} t USING (trace_id)
        ) WHERE replacing_as IS NULL OR conflict IS NOT NULL
        """
    )


def overlook_redaction(connection: Connection, dataset: str, redactor: Redactor) -> None:
    """A trace that was stored under fewer redaction rules has not changed, though its hash has."""
    columns = {column.name: column for column in columns_of(TraceRow)}
    alike = [
        f's."{name}" IS NOT DISTINCT FROM {redactor.sql(connection, columns[name], f"t.{json.dumps(name)}")}'
        for name in (*_CONTENT, "group", "time")
    ]
    _overlook(connection, dataset, alike)


def overlook_annotations(connection: Connection, dataset: str, column: str) -> None:
    """Nor has one with several people's rows, or another person's. `column` names the person."""
    who = literal(f"$.{json.dumps(column, ensure_ascii=False)}")
    is_of_others = f"(s.metadata ->> {who}) IS DISTINCT FROM (t.metadata ->> {who})"
    has_several = "trace_id IN (SELECT trace_id FROM repeats)"
    _overlook(connection, dataset, ["s.annotator IS NOT NULL", f"({has_several} OR {is_of_others})", *_SAME_RUN])


def overlook_answers(connection: Connection, dataset: str, columns: Collection[str]) -> None:
    """Nor has one whose labels or verdicts were taken for metadata the last time."""
    removal = literal(json.dumps(dict.fromkeys(columns)))
    same_metadata = f"json_merge_patch(s.metadata, {removal}) = json_merge_patch(t.metadata, {removal})"
    _overlook(connection, dataset, [same_metadata, 's."time" IS NOT DISTINCT FROM t."time"', *_SAME_RUN])


def overlook_where_recordings_are(connection: Connection, dataset: str) -> None:
    """Nor has one from before format 9, which kept a recording's file in the trace's own row."""

    def by_content(files: str | None) -> str:
        opened = json.loads(files or "{}").items()
        names = {path: stored_name(from_base64(one["data"])) for path, one in opened if "data" in one}
        return json.dumps({path: names.get(path) or one.get("stored_as", one) for path, one in opened})

    staged, stored = (in_python(connection, by_content, pa.string(), f"{side}.files") for side in "st")
    others = [f's."{name}" IS NOT DISTINCT FROM t."{name}"' for name in (*_CONTENT, "group", "time") if name != "files"]
    _overlook(connection, dataset, [*others, f"{staged} = {stored}"])


def settle_arrivals(connection: Connection, dataset: str, source: str) -> int:
    """Of traces that come again from a live source, only one whose run has grown replaces the stored one.

    Even that does not, if someone has answered on the stored one. Returns how many differ, and are not replaced.
    """
    _overlook(connection, dataset, _SAME_RUN)
    [(kept,)] = connection.execute(
        f"""
        DELETE FROM changes WHERE trace_id IN (
            SELECT trace_id FROM changes JOIN staged s USING (file, row, trace_id)
            JOIN {WHOLE_TRACES} t USING (trace_id)
            WHERE (t.dataset, t.source) IS DISTINCT FROM ({literal(dataset)}, {literal(source)})
                OR (s.metadata ->> '{FIRST_RECEIVED}') IS DISTINCT FROM (t.metadata ->> '{FIRST_RECEIVED}')
                OR trace_id IN (SELECT trace_id FROM {VOTED_ON} UNION SELECT trace_id FROM notes)
        )
        """
    ).fetchall()
    return int(kept)


def _overlook(connection: Connection, dataset: str, conditions: Sequence[str]) -> None:
    connection.execute(
        f"""
        DELETE FROM changes WHERE trace_id IN (
            SELECT trace_id FROM changes JOIN staged s USING (file, row, trace_id)
            JOIN {WHOLE_TRACES} t USING (trace_id)
            WHERE t.dataset = {literal(dataset)} AND {" AND ".join(conditions)}
        )
        """
    )


def report_problems(connection: Connection, files: Sequence[File], problems: Problems, *, replace: bool) -> None:
    for bad in stream(connection, "SELECT file, row, problem FROM staged WHERE problem IS NOT NULL"):
        problems.add(files[bad["file"]], bad["row"], bad["problem"])
    for bad in stream(connection, _REPEATS) if count(connection, "repeats") else ():
        here, first = RowOf(files[bad["file"]], bad["row"]), RowOf(files[bad["first_file"]], bad["first_row"])
        problem = f"trace {bad['trace_id']} is also in {first.seen_from(here)}, with different content"
        problems.add(*here, problem, _ONE_ID_EACH)
    if replace or not count(connection, "changes WHERE conflict IS NOT NULL"):
        return
    cost = cost_of_replacing(connection, "(FROM changes WHERE content_hash <> stored_hash)")
    remedy = f"Give new traces new ids, or pass --replace. {words(cost)}"
    for bad in stream(connection, _CONFLICTS):
        where = f" ({bad['fields']})" if bad["fields"] else ""
        problem = f"trace {bad['trace_id']} is already stored {bad['conflict']}{where}"
        problems.add(files[bad["file"]], bad["row"], problem, remedy)
        if bad["is_old"]:
            problems.advise(words(Reason(Why.MAY_READ_DIFFERENTLY)))

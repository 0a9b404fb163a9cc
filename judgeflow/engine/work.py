"""What there is to grade, as a value: the traces, and the verdicts that they have already."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import pyarrow as pa

from judgeflow.graders.base import AnyGrader, RowGrader
from judgeflow.graders.scan import Scan
from judgeflow.schemas.layout import arrow_schema
from judgeflow.schemas.rows import VerdictRow
from judgeflow.sql import Connection, Row, count, joins_as_written, stream

EARLIER = pa.schema(
    [
        arrow_schema(VerdictRow).field(name)
        for name in (
            "trace_id", "attempt", "status", "retryable",
            "outcome", "category", "evidence", "score", "details", "error", "error_cause",
        )
    ]
)  # fmt: skip
# Of a check in SQL it is enough to know which verdicts exist, since a stack works its answers out again.
EARLIER_IN_SQL = pa.schema(list(EARLIER)[:4])
NOT_TRANSCRIBED = "It has no transcript. "  # and then the transcriber's own error
SPEECH_TYPE = 'STRUCT(recording BIGINT, speaker VARCHAR, start DOUBLE, "end" DOUBLE, text VARCHAR)[]'
_SPEECH = f"(details -> 'speech')::{SPEECH_TYPE}"  # of a transcriber's verdict
_PAID = pa.schema({"trace_id": pa.string(), "paid_replies": pa.string()})


@dataclass(frozen=True)
class Work:
    """`pending` has the trace_id and content_hash of each trace to grade.

    By the name of the grader or of one inside it, `earlier` has its verdicts on those traces, and `paid` the replies
    that it need not ask for again.
    """

    pending: pa.Table
    earlier: Mapping[str, pa.Table] = field(default_factory=dict)
    paid: Mapping[str, pa.Table] = field(default_factory=dict)
    retry_errors: bool = False

    def part(self, pending: pa.Table) -> "Work":
        def of_these(tables: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
            return {name: one.join(pending, "trace_id", join_type="left semi") for name, one in tables.items()}

        return Work(pending, of_these(self.earlier), of_these(self.paid), self.retry_errors)

    def earlier_of(self, grader: AnyGrader) -> pa.Table:
        return self.earlier.get(grader.name, earlier_columns(grader).empty_table())

    def paid_for(self, grader: AnyGrader) -> pa.Table:
        return self.paid.get(grader.name, _PAID.empty_table())


def earlier_columns(grader: AnyGrader) -> pa.Schema:
    return EARLIER_IN_SQL if grader.grades_in_sql else EARLIER


def needs_verdict(grader: AnyGrader, *, retry_errors: bool) -> str:
    """SQL over `v`, a trace's earlier verdict or nulls.

    An error that is made of members' errors is always worked out again, since they may have been mended.
    """
    return f"(v.status IS NULL OR (v.status = 'error' AND (v.retryable OR {retry_errors or bool(grader.members)})))"


class Todo:
    """The traces, `among` those in a FROM clause, that one grader must grade."""

    def __init__(self, connection: Connection, traces: str, grader: AnyGrader, among: str, work: Work) -> None:
        self._connection, self._traces = connection, traces
        self.name = f"todo_{uuid4().hex}"
        connection.register("todo_earlier", work.earlier_of(grader))
        connection.register("todo_paid", work.paid_for(grader))
        columns = ["s.trace_id", "s.content_hash", "coalesce(v.attempt + 1, 0) AS attempt"]
        if grader.provider:
            columns.append(
                "coalesce(p.paid_replies, v.details ->> 'replies') AS paid_replies, v.error_cause AS earlier_cause"
            )
        if grader.members:
            columns.append("v.details AS old_details")
        if grader.transcriber:
            connection.register("todo_heard", work.earlier_of(grader.transcriber))
            columns.append(f"(SELECT {_SPEECH} FROM todo_heard h WHERE h.trace_id = s.trace_id) AS speech")
        connection.execute(
            f"""
            CREATE TEMP TABLE {self.name} AS SELECT {", ".join(columns)}
            FROM {among} s LEFT JOIN todo_earlier v USING (trace_id) LEFT JOIN todo_paid p USING (trace_id)
            WHERE {needs_verdict(grader, retry_errors=work.retry_errors)}
            """
        )
        self.size = count(connection, self.name)

    def ids(self) -> pa.Table:
        return self._connection.sql(f"SELECT trace_id, content_hash FROM {self.name}").to_arrow_table()

    def has_stored_recordings(self) -> bool:
        return self.scan().has("contains(files, 'stored_as')")

    def within_when(self, grader: AnyGrader) -> pa.Table:
        """The ids and attempts of those that its `when` lets through. That is asked before any is transcribed."""
        scan = Scan(
            self._connection,
            f"(SELECT t.*, attempt FROM {self._traces} t JOIN {self.name} USING (trace_id, content_hash))",
        )
        early = grader.start_check(scan).finding().state
        query = f"SELECT trace_id, content_hash, attempt FROM {scan.with_steps()} WHERE {early} IS NULL"
        with joins_as_written(self._connection):
            return self._connection.sql(query).to_arrow_table()

    def scan(self) -> Scan:
        return Scan(self._connection, f"(FROM {self._traces} JOIN {self.name} USING (trace_id, content_hash))")

    def rows(self, grader: RowGrader[Any]) -> Iterator[Row]:
        """What the grader reads of each trace. The connection can run nothing else until they are all read."""
        query = self._query(grader)
        with joins_as_written(self._connection):
            return stream(self._connection, query)

    def batches(self, grader: RowGrader[Any], size: int) -> Iterator[pa.RecordBatch]:
        """The same as `rows`, for a worker process."""
        query = self._query(grader)
        with joins_as_written(self._connection):
            batches: Iterator[pa.RecordBatch] = self._connection.sql(query).to_arrow_reader(size)
        return batches

    def _query(self, grader: RowGrader[Any]) -> str:
        scan = self.scan()
        check = grader.start_check(scan)
        columns = grader.reads(check) | {name: name for name in ("trace_id", "content_hash", "attempt")}
        columns |= {f"early_{name}": sql for name, sql in vars(check.finding()).items()}
        selected = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
        return f"SELECT {selected} FROM {scan.with_steps()}"

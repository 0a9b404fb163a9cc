"""Traces in, verdicts out, and nothing stored."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from judgeflow.engine.evaluation import Evaluation, Sink
from judgeflow.engine.threads import OnThreads
from judgeflow.engine.verdicts import verdict_row
from judgeflow.engine.work import Work
from judgeflow.errors import JudgeflowError, RunStopped, shorten
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.providers.budget import Budget
from judgeflow.schemas.layout import as_arrow
from judgeflow.schemas.options import GradeOptions
from judgeflow.schemas.records import NO_VERDICT, Failure, Trace
from judgeflow.schemas.rows import TraceRow, VerdictRow
from judgeflow.sql import Connection, open_streaming_duckdb, rows
from judgeflow.store.redaction import Redactor
from judgeflow.traces.messages.columns import READER, read_in_sql
from judgeflow.traces.rows import as_trace_row


@dataclass(frozen=True)
class Limits:
    """`concurrency` is calls at once, by default each grader's own. `budget` is in dollars."""

    concurrency: int | None = None
    budget: float | None = None

    def __post_init__(self) -> None:
        GradeOptions.check(concurrency=self.concurrency, budget=self.budget)


def load(project: str | os.PathLike[str], grader: str) -> AnyGrader:
    """A project's grader, by name. Only few-shot examples and `NAME@VERSION` read the store."""
    from judgeflow.project.workspace import Workspace

    return load_grader(Workspace(project), grader)


def evaluate(grader: AnyGrader, traces: Iterable[Trace], limits: Limits | None = None) -> list[VerdictRow]:
    """The verdicts that `grade` would store, one for each trace and in their order.

    If the budget or the provider stops it, the verdicts so far are returned, and the rest are errors.
    """
    if grader.is_imported:
        raise JudgeflowError(f"The verdicts of {grader.name} are imported, so it cannot grade a trace.")
    limits, redactor = limits or Limits(), Redactor(grader.sources.project)
    given = [redactor.row(as_trace_row(trace)) for trace in traces]
    if repeated := [name for name, times in Counter(row.trace_id for row in given).items() if times > 1]:
        raise JudgeflowError(f'Two traces have the id "{shorten(repeated[0])}". Give each an id of its own.')
    table, sink = as_arrow(TraceRow, given), _Collector(grader)
    budget = Budget.of(limits.budget)
    missed = Failure(NO_VERDICT, "It has no verdict.")
    with open_streaming_duckdb() as connection:
        _read_as_ingest_does(connection, table)
        work = Work(table.select(["trace_id", "content_hash"]))
        try:
            Evaluation(connection, "given_traces", work, sink, OnThreads(limits.concurrency, budget)).run(grader)
        except RunStopped as stop:
            missed = Failure("stopped", str(stop), retryable=True)
    verdicts = [
        sink.verdicts.get(row.trace_id) or verdict_row(missed, grader, row.trace_id, row.content_hash, attempt=0)
        for row in given
    ]
    return [redactor.row(verdict) for verdict in verdicts]


def _read_as_ingest_does(connection: Connection, table: pa.Table) -> None:
    """Make `given_traces`, in which messages supply the steps, input and output that a trace lacks."""
    connection.register("given", table)
    read = read_in_sql(connection, "messages")
    connection.execute(
        f"""
        CREATE TABLE given_traces AS
        SELECT * EXCLUDE (_read) REPLACE (
            if(len(steps) > 0, steps, coalesce(_read.steps, steps)) AS steps, {READER} AS reader,
            coalesce(input, _read.input) AS input, coalesce(output, _read.output) AS output
        ), _read.is_list AS is_list
        FROM (SELECT *, {read} AS _read FROM given)
        """
    )
    for bad in rows(connection, "SELECT trace_id FROM given_traces WHERE NOT is_list"):
        raise JudgeflowError(f'Trace "{shorten(bad["trace_id"])}" cannot be read: messages is not a list.')


class _Collector(Sink):
    """Keeps the grader's own verdicts, and not its members'."""

    def __init__(self, grader: AnyGrader) -> None:
        self._name = grader.name
        self.verdicts: dict[str, VerdictRow] = {}

    def take_rows(self, verdicts: Sequence[VerdictRow]) -> None:
        self.verdicts |= {verdict.trace_id: verdict for verdict in verdicts if verdict.grader == self._name}

    def take_query(self, connection: Connection, query: str) -> None:
        self.take_rows([VerdictRow(**row) for row in rows(connection, query)])

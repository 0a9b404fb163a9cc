"""Working out verdicts: any grader, over any traces in DuckDB, with no store.

Verdicts go to a sink as they are made. A run's sink commits them, `evaluate`'s keeps them, and a dry run's drops them.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

import pyarrow as pa

from judgeflow.engine.board import Board
from judgeflow.engine.in_sql import Extras, verdict_columns
from judgeflow.engine.work import NOT_TRANSCRIBED, Todo, Work, earlier_columns
from judgeflow.graders.base import AnyGrader, DerivedGrader, RowGrader, SqlGrader
from judgeflow.graders.scan import Finding
from judgeflow.graders.stacks import Composite
from judgeflow.progress import progress
from judgeflow.schemas.layout import as_arrow
from judgeflow.schemas.rows import VerdictRow
from judgeflow.sql import Connection, count, joins_as_written, literal, session

# Rows or, where there are too many to make one by one, a table with the keys of traces and the columns of `FOUND`.
TakeRows = Callable[[Sequence[VerdictRow] | pa.Table], None]
FOUND = pa.schema(
    dict.fromkeys(("state", "said", "cause", "category", "details"), pa.string())
    | {"score": pa.float64(), "retryable": pa.bool_()}
)
# How a grader that works in Python gets through its traces: on threads, in batches, or by only counting the calls.
GradeRows = Callable[[RowGrader[Any], Todo, TakeRows], None]


class Sink:
    def take_rows(self, verdicts: Sequence[VerdictRow]) -> None:
        pass

    def take_query(self, connection: Connection, query: str) -> None:
        """The query has not run yet, and may give millions of rows."""

    def working(self, grader: AnyGrader, planned: int) -> AbstractContextManager[None]:
        return nullcontext()


class Evaluation:
    """`traces` is a FROM clause in the columns of `TraceRow`."""

    def __init__(self, connection: Connection, traces: str, work: Work, sink: Sink, grade_rows: GradeRows) -> None:
        self.connection, self.work, self.sink, self.grade_rows = connection, work, sink, grade_rows
        self._traces = traces

    def run(self, grader: AnyGrader) -> None:
        self.connection.register("pending", self.work.pending)
        self._grade(grader, "pending", is_member=False)

    def verdicts_of_member(self, member: AnyGrader, among: pa.Table) -> str:
        """Grade a member where it has no verdict. Returns a FROM clause of all that it then has."""
        name = f"among_{uuid4().hex}"
        self.connection.register(name, among)
        self._grade(member, name, is_member=True)
        return self.earlier(member)

    def earlier(self, grader: AnyGrader) -> str:
        name = f"earlier_{uuid4().hex}"
        self.connection.register(name, self.work.earlier_of(grader))
        return name

    def remember(self, grader: AnyGrader, verdicts: pa.Table) -> None:
        """For the graders that it is inside, and for any other place where it is a member too."""
        import pyarrow.compute as pc

        old, columns = self.work.earlier_of(grader), earlier_columns(grader)
        new = verdicts.filter(pc.equal(verdicts["grader"], grader.name)).select(columns.names).cast(columns)
        kept = old.filter(pc.invert(pc.is_in(old["trace_id"], new["trace_id"])))
        self.work = replace(self.work, earlier={**self.work.earlier, grader.name: pa.concat_tables([kept, new])})

    def _grade(self, grader: AnyGrader, among: str, *, is_member: bool) -> None:
        todo = Todo(self.connection, self._traces, grader, among, self.work)
        if todo.size:
            grader.check_runnable()
            if grader.transcriber:
                todo = self._transcribed(grader, grader.transcriber, todo, is_member)
        if todo.size:
            grader.evaluate_with(_Pass(self, todo, is_member))

    def _transcribed(self, grader: AnyGrader, transcriber: AnyGrader, todo: Todo, is_member: bool) -> Todo:
        """The traces with their speech. One that could not be transcribed gets that error as its verdict instead."""
        wanted, name = todo.within_when(grader), f"wanted_{uuid4().hex}"
        self.connection.register(name, wanted)
        theirs = self.verdicts_of_member(transcriber, wanted.drop_columns("attempt"))
        unheard = (
            f"(FROM {name} JOIN (SELECT * EXCLUDE (attempt) FROM {theirs} WHERE status = 'error') USING (trace_id))"
        )
        if count(self.connection, unheard):
            finding = Finding("status", f"{literal(NOT_TRANSCRIBED)} || error", "error_cause")
            query = f"SELECT {verdict_columns(grader, finding, Extras(retryable='retryable'))} FROM {unheard}"
            _Pass(self, todo, is_member).give(query, [grader])
        return Todo(
            self.connection, self._traces, grader, f"(FROM {todo.name} ANTI JOIN {unheard} USING (trace_id))", self.work
        )


@dataclass(frozen=True)
class _Pass:
    """One grader over its traces. A member's verdicts are remembered as well as passed on."""

    evaluation: Evaluation
    todo: Todo
    is_member: bool

    def in_sql(self, grader: SqlGrader[Any]) -> None:
        scan = self.todo.scan()
        query = f"SELECT {verdict_columns(grader, grader.sql_finding(scan))} FROM {scan.with_steps()}"
        with self._working(grader), joins_as_written(self.evaluation.connection):
            self.give(query, [grader])

    def row_by_row(self, grader: RowGrader[Any]) -> None:
        latest: dict[str, VerdictRow] = {}
        tables: list[pa.Table] = []

        def take(verdicts: Sequence[VerdictRow] | pa.Table) -> None:
            grader.check_runnable()  # a file that it reads may have been edited meanwhile
            if isinstance(verdicts, pa.Table):
                tables.extend(self._take_table(grader, verdicts))
                return
            self.evaluation.sink.take_rows(verdicts)
            if self.is_member:
                latest.update({verdict.trace_id: verdict for verdict in verdicts})

        with self._working(grader):
            self.evaluation.grade_rows(grader, self.todo, take)
        if latest:
            self.evaluation.remember(grader, as_arrow(VerdictRow, latest.values()))
        if tables:
            self.evaluation.remember(grader, pa.concat_tables(tables))

    def stage_by_stage(self, grader: Composite[Any]) -> None:
        evaluation = self.evaluation
        checks = [member.grader for member in grader.members if member.grader.grades_in_sql]
        for check in checks:
            check.check_runnable()
        with progress(f"Running the checks of {grader.name}"):
            board = Board(self.todo.scan(), grader)
        with self._working(grader):
            for stage in grader.stages:
                board.open_stage(stage)
                for member in board.members_of(stage):
                    if not member.grades_in_sql:
                        board.take(member, evaluation.verdicts_of_member(member, board.open_traces()))
                board.close_stage(stage)
            # Only now, since a stack inside this one may have given verdicts of the same checks.
            retry_errors = evaluation.work.retry_errors
            queries = [board.check_verdicts(one, evaluation.earlier(one), retry_errors=retry_errors) for one in checks]
            self.give(" UNION ALL ".join([*queries, board.stack_verdicts()]), [*checks, grader])

    def from_a_member(self, grader: DerivedGrader[Any]) -> None:
        [member] = grader.members
        theirs, finding = self.evaluation.verdicts_of_member(member.grader, self.todo.ids()), grader.finding()
        query = f"""
            SELECT {verdict_columns(grader, finding, Extras(retryable="retryable"))}
            FROM {self.todo.name} JOIN (SELECT * EXCLUDE (attempt) FROM {theirs}) USING (trace_id)
            WHERE attempt = 0 OR {finding.state} <> 'error'
        """
        with self._working(grader):
            self.give(query, [grader])

    def _take_table(self, grader: AnyGrader, found: pa.Table) -> list[pa.Table]:
        """Returns the verdicts, if they are to be remembered."""
        extras = Extras(score="score", category="category", details="details", retryable="retryable")
        query = f"SELECT {verdict_columns(grader, Finding('state', 'said', 'cause'), extras)} FROM found"
        # A session of its own, since the connection is still giving traces.
        with session(self.evaluation.connection) as connection:
            connection.register("found", found)
            self.evaluation.sink.take_query(connection, query)
            return [connection.sql(query).to_arrow_table()] if self.is_member else []

    def _working(self, grader: AnyGrader) -> AbstractContextManager[None]:
        return self.evaluation.sink.working(grader, self.todo.size)

    def give(self, query: str, graders: Sequence[AnyGrader]) -> None:
        evaluation = self.evaluation
        if self.is_member:
            verdicts, name = evaluation.connection.sql(query).to_arrow_table(), f"given_{uuid4().hex}"
            for grader in graders:
                evaluation.remember(grader, verdicts)
            evaluation.connection.register(name, verdicts)
            query = f"FROM {name}"
        with progress("Storing the verdicts"):
            evaluation.sink.take_query(evaluation.connection, query)

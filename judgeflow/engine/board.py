"""A stack's run: a table with a row for each trace, and columns for what each member said."""

from typing import Any
from uuid import uuid4

import pyarrow as pa

from judgeflow.engine.in_sql import Extras, verdict_columns
from judgeflow.engine.work import needs_verdict
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.pass_rule import Said
from judgeflow.graders.scan import Finding, Scan
from judgeflow.graders.stacks import Composite, Ruling
from judgeflow.schemas.records import NO_VERDICT
from judgeflow.schemas.stacks import Stage
from judgeflow.sql import joins_as_written, literal, rows

_RULINGS = pa.schema(
    dict.fromkeys(("key", "state", "said", "details"), pa.string())
    | {"score": pa.float64(), "blamed": pa.int32(), "is_final": pa.bool_()}
)


class Board:
    """Every SQL member is worked out in one scan. Each distinct pattern of answers is then ruled on once."""

    def __init__(self, scan: Scan, stack: Composite[Any]) -> None:
        self._connection, self._stack = scan.connection, stack
        self._name = f"board_{uuid4().hex}"  # a stack inside this one has a board too
        self._graders = [member.grader for member in stack.members]
        self._number = {grader.name: number for number, grader in enumerate(self._graders)}
        self._done: list[AnyGrader] = []
        self._reached: dict[str, str] = {}  # for each member, a FROM clause of the traces that got as far
        columns = [f"{name} AS {name}" for name in ("trace_id", "content_hash", "attempt", "old_details")]
        columns += _named(stack.start_check(scan).finding(), "own")
        for number, grader in enumerate(self._graders):
            if grader.grades_in_sql and (finding := grader.sql_finding(scan)):
                columns += _named(finding, number)
        with joins_as_written(self._connection):
            self._connection.execute(
                f"CREATE TEMP TABLE {self._name} AS SELECT {', '.join(columns)} FROM {scan.with_steps()}"
            )
        self._source = f"(SELECT *, CASE WHEN state_own IS NULL THEN '' END AS key FROM {self._name})"
        self._open = "key IS NOT NULL"

    def members_of(self, stage: Stage) -> list[AnyGrader]:
        return [member.grader for member in self._stack.members if member.stage == stage.name]

    def open_stage(self, stage: Stage) -> None:
        for grader in self.members_of(stage):
            self._reached[grader.name] = f"(FROM {self._source} WHERE {self._open})"

    def open_traces(self) -> pa.Table:
        """Those that no stage has decided yet."""
        query = f"SELECT trace_id, content_hash FROM {self._source} WHERE {self._open}"
        return self._connection.sql(query).to_arrow_table()

    def check_verdicts(self, check: AnyGrader, earlier: str, *, retry_errors: bool) -> str:
        """The verdicts of a SQL member on the traces that reached it, less those that it has in `earlier`."""
        number = self._number[check.name]
        finding = Finding(f"state_{number}", f"said_{number}", f"cause_{number}")
        return f"""
            SELECT {verdict_columns(check, finding, attempt="coalesce(v.attempt + 1, 0)")}
            FROM {self._reached[check.name]} LEFT JOIN {earlier} v USING (trace_id)
            WHERE {needs_verdict(check, retry_errors=retry_errors)}
        """

    def take(self, grader: AnyGrader, verdicts: str) -> None:
        """Add the columns of a member that was graded on its own."""
        number = self._number[grader.name]
        worst, best = grader.score_range or (0, 0)
        scaled = f"round(least(1, greatest(0, (v.score - {worst}) / {best - worst})), 9)" if best != worst else "NULL"
        self._source = f"""(
            SELECT b.*, coalesce(v.outcome, v.status, 'error') AS state_{number},
                coalesce(v.evidence, v.error, if(v.status IS NULL, 'It has no verdict.', NULL)) AS said_{number},
                coalesce(v.error_cause, '{NO_VERDICT}') AS cause_{number},
                CASE WHEN v.score IS NOT NULL THEN {scaled} END AS score_{number},
                v.category AS category_{number}, coalesce(v.retryable, false) AS retryable_{number}
            FROM {self._source} b LEFT JOIN {verdicts} v USING (trace_id)
        )"""

    def close_stage(self, stage: Stage) -> None:
        """Add a stage's answers to each open trace's key, and close the traces that it decides."""
        graders, weighted = self.members_of(stage), stage.rule.threshold is not None
        said = []
        for grader in graders:
            number = self._number[grader.name]
            has_score = weighted and not grader.grades_in_sql
            said += [f"state_{number}", "':'", *([f"score_{number}"] if has_score else []), "' '"]
        key = f"CASE WHEN {self._open} THEN concat(key, {', '.join(said)}) ELSE key END"
        self._source = f"(SELECT * REPLACE ({key} AS key) FROM {self._source})"
        self._done += graders
        keys = rows(self._connection, f"SELECT DISTINCT key FROM {self._source} WHERE key IS NOT NULL")
        name = f"{self._name}_rulings_{len(self._done)}"
        self._connection.register(name, pa.Table.from_pylist([self._ruled(row["key"]) for row in keys], _RULINGS))
        self._open = f"key IN (SELECT key FROM {name} WHERE NOT is_final)"

    def stack_verdicts(self) -> str:
        def of_blamed(column: str) -> str:
            cases = " ".join(f"WHEN {number} THEN {column.format(number)}" for number in self._number.values())
            return f"CASE r.blamed {cases} END"

        stored = [number for number, grader in enumerate(self._graders) if not grader.grades_in_sql]
        names = f"[{', '.join(literal(name + ': ') for name in self._number)}][r.blamed + 1]"
        finding = Finding(
            "coalesce(state_own, r.state)",
            f"coalesce(said_own, concat_ws(' ', r.said, {names} || {of_blamed('said_{}')}))",
            f"coalesce(cause_own, {of_blamed('cause_{}')})",
        )
        retryable = " OR ".join(["false", *(f"retryable_{number}" for number in stored)])
        agreeing = ", ".join(f"CASE WHEN state_{number} = r.state THEN category_{number} END" for number in stored)
        category = f"list_mode([{agreeing}])" if self._stack.takes_a_category and stored else "NULL"
        return f"""
            SELECT {verdict_columns(self._stack, finding, Extras("r.score", category, "r.details", retryable))}
            FROM {self._source} LEFT JOIN {self._name}_rulings_{len(self._done)} r USING (key)
            WHERE attempt = 0 OR old_details IS DISTINCT FROM r.details
        """

    def _ruled(self, key: str) -> dict[str, object]:
        answers = (answer.partition(":") for answer in key.split())
        said = {
            grader.name: Said(state, float(score) if score else None)
            for grader, (state, _, score) in zip(self._done, answers, strict=False)
        }
        ruling: Ruling = self._stack.ruling(said)
        extras = {
            "key": key,
            "blamed": self._number.get(ruling.blamed or ""),
            "details": self._stack.details(said),
        }
        return {**vars(ruling), **extras}


def _named(finding: Finding, suffix: object) -> list[str]:
    return [f"{sql} AS {name}_{suffix}" for name, sql in vars(finding).items()]

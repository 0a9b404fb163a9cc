"""Finding traces by what they hold and by what graders said of them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

from starlette.datastructures import QueryParams

from judgeflow.engine.selection import moment, window_conditions
from judgeflow.errors import JudgeflowError, suggest
from judgeflow.graders.base import AnyGrader
from judgeflow.improve.causes import causes_of
from judgeflow.labels.splits import OPEN_SPLITS
from judgeflow.schemas.rows import TraceRow
from judgeflow.sql import Row, ids_table, literal
from judgeflow.store.labels import spelling_sql
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import WHOLE_TRACES
from judgeflow.store.verdicts import verdicts_of_any

PAGE_SIZE = 50
NO_CATEGORY = "(none)"
_NO_OUTCOMES = ("error", "not_applicable")
OUTCOMES = ("pass", "fail", *_NO_OUTCOMES, "1", "2", "tie")
_SEARCHED_FIRST_BYTES = 150 * 2**20
_LONGEST_TEXT, _DAYS_SHOWN = 200, 30


@dataclass(frozen=True)
class TraceFilter:
    """Its fields are an address's parameters. `label` is what people said, and `check` a part that failed."""

    dataset: str | None = None
    since: str | None = None
    until: str | None = None
    grader: str | None = None
    outcome: str | None = None
    category: str | None = None
    check: str | None = None
    label: str | None = None
    split: str | None = None
    text: str | None = None

    @classmethod
    def of(cls, query: QueryParams) -> Self:
        return cls(**{one.name: query.get(one.name, "").strip() or None for one in fields(cls)})

    def __post_init__(self) -> None:
        if self.split not in (None, *OPEN_SPLITS):
            raise JudgeflowError("Only train and dev can be listed. Where a grader errs on test stays closed.")
        if self.outcome not in (None, *OUTCOMES):
            raise JudgeflowError(f'There is no outcome "{self.outcome}". {suggest(self.outcome or "", OUTCOMES)}')
        if (self.check or self.label) and not self.grader:
            raise JudgeflowError("To filter by a check or by a label, choose a grader.")
        if len(self.text or "") > _LONGEST_TEXT:
            raise JudgeflowError(f"Search for at most {_LONGEST_TEXT} characters.")

    @property
    def asks_of_verdicts(self) -> bool:
        return bool(self.grader or self.outcome or self.category)


@dataclass(frozen=True)
class Matches:
    """`rows` are one page, newest first. If it `is_partial`, only the newest traces were searched."""

    total: int
    by_day: list[Row]
    rows: list[Row]
    is_partial: bool


def find_traces(
    snapshot: Snapshot, wanted: TraceFilter, graders: Sequence[AnyGrader], page: int, *, in_full: bool
) -> Matches:
    """`graders` are those whose verdicts count. Searching all text is slow, so that waits to be asked `in_full`."""
    is_partial = bool(wanted.text) and not in_full and snapshot.bytes_of(TraceRow) > _SEARCHED_FIRST_BYTES
    scope = Scope(
        dataset=wanted.dataset,
        since=moment(wanted.since),
        until=moment(wanted.until),
        versions=_versions_read(graders),
        newest_bytes=_SEARCHED_FIRST_BYTES if is_partial else None,
    )
    with snapshot.narrowed(scope):
        snapshot.connection.execute(
            f"""
            CREATE TEMP TABLE matching AS SELECT trace_id, coalesce("time", ingested_at) AS "time"
            FROM {WHOLE_TRACES} {_judged_so(wanted, graders)} WHERE {_conditions(wanted, scope, graders)}
            """
        )
    days = f'SELECT "time"::DATE AS day, count(*) AS n FROM matching GROUP BY 1 ORDER BY 1 DESC LIMIT {_DAYS_SHOWN}'
    order = f'ORDER BY "time" DESC, trace_id LIMIT {PAGE_SIZE} OFFSET {page * PAGE_SIZE}'
    rows = _rows(snapshot, snapshot.column(f"SELECT trace_id FROM matching {order}"), wanted, graders)
    return Matches(snapshot.count("matching"), snapshot.rows(days)[::-1], rows, is_partial)


def _versions_read(graders: Sequence[AnyGrader]) -> list[str]:
    return [one.version for grader in graders for one in grader.with_members]


def _judged_so(wanted: TraceFilter, graders: Sequence[AnyGrader]) -> str:
    if not wanted.asks_of_verdicts:
        return ""
    return f"SEMI JOIN {_verdicts(wanted, graders, None)} USING (trace_id, content_hash)"


def _verdicts(wanted: TraceFilter, graders: Sequence[AnyGrader], traces: str | None) -> str:
    """A FROM clause with the verdicts that match. `traces` may narrow it to some ids and contents."""
    conditions = ["true"]
    if wanted.outcome:
        column = "status" if wanted.outcome in _NO_OUTCOMES else "outcome"
        conditions.append(f"{column} = {literal(wanted.outcome)}")
    if wanted.category == NO_CATEGORY:
        conditions.append("category IS NULL")
    elif wanted.category:
        conditions.append(f"{spelling_sql('category')} = {spelling_sql(literal(wanted.category))}")
    source = verdicts_of_any(graders)
    if wanted.check:
        source = f"""(
            SELECT *, check_name AS grader, 'ok' AS status, 'fail' AS outcome, NULL AS error
            FROM {causes_of(graders[0], traces, wanted.check)}
        )"""
    return f"(FROM {source} WHERE {' AND '.join(conditions)})"


def _conditions(wanted: TraceFilter, scope: Scope, graders: Sequence[AnyGrader]) -> str:
    conditions = window_conditions(scope.dataset, scope.since, scope.until)
    splits = [wanted.split] if wanted.split else list(OPEN_SPLITS)
    if wanted.label:
        said = f"criterion = {literal(graders[0].config.criterion)} AND outcome = {literal(wanted.label)}"
        labelled = f"SELECT trace_id FROM labels WHERE {said} AND rule_is_current AND split IN {splits}"
        conditions.append(f"trace_id IN ({labelled})")
    elif wanted.split:
        conditions.append(f"trace_id IN (SELECT trace_id FROM splits WHERE split IN {splits})")
    if wanted.text:
        conditions.append(_holding(wanted.text))
    return " AND ".join(conditions)


def _holding(text: str) -> str:
    """Not in metadata, which may hold a test trace's label."""
    pattern = literal("(?i)" + "".join(map(_as_written_or_escaped, text)))

    def in_any(*columns: str) -> str:
        return " OR ".join(f"regexp_matches({column}, {pattern})" for column in columns)

    in_steps = f"list_bool_or([{in_any('s.content', 's.tool_name', 's.tool_arguments')} FOR s IN steps])"
    return f"({in_any('trace_id', 'input', 'output', 'output_1', 'output_2')} OR {in_steps})"


def _as_written_or_escaped(character: str) -> str:
    """A page shows JSON unescaped, so what is read there must be found."""
    plain = f"\\x{{{ord(character):x}}}"
    escaped = {json.dumps(form)[1:-1] for form in (character, character.lower(), character.upper())}
    others = [re.escape(one) for one in sorted(escaped) if one.startswith("\\")]
    return f"(?:{'|'.join([plain, *others])})" if others else plain


def _rows(snapshot: Snapshot, trace_ids: list[str], wanted: TraceFilter, graders: Sequence[AnyGrader]) -> list[Row]:
    if not trace_ids:
        return []
    listed = f"trace_id IN ({', '.join(map(literal, trace_ids))})"  # as constants, which the scan can skip by
    with snapshot.narrowed(Scope(trace_ids=ids_table(trace_ids), versions=_versions_read(graders))):
        snapshot.connection.execute(
            f"""
            CREATE TEMP TABLE listed AS SELECT trace_id, content_hash, dataset, coalesce("time", ingested_at) AS "time",
                left(input, 300) AS input, left(coalesce(output, output_1), 300) AS output
            FROM traces WHERE {listed}
            """
        )
        rows: dict[str, Row] = {row["trace_id"]: row | {"verdicts": []} for row in snapshot.rows("FROM listed")}
        if wanted.asks_of_verdicts:
            said = f"""
                SELECT trace_id, grader, coalesce(outcome, status) AS outcome, category,
                    left(coalesce(evidence, error), 400) AS evidence
                FROM {_verdicts(wanted, graders, "listed")} SEMI JOIN listed USING (trace_id, content_hash)
                WHERE {listed} ORDER BY grader
            """
            for verdict in snapshot.rows(said):
                rows[verdict["trace_id"]]["verdicts"].append(verdict)
    return [rows[trace_id] for trace_id in trace_ids]

"""A run that follows the real one's plan, counts its calls, and neither makes nor stores anything."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from judgeflow.graders.base import AnyGrader, RowGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.engine.plan import plan, verdicts_of
from judgeflow.engine.rows import pending_rows
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection
from judgeflow.providers.prices import BATCH_FACTOR, Tokens, cost_usd
from judgeflow.progress import progress
from judgeflow.schemas.records import CannotGrade
from judgeflow.schemas.results import Planned
from judgeflow.sql import Connection, rows

_BYTES_IN_A_TOKEN = 3.5
_IMAGE_TOKENS = 1600
_REPLY_TOKENS_UNTIL_MEASURED = 400


@dataclass
class _Tally:
    calls: int = 0
    likely: float = 0
    most: float = 0
    priced: bool = True
    assumed_passes: bool = False
    at_most: bool = False


@dataclass(frozen=True)
class DryRun(Run):
    _tally: _Tally = field(default_factory=_Tally)

    def plan(self, grader: AnyGrader, selection: Selection) -> Planned:
        selected, tally = self._checked(grader, selection), self._tally
        with self._over(selected) as connection:
            to_grade = plan(connection, grader, retry_errors=self.retry_errors)
        self._grade(grader, selected)
        factor = BATCH_FACTOR if self.batch else 1
        return Planned(
            grader=grader.name,
            version=grader.version,
            traces=len(selected),
            to_grade=to_grade,
            calls=tally.calls,
            calls_are_at_most=tally.at_most,
            estimated_cost_usd=factor * tally.likely if tally.priced else None,
            most_cost_usd=factor * tally.most if tally.priced else None,
        )

    def _grade_rows(self, connection: Connection, grader: RowGrader[Any], pending: int) -> None:
        if not isinstance(grader, Judge):
            return
        tally, price = self._tally, grader.provider.price()
        measured = "SELECT avg(output_tokens) AS n FROM calls WHERE grader = $name"
        reply_tokens = round(rows(connection, measured, name=grader.name)[0]["n"] or _REPLY_TOKENS_UNTIL_MEASURED)
        tally.at_most |= tally.assumed_passes
        with progress(f"Sizing the calls of {grader.name}", pending) as advance:
            for row in pending_rows(connection, grader):
                advance(1)
                with suppress(CannotGrade):
                    for request in () if row["early_state"] else grader.unpaid(row).values():
                        prompt = round(request.text_bytes / _BYTES_IN_A_TOKEN) + _IMAGE_TOKENS * len(
                            request.attachments
                        )
                        tally.calls += 1
                        tally.priced &= price is not None
                        tally.likely += (
                            cost_usd(price, Tokens(prompt, min(reply_tokens, request.max_tokens))) if price else 0
                        )
                        tally.most += grader.provider.most_cost(request) or 0

    def _verdicts(self, grader: AnyGrader, selected: pa.Table) -> pa.Table:
        """A verdict that only the real run can give is taken to be a pass, which gives the most calls."""
        self._grade(grader, selected)
        with self._over(selected) as connection:
            self._tally.assumed_passes |= plan(connection, grader, retry_errors=self.retry_errors) > 0
            query = f"""
                SELECT trace_id, status, if(status IS NULL OR status = 'error', 'pass', outcome) AS outcome, category,
                    evidence, score, error, error_cause, retryable
                FROM selected LEFT JOIN {verdicts_of(grader)} USING (trace_id, content_hash)
            """
            return connection.sql(query).to_arrow_table()

    def _store(self, connection: Connection, queries: list[str], name: str) -> None:
        pass

    def _collect_batches(self, judge: Judge[Any]) -> None:
        pass

    @contextmanager
    def _recorded(self, grader: AnyGrader, planned: int) -> Iterator[None]:
        yield

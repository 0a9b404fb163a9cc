"""Which traces a run covers."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import duckdb
import pyarrow as pa
from pydantic import BaseModel

from judgeflow.clock import now
from judgeflow.errors import JudgeflowError, suggest
from judgeflow.graders.scan import dotted_metadata
from judgeflow.schemas.config import parse_duration
from judgeflow.schemas.options import DryRunOptions, GradeOptions
from judgeflow.schemas.rows import CurrentTrust, CurrentVersion
from judgeflow.sql import ids_table, literal
from judgeflow.store.labels import labelled_ids
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot

_SUBQUERY = re.compile(r"\b(select|from|table|pivot|unpivot|summarize)\b", re.IGNORECASE)


class Selection(BaseModel, frozen=True):
    """With `splits`, the traces in them that are labelled under the criterion's present rule.

    `since` and `until` go by a trace's time or, if it has none, by when it was ingested. `graders` are the
    present versions and their trust, for a `where` that asks about them.
    """

    dataset: str | None = None
    where: str | None = None
    sample: int | None = None
    splits: tuple[str, ...] = ()
    since: datetime | None = None
    until: datetime | None = None
    trace_ids: tuple[str, ...] | None = None
    graders: tuple[CurrentVersion | CurrentTrust, ...] = ()

    @property
    def has_subquery(self) -> bool:
        return bool(_SUBQUERY.search(self.where or ""))


def selection_of(options: GradeOptions | DryRunOptions) -> Selection:
    return Selection(dataset=options.dataset, where=options.where, sample=options.sample, since=moment(options.since))


def moment(text: str | None) -> datetime | None:
    """A date, a time, or how long ago."""
    if text is None:
        return None
    with suppress(ValueError):
        return now() - parse_duration(text)
    try:
        parsed = datetime.fromisoformat(text.strip())
    except ValueError:
        raise JudgeflowError(
            f'"{text}" is not a time. Write 2026-03-31, 2026-03-31T14:05 or, for a week ago, 7d.'
        ) from None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def select(snapshot: Snapshot, selection: Selection, criterion: str) -> pa.Table:
    """The trace_id and content_hash of each trace selected."""
    trace_ids = None if selection.trace_ids is None else ids_table(selection.trace_ids)
    scope = Scope(
        dataset=selection.dataset,
        since=selection.since,
        until=selection.until,
        trace_ids=partial(labelled_ids, snapshot) if selection.splits else trace_ids,
    )
    # A condition with a query of its own may look at any trace.
    with snapshot.narrowed(Scope() if selection.has_subquery else scope), snapshot.knowing(selection.graders):
        selected = _select(snapshot, selection, criterion)
    if selection.dataset is not None and not len(selected) and not has_dataset(snapshot, selection.dataset):
        datasets = snapshot.column("SELECT DISTINCT dataset FROM traces")
        raise JudgeflowError(f'There is no dataset "{selection.dataset}". {suggest(selection.dataset, datasets)}')
    return selected


def has_dataset(snapshot: Snapshot, name: str) -> bool:
    with snapshot.narrowed(Scope(dataset=name)):
        return bool(snapshot.count("(FROM traces WHERE dataset = $name LIMIT 1)", name=name))


def window_conditions(dataset: str | None, since: datetime | None, until: datetime | None) -> list[str]:
    """SQL over the traces view, to join with AND."""
    conditions = ["true"]
    if dataset is not None:
        conditions.append(f"dataset = {literal(dataset)}")
    for comparison, limit in ((">=", since), ("<", until)):
        if limit:
            conditions.append(f"""coalesce("time", ingested_at) {comparison} '{limit}'::TIMESTAMPTZ""")
    return conditions


def _select(snapshot: Snapshot, selection: Selection, criterion: str) -> pa.Table:
    conditions = window_conditions(selection.dataset, selection.since, selection.until)
    if selection.splits:
        labelled = f"criterion = {literal(criterion)} AND rule_is_current AND split IN {list(selection.splits)}"
        conditions.append(f"trace_id IN (SELECT trace_id FROM {snapshot.whole_labels()} WHERE {labelled})")
    if selection.trace_ids is not None:
        snapshot.register("wanted_ids", ids_table(selection.trace_ids))
        conditions.append("trace_id IN (FROM wanted_ids)")
    if hint := dotted_metadata(selection.where or ""):
        raise JudgeflowError(f"--where: {hint}")
    chosen = snapshot.connection.sql(f"FROM traces WHERE {' AND '.join(conditions)}")
    try:
        if selection.where is not None:
            chosen = chosen.filter(duckdb.SQLExpression(selection.where))
        if selection.sample is not None:
            # The same traces each time, so that repeating the command pays for nothing.
            chosen = chosen.order("md5(trace_id)").limit(selection.sample)
        return chosen.select("trace_id, content_hash").to_arrow_table()
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        raise JudgeflowError(
            f"--where cannot be used: {error}\nWrite a SQL condition on the traces view, "
            "such as \"metadata->>'model' = 'v2'\"."
        ) from error

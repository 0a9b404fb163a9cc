"""What is left to draw, and what has been drawn and still waits for people."""

from datetime import datetime

from judgeflow.engine.columns import column_sql
from judgeflow.errors import JudgeflowError
from judgeflow.labels.choices import still_wanted
from judgeflow.labels.reading import read_seen
from judgeflow.schemas.rows import SampleRow
from judgeflow.sql import literal
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot

# A condition on traces, with the parameter $criterion.
UNDRAWN = """trace_id NOT IN (
    SELECT trace_id FROM label_history SEMI JOIN traces USING (trace_id, content_hash) WHERE criterion = $criterion
    UNION SELECT trace_id FROM samples WHERE criterion = $criterion
)"""
_AS_GOOD_AS_DONE = 0.05


def undrawn(
    snapshot: Snapshot,
    criterion: str,
    since: datetime | None = None,
    only: tuple[str, str] | None = None,
    dataset: str | None = None,
) -> dict[str, int]:
    """How many traces a sample could hold, for each dataset that has any. The last to be added to is first.

    With `dataset`, it counts that one alone.
    """
    has_value = "true"
    if only:
        try:
            has_value = f"{column_sql(snapshot, only[0])} = {literal(only[1])}"
        except JudgeflowError:
            return {}  # every trace that had the column is gone
    query = f"""
        SELECT dataset, count(*) AS traces FROM traces
        WHERE {UNDRAWN} AND {has_value} AND coalesce(coalesce("time", ingested_at) >= $since::TIMESTAMPTZ, true)
            AND dataset = coalesce($dataset, dataset)
        GROUP BY 1 ORDER BY max(ingested_at) DESC, 1
    """
    with snapshot.narrowed(Scope(dataset=dataset, since=since)):
        found = snapshot.rows(query, criterion=criterion, since=since, dataset=dataset)
    return {row["dataset"]: row["traces"] for row in found}


def new_since(snapshot: Snapshot, criterion: str, dataset: str) -> datetime | None:
    """The time of the earliest trace that was ingested after the dataset's last label or sample, if it has both."""
    query = """
        SELECT min(coalesce("time", ingested_at)) FROM traces WHERE dataset = $dataset AND ingested_at > (
            SELECT max(chosen_at) FROM (
                SELECT drawn_at AS chosen_at FROM samples WHERE criterion = $criterion AND dataset = $dataset
                UNION ALL SELECT min(l."time") FROM label_history l JOIN traces t USING (trace_id)
                WHERE criterion = $criterion AND dataset = $dataset AND "sample" IS NULL GROUP BY trace_id
            )
        )
    """
    since: datetime | None = snapshot.column(query, criterion=criterion, dataset=dataset)[0]
    return since


def waiting_sample(
    snapshot: Snapshot,
    criterion: str,
    dataset: str | None = None,
    drawn_after: datetime | None = None,
    *,
    however_old: bool = False,
) -> str | None:
    """The last one drawn, if it is not finished. An earlier one has been given up."""
    samples = [
        sample
        for sample in snapshot.read(SampleRow, criterion=criterion)
        if dataset in (None, sample.dataset) and (drawn_after is None or sample.drawn_at > drawn_after)
    ]
    for sample in reversed(samples if however_old else samples[-1:]):
        if len(still_wanted(sample, read_seen(snapshot, criterion))) > _AS_GOOD_AS_DONE * len(sample.traces):
            return sample.sample
    return None

"""The traces that one person is working through, in an order that gives nothing away."""

from dataclasses import dataclass

from judgeflow.engine.selection import Selection, select
from judgeflow.labels.samples import find_sample
from judgeflow.schemas.rows import LabelRow
from judgeflow.sql import Row, ids_table
from judgeflow.store.labels import present_votes
from judgeflow.store.snapshot import Snapshot

MOST_TRACES = 2000


@dataclass(frozen=True)
class Wanted:
    """A drawn sample, or else the traces of a dataset, or of a condition, that nobody else has labelled."""

    criterion: str
    sample: str | None = None
    dataset: str | None = None
    where: str | None = None

    @property
    def title(self) -> str:
        if self.sample:
            return f"sample {self.sample}"
        return "your selection" if self.where else self.dataset or "all traces"


def queue(snapshot: Snapshot, wanted: Wanted, annotator: str) -> list[Row]:
    """Each has its trace_id and content_hash, and the sampling and sample that its label is to record."""
    keys = {"criterion": wanted.criterion}
    if wanted.sample:
        find_sample(snapshot, wanted.sample)
        chosen = 'traces SEMI JOIN (FROM samples WHERE "sample" = $name) USING (trace_id)'
        keys["name"] = wanted.sample
    else:
        snapshot.register("selected", select(snapshot, Selection(dataset=wanted.dataset, where=wanted.where), ""))
        votes = present_votes(snapshot, wanted.criterion)
        taken = {vote.trace_id for vote in votes} - {vote.trace_id for vote in votes if vote.annotator == annotator}
        snapshot.register("taken", ids_table(taken))
        chosen = "selected ANTI JOIN taken USING (trace_id)"
        keys["name"] = annotator
    # Hash order is a random order, so however far someone gets through a whole dataset is a random sample of it.
    return snapshot.rows(
        f"""
        SELECT trace_id, content_hash, coalesce(method, $sampling) AS sampling, "sample"
        FROM (SELECT trace_id, content_hash FROM {chosen}
        ORDER BY md5(trace_id) LIMIT {10**9 if wanted.sample else MOST_TRACES})
        LEFT JOIN (
            SELECT DISTINCT ON (trace_id) * FROM samples
            WHERE (criterion = $criterion OR "sample" = $name) ORDER BY drawn_at DESC
        ) USING (trace_id)
        ORDER BY md5(trace_id)
        """,
        sampling="handpicked" if wanted.where else "random",
        **keys,
    )


def own_labels(snapshot: Snapshot, criterion: str, annotator: str) -> dict[str, LabelRow]:
    return {vote.trace_id: vote for vote in present_votes(snapshot, criterion) if vote.annotator == annotator}

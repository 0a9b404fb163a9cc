"""The traces that one person is working through, in an order that gives nothing away."""

from dataclasses import dataclass

from judgeflow.engine.selection import Selection, select
from judgeflow.labels.evidence import HAND_PICKED, RANDOM
from judgeflow.labels.reading import Chosen, how_chosen
from judgeflow.labels.samples import find_sample, to_label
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
    if wanted.sample:
        sample = find_sample(snapshot, wanted.sample)
        places = {trace_id: place for place, trace_id in enumerate(to_label(snapshot, sample))}
        snapshot.register("drawn", ids_table(places))
        entries = snapshot.rows("SELECT trace_id, content_hash FROM traces SEMI JOIN drawn USING (trace_id)")
        entries.sort(key=lambda entry: places[entry["trace_id"]])
        return [entry | {"sampling": sample.method, "sample": sample.sample} for entry in entries]
    snapshot.register("selected", select(snapshot, Selection(dataset=wanted.dataset, where=wanted.where), ""))
    votes = present_votes(snapshot, wanted.criterion)
    taken = {vote.trace_id for vote in votes} - {vote.trace_id for vote in votes if vote.annotator == annotator}
    snapshot.register("taken", ids_table(taken))
    # Hash order is a random order, so however far someone gets through a whole dataset is a random sample of it.
    entries = snapshot.rows(
        f"FROM selected ANTI JOIN taken USING (trace_id) ORDER BY md5(trace_id) LIMIT {MOST_TRACES}"
    )
    chosen, otherwise = how_chosen(snapshot, wanted.criterion), Chosen(HAND_PICKED if wanted.where else RANDOM)
    return [entry | chosen.get(entry["trace_id"], otherwise)._asdict() for entry in entries]


def own_labels(snapshot: Snapshot, criterion: str, annotator: str) -> dict[str, LabelRow]:
    return {vote.trace_id: vote for vote in present_votes(snapshot, criterion) if vote.annotator == annotator}

"""The traces that one person is working through, in an order that gives nothing away."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from judgeflow.engine.selection import Selection, select
from judgeflow.errors import JudgeflowError, suggest
from judgeflow.labels.evidence import COMPARED, HAND_PICKED, RANDOM
from judgeflow.labels.exploring import OPEN_TO_VIEW
from judgeflow.labels.noting import own_notes
from judgeflow.labels.reading import Chosen, how_chosen, read_seen
from judgeflow.labels.samples import find_sample, to_label
from judgeflow.project.folder import ProjectFolder
from judgeflow.schemas.rows import LabelRow, SampleRow
from judgeflow.sql import Row, ids_table
from judgeflow.store.labels import present_votes
from judgeflow.store.snapshot import Snapshot

MOST_TRACES = 2000
_NEGLIGIBLE_SHARE = 0.02


@dataclass(frozen=True)
class Wanted:
    """A drawn sample, one `picked` trace, or else those of a dataset or a condition that nobody else has labelled.

    With no criteria, notes are wanted.
    """

    criteria: tuple[str, ...]
    sample: str | None = None
    dataset: str | None = None
    where: str | None = None
    picked: str | None = None

    @property
    def title(self) -> str:
        if self.sample:
            return f"sample {self.sample}"
        return "your selection" if self.where or self.picked else self.dataset or "all traces"


@dataclass(frozen=True)
class Queued:
    """`chosen` is what its label for each criterion is to record."""

    trace_id: str
    content_hash: str
    chosen: Mapping[str, Chosen]


def criteria_named(project: ProjectFolder, names: Iterable[str]) -> tuple[str, ...]:
    """A rubric's name stands for all of its items."""
    known, rubrics, found = project.criterion_names(), items_by_rubric(project), []
    for name in names:
        if name not in known and name not in rubrics:
            raise JudgeflowError(f'There is no criterion or rubric "{name}". {suggest(name, [*known, *rubrics])}')
        found += [name] if name in known else rubrics[name]
    return tuple(dict.fromkeys(found))


def items_by_rubric(project: ProjectFolder) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for item in project.rubric_items:
        found.setdefault(item.rpartition(".")[0], []).append(item)
    return found


def queue(snapshot: Snapshot, wanted: Wanted, selection: Selection, annotator: str, also: str | None) -> list[Queued]:
    """`also` is a trace that was in it, and stays even if someone else has labelled it, or it no longer matches."""
    if wanted.sample:
        sample = find_sample(snapshot, wanted.sample)
        found = _of_sample(snapshot, sample, is_for_notes=not wanted.criteria)
        usual = {name: _drawn_with(snapshot, sample, name) for name in wanted.criteria}
    else:
        found = _of_selection(snapshot, wanted, selection, annotator, also)
        usual = dict.fromkeys(wanted.criteria, Chosen(HAND_PICKED if wanted.where or wanted.picked else RANDOM))
    earlier = {name: how_chosen(snapshot, name) for name in wanted.criteria}

    def chosen(row: Row, name: str) -> Chosen:
        return earlier[name].get(row["trace_id"], Chosen(HAND_PICKED) if row.get("is_out_of_turn") else usual[name])

    return [Queued(row["trace_id"], row["content_hash"], {name: chosen(row, name) for name in usual}) for row in found]


def own_labels(snapshot: Snapshot, criteria: Iterable[str], annotator: str) -> dict[tuple[str, str], LabelRow]:
    """By trace and criterion."""
    votes = (vote for name in criteria for vote in present_votes(snapshot, name, annotator))
    return {(vote.trace_id, vote.criterion): vote for vote in votes}


def _of_sample(snapshot: Snapshot, sample: SampleRow, *, is_for_notes: bool) -> list[Row]:
    places = {trace_id: place for place, trace_id in enumerate(to_label(snapshot, sample))}
    snapshot.register("drawn", ids_table(places))
    is_open = OPEN_TO_VIEW if is_for_notes else "true"
    found = snapshot.rows(f"SELECT trace_id, content_hash FROM traces SEMI JOIN drawn USING (trace_id) WHERE {is_open}")
    return sorted(found, key=lambda row: places[row["trace_id"]])


def _drawn_with(snapshot: Snapshot, sample: SampleRow, criterion: str) -> Chosen:
    """A sample leaves out what its own criterion had labels for. For another, that must not have been a choice."""
    if criterion == sample.criterion:
        return Chosen(sample.method, sample.sample)
    own = read_seen(snapshot, criterion)
    passed_over = [
        one
        for one in read_seen(snapshot, sample.criterion).values()
        if one.first_at
        and one.first_at < sample.drawn_at
        and one.sampling != RANDOM
        and one.place.dataset == sample.dataset
        and (sample.since or one.place.time) <= one.place.time
        and not (one.trace_id in own and own[one.trace_id].label)
    ]
    is_fair = sample.method != COMPARED and len(passed_over) <= _NEGLIGIBLE_SHARE * sample.population
    return Chosen(sample.method, sample.sample) if is_fair else Chosen(HAND_PICKED)


def _of_selection(
    snapshot: Snapshot, wanted: Wanted, selection: Selection, annotator: str, also: str | None
) -> list[Row]:
    snapshot.register("selected", select(snapshot, selection, ""))
    if wanted.criteria:
        votes = [present_votes(snapshot, name) for name in wanted.criteria]
        own = {vote.trace_id for some in votes for vote in some if vote.annotator == annotator}
        taken = set.intersection(*({vote.trace_id for vote in some} for some in votes))
        # Hash order is a random order, so however far someone gets through a whole dataset is a random sample of it.
        order, is_open = "md5(trace_id)", "true"
    else:
        own, taken = set(own_notes(snapshot, annotator)), set(snapshot.column("SELECT trace_id FROM notes"))
        # Another order, since these go to train, and labels should not begin with them all.
        order, is_open = "md5('notes' || trace_id)", OPEN_TO_VIEW
    snapshot.register("taken", ids_table(taken - own - {wanted.picked, also}))
    first = f"FROM selected ANTI JOIN taken USING (trace_id) WHERE {is_open} ORDER BY {order}"
    found = snapshot.rows(f"{first} LIMIT {MOST_TRACES + len(own)}")
    if also is None or any(row["trace_id"] == also for row in found):
        return found
    query = f"""
        SELECT trace_id, content_hash, true AS is_out_of_turn FROM traces
        WHERE trace_id = $id AND dataset = coalesce($dataset, dataset) AND {is_open}
    """
    return [*snapshot.rows(query, id=also, dataset=wanted.dataset), *found]

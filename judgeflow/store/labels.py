"""Reading labels in more detail than the `labels` view has."""

from collections.abc import Collection
from contextlib import AbstractContextManager

import pyarrow as pa

from judgeflow.schemas.layout import as_typed
from judgeflow.schemas.rows import LabelRow, NoteRow, SampleRow, SightingRow, SkipsRow
from judgeflow.sql import AMONG_IDS
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot


def labelled_ids(snapshot: Snapshot) -> pa.Table:
    """Every trace that has had a label, or was drawn for one."""
    sources = ("stored.labels", "samples", SKIPPED_TRACES)
    return snapshot.arrow(" UNION ".join(f"SELECT trace_id FROM {source}" for source in sources))


def among_labelled(snapshot: Snapshot) -> AbstractContextManager[None]:
    """For a query about those traces alone."""
    return snapshot.narrowed(Scope(trace_ids=lambda: snapshot.once(labelled_ids)))


def read_votes(snapshot: Snapshot, criterion: str) -> list[LabelRow]:
    """Each person's last word on each trace as it is now, under each wording of the rule, oldest first."""
    query = "FROM resolved.votes WHERE criterion = $name ORDER BY stored_at, label_id"
    return [LabelRow(**row) for row in snapshot.rows(query, name=criterion)]


def read_last_words(snapshot: Snapshot, criterion: str) -> list[LabelRow]:
    """The same with withdrawals, in the order that they were given."""
    query = "FROM resolved.last_words WHERE criterion = $name ORDER BY labelled_at, stored_at, label_id"
    return [LabelRow(**row) for row in snapshot.rows(query, name=criterion)]


def present_votes(snapshot: Snapshot, criterion: str, annotator: str | None = None) -> list[LabelRow]:
    """Those votes that answer the present wording, in the order of their annotators."""
    query = f"""
        FROM {STANDING_VOTES} WHERE criterion = $name AND annotator = coalesce($annotator, annotator) ORDER BY annotator
    """
    return [LabelRow(**row) for row in snapshot.rows(query, name=criterion, annotator=annotator)]


def read_own_answers(snapshot: Snapshot, criterion: str) -> list[LabelRow]:
    """Each person's last word under the present rule that was no adjudication, and came before seeing a verdict."""
    query = """
        SELECT DISTINCT ON (trace_id, annotator) l.*
        FROM stored.labels l JOIN files.rules USING (criterion, rule_hash)
        SEMI JOIN traces USING (trace_id, content_hash)
        WHERE criterion = $name AND NOT adjudicated AND saw_verdict IS NOT TRUE
        ORDER BY labelled_at DESC, stored_at DESC
    """
    return [LabelRow(**row) for row in snapshot.rows(query, name=criterion) if row["outcome"]]


def read_said_by(snapshot: Snapshot, annotator: str, trace_id: str) -> list[LabelRow]:
    """All that one person has said of a trace or withdrawn, under any rule and on any content, oldest first."""
    query = """
        FROM stored.labels WHERE annotator = $annotator AND trace_id = $id
        ORDER BY labelled_at, stored_at, label_id DESC
    """
    found = snapshot.rows(query, annotator=annotator, id=trace_id) if snapshot.has(LabelRow) else []
    return [LabelRow(**row) for row in found]


def read_annotators(snapshot: Snapshot) -> list[str]:
    """Everyone who has given a label or a note, the earliest first."""
    query = """
        SELECT annotator FROM (
            SELECT annotator, stored_at FROM stored.labels UNION ALL SELECT annotator, noted_at FROM stored.notes
        ) GROUP BY 1 ORDER BY min(stored_at), 1
    """
    return snapshot.column(query) if snapshot.has(LabelRow) or snapshot.has(NoteRow) else []


def read_sightings(snapshot: Snapshot, viewers: Collection[str], trace_ids: Collection[str]) -> set[tuple[str, str]]:
    """Each is a trace and a viewer."""
    if not (trace_ids and snapshot.has(SightingRow)):
        return set()
    query = f"FROM stored.sightings WHERE viewer IN $viewers AND {AMONG_IDS}"
    return {
        (row["trace_id"], row["viewer"]) for row in snapshot.rows(query, viewers=list(viewers), ids=list(trace_ids))
    }


def read_samples(snapshot: Snapshot, criterion: str) -> list[SampleRow]:
    """Oldest first: those drawn for the criterion, and those whose traces were labelled for it in the same reading."""
    query = f'FROM stored.samples WHERE {SAMPLE_SERVES} ORDER BY drawn_at, "sample"'
    found = snapshot.rows(query, name=criterion) if snapshot.has(SampleRow) else []
    return [as_typed(SampleRow, row) for row in found]


def read_skips(snapshot: Snapshot, criterion: str) -> list[SkipsRow]:
    """The last word on each sheet, oldest sheet first."""
    latest = {row.sheet_at: row for row in snapshot.read(SkipsRow, criterion=criterion)}
    return [latest[at] for at in sorted(latest)]


def ties(snapshot: Snapshot, criterion: str) -> list[str]:
    query = """
        SELECT DISTINCT trace_id FROM resolved.votes JOIN files.rules USING (criterion, rule_hash)
        ANTI JOIN resolved.labels USING (trace_id, criterion, rule_hash) WHERE criterion = $name ORDER BY 1
    """
    return snapshot.column(query, name=criterion)


def spelling_sql(category: str) -> str:
    """SQL for what the spellings of a category have in common."""
    return f"resolved.spelling({category})"


# A FROM clause with the first label of each trace and criterion, which fixes how the trace was chosen. Only the same
# person can say otherwise, by importing their answer again.
FIRST_LABELS = """(
    SELECT trace_id, criterion, content_hash, min(labelled_at) AS labelled_at,
        arg_min(source, labelled_at) AS source, arg_max(sampling, stored_at) AS sampling
    FROM stored.labels
    GROUP BY trace_id, criterion, content_hash, annotator
    QUALIFY row_number() OVER (PARTITION BY trace_id, criterion, content_hash ORDER BY min(labelled_at), annotator) = 1
)"""
# A FROM clause with each trace that a sheet has ever left blank.
SKIPPED_TRACES = "(SELECT criterion, unnest(trace_ids) AS trace_id FROM stored.skips)"
# A FROM clause with each trace and criterion that has a vote. The `labels` view leaves out ties.
VOTED_ON = "(SELECT DISTINCT trace_id, criterion FROM resolved.votes)"
# A condition on samples, with the parameter $name for a criterion: see `read_samples`.
SAMPLE_SERVES = """(
    criterion = $name OR method <> 'compare'
    AND ("sample", method) IN (SELECT "sample", sampling FROM stored.labels WHERE criterion = $name)
)"""
# A FROM clause with each person's answer under the present rule, in the columns of `LabelRow`.
STANDING_VOTES = "(FROM resolved.votes SEMI JOIN files.rules USING (criterion, rule_hash))"

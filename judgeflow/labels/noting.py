"""Notes with no outcome, for a project that has no rule yet. Themes are made from them."""

from judgeflow.errors import JudgeflowError
from judgeflow.labels.exploring import keep_out_of_test
from judgeflow.labels.giving import require_present
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import NoteRow
from judgeflow.store.redaction import Redactor
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried


def own_notes(snapshot: Snapshot, annotator: str) -> dict[str, NoteRow]:
    found = snapshot.rows("FROM notes WHERE annotator = $annotator", annotator=annotator)
    return {row["trace_id"]: NoteRow(**row) for row in found}


@retried
def give_note(workspace: Workspace, annotator: str, trace: Trace, text: str, replaces: str) -> NoteRow:
    """`replaces` is the id of the note that the page showed, or empty."""
    note = NoteRow(
        trace_id=trace.trace_id, content_hash=trace.content_hash, annotator=annotator, note=text.strip() or None
    )
    with workspace.editing(NoteRow) as snapshot:
        require_present(snapshot, trace.trace_id, trace.content_hash)
        old = own_notes(snapshot, annotator).get(trace.trace_id)
        if old and old.note == Redactor(workspace.store.privacy).text(note.note):
            return old
        if replaces != (old.note_id if old else ""):
            raise JudgeflowError("Your note on this trace has changed in another tab. Reload the page to see it.")
        # With no text too: if only the faulty ones left the test split, it would flatter the agent.
        keep_out_of_test(workspace, [trace.trace_id])
        snapshot.add([note])
    return note

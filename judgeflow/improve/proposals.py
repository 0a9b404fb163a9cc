"""Keeping a proposal, and making its edit once someone accepts it."""

from collections.abc import Collection, Iterator

from judgeflow.clock import now
from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, suggest
from judgeflow.graders.load import load_grader
from judgeflow.improve.edits import other_readers, text_at, write_files
from judgeflow.improve.history import add_note
from judgeflow.labels.exploring import keep_out_of_test
from judgeflow.labels.recoding import recode
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import command
from judgeflow.schemas.decisions import Action, NextStep
from judgeflow.schemas.proposals import Edit, Taxonomy
from judgeflow.schemas.results import Accepted
from judgeflow.schemas.rows import AssignedCategoryRow, ProposalRow, TraceId, TuningRow


def keep_proposal(
    workspace: Workspace, subject: str, edit: Edit | None, about: Collection[str], tried: str | None = None
) -> str:
    """`about` are the traces that it was made from. Returns its name."""
    text = edit.model_dump_json() if edit else None
    row = ProposalRow(
        proposal=f"p{digest([subject, text, sorted(about), tried], 7)}",
        subject=subject,
        tried=tried,
        traces=[TraceId(trace_id=trace_id) for trace_id in sorted(about)],
        edit=text,
    )
    workspace.store.add([row])
    return row.proposal


def accept(workspace: Workspace, name: str) -> Accepted:
    """It can be repeated, which finishes one that was cut short."""
    row, edit = _find(workspace, name)
    waiting = {path: one.after for path, one in edit.files.items() if text_at(workspace.root / path) != one.after}
    if objection := next(_objections(workspace, edit, waiting), None):
        raise JudgeflowError(
            f"{objection} since proposal {name} was made, so nothing was written. Undo that, or make the proposal "
            "again: what was paid for is reused."
        )
    if edit.taxonomy:
        return _accept_themes(workspace, row, edit.taxonomy, list(waiting))
    write_files(workspace, waiting)
    noted = add_note(workspace.reread(), edit.grader or "", edit.note, unless_noted=True)
    step = NextStep(Action.CALIBRATE, noted.grader)
    return Accepted(proposal=name, files=list(waiting), grader=noted.grader, version=noted.version, next=command(step))


def _objections(workspace: Workspace, edit: Edit, waiting: Collection[str]) -> Iterator[str]:
    """`waiting` are its files that are not yet as it would write them."""
    for path in waiting:
        if text_at(workspace.root / path) != edit.files[path].before:
            yield f"{path} has changed"
        if others := other_readers(workspace, workspace.root / path, edit.grader or ""):
            yield f"{others[0]} has come to read {path} too"
    if len(waiting) == len(edit.files):
        for name, version in edit.rests_on.items():
            if load_grader(workspace, name).version != version:
                yield f"{name} has changed"
    if taxonomy := edit.taxonomy:
        expected = (taxonomy.made_from, rule_hash(taxonomy.criterion))
        if rule_hash(workspace.criterion(taxonomy.name)) not in expected:
            yield f"Criterion {taxonomy.name} has changed"


def _find(workspace: Workspace, name: str) -> tuple[ProposalRow, Edit]:
    with workspace.snapshot() as snapshot:
        rows = {row.proposal: row for row in snapshot.read(ProposalRow)}
    if name not in rows:
        known = [row.proposal for row in rows.values() if row.edit]
        raise JudgeflowError(f'There is no proposal "{name}". {suggest(name, known)}')
    if (text := rows[name].edit) is None:
        raise JudgeflowError(f"Proposal {name} was erased with a trace that it was made from. Make it again.")
    return rows[name], Edit.model_validate_json(text)


def _accept_themes(workspace: Workspace, row: ProposalRow, taxonomy: Taxonomy, files: list[str]) -> Accepted:
    name, moment = taxonomy.name, now()
    with workspace.snapshot() as snapshot:
        labelled = set(snapshot.column("SELECT trace_id FROM labels WHERE criterion = $name", name=name))
    if in_test := keep_out_of_test(workspace, taxonomy.quoted).in_test:
        raise JudgeflowError(
            f"A definition in proposal {row.proposal} quotes what was said of trace {in_test[0]}, which now belongs to "
            "the test split. No file was written. Run `judgeflow themes` again."
        )
    read = (one.trace_id for one in row.traces if one.trace_id in labelled)
    workspace.store.add([TuningRow(trace_id=one, criterion=name, part="themes", tuned_at=moment) for one in read])
    workspace.store.add(
        [
            AssignedCategoryRow(
                trace_id=trace_id,
                criterion=name,
                category=category,
                assigned_by=taxonomy.assigned_by,
                assigned_at=moment,
            )
            for trace_id, category in taxonomy.assigned.items()
        ]
    )
    labels = recode(workspace, name, taxonomy.criterion, {})
    return Accepted(proposal=row.proposal, files=files, labels=labels, next=command(NextStep(Action.STATUS)))

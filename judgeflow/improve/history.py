"""A grader's versions, with what people noted of each and what each was measured to do."""

from collections.abc import Mapping
from contextlib import suppress

from judgeflow.analysis.costs import cost_per_trace
from judgeflow.engine.commit import register
from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.graders import Definition
from judgeflow.schemas.results import Calibration, DevFigures, Trust, VersionHistory, VersionNoted, VersionSummary
from judgeflow.schemas.rows import GraderRow, VersionNoteRow
from judgeflow.store.calibrations import passed_certificates, read_calibrations
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.standing import changed_parts
from judgeflow.trust.status import status_of

_TRACES_PRICED = 2000


def add_note(workspace: Workspace, address: str, note: str, *, unless_noted: bool = False) -> VersionNoted:
    """It takes the place of any earlier one."""
    grader = load_grader(workspace, address)
    register(workspace, grader)
    row = VersionNoteRow(grader=grader.name, version=grader.version, note=note.strip())
    with workspace.snapshot() as snapshot:
        is_noted = bool(snapshot.read(VersionNoteRow, grader=row.grader, version=row.version))
    if not (unless_noted and is_noted):
        workspace.store.add([row])
    return VersionNoted(grader=row.grader, version=row.version, note=row.note)


def list_versions(workspace: Workspace, address: str) -> VersionHistory:
    name = address.partition("@")[0]
    stored, present = workspace.stored_versions(name), None
    try:
        present = load_grader(workspace, name)
    except JudgeflowError:
        if not stored:  # otherwise its files are broken or gone, which is just when its history is wanted
            raise
    versions: dict[str, GraderRow | None] = {row.version: row for row in stored}
    if present:
        versions.setdefault(present.version, None)
    summaries, parts_before = [], dict[str, str]()
    with workspace.snapshot() as snapshot:
        notes = {row.version: row.note for row in snapshot.read(VersionNoteRow, grader=name)}
        for number, (version, row) in enumerate(versions.items(), start=1):
            grader = None
            with suppress(JudgeflowError):  # it may name a kind or a provider that is no longer installed
                grader = load_grader(workspace, f"{name}@{version}")
            parts = grader.parts if grader else {}
            dev = _last_on_dev(snapshot, name, version)
            summary = VersionSummary(
                name=f"v{number}" if row else None,
                version=version,
                note=notes.get(version) or _description(row, grader),
                created_at=row.created_at if row else None,
                is_current=bool(present and present.version == version),
                changed=changed_parts(parts_before, parts) if parts_before and parts else [],
                dev=DevFigures(labels=dev.n + dev.errors, **dict(dev)) if dev else None,
                trust=_trust(snapshot, workspace, name, version, grader),
                **_costs(snapshot, grader),
            )
            summaries.append(summary)
            parts_before = parts
    return VersionHistory(grader=name, versions=summaries)


def _description(row: GraderRow | None, grader: AnyGrader | None) -> str | None:
    stored = Definition.model_validate_json(row.definition).config.get("description") if row else None
    return (grader.config.description if grader else None) or stored or None


def _last_on_dev(snapshot: Snapshot, name: str, version: str) -> Calibration | None:
    rows = snapshot.once(read_calibrations)
    own = [row for row in rows if (row.grader, row.version, row.split) == (name, version, "dev")]
    return Calibration.model_validate_json(own[-1].result) if own else None


def _trust(snapshot: Snapshot, workspace: Workspace, name: str, version: str, grader: AnyGrader | None) -> Trust:
    """`status` would call any version lapsed once another has a certificate. One that never had its own is not."""
    has_passed = any((row.grader, row.version) == (name, version) for row in passed_certificates(snapshot))
    trust = status_of(snapshot, workspace, grader).trust if grader else "lapsed"
    is_present = bool(grader and grader.sources.live)
    return "unvalidated" if trust == "lapsed" and not (has_passed or is_present) else trust


def _costs(snapshot: Snapshot, grader: AnyGrader | None) -> Mapping[str, float | None]:
    """What a stack's judges spent stands in their own histories."""
    if grader is None:
        return dict.fromkeys(("cost_per_trace_usd", "spent_usd"))
    with snapshot.narrowed(Scope(versions=[grader.version])):
        graded = snapshot.column(
            f"SELECT trace_id FROM {verdicts_of(grader)} ORDER BY md5(trace_id) LIMIT {_TRACES_PRICED}"
        )
        [spent] = snapshot.column(
            "SELECT if(count(answered_by) = count(cost_usd), sum(cost_usd), NULL) FROM calls WHERE version = $version",
            version=grader.version,
        )
    return {"cost_per_trace_usd": cost_per_trace(snapshot, grader, graded), "spent_usd": spent}

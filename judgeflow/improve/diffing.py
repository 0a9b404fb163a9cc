"""Two versions side by side: the text that changed, and the verdicts that flipped."""

from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.improve.edits import as_diff
from judgeflow.labels.exploring import OPEN_TO_VIEW
from judgeflow.project.config_edit import with_settings
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.proposals import FileEdit
from judgeflow.schemas.results import FlippedVerdict, VersionsDiffed
from judgeflow.store.scope import Scope
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.standing import changed_parts

_MOST_LISTED = 1000


def diff_versions(workspace: Workspace, first: str, second: str) -> VersionsDiffed:
    """It reads stored verdicts, and pays for none."""
    a, b = load_grader(workspace, first), load_grader(workspace, second)
    before, after = texts_of(a), texts_of(b)
    edits = {role: FileEdit(before=before.get(role, ""), after=after.get(role, "")) for role in {**after, **before}}
    with workspace.snapshot() as snapshot, snapshot.narrowed(Scope(versions=[a.version, b.version])):
        snapshot.connection.execute(
            f"""
            CREATE TEMP TABLE in_both AS SELECT trace_id, "before", "after", label,
                CASE WHEN "before" <> "after" THEN evidence END AS evidence
            FROM (SELECT trace_id, content_hash, coalesce(outcome, status) AS "before" FROM {verdicts_of(a)})
            JOIN (
                SELECT trace_id, content_hash, coalesce(outcome, status) AS "after",
                    coalesce(evidence, error) AS evidence
                FROM {verdicts_of(b)}
            ) USING (trace_id, content_hash)
            SEMI JOIN traces USING (trace_id, content_hash)
            LEFT JOIN (
                SELECT trace_id, outcome AS label FROM labels WHERE criterion = $name AND rule_is_current
            ) USING (trace_id)
            WHERE {OPEN_TO_VIEW}
            """,
            {"name": b.config.criterion},
        )
        flipped = 'in_both WHERE "before" <> "after"'
        order = 'label IS NULL, "after" = label, trace_id'
        return VersionsDiffed(
            a=a.address,
            b=b.address,
            changed=changed_parts(a.parts, b.parts),
            diff=as_diff(edits),
            compared=snapshot.count("in_both"),
            flipped=snapshot.count(flipped),
            fixed=snapshot.count(f'{flipped} AND "after" = label'),
            broken=snapshot.count(f'{flipped} AND "before" = label'),
            flips=[
                FlippedVerdict(**row) for row in snapshot.rows(f"FROM {flipped} ORDER BY {order} LIMIT {_MOST_LISTED}")
            ],
        )


def texts_of(grader: AnyGrader) -> dict[str, str]:
    """By what each is to the grader, so that two graders' files pair up whatever they are called."""
    definition = grader.sources.definition
    roles = {definition.config.get(key): key for key in ("prompt", "schema")}
    texts = {"settings": with_settings("", definition.config)}
    texts |= {roles.get(name, name): text for name, text in definition.files.items()}
    if grader.judge:
        texts.setdefault("prompt", grader.judge.prompt_text)
    if definition.criterion and "rule" in grader.parts:
        texts["rule"] = with_settings("", definition.criterion.model_dump(exclude_defaults=True))
    shown = (example.model_dump_json(exclude={"content_hash"}) for example in definition.examples or ())
    texts["examples"] = "\n".join(shown)
    texts["folders"] = "\n".join(f"{name} {fingerprint}" for name, fingerprint in definition.folders.items())
    for member in grader.members:
        texts |= {f"{member.grader.name}/{role}": text for role, text in texts_of(member.grader).items()}
    return texts

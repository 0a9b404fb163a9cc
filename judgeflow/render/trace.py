"""One trace with its labels and verdicts."""

import json

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.graders.load import load_grader
from judgeflow.traces.transcript import transcript
from judgeflow.project.workspace import Workspace
from judgeflow.render.terminal import Block, bold
from judgeflow.schemas.results import ShownLabel, ShownTrace, ShownVerdict
from judgeflow.sql import rows
from judgeflow.traces.rows import TRACE_COLUMNS, as_trace
from judgeflow.trust.catalog import connect


def look_up(workspace: Workspace, trace_id: str, grader: str | None) -> ShownTrace:
    name = version = None
    if grader:
        chosen = load_grader(workspace, grader)
        name, version = chosen.name, chosen.version if "@" in grader else None
    with connect(workspace) as connection:
        source = "resolved.traces LEFT JOIN stored.splits USING (trace_id) WHERE trace_id = $id"
        found = rows(
            connection, f"SELECT {TRACE_COLUMNS}, system_1, system_2, dataset, split FROM {source}", id=trace_id
        )
        if not found:
            raise JudgeflowError(
                f'There is no trace "{trace_id}". List them: judgeflow sql "select trace_id from traces"'
            )
        labels = rows(connection, "FROM labels WHERE trace_id = $id ORDER BY criterion", id=trace_id)
        verdicts = rows(
            connection,
            """
            FROM verdicts
            WHERE trace_id = $id AND grader = coalesce($name, grader) AND version = coalesce($version, version)
            ORDER BY grader, is_current DESC, graded_at DESC
            """,
            id=trace_id,
            name=name,
            version=version,
        )
    trace = as_trace(found[0])
    return ShownTrace(
        trace_id=trace_id,
        dataset=found[0]["dataset"],
        split=found[0]["split"],
        transcript=transcript(trace),
        reference=trace.reference,
        pair={name: found[0][name] for name in ("system_1", "output_1", "system_2", "output_2") if found[0][name]},
        state=trace.state,
        metadata=trace.metadata,
        labels=[ShownLabel(**label) for label in labels],
        verdicts=[ShownVerdict(**verdict) for verdict in verdicts],
    )


def shown(result: ShownTrace) -> list[Block]:
    split = f", {result.split} split" if result.split else ""
    blocks: list[Block] = [bold(f"Trace {result.trace_id}, dataset {result.dataset}{split}")]
    if result.split == "test":
        blocks.append("A prompt that is tuned on this test trace will look better than it is.")
    blocks += ["", result.transcript, ""]
    blocks += [f"{name}: {text}" for name, text in result.pair.items()]
    blocks += [f"reference: {reference}" for reference in result.reference or ()]
    if result.state is not None:
        blocks.append(f"state: {json.dumps(result.state, ensure_ascii=False)}")
    blocks += [f"metadata.{name}: {shorten(str(value), 100)}" for name, value in result.metadata.items()]
    for label in result.labels:
        said = label.outcome + (f" ({label.category})" if label.category else "")
        old = "" if label.rule_is_current else ", under an earlier rule"
        blocks += [
            "",
            bold(
                f"Label for {label.criterion}, by {', '.join(label.annotators)}{old}: {said}",
                like=label.outcome,
            ),
        ]
        blocks += [f"  {label.note}"] if label.note else []
    for verdict in result.verdicts:
        said = (verdict.outcome or verdict.status) + (f" ({verdict.category})" if verdict.category else "")
        said += "" if verdict.score is None else f", score {verdict.score:g}"
        old = "" if verdict.is_current else ", an earlier version"
        blocks += [
            "",
            bold(f"Verdict of {verdict.grader}@{verdict.version}{old}: {said}", like=verdict.outcome or "error"),
        ]
        blocks += [f"  {text}" for text in (verdict.evidence, verdict.error) if text]
    return blocks if result.verdicts else [*blocks, "", "No verdicts yet."]

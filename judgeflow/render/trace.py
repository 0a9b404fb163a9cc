"""One trace with its labels and verdicts."""

import json

from judgeflow.errors import shorten
from judgeflow.render.terminal import Block, bold
from judgeflow.schemas.results import ShownTrace


def shown(result: ShownTrace) -> list[Block]:
    split = f", {result.split} split" if result.split else ""
    blocks: list[Block] = [bold(f"Trace {result.trace_id}, dataset {result.dataset}{split}")]
    if result.split == "test":
        blocks.append("A prompt that is tuned on this test trace will look better than it is.")
    blocks += ["", *(block for text in (result.transcript, result.speech) if text for block in (text, ""))]
    blocks += [f"attachment: {shorten(name, 100)}" for name in result.attachments]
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
        blocks += [f"  First wrong step: [{label.first_wrong_step}]"] if label.first_wrong_step else []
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

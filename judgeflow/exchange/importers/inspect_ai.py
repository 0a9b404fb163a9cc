"""Inspect AI's `.eval` and `.json` logs, and Inspect Scout's transcripts."""

from collections.abc import Iterator, Sequence
from typing import Any

from judgeflow.errors import JudgeflowError
from judgeflow.exchange.importers.base import (
    Importer,
    Record,
    Score,
    as_text,
    each_record,
    tool_call,
    without_gaps,
)
from judgeflow.exchange.reading.files import LARGEST_DOCUMENT, MB, File
from judgeflow.json_text import parse_json, unpacked
from judgeflow.traces.messages.writing import tool_result

# Correct, incorrect, partly correct and no answer.
_GRADES = {"C": (True, 1.0), "I": (False, 0.0), "P": (False, 0.5), "N": (False, 0.0)}
_HEADERS = ("header.json", "_journal/start.json")  # a run that was cut short has only the second


class InspectLog(Importer):
    def recognises(self, first: Sequence[Record]) -> bool:
        members, spec = first[0].get("members"), first[0].get("eval")
        return (isinstance(members, list) and any(name in members for name in _HEADERS)) or (
            isinstance(spec, dict) and "task" in spec and "version" in first[0]
        )

    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        for file in files:
            for spec, sample in _samples(file):
                run = spec.get("eval_id") or spec.get("task_id") or spec["run_id"]
                trace_id = f"{run}:{sample['id']}:{sample.get('epoch', 1)}"
                attachments = sample.get("attachments") or {}
                given, error = _resolved(sample.get("input"), attachments), sample.get("error")
                messages = _resolved(sample.get("messages"), attachments) or (given if isinstance(given, list) else [])
                yield without_gaps(
                    trace_id=trace_id,
                    time=sample.get("started_at") or spec.get("created"),
                    group=f"{spec['task']}:{sample['id']}",
                    input=given if isinstance(given, str) else None,
                    output=_resolved((sample.get("output") or {}).get("completion"), attachments),
                    reference=sample.get("target"),
                    messages=[_message(one) for one in messages],
                    metadata=sample.get("metadata"),
                    model=spec.get("model"),
                    task=spec["task"],
                    sample_id=sample["id"],
                    error=error.get("message") if isinstance(error, dict) else error,
                    **{key: sample.get(key) for key in ("epoch", "choices", "limit", "total_time", "model_usage")},
                )
                for name, score in (sample.get("scores") or {}).items():
                    yield from _scores(trace_id, name, _resolved(score, attachments))


class ScoutTranscripts(Importer):
    def recognises(self, first: Sequence[Record]) -> bool:
        return {"transcript_id", "messages"} <= first[0].keys()

    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        for row in each_record(files):
            trace_id, task = row["transcript_id"], [row.get("task_set"), row.get("task_id")]
            kept = (
                "model",
                "agent",
                "task_set",
                "task_id",
                "task_repeat",
                "error",
                "limit",
                "total_time",
                "total_tokens",
            )
            metadata = unpacked(row.get("metadata"))
            yield without_gaps(
                trace_id=trace_id,
                time=row.get("date"),
                group=task[1] and ":".join(map(str, filter(None, task))),
                messages=[_message(one) for one in unpacked(row["messages"]) or ()],
                reference=unpacked(row.get("target")),
                metadata=metadata if isinstance(metadata, dict) else None,
                **{key: row.get(key) for key in kept},
            )
            if row.get("success") is not None:
                yield Score(trace_id, "success", row["success"])
            elif row.get("score") is not None:
                yield from _scores(trace_id, "score", {"value": unpacked(row["score"])})


def _samples(file: File) -> Iterator[tuple[Record, Record]]:
    if file.container != "zip":
        yield from ((log["eval"], sample) for log in each_record([file]) for sample in log.get("samples") or ())
        return
    with file.archive() as archive:
        names = dict.fromkeys(archive.namelist())  # a sample that was written again is listed twice
        if any(member.file_size > LARGEST_DOCUMENT for member in archive.infolist()):
            raise JudgeflowError(
                f"{file} has a sample over the limit of {LARGEST_DOCUMENT // MB} MB. Filter it out with Inspect."
            )
        header = next((name for name in _HEADERS if name in names), _HEADERS[0])
        spec = parse_json(archive.read(header))["eval"]
        yield from (
            (spec, parse_json(archive.read(name)))
            for name in names
            if name.startswith("samples/") and name.endswith(".json")
        )


def _resolved(value: Any, attachments: dict[str, str]) -> Any:
    """A log keeps long text and images once, and refers to them."""
    if isinstance(value, dict):
        return {key: _resolved(child, attachments) for key, child in value.items()}
    if isinstance(value, list):
        return [_resolved(child, attachments) for child in value]
    is_reference = isinstance(value, str) and value.startswith("attachment://")
    return attachments.get(value.removeprefix("attachment://"), value) if is_reference else value


def _message(message: Record) -> Record:
    content = message.get("content")
    if isinstance(content, list):
        content = [
            {"type": "thinking", "thinking": "[redacted]" if b.get("redacted") else b.get("reasoning")}
            if b.get("type") == "reasoning"
            else b
            for b in content
        ]
    if message["role"] == "tool":
        error = message.get("error")
        return tool_result(message.get("tool_call_id"), content or (error or {}).get("message", ""), bool(error))
    calls = [
        tool_call(call.get("id"), call["function"], call.get("arguments")) for call in message.get("tool_calls") or ()
    ]
    return {"role": message["role"], "content": content, **without_gaps(tool_calls=calls)}


def _scores(trace_id: str, name: str, score: Record) -> Iterator[Score]:
    """An edited score is two: what the scorer said, and what a person changed it to."""
    original, *edits = score.get("history") or [score]
    people = [edit["provenance"] for edit in edits if edit.get("provenance") and edit.get("value") != "UNCHANGED"]
    said: list[tuple[Any, Any, Any]] = [(original.get("value"), as_text(original.get("explanation")), None)]
    said += [(score.get("value"), one.get("reason"), one.get("author") or "inspect") for one in people[-1:]]
    for value, evidence, annotator in said:
        # Older releases graded a reply that they could not parse as incorrect.
        failed = annotator is None and (evidence or "").startswith("Grade not found in model output")
        for key, part in (
            value.items() if isinstance(value, dict) else [("", as_text(value) if isinstance(value, list) else value)]
        ):
            outcome, number = (None, None) if failed else _GRADES.get(str(part), (part, None))
            yield Score(trace_id, f"{name}-{key}" if key else name, outcome, evidence, number, annotator)

"""promptfoo's output files, versions 1 to 3, as JSON or JSON Lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from judgeflow.digest import digest
from judgeflow.exchange.importers.base import (
    Importer,
    Record,
    Score,
    as_text,
    each_record,
    without_gaps,
)
from judgeflow.exchange.reading.files import File
from judgeflow.json_text import unpacked
from judgeflow.traces.messages.reader import are_messages

_NOT_AN_ASSERTION = 2  # the failureReason of a provider's error


class Promptfoo(Importer):
    def recognises(self, first: Sequence[Record]) -> bool:
        rows = _summary(first[0]).get("results", first)
        return isinstance(rows, list) and bool(rows) and isinstance(rows[0], dict) and _is_result(rows[0])

    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        for document in each_record(files):
            summary = _summary(document)
            rows = summary.get("results", [document])
            run = document.get("evalId") or digest(rows)
            for number, row in enumerate(rows, start=1):
                trace_id, response = row.get("id") or f"{run}:{number}", row.get("response") or {}
                prompt, provider = row.get("prompt") or {}, row.get("provider") or {}
                asked, output = unpacked(prompt.get("raw")), as_text(response.get("output"))
                broke = row.get("failureReason") == _NOT_AN_ASSERTION or (output is None and bool(row.get("error")))
                answer = [] if output is None else [{"role": "assistant", "content": output}]
                yield without_gaps(
                    trace_id=trace_id,
                    time=summary.get("timestamp"),
                    group=digest(row["vars"]) if row.get("vars") else None,
                    messages=[*asked, *answer] if are_messages(asked) else None,
                    input=None if are_messages(asked) else prompt.get("raw"),
                    metadata=(row.get("testCase") or {}).get("metadata"),
                    vars=row.get("vars"),
                    model=provider.get("label") or provider.get("id") if isinstance(provider, dict) else provider,
                    prompt=prompt.get("label") or prompt.get("display"),
                    error=row.get("error") if broke else None,
                    latency_ms=row.get("latencyMs"),
                    cost=row.get("cost"),
                ) | {"output": output}
                yield from _scores(trace_id, row, broke)


def _summary(document: Record) -> Record:
    inner = document.get("results")
    return inner if isinstance(inner, dict) else document


def _is_result(row: Record) -> bool:
    return {"success", "vars"} <= row.keys() and isinstance(row.get("prompt"), dict)


def _scores(trace_id: str, row: Record, broke: bool) -> Iterator[Score]:
    grading = row.get("gradingResult") or {}
    by_name: dict[str, list[Record]] = defaultdict(list)
    for part in grading.get("componentResults") or ():
        assertion = part.get("assertion") or {}
        by_name[assertion.get("metric") or assertion.get("type") or "assertion"].append(part)
    people = by_name.pop("human", [])
    for name, parts in by_name.items():
        yield _combined(trace_id, name, parts)
    for part in people[-1:]:
        yield Score(
            trace_id, "human", bool(part["pass"]), part.get("comment") or part.get("reason"), annotator="promptfoo"
        )
    parts = [part for same in by_name.values() for part in same]
    if broke:
        yield Score(trace_id, "promptfoo", None, as_text(row.get("error")))
    elif parts and (people or (not row["success"] and any(map(_is_error, parts)))):
        yield _combined(trace_id, "promptfoo", parts)  # a person's rating overwrites `success`
    elif not people:
        yield Score(trace_id, "promptfoo", bool(row["success"]), grading.get("reason"), _number(row.get("score")))


def _combined(trace_id: str, name: str, parts: list[Record]) -> Score:
    """A real fail decides. Otherwise an error does, though promptfoo records it as a fail."""
    failed = [part for part in parts if not part.get("pass") and not _is_error(part)]
    deciding = (failed or list(filter(_is_error, parts)) or parts)[0]
    if _is_error(deciding):
        return Score(trace_id, name, None, as_text(deciding.get("reason")))
    return Score(trace_id, name, not failed, as_text(deciding.get("reason")), _number(deciding.get("score")))


def _is_error(part: Record) -> bool:
    return bool((part.get("metadata") or {}).get("graderError"))


def _number(value: Any) -> float | None:
    return value if isinstance(value, int | float) else None

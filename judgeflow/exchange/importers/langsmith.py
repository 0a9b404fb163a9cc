"""LangSmith's runs, with their feedback in the same file or in one of its own."""

from collections.abc import Iterator, Sequence
from typing import Any

from judgeflow.exchange.importers.base import Importer, Record, Score, as_text, each_record, grouped, without_gaps
from judgeflow.exchange.importers.spans import LoggedSpan, SpanKind, run_of
from judgeflow.exchange.reading.files import File
from judgeflow.json_text import unpacked
from judgeflow.traces.messages.pieces import first

_KINDS: dict[str, SpanKind] = {"llm": "model", "tool": "tool"}


class Langsmith(Importer):
    joins_files = True

    def recognises(self, first: Sequence[Record]) -> bool:
        return any(_is_run(row) or _is_feedback(row) for row in list(_rows(first[0]))[:1])

    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        # Older runs, and feedback, may name no trace.
        above = {row["id"]: row.get("trace_id") or _parent(row) for row in _all_rows(files) if _is_run(row)}

        def trace_of(row: Record) -> Any:
            run, passed = row.get("trace_id") or (row["id"] if _is_run(row) else row.get("run_id")), set()
            while above.get(run) and run not in passed:
                passed.add(run)
                run = above[run]
            return run or ""

        for trace_id, rows in grouped((trace_of(row), row) for row in _all_rows(files)):
            runs = list({row["id"]: row for row in rows if _is_run(row)}.values())
            runs.sort(key=lambda run: (str(run.get("start_time")).replace(" ", "T"), str(run.get("dotted_order"))))
            feedback = sorted(filter(_is_feedback, rows), key=lambda row: str(row.get("modified_at")))
            if runs:
                yield _trace(trace_id, runs)
            yield from (_score(trace_id, row) for row in feedback)
            yield from _averages(trace_id, runs, {row["key"] for row in feedback})


def _all_rows(files: Sequence[File]) -> Iterator[Record]:
    return (row for record in each_record(files) for row in _rows(record))


def _rows(record: Record) -> Iterator[Record]:
    if "id" in record or "key" in record:
        yield record
    for key in ("runs", "child_runs", "feedback"):
        inner = unpacked(record.get(key))
        for one in inner if isinstance(inner, list) else ():
            if isinstance(one, dict):
                yield from _rows({"run_id" if key == "feedback" else "parent_run_id": record.get("id"), **one})


def _is_run(row: Record) -> bool:
    return {"id", "run_type"} <= row.keys() and bool(row.keys() & {"inputs", "outputs", "dotted_order"})


def _is_feedback(row: Record) -> bool:
    return {"key", "run_id"} <= row.keys() and bool(row.keys() & {"feedback_source", "modified_at"})


def _parent(run: Record) -> Any:
    return run.get("parent_run_id") or next(reversed(unpacked(run.get("parent_run_ids")) or ()), None)


def _metadata(run: Record) -> Record:
    return dict(unpacked(run.get("metadata")) or (unpacked(run.get("extra")) or {}).get("metadata") or {})


def _span(run: Record) -> LoggedSpan:
    output = unpacked(run.get("outputs")) or None
    return LoggedSpan(
        id=run["id"],
        parent=_parent(run),
        kind=_KINDS.get(str(run["run_type"]).lower(), "other"),
        name=run.get("name"),
        input=run.get("inputs"),
        output=output["output"] if isinstance(output, dict) and output.keys() == {"output"} else output,
        error=run.get("error") or None,
        call_id=(unpacked(run.get("extra")) or {}).get("tool_call_id"),
    )


def _trace(trace_id: str, runs: list[Record]) -> Record:
    ids = {run["id"] for run in runs}
    root = next((run for run in runs if _parent(run) not in ids), runs[0])
    named = {one for run in runs for one in (_parent(run), *(unpacked(run.get("child_run_ids")) or ())) if one}
    about, top = _metadata(root), _span(root)
    return without_gaps(
        trace_id=trace_id,
        time=root.get("start_time"),
        group=root.get("thread_id") or first(about, "thread_id", "session_id", "conversation_id"),
        **run_of(list(map(_span, runs)), top.input, top.output, len(named - ids)),
        metadata=about,
        name=root.get("name"),
        model=next((name for run in runs if (name := _metadata(run).get("ls_model_name"))), None),
        tags=unpacked(root.get("tags")),
        example_id=root.get("reference_example_id"),
        error=top.error,
    )


def _score(trace_id: str, feedback: Record) -> Score:
    source = unpacked(feedback.get("feedback_source")) or {}
    failed = (unpacked(feedback.get("extra")) or {}).get("error")
    word, number = feedback.get("value"), feedback.get("score")
    # With a category, the score is only the number that the category was given.
    is_category = isinstance(word, str) and word
    value = as_text(word or None) if is_category or number in (None, "") else number
    person = first(source, "user_name", "user_id") or "langsmith"
    return Score(
        trace_id or None,
        feedback["key"],
        None if failed else value,
        feedback.get("comment"),
        number if isinstance(number, int | float) and not isinstance(number, bool) else None,
        person if source.get("type") == "app" else None,
        part=feedback.get("run_id"),
    )


def _averages(trace_id: str, runs: list[Record], given: set[str]) -> Iterator[Score]:
    """All that a run itself says of its feedback."""
    for run in runs:
        for name, stats in (unpacked(run.get("feedback_stats")) or {}).items():
            words = list(stats.get("values") or ())
            if name not in given:
                yield Score(trace_id, name, words[0] if len(words) == 1 else stats.get("avg"), part=run["id"])

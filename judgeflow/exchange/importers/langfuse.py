"""Langfuse's downloads of a trace, and its exports of traces, observations and scores, in one file or several."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from judgeflow.exchange.importers.base import (
    PUSHED_VERSION,
    Importer,
    Record,
    Score,
    each_record,
    grouped,
    without_gaps,
)
from judgeflow.exchange.importers.spans import LoggedSpan, SpanKind, run_of
from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.records import spelling
from judgeflow.json_text import decoded
from judgeflow.traces.messages.pieces import first

_KINDS: dict[str, SpanKind] = {
    "GENERATION": "model",
    "TOOL": "tool",
    "EVALUATOR": "scorer",
    **dict.fromkeys(("SPAN", "EVENT", "AGENT", "CHAIN", "RETRIEVER", "EMBEDDING", "GUARDRAIL"), "other"),
}
_ONLY_IN_TRACES = {"htmlpath", "bookmarked", "observations", "projectid"}
_LISTS = ("observations", "scores")


class Langfuse(Importer):
    joins_files = True

    def recognises(self, first: Sequence[Record]) -> bool:
        return any(_kind(row) for row in list(_rows(first[0]))[:1])

    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        rows = (row for record in each_record(files) for row in _rows(record))
        keyed = ((row["id"] if _kind(row) == "trace" else row.get("traceid") or "", row) for row in rows)
        for trace_id, parts in grouped(keyed):
            trace = _merged([row for row in parts if _kind(row) == "trace"])
            spans = _each_once([row for row in parts if _kind(row) == "observation"], "starttime")
            ids = {row["id"] for row in spans}
            root = next((row for row in spans if row.get("parentobservationid") not in ids), {})
            if trace_id and (trace or root):
                named = {one for one in _list(trace.get("observations")) if isinstance(one, str)}
                is_traces_only = not spans and "observations" not in trace  # they are exported apart
                yield _trace(trace_id, _merged([root, trace]), spans, 1 if is_traces_only else len(named - ids))
            yield from _scores(trace_id, _each_once([row for row in parts if _kind(row) == "score"], "timestamp"))


def _rows(record: Record, trace_id: Any = None) -> Iterator[Record]:
    """The UI writes camelCase and the blob export snake_case. The API and a download wrap their rows."""
    row = {spelling(key): value for key, value in record.items() if value != ""}
    if "id" in row or "source" in row:
        yield row | ({"traceid": trace_id} if trace_id and not row.get("traceid") else {})
    inner = row["trace"] if isinstance(row.get("trace"), dict) and "id" not in row else None
    if inner:
        yield from _rows(inner)
    owner = (inner or row).get("id")
    for key in _LISTS if "id" in row else ("data", *_LISTS):
        for one in _list(row.get(key)):
            if isinstance(one, dict):
                yield from _rows(one, None if one.get("sessionId") and key == "scores" else row.get("traceid") or owner)


def _kind(row: Record) -> str | None:
    if "name" in row and row.get("source") in ("API", "EVAL", "ANNOTATION"):
        return "score" if row.keys() & {"traceid", "sessionid", "datasetrunid", "datatype"} else None
    if {"id", "traceid", "starttime"} <= row.keys() and str(row.get("type")) in _KINDS:
        return "observation"
    has_mark = row.keys() & _ONLY_IN_TRACES or isinstance(row.get("scores"), list)
    return "trace" if {"id", "timestamp"} <= row.keys() and has_mark else None


def _list(value: Any) -> list[Any]:
    return value if isinstance(value := decoded(value), list) else []


def _merged(rows: list[Record]) -> Record:
    return {key: value for row in rows for key, value in row.items() if value not in (None, "{}", "null")}


def _each_once(rows: list[Record], order: str) -> list[Record]:
    """A download lists each observation twice, and one of the two may lack its input and output."""
    by_id: dict[str, Record] = {}
    for number, row in enumerate(rows):
        key = str(row.get("id") or f"row {number}")
        by_id[key] = _merged([by_id.get(key, {}), row])
    return sorted(by_id.values(), key=lambda row: str(row.get(order)))


def _trace(trace_id: str, root: Record, spans: list[Record], missing: int) -> Record:
    return without_gaps(
        trace_id=trace_id,
        time=root.get("timestamp") or root.get("starttime"),
        group=root.get("sessionid"),
        **run_of(list(map(_span, spans)), root.get("input"), root.get("output"), missing),
        metadata=decoded(root.get("metadata")),
        name=root.get("tracename") or root.get("name"),
        model=next((name for span in spans if (name := span.get("model") or span.get("providedmodelname"))), None),
        user_id=root.get("userid"),
        environment=root.get("environment"),
        tags=_list(root.get("tags")),
    )


def _span(row: Record) -> LoggedSpan:
    metadata, kind = decoded(row.get("metadata")), _KINDS[row["type"]]
    attributes = decoded(metadata.get("attributes")) if isinstance(metadata, dict) else None
    found = attributes if isinstance(attributes, dict) and kind == "tool" else {}
    return LoggedSpan(
        id=row["id"],
        parent=row.get("parentobservationid"),
        kind=kind,
        name=first(found, "gen_ai.tool.name", "tool.name", "ai.toolCall.name") or row.get("name"),
        input=first(found, "gcp.vertex.agent.tool_call_args") or row.get("input"),
        output=first(found, "gcp.vertex.agent.tool_response") or row.get("output"),
        error=(row.get("statusmessage") or "") if row.get("level") == "ERROR" else None,
        call_id=first(found, "gen_ai.tool.call.id", "ai.toolCall.id"),
    )


def _scores(trace_id: str, rows: list[Record]) -> Iterator[Score]:
    unsigned: Counter[tuple[str, str | None]] = Counter()
    for row in (row for row in rows if row.get("datatype") != "CORRECTION"):
        if isinstance(metadata := decoded(row.get("metadata")), dict) and PUSHED_VERSION in metadata:
            continue
        person = first(row, "authoruserid", "authorusername", "authorname", "author")
        if row["source"] == "ANNOTATION" and not person:
            # Langfuse keeps one score for each person, so several with no author are several people's.
            unsigned[key := (row["name"], row.get("observationid"))] += 1
            person = f"langfuse {unsigned[key]}" if unsigned[key] > 1 else "langfuse"
        yield Score(
            trace_id or None,
            row["name"],
            row.get("stringvalue") or row.get("value"),  # a category's number is only its place in a list
            row.get("comment"),
            annotator=str(person) if row["source"] == "ANNOTATION" else None,
            part=row.get("observationid"),
        )

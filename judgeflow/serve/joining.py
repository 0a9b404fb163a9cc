"""Received spans: into the inbox at once, and from there into the store as whole traces."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, shorten
from judgeflow.exchange.changes import FIRST_RECEIVED
from judgeflow.exchange.importers.base import Record
from judgeflow.exchange.importers.otel import own_spans, trace_of, warn_of_silent
from judgeflow.exchange.importers.otel_spans import spans_in
from judgeflow.exchange.importers.registry import TABLE
from judgeflow.exchange.importers.spans import missing_spans
from judgeflow.json_text import parse_json
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.store.inbox import InboundSpan, SpanInbox, SpannedTrace
from judgeflow.store.redaction import Redactor
from judgeflow.tasks.ingesting import ingest_live

_SOURCE = "otlp"
# How long a trace must have had no new span. Its root ends last, so one that lacks it is most likely still running.
_QUIET_SECONDS, _QUIET_SECONDS_WITH_NO_ROOT = 5, 300
# How long a stored trace's spans are kept for late ones.
_SECONDS_KEPT, _SECONDS_KEPT_WITH_NO_ROOT = 3600, 7 * 24 * 3600
_TRACES_AT_ONCE, _SPANS_WORTH_A_BATCH = 5000, 20_000
_HEX_DIGITS = 12


class Joiner:
    """`share` of the traces are kept. `waiting` counts the spans that are not stored yet."""

    def __init__(self, workspace: Workspace, dataset: str, share: float) -> None:
        self._workspace, self._dataset, self._share = workspace, dataset, share
        self._inbox, self.redactor = SpanInbox(workspace.store.folder), Redactor(workspace)
        self.waiting, self._has_warned_of_silent = self._inbox.count_unstored(), False

    def take(self, spans: Sequence[InboundSpan]) -> None:
        """A trace that was begun under another share stays whole."""
        left_out = {span.trace_id for span in spans if not self._is_drawn(span.trace_id)}
        left_out -= self._inbox.known(left_out) if left_out else set()
        self._inbox.put([span for span in spans if span.trace_id not in left_out], self._dataset, self._share)

    def store_quiet(self, *, is_stopping: bool = False) -> bool:
        """One batch. Returns whether there was any."""
        self.waiting = self._inbox.count_unstored()
        workspace = self._workspace.reread()
        with suppress(JudgeflowError):  # while the file is being edited, the rules stay as they were
            self.redactor = Redactor(workspace)
        self._inbox.drop_stored(_SECONDS_KEPT, _SECONDS_KEPT_WITH_NO_ROOT)
        if not self.waiting or not (is_stopping or self.waiting >= _SPANS_WORTH_A_BATCH or self._inbox.is_rested()):
            return False
        quiet = 0 if is_stopping else _QUIET_SECONDS
        with workspace.store.turn(), self._inbox.taking(quiet, _QUIET_SECONDS_WITH_NO_ROOT, _TRACES_AT_ONCE) as traces:
            for dataset, records in self._by_dataset(traces).items():
                for note in ingest_live(workspace, records, _SOURCE, dataset, format=TABLE).notes:
                    warn(note)
        if forgotten := traces and workspace.forgotten_among([trace.trace_id for trace in traces]):
            self._inbox.erase(forgotten)
        return bool(traces)

    def close(self) -> None:
        self._inbox.close()

    def _is_drawn(self, trace_id: str) -> bool:
        # By a hash, since a sampler before this one may have chosen by the id's own bits.
        return self._share == 1 or int(digest(trace_id, _HEX_DIGITS), 16) < self._share * 16**_HEX_DIGITS

    def _by_dataset(self, traces: Sequence[SpannedTrace]) -> dict[str, list[Record]]:
        found, silent = defaultdict(list), 0
        for trace in traces:
            try:
                record = _as_record(trace)
            except Exception as error:  # spans can depart from the conventions in any way
                warn(f"the spans of trace {trace.trace_id} cannot be read: {shorten(repr(error), 100)}")
                continue
            if record:
                found[trace.dataset].append(record)
            silent += not record
        if silent and not self._has_warned_of_silent:  # once, since most of a service's traces may call no model
            self._has_warned_of_silent = True
            warn_of_silent(silent)
        return found


def _as_record(trace: SpannedTrace) -> Record | None:
    given = list(map(parse_json, trace.bodies))
    spans = own_spans([span for document in given for _, span in spans_in(document)])
    if not spans or (record := trace_of(trace.trace_id, spans)) is None:
        return None
    roots = {document["spanId"] for document in given if document.get("isRoot")}
    root = next((span["id"] for span in spans if span["id"] in roots), None)
    if root is None and "messages" in record:
        record["messages"].append(missing_spans(1))
    first_at = datetime.fromtimestamp(trace.first_at, UTC).isoformat()
    received = {"root_span_id": root, "keep_probability": trace.probability, FIRST_RECEIVED: first_at}
    return {"output": None, **record, **received}

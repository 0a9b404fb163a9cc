"""What the pages read and store. Labelling reads no verdict and nobody else's label, so it cannot show one."""

import threading
from dataclasses import dataclass, field

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError
from judgeflow.labels.giving import Given, give_label
from judgeflow.labels.queues import Wanted, own_labels, queue
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import LabelRow
from judgeflow.sql import Row
from judgeflow.store.traces import read_traces
from judgeflow.trust.publishing import publish

_READ_AHEAD = 25
_QUIET_SECONDS = 10


@dataclass
class Sitting:
    """One person's way through one queue."""

    entries: list[Row]
    labels: dict[str, LabelRow]
    traces: dict[str, Trace] = field(default_factory=dict)

    def entry(self, trace_id: str) -> Row | None:
        return next((entry for entry in self.entries if entry["trace_id"] == trace_id), None)

    def next_open(self, after: int) -> int | None:
        """Going round, so that skipped traces come back at the end."""
        places = ((after + step) % len(self.entries) for step in range(1, len(self.entries) + 1))
        return next((n for n in places if n != after and self.entries[n]["trace_id"] not in self.labels), None)

    @property
    def done(self) -> int:
        return sum(entry["trace_id"] in self.labels for entry in self.entries)


def is_swapped(annotator: str, trace_id: str) -> bool:
    """Whether this person sees output 2 first."""
    return int(digest([annotator, trace_id]), 16) % 2 == 1


class Desk:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._sittings: dict[tuple[Wanted, str, str], Sitting] = {}
        self._publisher: threading.Timer | None = None
        self.shown_verdict: set[tuple[str, str]] = set()  # annotator and trace

    @property
    def workspace(self) -> Workspace:
        return self._workspace.reread()

    def sitting(self, wanted: Wanted, annotator: str, *, afresh: bool = False) -> Sitting:
        workspace = self.workspace
        key = (wanted, annotator, rule_hash(workspace.criterion(wanted.criterion)))
        if afresh or key not in self._sittings:
            with workspace.snapshot() as snapshot:
                labels = own_labels(snapshot, wanted.criterion, annotator)
                self._sittings[key] = Sitting(queue(snapshot, wanted, annotator), labels)
        return self._sittings[key]

    def trace(self, sitting: Sitting, place: int) -> Trace:
        """Finding a trace scans the store, so one scan finds the next few too."""
        trace_id = sitting.entries[place]["trace_id"]
        if (trace := sitting.traces.get(trace_id)) is None:
            with self.workspace.snapshot() as snapshot:
                ahead = sitting.entries[max(0, place - 2) : place + _READ_AHEAD]
                sitting.traces = found = read_traces(snapshot, [entry["trace_id"] for entry in ahead])
            if (trace := found.get(trace_id)) is None:
                raise JudgeflowError(f"Trace {trace_id} is no longer stored. Open this queue again from the overview.")
        return trace

    def label(self, wanted: Wanted, annotator: str, given: Given) -> Sitting:
        sitting = self.sitting(wanted, annotator)
        # After a restart, someone else may have labelled it, which takes it out of a dataset's queue.
        entry = sitting.entry(given.trace_id) or self.entry_of(given.trace_id)
        old = sitting.labels.get(given.trace_id)
        saw_verdict = bool(old and old.saw_verdict) or (annotator, given.trace_id) in self.shown_verdict
        step = old.first_wrong_step if old and old.outcome == given.outcome else None
        marks = {"adjudicated": bool(old and old.adjudicated), "saw_verdict": saw_verdict, "first_wrong_step": step}
        row = self.store(wanted.criterion, annotator, given, entry | marks)
        if given.outcome:
            sitting.labels[given.trace_id] = row
        else:
            sitting.labels.pop(given.trace_id, None)
        return sitting

    def entry_of(self, trace_id: str) -> Row:
        """With the sampling of its first label, which a later one does not change."""
        query = """
            SELECT trace_id, t.content_hash, coalesce(sampling, 'handpicked') AS sampling, "sample"
            FROM traces t LEFT JOIN label_history l USING (trace_id) WHERE trace_id = $id ORDER BY l."time" LIMIT 1
        """
        with self.workspace.snapshot() as snapshot:
            found = snapshot.rows(query, id=trace_id)
        if not found:
            raise JudgeflowError(f'There is no trace "{trace_id}".')
        return found[0]

    def store(self, name: str, annotator: str, given: Given, columns: Row) -> LabelRow:
        """It is on disk when this returns."""
        row = give_label(self.workspace, name, annotator, given, columns)
        self.publish_soon()
        return row

    def publish_soon(self) -> None:
        """The catalog can wait for a pause. The app waits for it on the way out."""
        if self._publisher:
            self._publisher.cancel()
        self._publisher = threading.Timer(_QUIET_SECONDS, lambda: publish(self.workspace))
        self._publisher.start()

    def close(self) -> None:
        if self._publisher:
            self._publisher.cancel()
            publish(self.workspace)

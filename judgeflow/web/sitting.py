"""One person's way through one queue. It reads no verdict, so it cannot show one."""

from dataclasses import dataclass, field, replace
from threading import Lock

from judgeflow.engine.selection import Selection
from judgeflow.errors import JudgeflowError
from judgeflow.labels.noting import own_notes
from judgeflow.labels.queues import Queued, Wanted, criteria_named, own_labels, queue
from judgeflow.project.folder import rule_hash
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import LabelRow, NoteRow, SampleRow
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import read_traces
from judgeflow.trust.publishing import with_present_graders
from judgeflow.web.invitations import queues_of
from judgeflow.web.visit import OutOfReach, PageVisit

_READ_AHEAD, _KEPT_BEHIND = 25, 3


class NotInQueue(JudgeflowError):
    def __init__(self, wanted: Wanted) -> None:
        super().__init__("That trace is not in this queue. It may have been forgotten.")
        self.wanted = wanted


@dataclass
class Sitting:
    """A page that is read ahead and a save may come at once, so each holds the `lock`."""

    wanted: Wanted
    annotator: str
    entries: list[Queued]
    labels: dict[tuple[str, str], LabelRow] = field(default_factory=dict)
    notes: dict[str, NoteRow] = field(default_factory=dict)
    lock: Lock = field(default_factory=Lock)
    _traces: dict[str, Trace] = field(default_factory=dict)

    def read_answers(self, snapshot: Snapshot) -> None:
        """Another tab may have given some."""
        self.labels = own_labels(snapshot, self.wanted.criteria, self.annotator)
        self.notes = {} if self.wanted.criteria else own_notes(snapshot, self.annotator)

    def is_answered(self, entry: Queued) -> bool:
        if not self.wanted.criteria:
            return entry.trace_id in self.notes
        return all((entry.trace_id, name) in self.labels for name in self.wanted.criteria)

    @property
    def done(self) -> int:
        return sum(map(self.is_answered, self.entries))

    def place_of(self, trace_id: str | None) -> int | None:
        return next((place for place, entry in enumerate(self.entries) if entry.trace_id == trace_id), None)

    def next_open(self, after: int) -> int | None:
        later = range(after + 1, len(self.entries))
        return next((place for place in later if not self.is_answered(self.entries[place])), None)

    def trace(self, visit: PageVisit, place: int) -> Trace | None:
        """Finding a trace scans the store, so one scan finds the next few too. None if it has gone."""
        trace_id, traces = self.entries[place].trace_id, self._traces
        if trace_id not in traces:
            ahead = [entry for entry in self.entries[place + 1 :] if not self.is_answered(entry)][:_READ_AHEAD]
            near = [*self.entries[max(0, place - _KEPT_BEHIND) : place + 1], *ahead]
            with visit.workspace.snapshot() as snapshot:
                self._traces = traces = read_traces(snapshot, [entry.trace_id for entry in near])
        return traces.get(trace_id)


def wanted_by(visit: PageVisit) -> Wanted:
    """The queue that an address names, if the visitor may have it."""
    sample, named = visit.given("sample"), visit.given("criterion")
    with visit.workspace.snapshot() as snapshot:
        if "notes" in visit.query:
            asked = []
        elif named:
            asked = named.split(",")
        else:
            drawn = snapshot.read(SampleRow, sample=sample) if sample else []
            asked = [drawn[0].criterion if drawn else DEFAULT_CRITERION]
        where = visit.desk.where if "selection" in visit.query else None
        wanted = Wanted(tuple(asked), sample, visit.given("dataset"), where, visit.given("picked"))
        invitation = visit.visitor.invitation
        if invitation and visit.visitor.is_labeller and wanted not in queues_of(snapshot, invitation):
            raise OutOfReach
    return replace(wanted, criteria=criteria_named(visit.workspace, asked))


def sitting_of(visit: PageVisit, wanted: Wanted, *, holding: str | None = None, afresh: bool = False) -> Sitting:
    """`holding` is a trace that it must have."""
    workspace = visit.workspace

    def begin() -> Sitting:
        picked = (wanted.picked,) if wanted.picked else None
        selection = with_present_graders(
            workspace, Selection(dataset=wanted.dataset, where=wanted.where, trace_ids=picked)
        )
        with workspace.snapshot() as snapshot:
            sitting = Sitting(wanted, visit.name, queue(snapshot, wanted, selection, visit.name, holding))
            sitting.read_answers(snapshot)
        return sitting

    key = (wanted, visit.name, *(rule_hash(workspace.criterion(name)) for name in wanted.criteria))
    found = visit.desk.kept(key, begin, afresh=afresh)
    if holding and found.place_of(holding) is None:
        found = visit.desk.kept(key, begin, afresh=True)
    if holding and found.place_of(holding) is None:
        raise NotInQueue(wanted)
    return found

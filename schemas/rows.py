"""The rows that the store keeps. They are only ever added: a correction, a replacement or a retry is a new row."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import uuid4

from judgeflow.clock import now
from judgeflow.schemas.columns import (
    Category,
    Details,
    DistinctText,
    Group,
    Int32,
    Name,
    QuotedCategory,
    QuotesCategories,
    QuotesExamples,
    QuotesSystems,
    QuotesTraces,
    Setting,
    Text,
    TextByName,
)
from judgeflow.schemas.records import Call, Step


@dataclass(frozen=True, kw_only=True)
class TraceRow:
    trace_id: Name
    revision: Int32 = 0  # one more for each replacement
    content_hash: Name
    dataset: Name | None = None
    time: datetime | None = None
    group: Group | None = None
    input: Text | None = None
    output: Text | None = None
    reference: list[Text] | None = None
    messages: Text | None = None
    steps: list[Step] | None = None
    state: Text | None = None
    metadata: Text = "{}"
    output_1: Text | None = None
    output_2: Text | None = None
    system_1: DistinctText | None = None
    system_2: DistinctText | None = None
    attachments: list[DistinctText] | None = None
    files: TextByName | None = None  # the content of each path that the user allowed to be opened
    source: Text | None = None
    ingested_at: datetime | None = None
    reader: Int32 | None = None  # of the messages. Before format 4 it had no number, and knew fewer shapes


@dataclass(frozen=True, kw_only=True)
class ForgottenRow:
    """Stored before any text is removed, so that an erasure which is cut short can be finished."""

    trace_id: Name
    reason: Name
    forgotten_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class ErasedRow:
    """A forgotten trace whose text has left every file."""

    trace_id: Name
    erased_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class RepairRow:
    """A table was rebuilt from the files that could be read, so it may lack rows."""

    table: Name
    repaired_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class RuleRow:
    criterion: Name
    rule_hash: Name
    rule: Setting
    categories: Setting
    created_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class SourceFileRow:
    source: Name
    path: Name
    stamp: Name
    ingested_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class Drawn:
    trace_id: Name
    stratum: Name
    probability: float


@dataclass(frozen=True, kw_only=True)
class SampleRow:
    sample: Name
    criterion: Name
    dataset: Name
    method: Name
    grader: Name | None = None
    version: Name | None = None
    since: datetime | None = None
    until: datetime | None = None
    seed: int
    population: int
    traces: list[Drawn]
    drawn_at: datetime = field(default_factory=now)
    for_certificate: bool | None = None
    only_column: Name | None = None  # it was drawn from the traces that have `only_value` in this column
    only_value: Name | None = None
    compares: Name | None = None  # a hash of two runs. `traces` then holds pairs, each after the last


@dataclass(frozen=True, kw_only=True)
class LabelRow:
    """One person's answer. With no outcome, it withdraws their label."""

    label_id: Name = field(default_factory=lambda: uuid4().hex)
    trace_id: Name
    content_hash: Name
    criterion: Name
    rule_hash: Name
    outcome: Name | None
    category: Category | None = None
    note: Text | None = None
    annotator: Name
    adjudicated: bool = False
    saw_verdict: bool | None = None
    sampling: Name
    sample: Name | None = None
    source: Name  # the name of its file, which holds labels on other traces too
    source_hash: Name | None = None
    carried_from: Name | None = None
    labelled_at: datetime = field(default_factory=now)
    stored_at: datetime = field(default_factory=now)
    first_wrong_step: Int32 | None = None  # a line of the numbered transcript
    shown_as_a: Name | None = None  # of a pair's outputs, 1 or 2. The note may speak of A and B


@dataclass(frozen=True, kw_only=True)
class NoteRow:
    """What a person noticed in a trace, with no outcome. One with no text says that they read it."""

    note_id: Name = field(default_factory=lambda: uuid4().hex)
    trace_id: Name
    content_hash: Name
    annotator: Name
    note: Text | None
    noted_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class SightingRow:
    """The review app showed a verdict on this trace. `viewer` is a person or a browser."""

    trace_id: Name
    viewer: Name
    seen_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class SkipsRow:
    """The blank rows of a sheet that was drawn elsewhere. A later row for the same sheet replaces this one."""

    criterion: Name
    sheet_at: datetime  # when the sheet's labels were first given
    sampling: Name
    trace_ids: list[Name]
    recorded_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class SheetRow:
    """A sheet of labels that changed nothing. Any other is known by its labels' `source_hash`."""

    criterion: Name
    rule_hash: Name
    source_hash: Name
    imported_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class SplitRow:
    trace_id: Name
    split: Name
    position: int
    assigned_at: datetime


@dataclass(frozen=True, kw_only=True)
class LookRow:
    """A calibration in another store used this trace's label. It came with exported labels."""

    calibration_id: Name
    trace_id: Name
    version: Name
    criterion: Name
    rule_hash: Name
    split: Name
    gate: Name
    label_outcome: Name
    created_at: datetime
    recorded_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class MemberVersion:
    stage: Name
    grader: Name
    version: Name


@dataclass(frozen=True, kw_only=True)
class GraderRow:
    grader: Name
    version: Name
    kind: Name
    criterion: Name
    model: Setting | None
    parts: Name
    definition: QuotesExamples
    members: list[MemberVersion]
    created_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class VerdictRow:
    """`status` is ok, error or not_applicable. Only ok has an outcome."""

    trace_id: Name
    content_hash: Name
    grader: Name
    version: Name
    attempt: Int32 = 0  # one more each time that the same content is graded again
    status: Name
    outcome: Name | None = None
    category: Category | None = None
    evidence: Text | None = None
    score: float | None = None
    details: Details | None = None
    error: Text | None = None
    error_cause: Name | None = None
    retryable: bool | None = None
    reply: Text | None = None
    answered_by: Name | None = None
    request_id: Name | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    latency_ms: float | None = None
    calls: list[Call] | None = None  # the columns above are their totals
    run_id: Name | None = None
    graded_at: datetime = field(default_factory=now)
    surplus: bool | None = None  # another writer stored its verdict first, so only this one's cost counts


@dataclass(frozen=True, kw_only=True)
class Item:
    """A label beside a grader's verdict on the same trace. Where it gave no answer, `error_cause` says why."""

    trace_id: Name = ""
    content_hash: Name = ""
    split: Name = ""
    label_ids: list[Name] = field(default_factory=list)
    label_outcome: Name
    label_category: QuotedCategory | None = None
    attempt: Int32 | None = None
    outcome: Name | None
    category: QuotedCategory | None = None
    error_cause: Name | None = None
    score: float | None = None
    orders: Name | None = None  # JSON: for the output that was shown first, the winner
    weight: float = 1.0  # how many traces it stands for, against a label drawn at random


@dataclass(frozen=True, kw_only=True)
class CalibrationRow:
    calibration_id: Name
    grader: Name
    version: Name
    criterion: Name
    rule_hash: Name
    split: Name
    gate: Name
    result: QuotesCategories
    policy: Setting
    used: list[Item]
    created_at: datetime
    left_out: list[Name] | None = None  # those of its notes that say which labels did not count


@dataclass(frozen=True, kw_only=True)
class SettlementRow:
    """The choice `undone` takes back the one before."""

    trace_id: Name
    criterion: Name
    grader: Name
    version: Name
    choice: Name
    note: Text | None
    annotator: Name
    recorded_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class ResetRow:
    """A version's verdicts up to `until` came from a judge that has since changed."""

    version: Name
    until: datetime
    reason: Name
    recorded_at: datetime


@dataclass(frozen=True, kw_only=True)
class DriftCheckRow:
    grader: Name
    version: Name
    criterion: Name
    dataset: Name
    check_name: Name
    status: Name
    reason: Name
    details: Name
    trace_ids: list[Name]  # the fresh labels that it used up
    checked_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class FindingRow:
    """An audit, a ranking, or what a release gate was asked, and on how many labels."""

    kind: Name
    subject: Name
    result: QuotesSystems | None
    recorded_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class NoticeRow:
    """With no target it is a change of state, and with one it is that change's delivery."""

    notice_id: Name
    subject: Name | None = None
    state: Name | None = None
    text: Name | None = None
    target: Name | None = None
    recorded_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class TraceContent:
    trace_id: Name
    content_hash: Name


@dataclass(frozen=True, kw_only=True)
class BatchRow:
    """One for each step of a batch: submitting, submitted and collected."""

    key: Name
    version: Name
    status: Name
    batch_id: Name | None = None
    requests: int | None = None
    traces: list[TraceContent] | None = None
    recorded_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class RunRow:
    run_id: Name
    grader: Name
    version: Name
    status: Name
    planned: int
    started_at: datetime
    recorded_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class VersionNoteRow:
    grader: Name
    version: Name
    note: Setting
    recorded_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class TuningRow:
    """A label that shaped a grader or its rule. `part` is searched or held_out for `improve`, or else themes."""

    trace_id: Name
    criterion: Name
    part: Name
    tuned_at: datetime  # the same for all the labels of one search


@dataclass(frozen=True, kw_only=True)
class TraceId:
    trace_id: Name


@dataclass(frozen=True, kw_only=True)
class ConsultationRow:
    """The assistant's reply to a request that showed it these traces. One with no reply keeps only what it cost."""

    request: Name
    run_id: Name
    traces: list[TraceId]
    reply: QuotesTraces | None
    calls: list[Call]
    asked_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class ProposalRow:
    """`subject` is a criterion or a version. It has no `edit` if its gain could be noise, or a trace was forgotten."""

    proposal: Name
    subject: Name
    tried: Name | None  # a hash of the candidate, and of the held-out labels that it was measured on
    traces: list[TraceId]
    edit: QuotesTraces | None
    proposed_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class AssignedCategoryRow:
    """A model or a clustering gave this category. It is no label."""

    trace_id: Name
    criterion: Name
    category: Category | None
    assigned_by: Setting
    assigned_at: datetime = field(default_factory=now)


@dataclass(frozen=True, kw_only=True)
class PushRow:
    """A verdict was sent to a tracing tool. `target` is a hash of its address, and `sent` of what it was told."""

    tool: Name
    target: Name
    trace_id: Name
    grader: Name
    version: Name
    status: Name
    trust: Name
    sent: Name
    pushed_at: datetime = field(default_factory=now)


# What the project's files say now. The views show these, and nothing stores them.


@dataclass(frozen=True, kw_only=True)
class CurrentRule:
    criterion: Name
    rule_hash: Name


@dataclass(frozen=True, kw_only=True)
class CurrentVersion:
    grader: Name
    version: Name


@dataclass(frozen=True, kw_only=True)
class CurrentTrust:
    grader: Name
    version: Name | None
    trust: Name
    reason: Name
    changed: list[Name]
    next: Name
    needs_trust: bool
    certificate: Name | None
    expires_at: datetime | None
    warning: Name | None
    checked_at: datetime = field(default_factory=now)

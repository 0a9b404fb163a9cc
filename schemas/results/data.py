"""Results of bringing data in, and of looking at it."""

from typing import Any, Literal

from judgeflow.schemas.results.base import Result, Trust


class Created(Result):
    project: str
    template: str
    files: list[str]
    next: list[str]


class NotUnderstood(Result):
    """A key or a type of block that has no known meaning. `example` is from the trace `trace_id`."""

    name: str
    traces: int
    trace_id: str
    example: str


class Ingested(Result):
    """`graders` counts the verdicts that a log's scores became. Only a dry run has `preview` and `scores`.

    `partly_unread` counts the traces with something `not_understood`, and `reads_differently` those that an earlier
    judgeflow stored with other steps.
    """

    dataset: str
    added: int
    unchanged: int
    replaced: int
    columns: dict[str, str]
    metadata: list[str]
    files_opened: int = 0
    formats: list[str] = []
    derived_ids: bool = False
    forgotten: int = 0
    graders: dict[str, int] = {}
    labels: int = 0
    notes: list[str] = []
    dry_run: bool = False
    preview: dict[str, str] = {}
    scores: list[str] = []
    partly_unread: int = 0
    not_understood: list[NotUnderstood] = []
    reads_differently: int = 0


class LabelsImported(Result):
    criterion: str
    added: int
    corrected: int
    unchanged: int
    blank: int
    superseded: int
    ties: list[str]
    notes: list[str] = []
    splits: int = 0  # traces that took the split which the file gave them
    looks: int = 0  # calibrations of another store that were new here


class LabelsExported(Result):
    file: str
    labels: int
    sample: str | None = None
    criterion: str = "overall"


class VerdictsExported(Result):
    file: str
    verdicts: int


class VerdictsPushed(Result):
    """`errors` are among those `pushed`. The traces of those `not_found` are not in that tool."""

    grader: str
    version: str
    trust: Trust
    to: str
    pushed: int
    errors: int
    unchanged: int
    held_back: int
    not_found: int
    dry_run: bool


class LabelsCarried(Result):
    criterion: str
    carried: int
    from_rule: str | None
    to_rule: str
    unlisted: list[str] = []  # categories that people typed, and the present rule lacks


class VerdictsImported(Result):
    grader: str
    version: str
    revision: str
    added: int
    unchanged: int
    errors: int


class Converted(Result):
    files: list[str]
    graders: list[str]
    not_carried: list[str]


class SplitCount(Result):
    criterion: str
    split: str
    passes: int
    fails: int
    labels: int


class Splits(Result):
    assigned: int
    counts: list[SplitCount]


class Maintained(Result):
    files_before: int
    files_after: int
    files_deleted: int
    forgotten: int = 0


class Forgotten(Result):
    """`certificates` are those that used any of the traces. `unpinned` are the files of examples that held one."""

    traces: int
    certificates: list[str]
    unpinned: list[str] = []


class ShownLabel(Result):
    criterion: str
    outcome: str
    category: str | None
    note: str | None
    annotators: list[str]
    rule_is_current: bool
    first_wrong_step: int | None = None


class ShownVerdict(Result):
    grader: str
    version: str
    is_current: bool
    status: str
    outcome: str | None
    category: str | None
    evidence: str | None
    score: float | None
    error: str | None


class ShownTrace(Result):
    """`speech` is the latest transcript of its recordings."""

    trace_id: str
    dataset: str
    split: str | None
    transcript: str
    reference: list[str] | None
    pair: dict[str, str | None] = {}
    state: Any
    metadata: dict[str, Any]
    labels: list[ShownLabel]
    verdicts: list[ShownVerdict]
    attachments: list[str] = []
    speech: str = ""


class TableHealth(Result):
    """With `problems`, `rows` and `files` count what can be saved."""

    table: str
    rows: int
    files: int
    problems: list[str] = []


class Checkup(Result):
    """`repaired` names the tables that were rebuilt, and "format" if that file was."""

    store: str
    status: Literal["ok", "damaged"]
    format: int | None
    format_problem: str | None
    tables: list[TableHealth]
    repaired: list[str] = []
    traces_with_lost_recordings: list[str] = []

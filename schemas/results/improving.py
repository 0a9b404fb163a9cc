"""Results of finding why runs fail, and of making a grader better or cheaper."""

from datetime import datetime
from typing import Literal

from judgeflow.schemas.results.base import Estimate, Gate, Result, Trust


class Quoted(Result):
    trace_id: str
    text: str | None


class FailureMode(Result):
    """`share` is of the answered traces, and `change` is in that share. `check` is None for a grader with no parts."""

    name: str
    check: str | None
    category: str | None
    count: int
    share: float
    share_of_fails: float
    count_before: int | None
    share_before: float | None
    change: Estimate
    examples: list[Quoted]


class TimeWindow(Result):
    """Traces with an error are not among the `answered`."""

    since: datetime | None
    until: datetime | None
    answered: int
    fails: int
    errors: int


class FailureModes(Result):
    grader: str
    version: str
    dataset: str | None
    trust: Trust
    needs_trust: bool
    warning: str | None
    window: TimeWindow
    window_before: TimeWindow | None
    modes: list[FailureMode]
    notes: list[str]
    next: str


class Theme(Result):
    """`quotes` is the trace whose text is its definition, if any is."""

    name: str
    definition: str
    trace_ids: list[str]
    examples: list[Quoted]
    quotes: str | None = None


class Themes(Result):
    """`assigned_by` is a model, or the local method. `source` is `notes`, or the version whose evidence was read."""

    criterion: str
    source: str
    method: Literal["model", "embeddings", "words"]
    assigned_by: str
    texts: int
    themes: list[Theme] = []
    ungrouped: list[str] = []
    proposal: str | None = None
    diff: str = ""
    dry_run: bool = False
    calls: int = 0
    cost_usd: float | None = None
    estimated_cost_usd: float | None = None
    notes: list[str] = []
    next: str = ""


class Explored(Result):
    """Those `in_test` were there already, or their group was."""

    kept_out: int
    in_test: list[str]


class LabelsRecoded(Result):
    """`labels` now answer the criterion, and `recoded` of them changed category or, if promoted, are its fails.

    `unlisted` are categories that people typed and the criterion lacks. `unanswered` traces need a new label.
    """

    criterion: str
    labels: int
    recoded: int
    categories: dict[str, int] = {}
    unlisted: list[str] = []
    promoted_from: str | None = None
    unanswered: list[str] = []
    file: str | None = None
    notes: list[str] = []


class DevFigures(Result):
    labels: int
    tpr: Estimate
    tnr: Estimate
    kappa: Estimate
    gate: Gate


class VersionSummary(Result):
    """`name` can stand for the hash, as in `qa@v2`. `changed` are the parts that differ from the version before."""

    name: str | None
    version: str
    note: str | None
    created_at: datetime | None
    is_current: bool
    changed: list[str]
    dev: DevFigures | None
    cost_per_trace_usd: float | None
    spent_usd: float | None
    trust: Trust


class VersionHistory(Result):
    """Oldest first. A version that has never run has no name and no date."""

    grader: str
    versions: list[VersionSummary]


class VersionNoted(Result):
    grader: str
    version: str
    note: str


class FlippedVerdict(Result):
    trace_id: str
    before: str
    after: str
    label: str | None
    evidence: str | None


class VersionsDiffed(Result):
    """Of the `compared` traces, which both graded and none of which is a test trace. `flips` has the first 1,000."""

    a: str
    b: str
    changed: list[str]
    diff: str
    compared: int
    flipped: int
    fixed: int
    broken: int
    flips: list[FlippedVerdict]


class Restored(Result):
    """`differs` are the parts that could not be brought back, so that `version` is not the one that was `wanted`."""

    grader: str
    wanted: str
    version: str | None
    files: list[str]
    backup: str | None
    differs: list[str]
    notes: list[str]


class MeasureChange(Result):
    name: str
    threshold: float
    before: float | None
    after: float | None


class HeldOut(Result):
    """On the dev labels that the search did not see. An error counts as wrong.

    `gain` is the rise in the least of the measures, each taken less its threshold.
    """

    labels: int
    measures: list[MeasureChange]
    wrong_before: int
    wrong_after: int
    fixed: list[str]
    broken: list[str]
    gain: Estimate


class Saving(Result):
    """On all the labels used. `most_loss` is a one-sided 95% bound on the rise in the share of wrong answers."""

    stack: str
    labels: int
    calls_saved: float
    cost_before_usd: float | None
    cost_after_usd: float | None
    wrong_before: int
    wrong_after: int
    most_loss: float
    margin: float


class SecondLook(Result):
    """`label` is None for a tie. `votes` are by annotator."""

    trace_id: str
    label: str | None
    verdict: str | None
    votes: dict[str, str]


class PeopleAndGrader(Result):
    """On train and dev traces that two people labelled: how often they agree, and the grader with them."""

    traces: int
    with_each_other: float
    with_grader: float
    is_the_limit: bool


Conclusion = Literal["planned", "proposed", "could_be_noise", "nothing_better", "labels_are_the_limit", "no_prompt"]


class Improved(Result):
    """Only `proposed` has a `proposal`. For `planned`, `calls` is the most that the search would make."""

    grader: str
    version: str
    goal: str
    conclusion: Conclusion
    reason: str
    proposal: str | None = None
    diff: str = ""
    searched: int = 0
    tried: int = 0
    held_out: HeldOut | None = None
    saving: Saving | None = None
    people: PeopleAndGrader | None = None
    second_look: list[SecondLook] = []
    calls: int = 0
    cost_usd: float | None = None
    estimated_cost_usd: float | None = None
    notes: list[str] = []
    next: str = ""


class Accepted(Result):
    """`files` is empty if it had been accepted before. `labels` is for themes."""

    proposal: str
    files: list[str]
    grader: str | None = None
    version: str | None = None
    labels: LabelsRecoded | None = None
    next: str

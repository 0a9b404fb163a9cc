"""What commands return. `--json` prints these models, and the Python API returns them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

Trust = Literal["unvalidated", "trusted", "rejected", "insufficient", "lapsed"]
Gate = Literal["pass", "fail", "insufficient"]


class Result(BaseModel, frozen=True):
    """A command's answer."""


class Created(Result):
    project: str
    template: str
    files: list[str]
    next: list[str]


class Ingested(Result):
    dataset: str
    added: int
    unchanged: int
    replaced: int
    columns: dict[str, str]
    metadata: list[str]
    files_opened: int = 0


class LabelsImported(Result):
    criterion: str
    added: int
    corrected: int
    unchanged: int
    blank: int
    superseded: int
    ties: list[str]


class LabelsExported(Result):
    file: str
    labels: int
    sample: str | None = None


class LabelsCarried(Result):
    criterion: str
    carried: int
    from_rule: str | None
    to_rule: str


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


class GraderStatus(Result):
    grader: str
    version: str | None
    trust: Trust
    reason: str
    changed: list[str] = []
    next: str
    criterion: str = "overall"
    needs_trust: bool = True
    certificate: str | None = None
    expires_at: datetime | None = None
    warning: str | None = None


class CheckRate(Result):
    """`pass_rate` is over this check's own passes and fails."""

    name: str
    stage: str | None
    passes: int
    fails: int
    errors: int
    skipped: int
    not_applicable: int
    pass_rate: float | None


class Graded(Result):
    """`graded` traces were graded by this run, and `reused` had a verdict already."""

    grader: str
    version: str
    run_id: str | None
    traces: int
    graded: int
    reused: int
    passes: int
    fails: int
    errors: int
    errors_by_cause: dict[str, int]
    first_error: str | None
    pass_rate: float | None
    cost_usd: float | None = None
    calls: int = 0
    unpriced_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_saved_usd: float | None = None
    budget_left_usd: float | None = None
    model_changed: bool = False
    not_applicable: int = 0
    winners: dict[str, int] = {}
    checks: list[CheckRate] = []
    calls_saved: int = 0
    status: GraderStatus | None = None


class Planned(Result):
    """What `grade` would do. A cost is None if a price is not known. `most_cost_usd` leaves out retries."""

    grader: str
    version: str
    traces: int
    to_grade: int
    calls: int
    calls_are_at_most: bool
    estimated_cost_usd: float | None
    most_cost_usd: float | None


class Estimate(Result):
    """A value with its 95% interval. All three are None when the value is undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


class KappaEstimate(Estimate):
    on: Literal["outcome", "category"]


class CategoryCount(Result):
    human: str | None
    grader: str | None
    count: int


class Disagreement(Result):
    trace_id: str
    split: str
    label_outcome: str
    label_category: str | None
    note: str | None
    outcome: str
    category: str | None
    evidence: str | None


class Condition(Result):
    """One condition of the gate, on a value that counts each error as a wrong answer."""

    name: str
    value: float | None
    threshold: float
    met: bool


class Pairwise(Result):
    """`agreement` is on the verdicts, where orders that disagree are a tie. The rest are on each order's own answer."""

    agreement: Estimate
    order_consistency: Estimate
    first_shown_wins: Estimate


class Threshold(Result):
    """The threshold at which the lower of TPR and TNR is highest, on the dev split."""

    value: float
    tpr: float
    tnr: float


class Agreement(Result):
    """A grader against labels. Counts and rates are over answered traces: n = tp + fn + fp + tn.

    Pairs have no positive class, so there the four counts are None, `pairwise` is set, and `accuracy` is the mean
    over both orders, with a missing answer counted wrong.
    """

    n: int
    tp: int | None
    fn: int | None
    fp: int | None
    tn: int | None
    wrong: int
    errors: int
    errors_by_cause: dict[str, int]
    tpr: Estimate
    tnr: Estimate
    precision: Estimate
    accuracy: Estimate
    kappa: KappaEstimate
    categories: list[CategoryCount]
    gate: Gate
    gate_reason: str
    conditions: list[Condition]
    labels_needed: int
    evidence: Literal["confirmed", "refuted", "inconclusive"]
    labels_to_confirm: dict[str, int | None]
    pairwise: Pairwise | None = None


class Calibration(Agreement):
    """Agreement on one split. On the test split it is a certificate."""

    calibration_id: str
    grader: str
    version: str
    criterion: str
    split: str
    created_at: datetime
    notes: list[str]
    suggested_threshold: Threshold | None = None
    looks: int | None = None
    max_looks: int
    valid_from: datetime | None = None
    labels_since: datetime | None = None
    revalidating: bool = False
    repeated: bool = False
    disagreements: list[Disagreement] = []
    trust: Trust = "unvalidated"
    next: str = ""


class Flip(Result):
    trace_id: str
    before: str
    after: str
    label: str


class Revalidation(Result):
    """`dev` and `certificate` are None for a step that was not reached. `flips` are on dev, against `compared_with`."""

    grader: str
    version: str | None
    trust: Trust
    reason: str
    next: str
    dev: Calibration | None = None
    certificate: Calibration | None = None
    compared_with: str | None = None
    flips: list[Flip] = []


class Sampled(Result):
    """`population` counts the unlabelled traces that it was drawn from, and `probabilities` are by stratum."""

    sample: str
    trace_ids: list[str]
    dataset: str
    criterion: str
    method: str
    since: datetime | None
    until: datetime | None
    seed: int
    population: int
    probabilities: dict[str, float]


class DriftCheck(Result):
    status: Literal["ok", "warning", "alarm", "waiting_for_labels", "not_applicable"]
    reason: str
    details: dict[str, Any] = {}


class Drift(Result):
    grader: str
    version: str
    dataset: str
    judge: DriftCheck
    traffic: DriftCheck
    agreement: DriftCheck
    trust: Trust
    next: str


class JudgesGate(Result):
    """`graders` are those that need trust. `from_lock` names those whose trust was read from judgeflow.lock."""

    gate: Literal["pass", "fail"]
    graders: list[GraderStatus]
    from_lock: list[str]


class NextRun(Result):
    schedule: str
    at: datetime


class Serving(Result):
    ui: str
    next_runs: list[NextRun]


class Maintained(Result):
    files_before: int
    files_after: int
    files_deleted: int


class ShownLabel(Result):
    criterion: str
    outcome: str
    category: str | None
    note: str | None
    annotators: list[str]
    rule_is_current: bool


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


class Demo(Result):
    project: str
    ingested: Ingested
    splits: Splits
    lazy: Calibration
    certificate: Calibration
    lapsed: GraderStatus
    edited: Calibration
    query: str
    verdicts: list[dict[str, Any]]
    weeks: list[Drift]
    sample: Sampled
    gate: JudgesGate

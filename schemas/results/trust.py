"""Results of measuring a grader against labels."""

from datetime import datetime
from typing import Literal

from judgeflow.schemas.results.base import Estimate, Gate, Result, Trust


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


class Slice(Result):
    """`worse` names the rates that are surely, and by 0.1 or more, below those on the other traces."""

    value: str | None
    n: int
    errors: int
    tpr: Estimate
    tnr: Estimate
    accuracy: Estimate
    worse: list[str]


class RaterPair(Result):
    first: str
    second: str
    n: int
    kappa: Estimate


class Annotators(Result):
    """On outcomes, before adjudication. `with_grader` is the grader against each person, on the measured traces."""

    criterion: str
    traces: int
    alpha: float | None
    pairs: list[RaterPair]
    with_grader: list[RaterPair] = []
    ties: list[str]
    finding: str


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
    reweighted: bool = False


class Coverage(Result):
    """The first and last time of the traces of one dataset that a calibration speaks for.

    `only` is a column and its value, as `system=new`, if the labels were drawn from those traces alone.
    """

    dataset: str
    since: datetime
    until: datetime
    labels: int
    only: str | None = None


class SinceVersion(Result):
    """On the train and dev `labels` that this version and the one before it both graded."""

    version: str
    labels: int
    fixed: list[str]
    broken: list[str]


class StepsCited(Result):
    """Of the `labels` that name a first wrong step, the grader `failed` some, and in some of those `cited` it."""

    labels: int
    failed: int
    cited: int
    rate: Estimate


class Calibration(Agreement):
    """Agreement on one split. On the test split it is a certificate.

    `hand_picked` counts those of its labels that were not drawn, and `skipped` the drawn traces that got no label.
    `caveats` say so in words, and go wherever the certificate is shown.
    """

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
    by: str | None = None
    slices: list[Slice] = []
    annotators: Annotators | None = None
    trust: Trust = "unvalidated"
    next: str = ""
    covers: list[Coverage] = []
    hand_picked: int | None = None
    skipped: int | None = None
    caveats: list[str] = []
    since_version: SinceVersion | None = None
    first_wrong_step: StepsCited | None = None


class CheckedJudges(Calibration):
    """The first judge's figures, with those of any others that were named."""

    other_judges: list[Calibration] = []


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

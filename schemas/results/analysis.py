"""Results that a decision rests on: pass rates, comparisons, rankings and audits."""

from typing import Literal

from judgeflow.schemas.results.base import Estimate, Result, Trust


class Trials(Result):
    """The chance that any, and that all, of k trials of a task pass."""

    k: int
    tasks: int
    pass_at_k: float
    pass_hat_k: float


class PassRate(Result):
    """`observed` is the grader's own rate, over answered traces. With no `pass_rate.value`, `notes` say why.

    `labels_wanted` more labels would bring the interval within 0.05 either way.
    """

    value: str | None = None
    traces: int
    errors: int
    observed: float | None
    pass_rate: Estimate = Estimate()
    method: Literal["post-stratified", "rogan-gladen", "observed"] | None = None
    labels: int = 0
    assumptions_unchecked: bool = False
    labels_wanted: int | None = None
    notes: list[str] = []


class Estimated(PassRate):
    grader: str
    version: str
    dataset: str
    trust: Trust
    warning: str | None
    by: str | None
    slices: list[PassRate]
    trials: list[Trials]
    next: str


class ClassChange(Result):
    """Traces with one human answer. `a` and `b` are the shares right, with an error counted wrong."""

    label: str
    n: int
    a: float
    b: float
    difference: Estimate
    fixed: list[str]
    broken: list[str]
    mid_p: float
    p_value: float


class JudgesCompared(Result):
    """B against A. `p_value` is corrected for the number of classes. A cost is for one trace."""

    a: str
    b: str
    n: int
    classes: list[ClassChange]
    conclusion: Literal["b_better", "a_better", "mixed", "inconclusive"]
    cost_a_usd: float | None
    cost_b_usd: float | None
    labels_wanted: int | None
    notes: list[str]


class Side(Result):
    name: str
    traces: int
    tasks: int
    errors: int
    observed: float | None
    trials: list[Trials]


class Change(Result):
    name: str
    a: float | None
    b: float | None
    difference: Estimate


class RunsCompared(Result):
    """B minus A, with every task weighing the same. `difference` is in the grader's verdicts.

    `corrected_difference` is what people would find. With the method `equal-errors` it assumes that the grader errs
    alike on both runs; the others rest on `labels` of the runs themselves.
    """

    grader: str
    version: str
    trust: Trust
    warning: str | None
    a: Side
    b: Side
    paired: bool
    tasks: int
    difference: Estimate
    corrected_difference: Estimate | None
    conclusion: Literal["b_better", "a_better", "inconclusive"]
    checks: list[Change]
    categories: list[Change]
    notes: list[str]
    method: Literal["paired-labels", "labels-on-each", "equal-errors"] | None = None
    labels: int = 0
    assumptions_unchecked: bool = False
    next: str | None = None


class GateCheck(Result):
    name: str
    gate: Literal["pass", "fail", "inconclusive"]
    reason: str
    assumptions_unchecked: bool = False


class RunsGate(Result):
    gate: Literal["pass", "fail", "inconclusive"]
    grader: str
    version: str
    checks: list[GateCheck]
    estimate: PassRate | None = None
    comparison: RunsCompared | None = None
    next: str | None = None


class Ranked(Result):
    """`strength` is in natural logs, with mean zero. `elo` is the same about 1000, at 400 for tenfold odds."""

    system: str
    strength: float
    elo: Estimate
    wins: int
    losses: int
    ties: int


class Fit(Result):
    """With no `systems`, `reason` says why. `style` has the weight of each feature that is controlled for."""

    systems: list[Ranked] = []
    style: dict[str, Estimate] = {}
    reason: str | None = None


class Ranking(Fit):
    source: str
    pairs: int
    left_out: int
    warning: str | None
    style_controlled: Fit


class ProbeResult(Result):
    """`rate` is how often the verdict flipped, and `baseline` how often a plain repeat flipped it on those traces.

    For leniency and self-preference, `rate` is the excess of passes or wins, and there is no baseline.
    """

    name: str
    status: Literal["biased", "ok", "baseline", "not_applicable"]
    reason: str
    n: int = 0
    flips: int = 0
    errors: int = 0
    rate: Estimate = Estimate()
    baseline: Estimate = Estimate()
    p_value: float | None = None
    trace_ids: list[str] = []


class Audit(Result):
    grader: str
    version: str
    traces: int
    calls: int
    estimated_cost_usd: float | None
    cost_usd: float | None = None
    probes: list[ProbeResult] = []

"""The figures of a calibration. Rates are over answered traces, with the errors beside them."""

from collections import Counter

from judgeflow.schemas.results import Agreement, CategoryCount, Estimate, KappaEstimate
from judgeflow.stats.agreement import Confusion, Kappa, Rate
from judgeflow.stats.evidence import evidence_grade, labels_to_confirm
from judgeflow.trust.gate import Comparison


def measure(comparison: Comparison) -> Agreement:
    answered = comparison.answered
    counts = Confusion.of((item.label_outcome == "pass", item.outcome == "pass") for item in answered)
    pairs = [comparison.classes(item) for item in answered]
    kappa = Kappa.of(pair for pair in pairs if None not in pair)
    errors = Counter(item.error_cause or "" for item in comparison.items if item.outcome is None)
    by_category = Counter(pairs if comparison.on == "category" else [])
    decision = comparison.decide()
    return Agreement(
        n=counts.n,
        tp=counts.tp,
        fn=counts.fn,
        fp=counts.fp,
        tn=counts.tn,
        errors=errors.total(),
        errors_by_cause=dict(errors.most_common()),
        tpr=_estimate(counts.tpr),
        tnr=_estimate(counts.tnr),
        precision=_estimate(counts.precision),
        accuracy=_estimate(counts.accuracy),
        kappa=KappaEstimate(**_estimate(kappa).model_dump(), on=comparison.on),
        categories=[CategoryCount(human=a, grader=b, count=count) for (a, b), count in by_category.most_common()],
        gate=decision.gate,
        gate_reason=decision.reason,
        conditions=comparison.conditions(),
        labels_needed=decision.labels_needed,
        evidence=evidence_grade(list(comparison.rates.values())),
        labels_to_confirm={name: labels_to_confirm(*rate) for name, rate in comparison.rates.items()},
    )


def _estimate(statistic: Rate | Kappa) -> Estimate:
    interval = statistic.interval()
    if statistic.value is None or interval is None:
        return Estimate()
    return Estimate(value=float(statistic.value), low=interval[0], high=interval[1])

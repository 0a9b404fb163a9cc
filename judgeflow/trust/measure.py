"""The figures of a calibration. Rates are over answered traces, with the errors beside them."""

import json
from collections import Counter
from fractions import Fraction

from judgeflow.labels.items import as_estimate, is_right, rate_of, repeats_effect, share_of
from judgeflow.render.wording import words
from judgeflow.schemas.results import Agreement, CategoryCount, Estimate, KappaEstimate, Pairwise
from judgeflow.stats.agreement import Confusion, Rate
from judgeflow.stats.intervals import clopper_pearson
from judgeflow.trust.gate import Comparison


def measure(comparison: Comparison) -> Agreement:
    answered = comparison.answered
    counts = Confusion.of((item.label_outcome == "pass", item.outcome == "pass") for item in answered)
    pairs = [comparison.classes(item) for item in answered]
    kappa = comparison.kappa([item for item in answered if comparison.classes(item)[1] is not None])
    tasks = comparison.footing.tasks
    passed, effect = [item for item in answered if item.outcome == "pass"], repeats_effect(answered, tasks)
    errors = Counter(item.error_cause or "" for item in comparison.items if item.outcome is None)
    by_category = Counter(pairs if comparison.on == "category" or comparison.criterion.pairwise else [])
    decision = comparison.decide()
    agreement = Agreement(
        n=counts.n,
        wrong=sum(item.outcome != item.label_outcome for item in answered),
        tp=counts.tp,
        fn=counts.fn,
        fp=counts.fp,
        tn=counts.tn,
        errors=errors.total(),
        errors_by_cause=dict(errors.most_common()),
        tpr=as_estimate(rate_of(answered, "pass"), repeats_effect(answered, tasks, "pass")),
        tnr=as_estimate(rate_of(answered, "fail"), repeats_effect(answered, tasks, "fail")),
        precision=as_estimate(share_of(passed, is_right), repeats_effect(passed, tasks)),
        accuracy=as_estimate(share_of(answered, is_right), effect),
        kappa=KappaEstimate(**as_estimate(kappa, effect).model_dump(), on=comparison.on),
        categories=[CategoryCount(human=a, grader=b, count=count) for (a, b), count in by_category.most_common()],
        reweighted=any(item.weight != 1 for item in answered),
        gate=decision.gate,
        gate_reason=words(decision.reason),
        conditions=comparison.conditions(),
        labels_needed=decision.labels_needed,
        evidence=comparison.evidence,
        labels_to_confirm=comparison.to_confirm(),
    )
    return _of_pairs(agreement, comparison) if comparison.criterion.pairwise else agreement


def _of_pairs(agreement: Agreement, comparison: Comparison) -> Agreement:
    orders = [json.loads(item.orders or "{}") for item in comparison.items]
    right = [
        Fraction(answers.count(item.label_outcome), len(answers))
        for item, by_first in zip(comparison.items, orders, strict=True)
        if (answers := list(by_first.values()) or [item.outcome])
    ]
    both = [set(by_first.values()) for by_first in orders if len(by_first) == 2 and None not in by_first.values()]
    chose_first = [[won == first for first, won in by_first.items() if won in ("1", "2")] for by_first in orders]
    chosen = [choice for choices in chose_first for choice in choices]
    pairwise = Pairwise(
        agreement=as_estimate(Rate(agreement.n - agreement.wrong, agreement.n)),
        order_consistency=as_estimate(Rate(sum(len(winners) == 1 for winners in both), len(both))),
        first_shown_wins=_over_pairs(Fraction(sum(chosen), len(chosen) or 1), sum(map(bool, chose_first))),
    )
    no_class = {**dict.fromkeys(("tp", "fn", "fp", "tn")), **dict.fromkeys(("tpr", "tnr", "precision"), Estimate())}
    accuracy = _over_pairs(Fraction(sum(right), len(right) or 1), len(right))
    return agreement.model_copy(update={**no_class, "accuracy": accuracy, "pairwise": pairwise})


def _over_pairs(share: Fraction, pairs: int) -> Estimate:
    """The two orders of a pair are not independent, so the interval counts pairs."""
    if not pairs:
        return Estimate()
    low, high = clopper_pearson(float(share * pairs), pairs)
    return Estimate(value=float(share), low=low, high=high)

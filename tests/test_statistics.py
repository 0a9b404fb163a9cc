"""Reference values and invariants of the formulas."""

from collections import Counter
from fractions import Fraction
from math import exp

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgeflow.labels.samples import sizes_by_verdict
from judgeflow.schemas.config import SplitShares
from judgeflow.stats.agreement import Kappa, Rate
from judgeflow.stats.evidence import confirms, labels_to_confirm, log_evidence, refutes
from judgeflow.stats.intervals import clopper_pearson
from judgeflow.stats.split import assign_groups


def near(value):
    return pytest.approx(value, abs=5e-5)


@pytest.mark.parametrize(
    ("hits", "total", "one_sided", "two_sided"),
    [(17, 20, 0.6563, (0.6211, 0.9679)), (27, 30, 0.7614, (0.7347, 0.9789)), (19, 19, 0.8541, (0.8235, 1))],
)
def test_clopper_pearson(hits, total, one_sided, two_sided):
    assert clopper_pearson(hits, total, alpha=0.05)[0] == near(one_sided)
    assert Rate(hits, total).interval() == near(two_sided)


def test_kappa_intervals():
    assert Kappa(Rate(44, 50), Fraction("0.3616")).interval() == near((0.6271, 0.9120))
    two_by_two = Kappa.of(["pp"] * 27 + ["pf"] * 3 + ["fp"] * 3 + ["ff"] * 17)
    assert two_by_two.value == Fraction(3, 4)
    assert two_by_two.interval() == near((0.5041, 0.8830))


def test_undefined_stays_undefined():
    assert Rate(0, 0).value is Rate(0, 0).interval() is None
    assert Kappa.of(["pp"] * 40).value is Kappa.of([]).interval() is None


@pytest.mark.parametrize(("errors", "labels"), [(0, 19), (1, 30), (2, 40), (3, 50)])
def test_labels_that_confirm_a_rate(errors, labels):
    assert confirms(Rate(labels - errors, labels), 0.85)
    assert not confirms(Rate(labels - errors - 1, labels - 1), 0.85)


def test_a_rate_that_is_asked_about_again_needs_more():
    assert [round(exp(log_evidence(rate, 0.85)), 4) for rate in (Rate(96, 100), Rate(19, 19))] == [209.3804, 9.7853]
    assert [confirms(rate, 0.85, asked_before=True) for rate in (Rate(96, 100), Rate(19, 19))] == [True, False]


def test_one_bad_rate_refutes_and_no_labels_would_confirm_it():
    assert refutes(Rate(10, 20), 0.85) and not refutes(Rate(15, 20), 0.85)
    assert labels_to_confirm(Rate(10, 20), 0.85) is None
    assert labels_to_confirm(Rate(10, 10), 0.85) == 9


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc")), min_size=1))
def test_kappa_is_symmetric_and_inside_its_interval(pairs):
    kappa = Kappa.of(pairs)
    assert kappa.value == Kappa.of((b, a) for a, b in pairs).value
    if kappa.value is not None:
        low, high = kappa.interval()
        assert -1 <= low <= kappa.value + 1e-9
        assert kappa.value <= high + 1e-9 <= 1 + 2e-9


@given(st.integers(0, 300), st.integers(0, 300), st.text(max_size=5))
def test_each_outcome_is_dealt_within_one_label_of_its_shares(passes, fails, salt):
    groups = {f"t{i}": Counter(["pass" if i < passes else "fail"]) for i in range(passes + fails)}
    shares = SplitShares().shares
    splits = assign_groups(groups, Counter(), shares, salt)
    dealt = Counter((*groups[name], split) for name, split in splits.items())
    for outcome, total in (("pass", passes), ("fail", fails)):
        assert all(abs(dealt[outcome, split] - share * total) <= 1 for split, share in shares.items())


@given(st.dictionaries(st.sampled_from(["pass", "fail", "error"]), st.integers(1, 500), min_size=1), st.integers(3, 50))
def test_a_sample_by_verdict_is_no_larger_than_asked_and_misses_no_verdict(strata, size):
    sizes = sizes_by_verdict(strata, size := min(size, sum(strata.values())))

    assert sum(sizes.values()) <= size
    assert all(1 <= sizes[name] <= strata[name] for name in strata)

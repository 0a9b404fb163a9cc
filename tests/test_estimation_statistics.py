"""Reference values and properties of the estimators."""

import math
from fractions import Fraction

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from judgeflow.stats import bradley_terry
from judgeflow.stats.agreement import Kappa, Rate, krippendorff_alpha
from judgeflow.stats.intervals import Z
from judgeflow.stats.paired import holm, mean_change, mid_p
from judgeflow.stats.pass_rate import PostStratified, RoganGladen, Unanswerable
from judgeflow.stats.tasks import design_effect


def near(expected):
    return pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ((66, 3, 4, 27, 7000, 10000), (0.7083, 0.6539, 0.7586)),
        ((48, 2, 20, 30, 8200, 10000), (0.8592, 0.7879, 0.8954)),
        ((38, 0, 0, 2, 950, 1000), (0.9500, 0.8878, 0.9855)),
        ((40, 0, 0, 0, 950, 1000), (0.9750, 0.9119, 1.0)),
    ],
)
def test_post_stratified(cells, expected):
    tp, fp, fn, tn, passes, verdicts = cells
    assert PostStratified(Rate(passes, verdicts), Rate(tp, tp + fp), Rate(fn, fn + tn)).interval() == near(expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ((27, 3, 3, 17, 800, 1000), (0.8667, 0.7542, 1.0)),
        ((45, 5, 5, 45, 820, 1000), (0.9, 0.8187, 1.0)),
        ((20, 0, 0, 20, 8, 10), (0.8, 0.4740, 1.0)),
    ],
)
def test_lang_reiczigel(cells, expected):
    tp, fp, fn, tn, passes, verdicts = cells
    assert RoganGladen(Rate(passes, verdicts), Rate(tp, tp + fn), Rate(tn, tn + fp)).interval() == near(expected)


@pytest.mark.parametrize(
    ("design", "said"),
    [
        (RoganGladen(Rate(5, 10), Rate(10, 20), Rate(10, 20)), "chance"),
        (RoganGladen(Rate(5, 10), Rate(10, 10), Rate(0, 0)), "people failed"),
        (RoganGladen(Rate(9990, 10000), Rate(700, 1000), Rate(900, 1000)), "do not carry over"),
    ],
)
def test_refusals(design, said):
    with pytest.raises(Unanswerable, match=said):
        design.interval()


def test_reweighted_rates():
    passed, failed = 8200 / 50, 1800 / 50
    tpr, tnr = Rate.weighted([passed] * 48, [failed] * 20), Rate.weighted([failed] * 30, [passed] * 2)
    assert (float(tpr.value), *tpr.interval()) == near((0.9162, 0.8643, 0.9511))
    assert (float(tnr.value), *tnr.interval()) == near((0.7670, 0.4552, 0.9660))


def test_paired():
    assert (mid_p(12, 3), *mean_change([1] * 12 + [-1] * 3 + [0] * 85)[1:]) == near((0.0213, 0.0109, 0.1656))
    assert holm([0.04, 0.01, 0.03]) == near([0.06, 0.03, 0.06])


def test_bradley_terry():
    fitted = bradley_terry.fit([("a", "b")] * 100, [1] * 50 + [0.5] * 20 + [0] * 30, range(100)).systems["a"]
    assert (2 * fitted.value, 2 * (fitted.high - fitted.value) / Z) == near((0.4055, 0.1816))


def test_the_style_term_takes_away_a_win_that_length_bought():
    chance = np.random.default_rng(0)
    longer = chance.normal(0.33, 0.3, 3000)
    votes = [("wordy", "terse")] * 3000, chance.random(3000) < 1 / (1 + np.exp(-1.5 * longer)), range(3000)
    assert bradley_terry.fit(*votes).systems["wordy"].low > 0
    controlled = bradley_terry.fit(*votes, longer[:, None])
    assert controlled.systems["wordy"].low < 0 < controlled.systems["wordy"].high
    assert controlled.features[0].low < 1.5 < controlled.features[0].high


@pytest.mark.parametrize(
    ("pairs", "said"), [(["ab", "ba", "cd", "dc"], "never meet: a, b; c, d"), (["ab", "bc", "cb"], "rest: a")]
)
def test_no_ranking_without_a_finite_fit(pairs, said):
    with pytest.raises(Unanswerable, match=said):
        bradley_terry.fit(list(map(tuple, pairs)), [1] * len(pairs), range(len(pairs)))


def test_identical_repeats_are_worth_one_trace():
    assert design_effect([4, 0] * 20, [4] * 40) == 4
    assert design_effect([1, 0] * 20, [1] * 40) == design_effect([2] * 40, [4] * 40) == 1


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.sampled_from([1, 0.25, 3.5])), min_size=2))
def test_kappa_agrees_with_scikit_learn(rated):
    first, second, weights = zip(*rated, strict=True)
    assume(len({*first, *second}) > 1)
    kappa = Kappa.of(zip(first, second, strict=True), weights)
    assert float(kappa.value) == near(cohen_kappa_score(first, second, sample_weight=weights))


@given(st.lists(st.lists(st.sampled_from([0, 1, 2, math.nan]), min_size=3, max_size=3), min_size=2))
def test_alpha_agrees_with_the_krippendorff_package(units):
    alpha = krippendorff_alpha([answer for answer in unit if not math.isnan(answer)] for unit in units)
    assume(isinstance(alpha, Fraction))
    assert float(alpha) == near(krippendorff.alpha(np.array(units).T, level_of_measurement="nominal"))

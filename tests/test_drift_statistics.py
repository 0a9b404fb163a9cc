import numpy as np
import pytest

from judgeflow.stats.agreement import Rate
from judgeflow.stats.drift import Batch, Detector, alarm_at, distance, distance_margin, share_difference


def test_reference_values():
    detector, values = Detector(0.85), []
    for wrong in (1, 4, 5, 6, 6):
        detector = detector.after([Batch(12, wrong)])
        values.append(round(detector.value, 4))
    assert values == [0.3262, 3.5866, 35.0052, 1072.0876, 39919.8925]
    assert detector.after([Batch(0, 0)]) == detector
    assert round(Detector(0.85).after([Batch(12, 3, odds=0.5)]).value, 4) == 3.4881
    assert share_difference(Rate(700, 1000), Rate(800, 1000), 52) == pytest.approx((-0.1629, -0.0361), abs=5e-5)
    assert round(distance_margin([1000, 1000], 52), 4) == 0.1291
    assert (alarm_at(52), distance([1, 2, 3, 4], [3, 4, 5, 6])) == (2080, 0.5)


def weeks_to_alarm(chance, tpr, tnr, labels=100, pass_share=0.7):
    detectors = [Detector(0.85)] * 2
    for week in range(1, 53):
        passes = chance.binomial(labels, pass_share)
        batches = [Batch(n, chance.binomial(n, 1 - rate)) for n, rate in ((passes, tpr), (labels - passes, tnr))]
        detectors = [detector.after([batch]) for detector, batch in zip(detectors, batches, strict=True)]
        if max(detector.value for detector in detectors) >= alarm_at(52):
            return week
    return np.inf


def test_a_judge_on_the_threshold_rarely_alarms_and_a_fall_soon_does():
    chance = np.random.default_rng(0)
    assert np.mean([weeks_to_alarm(chance, 0.85, 0.85) <= 52 for _ in range(500)]) <= 0.05
    assert np.median([weeks_to_alarm(chance, 0.92, 0.70) for _ in range(500)]) <= 5

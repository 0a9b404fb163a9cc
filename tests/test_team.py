"""A slice of the simulated team's histories. The benchmarks run many more."""

from statistics import fmean, median

import numpy as np
import pytest

from judgeflow.analysis.limits import hold_rate
from judgeflow.stats.intervals import share
from support.team.history import HABITS, play
from support.team.nq301_pairs import labels_and_coverage, pairs_of_systems
from support.team.project_desk import ProjectDesk
from support.team.scores import Certificates, Gates, Intervals
from support.team.values_desk import ValuesDesk

pytestmark = pytest.mark.long


def test_unmarked_answers_are_right_and_most_answers_are_unmarked():
    records = [play(seed, ValuesDesk()) for seed in range(40)]
    found, gates, certificates = Intervals.of(records), Gates.of(records), Certificates.of(records)
    assert found.coverage >= 0.94 and found.width < 0.2 and found.marked + found.refused < 0.4
    for habit in HABITS:
        assert Intervals.of([record for record in records if habit in record.habits]).coverage >= 0.92, habit
    assert gates.wrong_passes <= 0.05 and gates.right_passes > 0.5
    assert certificates.confirmed and certificates.wrongly_confirmed <= 0.05 * certificates.confirmed


@pytest.mark.parametrize("seed", [5, 8])
def test_a_project_gives_the_answers_that_the_rules_give_on_values(tmp_path, seed):
    assert play(seed, ProjectDesk(tmp_path)).answers == play(seed, ValuesDesk()).answers


def test_a_gate_that_is_asked_after_every_25_labels_keeps_its_error_rate():
    def passes(labels):
        for look, size in enumerate(range(25, 1001, 25), 1):
            if (outcome := hold_rate(share(labels[:size].sum(), size), 0.8, size, look).outcome) != "inconclusive":
                return outcome == "pass"
        return False

    assert fmean(map(passes, np.random.default_rng(0).random((500, 1000)) < 0.8)) <= 0.05


def test_paired_labels_settle_nq301s_comparisons_cheaply(data):
    systems = pairs_of_systems(data)
    labels, coverage = zip(*(labels_and_coverage(questions, tries=1) for questions in systems), strict=True)
    assert (len(systems), median(labels) <= 300, fmean(coverage) >= 0.92) == (66, True, True)

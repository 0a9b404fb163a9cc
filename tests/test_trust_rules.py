"""The rules of trust, on values."""

from datetime import UTC, datetime, timedelta

import pytest

from judgeflow.analysis.gate_runs import against_limit
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.decisions import Action, Why
from judgeflow.schemas.lock import LockedVersion
from judgeflow.schemas.results import Calibration, Estimate
from judgeflow.trust.history import History, Identity, LabelWindow, Lapse, Measurement, window_of
from judgeflow.trust.lock import locked_standing
from judgeflow.trust.looks import Looks

POLICY, NOW = TrustPolicy(), Identity("j", "v2", "overall", "r")


def day(number):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)


def measured(on, gate="pass", version="v2", rule="r", split="test", since=None):
    times = {"created_at": day(on), "valid_from": day(on), "labels_since": None if since is None else day(since)}
    result = Calibration.model_construct(
        grader="j", version=version, criterion="overall", split=split, gate=gate, **times
    )
    return Measurement(result, rule, POLICY)


@pytest.mark.parametrize(
    ("measurements", "alarm", "speaks"),
    [
        ([measured(1), measured(2, "insufficient")], None, 1),
        ([measured(1), measured(2, "fail")], None, 2),
        ([measured(1, "insufficient")], None, 1),
        ([measured(1, version="v1"), measured(2, rule="old"), measured(3, split="dev")], None, None),
        ([measured(1)], 2, None),
        ([measured(1), measured(3)], 2, 3),
    ],
)
def test_which_certificate_speaks_for_a_version(measurements, alarm, speaks):
    found = History(NOW, measurements, alarm and Lapse(day(alarm), "")).certificate()
    assert (found and found.result.created_at) == (speaks and day(speaks))


@pytest.mark.parametrize(
    ("measurements", "alarm", "today", "renew", "window"),
    [
        ([], None, 5, False, LabelWindow()),
        ([measured(1)], None, 5, False, LabelWindow(valid_from=day(1))),
        ([measured(1, version="v1")], None, 5, False, LabelWindow()),
        ([measured(1)], None, 5, True, LabelWindow(since=day(1))),
        ([measured(1)], None, 91, False, LabelWindow(since=day(1))),
        ([measured(1), measured(4, "fail", since=1)], None, 5, False, LabelWindow(since=day(1))),
        ([measured(1)], 3, 5, False, LabelWindow(since=day(3), drawn_since=day(3))),
    ],
)
def test_which_labels_a_new_certificate_may_use(measurements, alarm, today, renew, window):
    history = History(NOW, measurements, alarm and Lapse(day(alarm), ""))
    assert window_of(history, POLICY, day(today), renew=renew) == window


def test_a_repeated_look_keeps_its_place():
    earlier = [("a", "v1", "test"), ("a", "v1", "all"), ("a", "v2", "test"), ("b", "v2", "test")]
    again, new = Looks(earlier, "v1", "all"), Looks(earlier, "v3", "test")
    assert [(looks.place("a"), looks.total("a"), looks.place("b")) for looks in (again, new)] == [(2, 3, 2), (4, 4, 2)]


@pytest.mark.parametrize(
    ("prompt", "policy", "today", "why", "action"),
    [
        ("p", {}, 89, Why.AS_LOCKED, Action.STATUS),
        ("p", {"min_tnr": 0.5}, 89, Why.AS_LOCKED, Action.STATUS),
        ("edited", {}, 89, Why.CHANGED_SINCE_LOCK, Action.REVALIDATE),
        ("p", {}, 90, Why.EXPIRED, Action.STATUS),
        ("p", {"min_tnr": 0.99}, 1, Why.STRICTER_THAN_LOCK, Action.STATUS),
        ("p", {"require": "confirmed"}, 1, Why.STRICTER_THAN_LOCK, Action.STATUS),
    ],
)
def test_the_lock_file_vouches_only_for_what_was_certified(prompt, policy, today, why, action):
    entry = LockedVersion(
        trust="trusted", reason="", changed=[], parts={"prompt": "p"}, certificate="c", valid_from=day(0), policy=POLICY
    )
    standing = locked_standing("j", entry, {"prompt": prompt}, TrustPolicy(**policy), day(today))
    assert (standing.trust == "trusted", standing.reasons[0].why, standing.step.action) == (
        why is Why.AS_LOCKED,
        why,
        action,
    )


def test_a_release_passes_or_fails_only_on_its_whole_interval():
    found = Estimate(value=0.75, low=0.5, high=0.875)
    assert [against_limit(found, limit, 100, "labels")[0] for limit in (0.5, 0.75, 0.875, 0.9)] == [
        "pass",
        "inconclusive",
        "inconclusive",
        "fail",
    ]
    # The interval reaches twice as far as the limit, so it takes four times the labels.
    assert against_limit(found, 0.625, 100, "labels")[1].facts["more"] == 300

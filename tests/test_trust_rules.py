"""The rules of trust, on values."""

from datetime import UTC, datetime, timedelta

import pytest

from judgeflow.analysis.limits import against_limit, more_to_decide
from judgeflow.schemas.config import TrustPolicy
from judgeflow.schemas.decisions import Action, Why
from judgeflow.schemas.lock import LockedVersion
from judgeflow.schemas.results import Calibration
from judgeflow.stats.intervals import Interval
from judgeflow.trust.history import History, Identity, Measurement, window_of
from judgeflow.trust.locked import locked_standing
from judgeflow.trust.looks import Look, Looks
from judgeflow.trust.windows import Alarm, LabelWindow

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
    found = History(NOW, measurements, [Alarm(day(alarm), "")] if alarm else []).certificate()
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
        ([measured(1)], 3, 5, False, LabelWindow(since=day(3), alarm=Alarm(day(3), ""))),
    ],
)
def test_which_labels_a_new_certificate_may_use(measurements, alarm, today, renew, window):
    history = History(NOW, measurements, [Alarm(day(alarm), "")] if alarm else [])
    assert window_of(history, POLICY, day(today), renew=renew) == window


@pytest.mark.parametrize(
    ("version", "split", "traces", "place", "total"),
    [
        ("v1", "all", "a", 2, 4),
        ("v2", "test", "ab", 3, 4),
        ("v2", "test", "abc", 5, 5),  # with a label that its last look had not
        ("v3", "test", "abc", 4, 4),  # which had too few to decide
        ("v4", "test", "a", 5, 5),
    ],
)
def test_a_repeated_look_keeps_its_place_and_more_labels_make_a_new_one(version, split, traces, place, total):
    earlier = [("v1", "test", "pass", "a"), ("v1", "all", "pass", "a"), ("v2", "test", "fail", "ab")]
    earlier += [("v3", "test", "insufficient", "a"), ("v3", "test", "insufficient", "ab")]
    looks = Looks([Look(*look[:3], frozenset(look[3])) for look in earlier], version, split)
    number = looks.number(set(traces))
    assert (looks.place("a", number), looks.total("a", number)) == (place, total)


@pytest.mark.parametrize(
    ("prompt", "policy", "today", "why", "action"),
    [
        ("p", {}, 89, Why.AS_SAID, Action.STATUS),
        ("p", {"min_tnr": 0.5}, 89, Why.AS_SAID, Action.STATUS),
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
        why is Why.AS_SAID,
        why,
        action,
    )


def test_a_release_passes_or_fails_only_on_its_whole_interval():
    found = Interval(0.75, 0.5, 0.875)
    assert [against_limit(found, limit) for limit in (0.5, 0.75, 0.875, 0.9)] == [
        "pass",
        "inconclusive",
        "inconclusive",
        "fail",
    ]
    # The interval reaches twice as far as the limit, so it takes four times the labels.
    assert more_to_decide(found, 0.625, 100) == 300

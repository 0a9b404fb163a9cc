"""What a reader of a calibration must know beside its figures."""

from collections.abc import Iterator
from math import ceil

from judgeflow.graders.base import AnyGrader
from judgeflow.labels.items import repeats_effect
from judgeflow.schemas.config import SplitShares, TrustPolicy
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.sql import AMONG_IDS
from judgeflow.store.labels import ties
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.advice import labels_under_other_rules, retryable_errors
from judgeflow.trust.assessment import Assessment
from judgeflow.trust.gate import Comparison
from judgeflow.trust.windows import Alarm, LabelWindow

_WORTH_A_NOTE = 1.2
_GROUPS_ACROSS_SPLITS = """(
    SELECT "group" FROM traces JOIN splits USING (trace_id)
    WHERE "group" IS NOT NULL GROUP BY ALL HAVING count(DISTINCT split) > 1
)"""

# The notes that say which labels did not count.
LEAVING_OUT = (
    Why.UNDER_ANOTHER_RULE,
    Why.ANNOTATORS_TIED,
    Why.ONLY_LABELS_SINCE,
    Why.ONLY_ALARMED_TRAFFIC,
    Why.WORN_OUT,
    Why.PICKED_SET_ASIDE,
    Why.NOT_APPLICABLE,
)


def left_out(
    snapshot: Snapshot, criterion: str, policy: TrustPolicy, window: LabelWindow, assessment: Assessment
) -> Iterator[Reason]:
    if stale := labels_under_other_rules(snapshot, criterion):
        yield Reason(Why.UNDER_ANOTHER_RULE, labels=stale, carry=NextStep(Action.CARRY_LABELS, criterion=criterion))
    if tied := ties(snapshot, criterion):
        yield Reason(Why.ANNOTATORS_TIED, traces=len(tied), settle=NextStep(Action.IMPORT_LABELS, criterion=criterion))
    if window.since:
        yield Reason(Why.ONLY_LABELS_SINCE, since=window.since)
    if (alarm := window.alarm) and alarm.is_open:
        yield Reason(Why.ONLY_ALARMED_TRAFFIC, grader=alarm.grader, traffic=alarmed_traffic(alarm))
    if assessment.worn_out:
        yield Reason(Why.WORN_OUT, labels=assessment.worn_out, looks=policy.max_test_looks)
    if set_aside := assessment.comparison.footing.set_aside:
        yield Reason(Why.PICKED_SET_ASIDE, labels=set_aside)


def alarmed(alarm: Alarm) -> Reason:
    return Reason(Why.ALARMED, grader=alarm.grader, on=alarm.moment, alarm=alarm.reason, traffic=alarmed_traffic(alarm))


def alarmed_traffic(alarm: Alarm) -> Reason:
    return Reason(Why.TRAFFIC_SINCE, dataset=alarm.dataset, since=alarm.since, only=alarm.only)


def cautions(snapshot: Snapshot, grader: AnyGrader, comparison: Comparison) -> Iterator[Reason]:
    if retryable := len(retryable_errors(snapshot, grader, comparison.items)):
        yield Reason(Why.RETRY_MAY_MEND, errors=retryable)
    labelled = f"{verdicts_of(grader)} SEMI JOIN (FROM labels WHERE criterion = $name) USING (trace_id)"
    if exempt := snapshot.count(f"{labelled} WHERE status = 'not_applicable'", name=grader.config.criterion):
        yield Reason(Why.NOT_APPLICABLE, traces=exempt)
    measured = {"ids": [item.trace_id for item in comparison.items], "name": grader.config.criterion}
    among = f"criterion = $name AND {AMONG_IDS}"
    if swayed := snapshot.count(f"labels WHERE saw_verdict AND {among}", **measured):
        yield Reason(Why.SAW_VERDICTS, labels=swayed)
    if unclear := snapshot.count(f"settlements WHERE choice = 'rule_unclear' AND {among}", **measured):
        yield Reason(Why.RULE_UNCLEAR, traces=unclear)
    if spanning := snapshot.count(_GROUPS_ACROSS_SPLITS):
        yield Reason(Why.GROUPS_ACROSS_SPLITS, groups=spanning)
    if any(item.weight != 1 for item in comparison.items):
        yield Reason(Why.REWEIGHTED)
    if repeats_effect(comparison.items, comparison.footing.tasks) > _WORTH_A_NOTE:
        yield Reason(Why.TRIALS_ERR_ALIKE)
    if comparison.criterion.categories and comparison.on == "outcome" and comparison.answered:
        yield Reason(Why.KAPPA_ON_OUTCOMES)
    if comparison.uncategorised:
        yield Reason(Why.KAPPA_LEAVES_OUT, labels=comparison.uncategorised)


def labels_to_give(shares: SplitShares, split: str, needed: int) -> Iterator[Reason]:
    if needed and (share := shares.shares.get(split)):
        yield Reason(Why.LABEL_MORE, split=split, share=float(share), traces=ceil(needed / share))

"""What a reader of a calibration must know beside its figures."""

from collections.abc import Iterator
from datetime import datetime
from math import ceil

from judgeflow.errors import counted
from judgeflow.graders.base import AnyGrader
from judgeflow.engine.plan import verdicts_of
from judgeflow.schemas.config import SplitShares, TrustPolicy
from judgeflow.store.labels import ties
from judgeflow.sql import Connection, count
from judgeflow.trust.advice import labels_under_other_rules, retryable_errors
from judgeflow.trust.gate import Comparison

_GROUPS_ACROSS_SPLITS = """(
    SELECT "group" FROM traces JOIN stored.splits USING (trace_id)
    WHERE "group" IS NOT NULL GROUP BY ALL HAVING count(DISTINCT split) > 1
)"""


def left_out(
    connection: Connection, criterion: str, policy: TrustPolicy, since: datetime | None, worn_out: int
) -> Iterator[str]:
    if stale := labels_under_other_rules(connection, criterion):
        yield (
            f"Left out: {counted(stale, 'label')} given under another wording of the rule. "
            "If its meaning is the same, `judgeflow labels carry` brings them in."
        )
    if tied := ties(connection, criterion):
        yield (
            f"Left out: {counted(len(tied), 'trace')} on which annotators are tied. These are often the hard ones: "
            "settle them with `judgeflow labels import FILE --adjudicate`."
        )
    if since:
        yield f"Only test labels since {since:%Y-%m-%d %H:%M} UTC count: the rest predate a certificate or an alarm."
    if worn_out:
        yield f"Left out: {counted(worn_out, 'test label')} that had {counted(policy.max_test_looks, 'look')} already."


def cautions(connection: Connection, grader: AnyGrader, comparison: Comparison) -> Iterator[str]:
    if retryable := retryable_errors(connection, grader, [item.trace_id for item in comparison.items]):
        yield f"A retry may mend {counted(retryable, 'error')}. Running this again retries, and is no new look."
    labelled = f"{verdicts_of(grader)} SEMI JOIN (FROM labels WHERE criterion = $name) USING (trace_id)"
    if exempt := count(connection, f"{labelled} WHERE status = 'not_applicable'", name=grader.config.criterion):
        yield f"Left out: {counted(exempt, 'labelled trace')} that it does not apply to."
    measured = {"ids": [item.trace_id for item in comparison.items], "name": grader.config.criterion}
    among = "criterion = $name AND trace_id IN (SELECT unnest($ids::VARCHAR[]))"
    if swayed := count(connection, f"resolved.labels WHERE saw_verdict AND {among}", **measured):
        yield (
            f"{counted(swayed, 'label was', 'labels were')} changed after seeing a verdict, which flatters the grader."
        )
    if unclear := count(connection, f"settlements WHERE choice = 'rule_unclear' AND {among}", **measured):
        yield f"Reviewers found the rule unclear on {counted(unclear, 'trace')}: see the settlements view."
    if spanning := count(connection, _GROUPS_ACROSS_SPLITS):
        yield (
            f"{counted(spanning, 'group has', 'groups have')} traces in more than one split, because they were "
            "linked after the split. A grader tuned on one part of a group may look better than it is on the rest."
        )
    if any(item.weight != 1 for item in comparison.items):
        yield (
            "The labels were drawn by verdict, so the rates and kappa are reweighted to the traffic. "
            "The counts are not."
        )
    if comparison.criterion.categories and comparison.on == "outcome" and comparison.answered:
        yield "Kappa is on outcomes, because the labels or the verdicts name no categories."
    if comparison.uncategorised:
        missing = counted(comparison.uncategorised, "label")
        yield f"Kappa leaves out {missing} with no category; the gate counts them as disagreements."


def labels_to_give(shares: SplitShares, split: str, needed: int) -> Iterator[str]:
    if needed and (share := shares.shares.get(split)):
        more = ceil(needed / share)
        yield f"The {split} split gets {float(share):.1%} of new labels, so label about {more:,} more traces."

"""Which calibrations have used a criterion's labels, in this store or in one that the labels came from."""

from collections import defaultdict
from collections.abc import Mapping

from judgeflow.schemas.rows import LookRow
from judgeflow.stats.agreement import Kappa
from judgeflow.store.snapshot import Snapshot

_SAME_LABELS = 0.9


def looked_at(
    snapshot: Snapshot, criterion: str, rule: str, labels: Mapping[str, str], *, only_test: bool
) -> list[LookRow]:
    """Oldest first. Another criterion counts too if it has this rule or these labels, and so is the same renamed."""
    here = snapshot.rows(
        """
        SELECT calibration_id, i.trace_id, c.version, c.criterion, c.rule_hash, c.split, c.gate, i.label_outcome,
            c.created_at, c.created_at AS recorded_at
        FROM calibrations c JOIN calibration_items i USING (calibration_id) WHERE i.split = 'test' OR NOT $only_test
        """,
        only_test=only_test,
    )
    if (elsewhere := snapshot.read(LookRow)) and only_test:
        in_test = set(snapshot.column("SELECT trace_id FROM splits WHERE split = 'test'"))
        elsewhere = [look for look in elsewhere if look.trace_id in in_test]
    by_calibration = defaultdict(list)
    for look in sorted([*(LookRow(**row) for row in here), *elsewhere], key=lambda look: look.created_at):
        by_calibration[look.calibration_id].append(look)
    return [
        look
        for looks in by_calibration.values()
        if looks[0].criterion == criterion or looks[0].rule_hash == rule or _has_these_labels(looks, labels)
        for look in looks
    ]


def _has_these_labels(looks: list[LookRow], labels: Mapping[str, str]) -> bool:
    pairs = ((look.label_outcome, labels[look.trace_id]) for look in looks if look.trace_id in labels)
    return (Kappa.of(pairs).value or 0) >= _SAME_LABELS

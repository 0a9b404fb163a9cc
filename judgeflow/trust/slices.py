"""A calibration broken down by a column."""

from collections import defaultdict
from collections.abc import Sequence

from judgeflow.engine.columns import column_sql
from judgeflow.labels.items import as_estimate, is_right, rate_of, share_of
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import Calibration, Slice
from judgeflow.schemas.rows import Item
from judgeflow.sql import AMONG_IDS
from judgeflow.store.snapshot import Snapshot

_MUCH_WORSE = 0.1


def broken_down(workspace: Workspace, result: Calibration, items: Sequence[Item], by: str | None) -> Calibration:
    if not by:
        return result
    with workspace.snapshot() as snapshot:
        return result.model_copy(update={"by": by, "slices": _slices(snapshot, items, by)})


def _slices(snapshot: Snapshot, items: Sequence[Item], column: str) -> list[Slice]:
    query = f"SELECT trace_id, {column_sql(snapshot, column)} AS value FROM traces WHERE {AMONG_IDS}"
    values = {row["trace_id"]: row["value"] for row in snapshot.rows(query, ids=[item.trace_id for item in items])}
    by_value = defaultdict(list)
    for item in items:
        by_value[values[item.trace_id]].append(item)
    answered = [item for item in items if item.outcome]
    classes = sorted({item.label_outcome for item in items})
    found = []
    for value, members in by_value.items():
        own, rest = [i for i in members if i.outcome], [i for i in items if values[i.trace_id] != value]
        # With many slices one is worst by luck, so the bound allows for their number. Errors count as wrong.
        alpha, worse = 0.05 / (len(by_value) * len(classes)), []
        for label in classes:
            here, elsewhere = rate_of(members, label, items), rate_of(rest, label, items).value
            if not elsewhere or here.value is None:
                continue
            is_surely_worse = here.bounds(alpha)[1] < elsewhere
            if is_surely_worse and elsewhere >= here.value + _MUCH_WORSE:
                worse.append({"pass": "tpr", "fail": "tnr"}.get(label, f"winner {label}"))
        found.append(
            Slice(
                value=value,
                n=len(own),
                errors=len(members) - len(own),
                tpr=as_estimate(rate_of(own, "pass", answered)),
                tnr=as_estimate(rate_of(own, "fail", answered)),
                accuracy=as_estimate(share_of(own, is_right)),
                worse=worse,
            )
        )
    return sorted(found, key=lambda one: (not one.worse, -one.n, one.value or ""))

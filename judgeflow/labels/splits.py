"""Giving each newly labelled trace a split, for good."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import pyarrow as pa

from judgeflow.clock import now
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import SplitShares
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.results import SplitCount, Splits
from judgeflow.schemas.rows import SampleRow, SplitRow
from judgeflow.sql import Row
from judgeflow.stats.split import assign_groups
from judgeflow.store.labels import ties
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried
from judgeflow.store.traces import RUN_HASH, WHOLE_TRACES, among

SPLITS = {"train": ("train",), "dev": ("dev",), "test": ("test",), "all": ("train", "dev", "test")}
ANY_SPLIT = (*SPLITS["all"], "")  # with labels that have not been dealt yet
OPEN_SPLITS = ("train", "dev")
_MOST_SEEN_FIRST = ("train", "dev", "test")

# An explored trace has a split and may have no label.
_DEALT_OR_LABELLED = "SELECT trace_id FROM label_history UNION SELECT trace_id FROM splits"
_TRACES = f"""
    SELECT trace_id, "group", {RUN_HASH} AS run
    FROM {WHOLE_TRACES} WHERE trace_id IN (FROM to_link) ORDER BY trace_id
"""


@retried
def assign_splits(workspace: Workspace, with_ties_of: str | None = None) -> Splits:
    """A trace has one split for every criterion, so that no grader sees another's test traces.

    One on which people are tied waits until it is settled, unless its criterion is named.
    """
    settings = workspace.config.split
    with workspace.editing(SplitRow) as snapshot:
        labels = snapshot.rows(f"SELECT trace_id, criterion, outcome FROM {snapshot.whole_labels()}")
        stored = {row["trace_id"]: row["split"] for row in snapshot.rows("SELECT trace_id, split FROM splits")}
        splits = dict(stored)
        tied = ties(snapshot, with_ties_of) if with_ties_of else []
        # Dealt like any outcome. Test would flatter a grader if it lacked the hard cases.
        to_deal = [*labels, *({"trace_id": one, "criterion": with_ties_of, "outcome": "tied"} for one in tied)]
        if any(label["trace_id"] not in stored for label in to_deal):
            samples = snapshot.read(SampleRow, for_certificate=True)
            for_certificate = {one.trace_id for sample in samples for one in sample.traces}
            groups = linked_groups(snapshot, snapshot.arrow(_DEALT_OR_LABELLED))
            extend_splits(splits, to_deal, groups, settings, for_certificate)
        assigned_at = now()
        new = [
            SplitRow(trace_id=trace_id, split=split, position=position, assigned_at=assigned_at)
            for position, (trace_id, split) in enumerate(splits.items())
            if trace_id not in stored
        ]
        snapshot.add(new)
    seen = Counter((label["criterion"], splits[label["trace_id"]], label["outcome"]) for label in labels)
    counts = [
        SplitCount(
            criterion=name,
            split=split,
            passes=seen[name, split, "pass"],
            fails=seen[name, split, "fail"],
            labels=sum(n for key, n in seen.items() if key[:2] == (name, split)),
        )
        for name in _criteria(labels)
        for split in _MOST_SEEN_FIRST
    ]
    return Splits(assigned=len(new), counts=counts)


def _criteria(labels: Iterable[Row]) -> list[str]:
    return sorted({label["criterion"] for label in labels}, key=lambda name: (name != DEFAULT_CRITERION, name))


def extend_splits(
    splits: dict[str, str],
    labels: list[Row],
    groups: dict[str, list[str]],
    settings: SplitShares,
    for_certificate: set[str],
) -> None:
    def place(group: str, split: str) -> None:
        for trace_id in groups[group]:
            splits.setdefault(trace_id, split)

    for group, members in groups.items():
        if held := split_of_group(members, splits):
            place(group, held)
        elif for_certificate.intersection(members):
            place(group, "test")
    group_of = {trace_id: group for group, members in groups.items() for trace_id in members}
    for criterion in _criteria(labels):
        placed: Counter[tuple[str, str]] = Counter()
        waiting: dict[str, Counter[str]] = defaultdict(Counter)
        for label in (label for label in labels if label["criterion"] == criterion):
            if label["trace_id"] in for_certificate:
                continue  # counted as dealt, it would keep later labels out of test
            if label["trace_id"] in splits:
                placed[label["outcome"], splits[label["trace_id"]]] += 1
            else:
                waiting[group_of[label["trace_id"]]][label["outcome"]] += 1
        for group, split in assign_groups(waiting, placed, settings.shares, settings.salt).items():
            place(group, split)


def split_of_group(members: Iterable[str], splits: Mapping[str, str]) -> str | None:
    """A trace that links two splits joins the one that people have seen more of."""
    return min((splits[name] for name in members if name in splits), key=_MOST_SEEN_FIRST.index, default=None)


def linked_groups(snapshot: Snapshot, trace_ids: pa.Table) -> dict[str, list[str]]:
    """Traces linked by a group or by being duplicates, under the least of their groups and ids."""
    from scipy.cluster.hierarchy import DisjointSet

    snapshot.register("to_link", trace_ids)
    with among(snapshot, "to_link"):
        traces = snapshot.rows(_TRACES)

    def name(trace: Row) -> str:
        return str(trace["group"] or trace["trace_id"])

    linked = DisjointSet(map(name, traces))
    first_with_run: dict[str, str] = {}
    for trace in traces:
        linked.merge(name(trace), first_with_run.setdefault(trace["run"], name(trace)))
    least = {member: min(subset) for subset in linked.subsets() for member in subset}
    groups = defaultdict(list)
    for trace in traces:
        groups[least[name(trace)]].append(trace["trace_id"])
    return groups

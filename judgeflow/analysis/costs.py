"""What a grader pays for a trace, from its stored calls."""

from collections import defaultdict
from collections.abc import Collection

from judgeflow.engine.plan import versions_asking_alike
from judgeflow.graders.base import AnyGrader
from judgeflow.sql import AMONG_IDS
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.verdicts import verdicts_of


def paid_graders(grader: AnyGrader) -> list[AnyGrader]:
    """It or those inside it, if they ask a model here or elsewhere."""
    return [one for one in grader.with_members if one.judge or one.is_imported]


def reaching(snapshot: Snapshot, grader: AnyGrader, trace_ids: Collection[str]) -> dict[str, set[str]]:
    """For each of its paid graders, by name, those of these traces that no stage spares it."""
    if grader.judge or grader.is_imported:
        return {grader.name: set(trace_ids)}
    found, said = defaultdict[str, set[str]](set), grader.part_outcomes()
    for member in (member.grader for member in grader.members if paid_graders(member.grader)):
        reached = list(trace_ids)
        if member.name in said:
            query = (
                f"SELECT trace_id FROM {verdicts_of(grader)} WHERE {AMONG_IDS} AND ({said[member.name]}) <> 'skipped'"
            )
            reached = snapshot.column(query, ids=reached)
        for name, traces in reaching(snapshot, member, reached).items():
            found[name] |= traces
    return found


def price_of(snapshot: Snapshot, grader: AnyGrader, trace_ids: Collection[str]) -> float | None:
    """The mean cost of a paid grader's verdict on these. None for recorded verdicts, or where a price is not known."""
    if grader.judge is None:
        return None
    if not grader.judge.provider.is_billed:
        return 0
    query = f"""
        SELECT if(count(*) = count(cost_usd), avg(cost_usd), NULL) FROM verdict_history
        WHERE version IN (SELECT unnest($versions)) AND answered_by NOT NULL AND {AMONG_IDS}
    """
    [price] = snapshot.column(query, versions=versions_asking_alike(snapshot, grader.judge), ids=list(trace_ids))
    return None if price is None else float(price)


def cost_per_trace(snapshot: Snapshot, grader: AnyGrader, trace_ids: Collection[str]) -> float | None:
    """Over these traces, which it has graded."""
    reached, total = reaching(snapshot, grader, trace_ids), 0.0
    for one in (one for one in paid_graders(grader) if reached.get(one.name)):
        if (price := price_of(snapshot, one, reached[one.name])) is None:
            return None
        total += price * len(reached[one.name])
    return total / len(trace_ids) if trace_ids else None

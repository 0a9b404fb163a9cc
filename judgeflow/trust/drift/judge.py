"""Is it still the same judge? A fixed set of labelled traces is asked about again."""

from typing import Any

from judgeflow.errors import counted
from judgeflow.graders.judges.judge import Judge
from judgeflow.engine.plan import verdicts_of
from judgeflow.engine.resets import reset
from judgeflow.engine.selection import Selection
from judgeflow.schemas.results import DriftCheck
from judgeflow.stats.drift import ALPHA, odd_one_out
from judgeflow.sql import rows
from judgeflow.store.tables import now
from judgeflow.trust.history import History
from judgeflow.trust.drift.watch import Watch

_FIXED_SET = 60
_FLIPS_WORTH_A_SECOND_ASKING = 3
_WORST_FIRST = ("alarm", "warning", "ok", "waiting_for_labels", "not_applicable")


def check_judge(watch: Watch) -> DriftCheck:
    with watch.workspace.connect() as connection:
        history = History(connection, watch.grader)
        # The same until this check is stored, so that a stopped run resumes its probes.
        tag = f"drift-{watch.grader.name}-{len(watch.earlier(connection, 'judge'))}"
    if history.reset and not history.certificate():
        return watch.record("judge", DriftCheck(status="alarm", reason=history.reset.reason))
    checks = [_check(watch, one, tag) for one in watch.grader.with_members if isinstance(one, Judge)]
    checks.append(DriftCheck(status="not_applicable", reason="It calls no model from here."))
    return watch.record("judge", min(checks, key=lambda check: _WORST_FIRST.index(check.status)))


def _check(watch: Watch, judge: Judge[Any], tag: str) -> DriftCheck:
    with watch.workspace.connect() as connection:
        fixed = rows(
            connection,
            f"""
            SELECT trace_id, outcome FROM {verdicts_of(judge)} JOIN stored.splits USING (trace_id)
            SEMI JOIN traces USING (trace_id, content_hash) WHERE status = 'ok'
            ORDER BY row_number() OVER (PARTITION BY outcome ORDER BY position), outcome LIMIT {_FIXED_SET}
            """,
        )
    old = {row["trace_id"]: row["outcome"] for row in fixed}
    if not old:
        return DriftCheck(
            status="waiting_for_labels", reason=f"{judge.name} has graded no labelled trace to ask again."
        )
    first = _asked_again(watch, judge.as_probe(f"{tag}-a"), old)
    with watch.workspace.connect() as connection:
        changed = History(connection, judge).reset
    if first is None:
        return DriftCheck(status="alarm", reason=changed.reason if changed else "")
    flipped = sum(old[name] != outcome for name, outcome in first.items())
    said = f"{judge.name} changed its verdict on {flipped} of {counted(len(first), 'labelled trace')}"
    details: dict[str, Any] = {"traces": len(first), "flipped": flipped}
    if len(first) < len(old) / 2:
        return DriftCheck(
            status="warning", reason=f"{judge.name} answered only {len(first)} of {len(old)}.", details=details
        )
    if flipped < _FLIPS_WORTH_A_SECOND_ASKING:
        return DriftCheck(status="ok", reason=f"{said}.", details=details)
    second = _asked_again(watch, judge.as_probe(f"{tag}-b"), old) or {}
    answers = [(old[name], first[name], second[name]) for name in first.keys() & second.keys()]
    old_alone = sum(was != a == b for was, a, b in answers)
    noise = sum(a != b and was in (a, b) for was, a, b in answers)
    p_value = odd_one_out(old_alone, noise)
    reason = f"{said}; asked twice now, it differs from itself on {noise}."
    details |= {"noise": noise, "p_value": p_value}
    if p_value <= ALPHA / watch.checks_a_year:
        reset(watch.workspace, judge, reason, now())
        return DriftCheck(status="alarm", reason=reason, details=details)
    return DriftCheck(status="warning" if p_value <= ALPHA else "ok", reason=reason, details=details)


def _asked_again(watch: Watch, probe: Judge[Any], trace_ids: dict[str, str]) -> dict[str, str] | None:
    """None if another model answered."""
    if watch.run.grade(probe, Selection(trace_ids=tuple(trace_ids))).model_changed:
        return None
    with watch.workspace.connect() as connection:
        found = rows(connection, f"SELECT trace_id, outcome FROM {verdicts_of(probe)} WHERE status = 'ok'")
    return {row["trace_id"]: row["outcome"] for row in found if row["trace_id"] in trace_ids}

"""Is it still the same judge? A fixed set of labelled traces is asked about again."""

from typing import Any

from judgeflow.clock import now
from judgeflow.engine.resets import reset
from judgeflow.engine.selection import Selection
from judgeflow.graders.judges.judge import Judge
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import DriftCheck
from judgeflow.stats.drift import ALPHA, odd_one_out
from judgeflow.store.verdicts import verdicts_of
from judgeflow.trust.drift.watch import Watch, drift_check
from judgeflow.trust.history import read_history

_FIXED_SET = 60
_FLIPS_WORTH_A_SECOND_ASKING = 3
_WORST_FIRST = ("alarm", "warning", "ok", "waiting_for_labels", "not_applicable")


def check_judge(watch: Watch) -> DriftCheck:
    with watch.workspace.snapshot() as snapshot:
        history = read_history(snapshot, watch.grader)
        # The same until this check is stored, so that a stopped run resumes its probes.
        tag = f"drift-{watch.grader.name}-{len(watch.earlier(snapshot, 'judge'))}"
    if history.reset and not history.certificate():
        return watch.record("judge", DriftCheck(status="alarm", reason=history.reset.reason))
    checks = [_check(watch, judge, tag) for judge in watch.grader.judges]
    checks.append(drift_check("not_applicable", Reason(Why.CALLS_NO_MODEL)))
    return watch.record("judge", min(checks, key=lambda check: _WORST_FIRST.index(check.status)))


def _check(watch: Watch, judge: Judge[Any], tag: str) -> DriftCheck:
    with watch.workspace.snapshot() as snapshot:
        fixed = snapshot.rows(
            f"""
            SELECT trace_id, outcome FROM {verdicts_of(judge)} JOIN splits USING (trace_id)
            SEMI JOIN traces USING (trace_id, content_hash) WHERE status = 'ok'
            ORDER BY row_number() OVER (PARTITION BY outcome ORDER BY position), outcome LIMIT {_FIXED_SET}
            """,
        )
    old = {row["trace_id"]: row["outcome"] for row in fixed}
    if not old:
        return drift_check("waiting_for_labels", Reason(Why.NOTHING_TO_ASK_AGAIN, judge=judge.name))
    first = _asked_again(watch, judge.as_probe(f"{tag}-a"), old)
    if first is None or len(first) < len(old) / 2:
        return _unusable(watch, judge, first, old)
    flipped = sum(old[name] != outcome for name, outcome in first.items())
    details: dict[str, Any] = {"traces": len(first), "flipped": flipped}
    if flipped < _FLIPS_WORTH_A_SECOND_ASKING:
        reason = Reason(Why.VERDICTS_FLIPPED, judge=judge.name, flipped=flipped, traces=len(first))
        return drift_check("ok", reason, details=details)
    second = _asked_again(watch, judge.as_probe(f"{tag}-b"), old)
    if second is None or len(second) < len(old) / 2:
        return _unusable(watch, judge, second, old)
    answers = [(old[name], first[name], second[name]) for name in first.keys() & second.keys()]
    old_alone = sum(was != a == b for was, a, b in answers)
    noise = sum(a != b and was in (a, b) for was, a, b in answers)
    p_value = odd_one_out(old_alone, noise)
    reason = Reason(Why.FLIPPED_AGAINST_NOISE, judge=judge.name, flipped=flipped, traces=len(first), noise=noise)
    details |= {"noise": noise, "p_value": p_value}
    if p_value <= ALPHA / watch.checks_a_year:
        reset(watch.workspace, judge, reason, now())
        return drift_check("alarm", reason, details=details)
    return drift_check("warning" if p_value <= ALPHA else "ok", reason, details=details)


def _unusable(watch: Watch, judge: Judge[Any], answers: dict[str, str] | None, old: dict[str, str]) -> DriftCheck:
    """For an asking that another model answered, or that mostly failed."""
    if answers is not None:
        reason = Reason(Why.ANSWERED_FEW, judge=judge.name, answered=len(answers), asked=len(old))
        flipped = sum(old[name] != outcome for name, outcome in answers.items())
        return drift_check("warning", reason, details={"traces": len(answers), "flipped": flipped})
    with watch.workspace.snapshot() as snapshot:
        changed = read_history(snapshot, judge).reset
    return DriftCheck(status="alarm", reason=changed.reason if changed else "")


def _asked_again(watch: Watch, probe: Judge[Any], trace_ids: dict[str, str]) -> dict[str, str] | None:
    """None if another model answered."""
    if watch.run.grade(probe, Selection(trace_ids=tuple(trace_ids))).model_changed:
        return None
    with watch.workspace.snapshot() as snapshot:
        found = snapshot.rows(f"SELECT trace_id, outcome FROM {verdicts_of(probe)} WHERE status = 'ok'")
    return {row["trace_id"]: row["outcome"] for row in found if row["trace_id"] in trace_ids}

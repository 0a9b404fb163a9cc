"""What a grader's stored verdicts say about the selected traces."""

from collections import Counter

from judgeflow.graders.base import AnyGrader
from judgeflow.schemas.results import Graded
from judgeflow.store.sql import Connection, rows

NO_VERDICT = "no_verdict"


def summarise(connection: Connection, grader: AnyGrader, run_id: str) -> Graded:
    """A selected trace with no verdict, as an outside judge can leave, counts as an error."""
    groups = rows(
        connection,
        """
        SELECT v.status, v.outcome, v.error_cause, coalesce(v.run_id = $run_id, false) AS is_new,
            count(*) AS n, sum(v.cost_usd) AS cost, min(v.error) AS error,
            count(*) FILTER (v.answered_by IS NOT NULL AND v.cost_usd IS NULL) AS unpriced
        FROM selected s
        LEFT JOIN (FROM resolved.attempts WHERE grader = $name AND version = $version) v
            USING (trace_id, content_hash)
        GROUP BY ALL ORDER BY n DESC, error
        """,
        name=grader.name,
        version=grader.version,
        run_id=run_id,
    )
    outcomes: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    for group in groups:
        if group["status"] == "ok":
            outcomes[group["outcome"]] += group["n"]
        else:
            errors[group["error_cause"] or NO_VERDICT] += group["n"]
    new = [group for group in groups if group["is_new"]]
    costs = [group["cost"] for group in new if group["cost"] is not None]
    return Graded(
        grader=grader.name,
        version=grader.version,
        run_id=run_id if new else None,
        traces=sum(group["n"] for group in groups),
        graded=sum(group["n"] for group in new),
        reused=sum(group["n"] for group in groups if group["status"] and not group["is_new"]),
        passes=outcomes["pass"],
        fails=outcomes["fail"],
        errors=errors.total(),
        errors_by_cause=dict(errors),
        first_error=next((group["error"] for group in groups if group["error"]), None),
        pass_rate=outcomes["pass"] / outcomes.total() if outcomes else None,
        cost_usd=sum(costs) if costs and not any(group["unpriced"] for group in new) else None,
    )

"""What each of a grader's fails is put down to."""

from judgeflow.graders.base import AnyGrader, Cause
from judgeflow.sql import literal
from judgeflow.store.verdicts import verdicts_of


def causes_of(grader: AnyGrader, traces: str | None, only: str | None = None) -> str:
    """A FROM clause with a row for each of its fails, among these traces or any, and each innermost check that failed.

    With `only`, it has the rows of that check alone, and reads no other check's verdicts.
    """
    if only is None:
        return _causes(grader, traces, "", None)
    return f"(FROM {_causes(grader, traces, '', only)} WHERE check_name = {literal(only)})"


def _causes(grader: AnyGrader, traces: str | None, name: str, only: str | None) -> str:
    among = f"SEMI JOIN {traces} USING (trace_id, content_hash)" if traces else ""
    fails = f"(FROM {verdicts_of(grader)} {among} WHERE outcome = 'fail')"
    if not (causes := grader.causes()):
        itself = literal(name) if name else "NULL::VARCHAR"
        return f"(SELECT trace_id, content_hash, {itself} AS check_name, category, evidence FROM {fails})"
    if leading := [cause for cause in causes if only in _names_under(grader, cause)]:
        return f"({' UNION ALL '.join(_blamed(grader, fails, cause, only) for cause in leading)})"
    return f"""(
        SELECT trace_id, content_hash, coalesce(p.check_name, {literal(grader.name)}) AS check_name, p.category,
            coalesce(p.evidence, f.evidence) AS evidence
        FROM {fails} f LEFT JOIN ({" UNION ALL ".join(_blamed(grader, fails, cause, None) for cause in causes)}) p
            USING (trace_id, content_hash)
    )"""


def _blamed(grader: AnyGrader, fails: str, cause: Cause, only: str | None) -> str:
    blamed = f"(SELECT trace_id, content_hash, {cause.evidence} AS evidence FROM {fails} WHERE {cause.when})"
    if cause.member:
        return f"FROM {_causes(cause.member, blamed, cause.name, only)}"
    item = literal(f"{grader.name}.{cause.name}")
    return f"SELECT trace_id, content_hash, {item} AS check_name, NULL::VARCHAR AS category, evidence FROM {blamed}"


def _names_under(grader: AnyGrader, cause: Cause) -> set[str]:
    if not (member := cause.member):
        return {f"{grader.name}.{cause.name}"}
    return {cause.name}.union(*(_names_under(member, inner) for inner in member.causes()))

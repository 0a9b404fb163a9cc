"""What a grader's stored verdicts say about the selected traces."""

from collections import Counter, defaultdict

import pyarrow as pa

from judgeflow.errors import counted
from judgeflow.graders import thinking
from judgeflow.graders.base import AnyGrader
from judgeflow.schemas.records import NO_VERDICT
from judgeflow.schemas.results import CheckRate, Graded
from judgeflow.schemas.results.grading import OUTPUTS_LOOKED_AT
from judgeflow.schemas.speech import TRANSCRIBERS
from judgeflow.sql import Row, joins_as_written
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Bookmark, Snapshot
from judgeflow.store.verdicts import verdicts_of


def summarise_run(snapshot: Snapshot, grader: AnyGrader, selected: pa.Table, run_id: str, before: Bookmark) -> Graded:
    """`before` is from when the run began."""
    snapshot.register("selected", selected)
    with snapshot.narrowed(Scope(trace_ids=selected, versions=[grader.version])):
        graded = summarise(snapshot, grader, run_id)
    if not grader.providers:
        return graded
    with snapshot.narrowed(Scope(not_in=before.files)):
        return graded.model_copy(update=spending(snapshot, run_id))


def summarise(snapshot: Snapshot, grader: AnyGrader, run_id: str) -> Graded:
    """A selected trace with no verdict, as an outside judge can leave, counts as an error."""
    source = f"selected LEFT JOIN {verdicts_of(grader)} v USING (trace_id, content_hash)"
    groups = snapshot.rows(
        f"""
        SELECT status, outcome, error_cause, coalesce(run_id = $run_id, false) AS is_new, count(*) AS n,
            min(error) AS error
        FROM {source} GROUP BY ALL ORDER BY n DESC, error
        """,
        run_id=run_id,
    )
    outcomes: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    for group in groups:
        if group["status"] in ("error", None):
            errors[group["error_cause"] or NO_VERDICT] += group["n"]
        else:
            outcomes[group["outcome"] or group["status"]] += group["n"]
    graded = sum(group["n"] for group in groups if group["is_new"])
    answered = outcomes["pass"] + outcomes["fail"]
    patterns = _patterns(snapshot, grader, source)
    return Graded(
        grader=grader.name,
        version=grader.version,
        run_id=run_id if graded else None,
        traces=sum(group["n"] for group in groups),
        graded=graded,
        reused=sum(group["n"] for group in groups if group["status"] and not group["is_new"]),
        passes=outcomes["pass"],
        fails=outcomes["fail"],
        not_applicable=outcomes["not_applicable"],
        winners={winner: outcomes[winner] for winner in ("1", "2", "tie") if outcomes[winner]},
        errors=errors.total(),
        errors_by_cause=dict(errors),
        first_error=next((group["error"] for group in groups if group["error"]), None),
        pass_rate=outcomes["pass"] / answered if answered else None,
        checks=_check_rates(grader, patterns),
        calls_saved=sum(n * _calls_saved(grader, states) for states, n in patterns) if grader.members else 0,
        outputs_with_thinking=_outputs_with_thinking(snapshot, grader),
    )


def _outputs_with_thinking(snapshot: Snapshot, grader: AnyGrader) -> int:
    if not any(one.reads_thinking for one in grader.with_members):
        return 0
    chosen = f"(SELECT output FROM traces SEMI JOIN selected USING (trace_id) LIMIT {OUTPUTS_LOOKED_AT})"
    with joins_as_written(snapshot.connection):  # so that the scan of the traces can end early
        return snapshot.count(f"{chosen} WHERE regexp_matches(output, $marks)", marks=thinking.EITHER)


def _patterns(snapshot: Snapshot, grader: AnyGrader, source: str) -> list[tuple[dict[str, str], int]]:
    """What the members of a stack or the items of a rubric said, and on how many traces."""
    if not (parts := grader.part_outcomes()):
        return []
    groups = snapshot.rows(
        f"""
        SELECT [{", ".join(f"({sql})" for sql in parts.values())}] AS said, sum(n)::BIGINT AS n
        FROM (SELECT details, count(*) AS n FROM {source} WHERE details NOT NULL GROUP BY 1) GROUP BY 1
        """,
    )
    return [(dict(zip(parts, group["said"], strict=True)), group["n"]) for group in groups if any(group["said"])]


def _calls_saved(stack: AnyGrader, states: dict[str, str]) -> int:
    reached = [member.grader for member in stack.members if states[member.grader.name] != "skipped"]
    return _calls_per_trace(stack) - _calls_per_trace(*reached)


def _calls_per_trace(*graders: AnyGrader) -> int:
    judges = (judge for grader in graders for judge in grader.judges)
    return sum({judge.version: judge.calls_per_trace for judge in judges}.values())


def stored_so_far(snapshot: Snapshot, run_id: str) -> str:
    cost = spending(snapshot, run_id)["cost_usd"]
    rows = f"verdict_history WHERE run_id = $run_id AND (grader ^@ '{TRANSCRIBERS}/') = $is_speech"
    verdicts, heard = (snapshot.count(rows, run_id=run_id, is_speech=is_speech) for is_speech in (False, True))
    stored = counted(verdicts, "verdict") + (" and what it had transcribed" if heard else "")
    return f"This job stored {stored}{'' if cost is None else f', for ${cost:,.4f}'}."


def spending(snapshot: Snapshot, run_id: str) -> Row:
    """Of the whole run, members included. The cost is not known if any answered call's price is not."""
    query = """
        SELECT count(*) AS calls, count(answered_by) - count(cost_usd) AS unpriced_calls,
            CASE WHEN unpriced_calls = 0 THEN sum(cost_usd) END AS cost_usd,
            coalesce(sum(input_tokens), 0)::BIGINT AS input_tokens,
            coalesce(sum(output_tokens), 0)::BIGINT AS output_tokens, sum(cache_saved_usd) AS cache_saved_usd
        FROM calls WHERE run_id = $run_id
    """
    return snapshot.rows(query, run_id=run_id)[0]


def _check_rates(grader: AnyGrader, patterns: list[tuple[dict[str, str], int]]) -> list[CheckRate]:
    """For each member of a stack or item of a rubric, over the traces that reached it."""
    seen: dict[str, Counter[str]] = defaultdict(Counter)
    for said, n in patterns:
        for name, state in said.items():
            seen[name][state] += n
    stages = {member.grader.name: member.stage for member in grader.members}
    return [
        CheckRate(
            name=name,
            stage=stages.get(name),
            passes=states["pass"],
            fails=states["fail"],
            errors=states["error"],
            skipped=states["skipped"],
            not_applicable=states["not_applicable"],
            pass_rate=states["pass"] / answered if (answered := states["pass"] + states["fail"]) else None,
        )
        for name, states in (seen.items() if grader.members else sorted(seen.items()))
    ]

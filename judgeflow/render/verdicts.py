"""An evaluator's verdicts, and what a push did."""

from collections import Counter
from collections.abc import Sequence

from judgeflow.errors import counted
from judgeflow.render.terminal import Block, bold, plain, table, tally
from judgeflow.schemas.results import MemberVerdict, TraceVerdict, VerdictsPushed


def verdict(result: TraceVerdict) -> list[Block]:
    blocks: list[Block] = [
        bold(f"{result.grader}: {_state(result)}", like=_state(result)),
        *filter(None, [_said(result), result.category and f"Category: {result.category}."]),
        *([] if result.score is None else [f"Score: {result.score:g}."]),
        *(["Some of its text was redacted before it was graded."] if result.redacted else []),
    ]
    if result.members:
        blocks.append(
            table(("member", "verdict", "evidence"), [(m.grader, _state(m), _said(m)) for m in result.members])
        )
    return [*blocks, f"Version {result.version}, which is {result.trust}."]


def failure_in_full(result: TraceVerdict) -> str:
    """For a test's report."""
    lines = [f"{result.grader} failed this trace. {_said(result)}"]
    lines += [f"Category: {result.category}."] if result.category else []
    lines += [f"  {member.grader}: {_state(member)}. {_said(member)}" for member in result.members]
    return plain("\n".join([*lines, f"Version {result.version}, which is {result.trust}."]))


def verdicts(found: Sequence[TraceVerdict]) -> list[Block]:
    if not found:
        return ["No traces."]
    counts = ", ".join(f"{count:,} {state}" for state, count in Counter(map(_state, found)).most_common())
    versions = dict.fromkeys(f"Version {one.version}, which is {one.trust}." for one in found)
    grid = table(("trace", "verdict", "evidence"), [(one.trace_id, _state(one), _said(one)) for one in found])
    return [bold(f"{found[0].grader} on {counted(len(found), 'trace')}: {counts}."), grid, *versions]


def pushed(result: VerdictsPushed) -> list[Block]:
    did = "Would push" if result.dry_run else "Pushed"
    answer = f"{did} {counted(result.pushed, 'verdict')} of {result.grader} to {result.to}, marked {result.trust}."
    counts = {
        "Errors among them, which carry no score": result.errors,
        "Already there": result.unchanged,
        "Held back, since their traces await blind labels or are in the test split": result.held_back,
        f"Left out, since their traces did not come from {result.to}": result.not_found,
    }
    return [bold(answer), *tally(counts)]


def _state(result: MemberVerdict) -> str:
    return result.outcome or result.status.replace("_", " ")


def _said(result: MemberVerdict) -> str:
    return result.evidence or result.error or ""

"""A trace as numbered lines. Evidence cites these numbers, and `show` prints the same ones."""

from collections.abc import Iterator
from itertools import takewhile

from judgeflow.schemas.records import Trace


def transcript(trace: Trace) -> str:
    """The whole run, uncut. Continuation lines are indented, so trace text cannot pose as a new turn."""
    lines = []
    for heading, text in _turns(trace):
        first, *rest = text.splitlines() or ["(empty)"]
        lines.append(f"{' '.join(heading.split())}: {first}")
        lines.extend(f"  {line}" if line else "" for line in rest)
    return "\n".join(f"[{number}] {line}".removesuffix(" ") for number, line in enumerate(lines, start=1))


def _turns(trace: Trace) -> Iterator[tuple[str, str]]:
    opening = list(takewhile(lambda step: step.role == "system", trace.steps))
    yield from (("system", step.content or "") for step in opening)
    if trace.input is not None and not _was_said(trace, "user", trace.input):
        yield "input", trace.input
    tool_by_call: dict[str | None, str | None] = {}
    for step in trace.steps[len(opening) :]:
        if step.kind == "tool_call":
            tool_by_call[step.tool_call_id] = step.tool_name
            yield f"{step.role} calls {step.tool_name}", step.tool_arguments or ""
        elif step.kind == "tool_result":
            tool = tool_by_call.get(step.tool_call_id) or "tool"
            yield f"{'error from' if step.is_error else 'result of'} {tool}", step.content or ""
        else:
            yield step.role if step.kind == "text" else f"{step.role} ({step.kind})", step.content or ""
    if trace.output is not None and not _was_said(trace, "assistant", trace.output):
        yield "output", trace.output


def _was_said(trace: Trace, role: str, text: str) -> bool:
    """Whether the text is one or more whole messages of this role, as an input or output taken from them is."""
    said = "\n".join(step.content or "" for step in trace.steps if step.role == role and step.kind == "text")
    return bool(said) and f"\n{text}\n" in f"\n{said}\n"

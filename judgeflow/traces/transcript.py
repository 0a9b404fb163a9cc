"""A trace as numbered lines. Evidence cites these numbers, and `show` prints the same ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from judgeflow.schemas.records import Trace
from judgeflow.traces.binary import text_without_binary


@dataclass(frozen=True)
class Turn:
    """`start` is the number of its first line, and `step` its number in the `steps` view, if it is there."""

    role: str
    kind: str
    heading: str
    start: int
    lines: list[str]
    step: int | None

    @property
    def numbers(self) -> range:
        return range(self.start, self.start + len(self.lines))


def turns(trace: Trace) -> Iterator[Turn]:
    start = 1
    for step, role, kind, heading, text in _turns(trace):
        lines = text_without_binary(text).splitlines() or ["(empty)"]
        yield Turn(role, kind, " ".join(heading.split()), start, lines, step)
        start += len(lines)


def line_count(trace: Trace) -> int:
    return sum(len(turn.lines) for turn in turns(trace))


def transcript(trace: Trace) -> str:
    """The whole run, uncut. Continuation lines are indented, so trace text cannot pose as a new turn."""
    lines = []
    for turn in turns(trace):
        lines.append(f"{turn.heading}: {turn.lines[0]}")
        lines.extend(f"  {line}" if line else "" for line in turn.lines[1:])
    return "\n".join(f"[{number}] {line}".removesuffix(" ") for number, line in enumerate(lines, start=1))


def _turns(trace: Trace) -> Iterator[tuple[int | None, str, str, str, str]]:
    opening = list(takewhile(lambda step: step.role == "system", trace.steps))
    yield from ((number, "system", "text", "system", step.content or "") for number, step in enumerate(opening, 1))
    if trace.input is not None and not _was_said(trace, "user", trace.input):
        yield None, "user", "text", "input", trace.input
    tool_by_call: dict[str | None, str | None] = {}
    for number, step in enumerate(trace.steps[len(opening) :], len(opening) + 1):
        if step.kind == "tool_call":
            tool_by_call[step.tool_call_id] = step.tool_name
            yield number, step.role, step.kind, f"{step.role} calls {step.tool_name}", step.tool_arguments or ""
        elif step.kind == "tool_result":
            tool = tool_by_call.get(step.tool_call_id) or "tool"
            heading = f"{'error from' if step.is_error else 'result of'} {tool}"
            yield number, step.role, step.kind, heading, step.content or ""
        else:
            heading = step.role if step.kind == "text" else f"{step.role} ({step.kind})"
            yield number, step.role, step.kind, heading, step.content or ""
    if trace.output is not None and not _was_said(trace, "assistant", trace.output):
        yield None, "assistant", "text", "output", trace.output


def _was_said(trace: Trace, role: str, text: str) -> bool:
    """Whether the text is one or more whole messages of this role, as an input or output taken from them is."""
    said = "\n".join(step.content or "" for step in trace.steps if step.role == role and step.kind == "text")
    return bool(said) and f"\n{text}\n" in f"\n{said}\n"

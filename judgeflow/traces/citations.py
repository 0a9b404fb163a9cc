"""Which lines of a transcript some evidence cites."""

import re

from judgeflow.schemas.records import Trace
from judgeflow.traces.transcript import turns

_SPAN = r"\d{1,9}(?:\s*(?:[-–—]|to)\s*\d{1,9})?"
_SPANS = rf"{_SPAN}(?:\s*(?:,\s*and|[,;]|and)\s*{_SPAN})*"
# `items[0]` is no citation, and `[3]-[7]` is one.
_CITATION = re.compile(rf"(?<![A-Za-z0-9_])\[\s*({_SPANS})\s*\]|\blines?\s+({_SPANS})", re.IGNORECASE)
_STEP = re.compile(r"\bstep (\d{1,9})\b", re.IGNORECASE)
_BETWEEN_BRACKETS = re.compile(r"\]\s*(?:[-–—]|through)\s*\[")


def cited_lines(evidence: str) -> list[range]:
    """From `[12]`, `[3-7]`, `[4, 11]` and `line 12`."""
    spans = []
    for found in _CITATION.finditer(_BETWEEN_BRACKETS.sub("-", evidence)):
        for span in re.findall(_SPAN, found[1] or found[2], re.IGNORECASE):
            ends = [int(number) for number in re.findall(r"\d+", span)]
            spans.append(range(min(ends), max(ends) + 1))
    return spans


def cites_step(evidence: str, trace: Trace, line: int) -> bool:
    """Whether it cites the message, tool call or result that this line is in: by any of its lines, or as `step 4`."""
    for turn in turns(trace):
        if line in (lines := range(turn.start, turn.start + len(turn.lines))):
            by_line = any(span.start < lines.stop and lines.start < span.stop for span in cited_lines(evidence))
            return by_line or turn.step in {int(number) for number in _STEP.findall(evidence)}
    return False

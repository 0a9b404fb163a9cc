"""Which lines of a transcript some evidence cites."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from judgeflow.schemas.records import Trace
from judgeflow.traces.transcript import Turn, turns

# `[3]-[7]` is one span.
_SPAN = r"\d{1,9}(?:(?:\s*(?:[-–—]|to)\s*|\]\s*(?:[-–—]|through)\s*\[)\d{1,9})?"
_SPANS = rf"{_SPAN}(?:\s*(?:,\s*and|[,;]|and)\s*{_SPAN})*"
_INDEXING = r"(?:(?<=[A-Za-z0-9_])|(?<=\(\)))(?:\[[^\[\]]*\])+"  # `items[0]` and `rows()[2][1]` are no citations
_CITATION = re.compile(
    rf"{_INDEXING}|\[\s*(?P<bracketed>{_SPANS})\s*\]|\blines?\s+(?P<named>{_SPANS})|\bstep (?P<step>\d{{1,9}})\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Citation:
    """`start` and `end` are its place in the evidence."""

    start: int
    end: int
    lines: list[range]


def citations(evidence: str, transcript: Sequence[Turn]) -> Iterator[Citation]:
    """`[12]`, `[3-7]`, `[4, 11]`, `line 12`, and `step 4` where the transcript has such a step."""
    for found in _CITATION.finditer(evidence):
        if spans := found["bracketed"] or found["named"]:
            yield Citation(*found.span(), list(map(_lines, re.findall(_SPAN, spans, re.IGNORECASE))))
        elif found["step"] and (lines := [turn.numbers for turn in transcript if turn.step == int(found["step"])]):
            yield Citation(*found.span(), lines)


def cites_step(evidence: str, trace: Trace, line: int) -> bool:
    """Whether it cites the message, tool call or result that this line is in."""
    transcript = list(turns(trace))
    lines = next((turn.numbers for turn in transcript if line in turn.numbers), range(0))
    cited = (span for citation in citations(evidence, transcript) for span in citation.lines)
    return any(span.start < lines.stop and lines.start < span.stop for span in cited)


def _lines(span: str) -> range:
    ends = [int(number) for number in re.findall(r"\d+", span)]
    return range(min(ends), max(ends) + 1)

"""Which lines of a transcript, and which moments of a recording, some evidence cites."""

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
_MOMENT = re.compile(
    r"(?:\brecording (?P<recording>\d{1,4}),? (?:at )?\[?)?(?<![\w:.])"
    r"(?:(?:0{1,2}:)?(?P<minutes>[0-5]?\d):(?P<seconds>[0-5]\d(?:\.\d{1,3})?)(?![\d:]| ?[ap]\.?m\b)"
    r"|(?<=\bat )(?P<bare>\d{1,4}(?:\.\d{1,3})?) ?s(?:ec(?:ond)?s?)?\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Moment:
    """`start` and `end` are its place in the evidence."""

    start: int
    end: int
    recording: int
    seconds: float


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


def moments(evidence: str, recordings: Sequence[int]) -> Iterator[Moment]:
    """`0:12.5`, `at 12.5 s` and `recording 2, 0:12.5`. Among several, a time is of the one that was named last."""
    recording = recordings[0] if len(recordings) == 1 else None
    for found in _MOMENT.finditer(evidence):
        recording = int(found["recording"]) if found["recording"] else recording
        if recording is not None and recording in recordings:
            seconds = 60 * int(found["minutes"] or 0) + float(found["seconds"] or found["bare"])
            yield Moment(*found.span(), recording, seconds)


def cites_step(evidence: str, trace: Trace, line: int) -> bool:
    """Whether it cites the message, tool call or result that this line is in."""
    transcript = list(turns(trace))
    lines = next((turn.numbers for turn in transcript if line in turn.numbers), range(0))
    cited = (span for citation in citations(evidence, transcript) for span in citation.lines)
    return any(span.start < lines.stop and lines.start < span.stop for span in cited)


def _lines(span: str) -> range:
    ends = [int(number) for number in re.findall(r"\d+", span)]
    return range(min(ends), max(ends) + 1)

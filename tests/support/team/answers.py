"""What a team hands to judgeflow, and what it gets back."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Trace:
    """Two with the same `output` read the same. A code check can tell that one `is_broken`."""

    trace_id: str
    dataset: str
    time: datetime
    task: str
    output: str
    is_broken: bool = False


@dataclass(frozen=True)
class Answer:
    """`limits` are of the pass rate or the difference. `advice` is "sample" or "review", where it names one."""

    limits: tuple | None
    is_marked: bool
    gate: str | None = None
    advice: str | None = None


@dataclass(frozen=True)
class Certificate:
    """`covers` has each dataset's first and last time."""

    gate: str
    evidence: str
    tpr: tuple | None
    tnr: tuple | None
    is_marked: bool
    covers: dict


def limits(interval):
    return None if interval is None or interval.value is None else (round(interval.low, 6), round(interval.high, 6))

"""The demo's result."""

from typing import Any

from judgeflow.schemas.results.base import GraderStatus, Result
from judgeflow.schemas.results.data import Ingested, Splits
from judgeflow.schemas.results.trust import Calibration
from judgeflow.schemas.results.watching import Drift, JudgesGate, Sampled


class Demo(Result):
    project: str
    ingested: Ingested
    splits: Splits
    lazy: Calibration
    certificate: Calibration
    lapsed: GraderStatus
    edited: Calibration
    query: str
    verdicts: list[dict[str, Any]]
    weeks: list[Drift]
    sample: Sampled
    gate: JudgesGate
    report: str

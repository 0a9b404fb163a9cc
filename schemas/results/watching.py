"""Results of keeping trust true."""

from datetime import datetime
from typing import Any, Literal

from judgeflow.schemas.results.base import GraderStatus, Result, Trust


class Sampled(Result):
    """`population` counts the unlabelled traces that it was drawn from, and `probabilities` are by stratum.

    `trace_ids` are in the order to label them in, so that stopping early leaves a random sample. For a comparison,
    `population` counts pairs, and `identical` those that need no label.
    """

    sample: str
    trace_ids: list[str]
    dataset: str
    criterion: str
    method: str
    since: datetime | None
    until: datetime | None
    seed: int
    population: int
    probabilities: dict[str, float]
    for_certificate: bool = False
    compare: list[str] | None = None
    identical: int = 0
    explore: bool = False


DriftStatus = Literal["ok", "warning", "alarm", "waiting_for_labels", "not_applicable", "too_few_traces"]


class DriftCheck(Result):
    status: DriftStatus
    reason: str
    details: dict[str, Any] = {}


class Drift(Result):
    grader: str
    version: str
    dataset: str
    judge: DriftCheck
    traffic: DriftCheck
    agreement: DriftCheck
    trust: Trust
    next: str


class JudgesGate(Result):
    """`graders` are those that need trust. `from_lock` names those whose trust was read from judgeflow.lock."""

    gate: Literal["pass", "fail"]
    graders: list[GraderStatus]
    from_lock: list[str]


class NextRun(Result):
    schedule: str
    at: datetime


class Serving(Result):
    ui: str
    next_runs: list[NextRun]
    otlp: str | None = None


class Reviewing(Result):
    url: str


class Invited(Result):
    """A labeller with no `sample` and no `dataset` has every drawn sample. Only a new one has its `url`."""

    name: str
    role: Literal["labeller", "engineer"]
    sample: str | None = None
    dataset: str | None = None
    criteria: list[str] = []
    notes: bool = False
    invited_at: datetime
    url: str | None = None


class Reported(Result):
    file: str
    graders: int
    traces: bool

"""Results of grading."""

from typing import Literal, get_args

from judgeflow.schemas.results.base import GraderStatus, Result

OUTPUTS_LOOKED_AT = 20_000
HealthCheckName = Literal["key", "model", "reply", "schema", "context", "usage", "price"]
HealthState = Literal["ok", "warning", "failed", "unknown"]
HEALTH_CHECKS: tuple[HealthCheckName, ...] = get_args(HealthCheckName)


class CheckRate(Result):
    """`pass_rate` is over this check's own passes and fails."""

    name: str
    stage: str | None
    passes: int
    fails: int
    errors: int
    skipped: int
    not_applicable: int
    pass_rate: float | None


class Graded(Result):
    """`graded` traces were graded by this run, and `reused` had a verdict already.

    `outputs_with_thinking` hold thinking that a check read as part of the answer. It counts among
    the first `OUTPUTS_LOOKED_AT`.
    """

    grader: str
    version: str
    run_id: str | None
    traces: int
    graded: int
    reused: int
    passes: int
    fails: int
    errors: int
    errors_by_cause: dict[str, int]
    first_error: str | None
    pass_rate: float | None
    cost_usd: float | None = None
    calls: int = 0
    unpriced_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_saved_usd: float | None = None
    budget_left_usd: float | None = None
    model_changed: bool = False
    not_applicable: int = 0
    winners: dict[str, int] = {}
    checks: list[CheckRate] = []
    calls_saved: int = 0
    status: GraderStatus | None = None
    outputs_with_thinking: int = 0


class Planned(Result):
    """What `grade` would do. A cost is None if a price is not known. `most_cost_usd` leaves out retries."""

    grader: str
    version: str
    traces: int
    to_grade: int
    calls: int
    calls_are_at_most: bool
    estimated_cost_usd: float | None
    most_cost_usd: float | None


class HealthCheck(Result):
    """`state` is `unknown` where it could not be found out, as after another check has failed."""

    name: HealthCheckName
    state: HealthState
    said: str


class JudgeHealth(Result):
    """`context_limit` is in tokens. A cost is None if the price is not known."""

    grader: str
    version: str
    provider: str
    model: str
    answered_by: str | None
    context_limit: int | None
    calls: int
    estimated_cost_usd: float | None
    cost_usd: float | None
    checks: list[HealthCheck]


class JudgeCheckup(Result):
    """`judges` has the grader itself, or each judge inside it. `status` is `failed` if any of their checks is."""

    grader: str
    status: Literal["ok", "failed"]
    judges: list[JudgeHealth]

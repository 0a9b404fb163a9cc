"""Results of grading."""

from typing import Any, Literal, NoReturn, get_args

from judgeflow.errors import JudgeflowError
from judgeflow.schemas.results.base import GraderStatus, Result, Trust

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


class MemberVerdict(Result):
    """One grader's verdict on one trace. Only the status `ok` has an outcome."""

    grader: str
    version: str
    status: Literal["ok", "error", "not_applicable"]
    outcome: str | None = None
    category: str | None = None
    evidence: str | None = None
    score: float | None = None
    error: str | None = None
    error_cause: str | None = None

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "A verdict is not true or false, since it may be an error. Compare `verdict.outcome` with "
            '"pass" or "fail", or use `verdict.passed`, which raises if there is no answer.'
        )

    @property
    def passed(self) -> bool:
        """Raises `JudgeflowError` unless the outcome is pass or fail."""
        if self.outcome not in ("pass", "fail"):
            why = self.error or ("It compares a pair." if self.outcome else "It does not apply to this trace.")
            raise JudgeflowError(f"{self.grader} gave neither pass nor fail. {why}")
        return self.outcome == "pass"


class TraceVerdict(MemberVerdict):
    """`members` are the verdicts of the graders inside it that were reached, and `cost_usd` includes theirs.

    The cost is None if a call's price is not known. With `redacted`, the grader saw placeholders for some of the text.
    """

    trace_id: str
    trust: Trust
    retryable: bool = False
    redacted: bool = False
    details: dict[str, Any] = {}
    cost_usd: float | None = None
    members: list[MemberVerdict] = []


class Planned(Result):
    """What `grade` would do. A cost is None if a price is not known. `most_cost_usd` leaves out retries.

    `images` counts frames and PDFs too. `cannot_grade` counts, by cause, the errors that need no call to be known.
    """

    grader: str
    version: str
    traces: int
    to_grade: int
    calls: int
    calls_are_at_most: bool
    estimated_cost_usd: float | None
    most_cost_usd: float | None
    images: int = 0
    minutes_listened_to: float = 0
    minutes_to_transcribe: float = 0
    prices_to_add: list[str] = []
    cannot_grade: dict[str, int] = {}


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

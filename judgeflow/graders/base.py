"""What every grader has: a version, a definition and a way to give verdicts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError
from judgeflow.graders.scan import Check, Finding, Scan
from judgeflow.project.sources import Sources
from judgeflow.providers.base import Provider
from judgeflow.providers.calling import Allowance
from judgeflow.schemas.checks import AFTER_THINKING, ReadsField
from judgeflow.schemas.graders import GraderConfig
from judgeflow.schemas.records import Verdict
from judgeflow.sql import Row
from judgeflow.traces.rows import TRACE_COLUMNS

if TYPE_CHECKING:
    from judgeflow.graders.judges.judge import Judge
    from judgeflow.graders.speech.transcriber import Transcriber
    from judgeflow.graders.stacks import Composite

Settings = TypeVar("Settings", bound=GraderConfig, covariant=True)
Grade = Callable[[Row], Verdict]
# The part of a version that a release changes when it corrects a kind's answers, so that they are not reused.
UPGRADE = "upgrade"


@dataclass(frozen=True)
class Member:
    stage: str
    grader: "AnyGrader"


@dataclass(frozen=True)
class Cause:
    """A part that can fail a trace. `when` and `evidence` are SQL over a failing verdict's `details`."""

    name: str
    when: str
    member: "AnyGrader | None" = None
    evidence: str = "NULL"


class Ways(Protocol):
    """The ways that the engine can give verdicts. Each kind of grader picks one, in `evaluate_with`."""

    def in_sql(self, grader: "SqlGrader[Any]") -> None: ...

    def row_by_row(self, grader: "RowGrader[Any]") -> None: ...

    def stage_by_stage(self, grader: "Composite[Any]") -> None: ...

    def from_a_member(self, grader: "DerivedGrader[Any]") -> None: ...


class Grader(ABC, Generic[Settings]):
    """Building a grader reads its files and nothing more: it calls no model and runs no user code.

    The rest of judgeflow never asks what kind a grader is. It asks what is declared here.
    """

    config_model: ClassVar[type[GraderConfig]]
    needs_trust_by_default: ClassVar[bool] = False
    compares_pairs: ClassVar[bool | None] = False  # None: whichever its criterion asks
    is_imported: ClassVar[bool] = False  # its verdicts are given elsewhere, so it cannot be run or improved here

    def __init__(self, config: Settings, sources: Sources) -> None:
        self.name = sources.name
        self.config = config
        self.sources = sources
        self.transcriber: Transcriber | None = None
        self.is_probe = False
        self.is_candidate = False  # a search made it, and it has no file yet
        self._is_as_stored = True

    @abstractmethod
    def evaluate_with(self, ways: Ways) -> None: ...

    def identity(self) -> dict[str, object]:
        """Everything that can change a verdict, as JSON values, in parts that a lapse can name."""
        return {"settings": self.settings()}

    def settings(self, *left_out: str) -> dict[str, object]:
        """Without defaults, so that a key which a later release adds changes no version."""
        unhashed = {"criterion", "description", "needs_trust", "when", "concurrency", "transcriber", *left_out}
        return self.config.model_dump(mode="json", exclude=unhashed, exclude_defaults=True)

    def is_corrected(self) -> bool:
        """Whether the first release could give a wrong verdict for these same files."""
        steps = self.config.extract if isinstance(self.config, ReadsField) else []
        return any(step.take in ("boxed", "code_block") or step.json_path for step in steps)

    @cached_property
    def parts(self) -> dict[str, str]:
        when = {"when": self.config.when.strip()} if self.config.when else {}
        upgrade = {UPGRADE: 1} if self.is_corrected() else {}
        heard = {"transcriber": self.transcriber.version} if self.transcriber else {}
        return {part: digest(value) for part, value in {**self.identity(), **upgrade, **when, **heard}.items()}

    @cached_property
    def version(self) -> str:
        return digest(self.parts)

    def parts_before_upgrade(self) -> dict[str, str]:
        earlier = {digest(one.grader.version): digest(one.grader.version_before_upgrade) for one in self.members}
        return {part: earlier.get(value, value) for part, value in self.parts.items() if part != UPGRADE}

    @cached_property
    def version_before_upgrade(self) -> str:
        """What the same files hashed to before a release corrected this kind, or that of a member."""
        return digest(self.parts_before_upgrade())

    @property
    def address(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def reference(self) -> str:
        """What a user types for it: the name alone, unless its files have changed since."""
        return self.name if self.sources.live else self.address

    @property
    def members(self) -> Sequence[Member]:
        """The graders whose verdicts its own are made of."""
        return ()

    @property
    def with_members(self) -> "list[AnyGrader]":
        """It and every grader inside it, at any depth, members first."""
        inside = {grader.name: grader for member in self.members for grader in member.grader.with_members}
        return [*inside.values(), self]

    @property
    def needs_trust(self) -> bool:
        by_default = any(one.needs_trust_by_default for one in self.with_members)
        return by_default if self.config.needs_trust is None else self.config.needs_trust

    @property
    def model(self) -> str | None:
        return None

    @property
    def score_range(self) -> tuple[float, float] | None:
        """Its worst score and its best. Where they are known, a weighted stage uses the score and not the outcome."""
        return None

    @property
    def scored_members(self) -> Sequence[str]:
        """Those whose error its score counts as no credit."""
        return ()

    def scaled(self, score: float | None) -> float | None:
        """From 0 to 1, or None if its range is not known."""
        worst, best = self.score_range or (0, 0)
        if score is None or worst == best:
            return None
        return round(min(1.0, max(0.0, (score - worst) / (best - worst))), 9)

    def written_text(self) -> str:
        """What its author wrote for a model to read. The leak check searches it for held-out traces."""
        return "\n".join(member.grader.written_text() for member in self.members)

    @property
    def judge(self) -> "Judge[Any] | None":
        """Itself, if it asks a model."""
        return None

    @property
    def as_transcriber(self) -> "Transcriber | None":
        """Itself, if it is one."""
        return None

    @property
    def judges(self) -> "list[Judge[Any]]":
        """All that ask a model on its behalf, itself included."""
        return [one.judge for one in self.with_members if one.judge]

    @property
    def transcribers(self) -> "list[Transcriber]":
        """Its own and its members', each once."""
        return list({one.transcriber.name: one.transcriber for one in self.with_members if one.transcriber}.values())

    @property
    def with_members_and_transcribers(self) -> "list[AnyGrader]":
        return [*self.with_members, *self.transcribers]

    @property
    def provider(self) -> Provider | None:
        """What it calls itself."""
        return None

    @property
    def providers(self) -> list[Provider]:
        """Those of its judges and its transcribers."""
        return [one.provider for one in self.with_members_and_transcribers if one.provider]

    @property
    def grades_in_sql(self) -> bool:
        """Whether a stack can work its answers out in one scan with the others'."""
        return False

    @property
    def has_threshold(self) -> bool:
        """Whether its file has a `threshold` that turns a score into an outcome."""
        return "threshold" in self.config_model.model_fields

    @property
    def reads_thinking(self) -> bool:
        """Whether it is a check that sees any thinking in the output as part of the answer."""
        config = self.config
        return isinstance(config, ReadsField) and config.field == "output" and AFTER_THINKING not in config.steps

    @property
    def own_categories(self) -> Sequence[str]:
        """Those that its file fixes, beside the criterion's."""
        return ()

    def part_outcomes(self) -> dict[str, str]:
        """For each check or item inside it: SQL over a verdict's `details` for what that part said."""
        return {}

    def causes(self) -> Sequence[Cause]:
        """The checks or items that its fails can be put down to."""
        return ()

    @property
    def can_pass_early(self) -> bool:
        """Whether a member's pass can spare the members after it."""
        return False

    def sql_finding(self, scan: Scan) -> Finding | None:
        """None unless DuckDB alone can give its verdicts."""
        return None

    def start_check(self, scan: Scan) -> Check:
        return Check(scan, self.sources.error, self.config.when)

    def keep_version(self, parts: dict[str, str]) -> None:
        """Answer to the version that was stored, so that its verdicts can be read even if it cannot run again."""
        self._is_as_stored = parts == self.parts
        self.parts, self.version = parts, digest(parts)

    def check_runnable(self) -> None:
        """Refuse to give verdicts that would not be this version's."""
        if not self._is_as_stored:
            raise JudgeflowError(
                f"{self.address} cannot be built as it was, as happens once one of its examples is forgotten, "
                "or an upgrade corrects its kind. Run the present version."
            )
        self.sources.check_unchanged()


class SqlGrader(Grader[Settings]):
    """Grades inside DuckDB."""

    @property
    def grades_in_sql(self) -> bool:
        return self.transcriber is None

    @abstractmethod
    def finding(self, check: Check) -> Finding: ...

    def sql_finding(self, scan: Scan) -> Finding:
        return self.finding(self.start_check(scan))

    def evaluate_with(self, ways: Ways) -> None:
        ways.in_sql(self)


class DerivedGrader(Grader[Settings]):
    """Reads its verdicts out of those of its one member."""

    @abstractmethod
    def finding(self) -> Finding:
        """SQL over the columns of the member's verdict."""

    def evaluate_with(self, ways: Ways) -> None:
        ways.from_a_member(self)


class RowGrader(Grader[Settings]):
    """Grades in Python, one trace at a time."""

    is_quick: ClassVar[bool] = False  # it waits for nothing, so it needs no time limit

    @property
    def concurrency(self) -> int:
        return getattr(self.config, "concurrency", None) or 1

    def evaluate_with(self, ways: Ways) -> None:
        ways.row_by_row(self)

    def needs_processes(self, traces: int) -> bool:
        """Whether to grade this many in worker processes, and not on threads."""
        return False

    def reads(self, check: Check) -> dict[str, str]:
        """The SQL for each value in the row that it is given. By default, those that `as_trace` takes."""
        return {name: name for name in [*TRACE_COLUMNS.split(", "), *(["speech"] if self.transcriber else [])]}

    @abstractmethod
    def open(self, allowance: Allowance) -> AbstractContextManager[Grade]:
        """A function that many threads may call. It returns a verdict or raises `CannotGrade`."""


class ComputingGrader(RowGrader[Settings]):
    """Only computes, so a long run of it is shared among processes, one for each core."""

    def needs_processes(self, traces: int) -> bool:
        """Starting them takes about a second."""
        return traces >= 20_000


AnyGrader = Grader[GraderConfig]

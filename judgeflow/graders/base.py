"""What every grader has: a version, a definition and a way to give verdicts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Generic, TypeVar

from judgeflow.graders.scan import Finding, Probe, Scan
from judgeflow.digest import digest
from judgeflow.providers.calling import Limits
from judgeflow.project.sources import Sources
from judgeflow.schemas.graders import GraderConfig
from judgeflow.schemas.records import Verdict
from judgeflow.sql import Row
from judgeflow.traces.rows import TRACE_COLUMNS

Settings = TypeVar("Settings", bound=GraderConfig, covariant=True)
Grade = Callable[[Row], Verdict]


@dataclass(frozen=True)
class Member:
    stage: str
    grader: "AnyGrader"


class Grader(ABC, Generic[Settings]):
    """Building a grader reads its files and nothing more: it calls no model and runs no user code."""

    config_model: ClassVar[type[GraderConfig]]
    needs_trust_by_default: ClassVar[bool] = False
    compares_pairs: ClassVar[bool | None] = False  # None: whichever its criterion asks

    def __init__(self, config: Settings, sources: Sources) -> None:
        self.name = sources.name
        self.config = config
        self.sources = sources
        self.probed: AnyGrader | None = None  # set on a probe: the grader that it is a copy of

    def identity(self) -> dict[str, object]:
        """Everything that can change a verdict, as JSON values, in parts that a lapse can name."""
        return {"settings": self.settings()}

    def settings(self, *left_out: str) -> dict[str, object]:
        """Without defaults, so that a key which a later release adds changes no version."""
        unhashed = {"criterion", "description", "needs_trust", "when", "concurrency", *left_out}
        return self.config.model_dump(mode="json", exclude=unhashed, exclude_defaults=True)

    @cached_property
    def parts(self) -> dict[str, str]:
        when = {"when": self.config.when.strip()} if self.config.when else {}
        return {part: digest(value) for part, value in {**self.identity(), **when}.items()}

    @cached_property
    def version(self) -> str:
        return digest(self.parts)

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
        """Where it is known, a weighted stage uses the score and not the outcome."""
        return None

    def written_text(self) -> str:
        """What its author wrote for a model to read. The leak check searches it for held-out traces."""
        return "\n".join(member.grader.written_text() for member in self.members)

    def probe(self, scan: Scan) -> Probe:
        return Probe(scan, self.sources.error, self.config.when)


class SqlGrader(Grader[Settings]):
    """Grades inside DuckDB."""

    @abstractmethod
    def finding(self, probe: Probe) -> Finding: ...


class RowGrader(Grader[Settings]):
    """Grades in Python, one trace at a time."""

    @property
    def concurrency(self) -> int:
        return getattr(self.config, "concurrency", 1)

    def reads(self, probe: Probe) -> dict[str, str]:
        """The SQL for each value in the row that it is given. By default, those that `as_trace` takes."""
        return {name: name for name in TRACE_COLUMNS.split(", ")}

    @abstractmethod
    def open(self, limits: Limits) -> AbstractContextManager[Grade]:
        """A function that many threads may call. It returns a verdict or raises `CannotGrade`."""


AnyGrader = Grader[GraderConfig]

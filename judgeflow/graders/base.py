"""What every grader has: a version, a definition and a way to give verdicts."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from typing import ClassVar, Generic, TypeVar

from judgeflow.digest import digest
from judgeflow.project.sources import Sources
from judgeflow.schemas.graders import GraderConfig
from judgeflow.schemas.records import Trace, Verdict

Settings = TypeVar("Settings", bound=GraderConfig, covariant=True)
Grade = Callable[[Trace], Verdict]


class Grader(ABC, Generic[Settings]):
    """Building a grader reads its files and nothing more: it calls no model and runs no user code."""

    config_model: ClassVar[type[GraderConfig]]
    needs_trust_by_default: ClassVar[bool] = False

    def __init__(self, config: Settings, sources: Sources) -> None:
        self.name = sources.name
        self.config = config
        self.sources = sources

    @abstractmethod
    def identity(self) -> dict[str, object]:
        """Everything that can change a verdict, as JSON values, in parts that a lapse can name."""

    @cached_property
    def parts(self) -> dict[str, str]:
        return {part: digest(value) for part, value in self.identity().items()}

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
    def needs_trust(self) -> bool:
        return self.needs_trust_by_default if self.config.needs_trust is None else self.config.needs_trust

    @property
    def model(self) -> str | None:
        return None

    def written_text(self) -> str:
        """What its author wrote for a model to read. The leak check searches it for held-out traces."""
        return ""


class TraceGrader(Grader[Settings]):
    """Grades one trace at a time, in Python."""

    @property
    def concurrency(self) -> int:
        return 1

    @abstractmethod
    def open(self) -> AbstractContextManager[Grade]:
        """A function that many threads may call. It returns a verdict or raises `CannotGrade`."""


AnyGrader = Grader[GraderConfig]

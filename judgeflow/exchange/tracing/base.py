"""What judgeflow asks of a tracing tool."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pkgutil import resolve_name
from typing import Any, ClassVar
from urllib.parse import urlsplit

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, RunStopped, shorten
from judgeflow.exchange.importers.base import PUSHED_VERSION, Record
from judgeflow.providers.calling import without_keys
from judgeflow.schemas.project import Source

_TOOLS = {"langfuse": "langfuse:LangfuseTool", "mlflow": "mlflow:MlflowTool", "otlp": "otlp_backend:OtlpBackend"}


@dataclass(frozen=True)
class Outgoing:
    """A verdict on its way out. `sent` is a hash of it, and `replaces` the status of the one pushed before, if any."""

    trace_id: str
    grader: str
    version: str
    trust: str
    status: str
    outcome: str | None
    category: str | None
    evidence: str | None
    score: float | None
    error: str | None
    error_cause: str | None
    graded_at: datetime
    root_span_id: str | None
    sent: str
    replaces: str | None

    @property
    def about(self) -> dict[str, Any]:
        """What goes beside the outcome and the evidence."""
        fields = {"trust": self.trust, "category": self.category, "score": self.score, "id": self.sent}
        return {PUSHED_VERSION: self.version} | {f"judgeflow.{k}": v for k, v in fields.items() if v is not None}


class TracingTool(ABC):
    name: ClassVar[str]
    url_variables: ClassVar[Sequence[str]]
    can_update: ClassVar[bool] = True  # otherwise a change of trust is not pushed, since it would be a duplicate
    pushed_at_once: ClassVar[int] = 100

    def __init__(self, url: str | None) -> None:
        # No default, since an SDK's own is its maker's cloud.
        self.url = (url or next(filter(None, map(os.environ.get, self.url_variables)), "")).strip().rstrip("/")
        if not self.url:
            raise JudgeflowError(f"Say where {self.name} is: set {self.url_variables[0]}, or give its url.")
        if not urlsplit(self.url).scheme.startswith(("http", "databricks")) and self.url != "databricks":
            raise JudgeflowError(f"The address of {self.name} must be a server's, and start with http:// or https://.")

    @property
    def target(self) -> str:
        return digest([self.name, self._place])

    @abstractmethod
    def found(self, trace_ids: Sequence[str]) -> dict[str, Any]:
        """Those that it has, each with what `push` must know of it."""

    @abstractmethod
    def push(self, verdicts: Sequence[Outgoing], found: dict[str, Any]) -> None:
        """Each in place of the grader's earlier one. One that is not applicable only removes that."""

    @contextmanager
    def reached(self, kept: str) -> Iterator[None]:
        """`kept` says what a failure leaves done."""
        try:
            yield
        except JudgeflowError:
            raise
        except Exception as error:  # each SDK fails in its own ways, and all have the same remedy
            said = without_keys(shorten(self.complaint(error), 300))
            raise RunStopped(f"{self.name} at {self._place} failed. {kept}", quoting=f"It said: {said}") from error

    def complaint(self, error: Exception) -> str:
        return (str(error) or type(error).__name__).replace(self.url, self._place)

    @property
    def _place(self) -> str:
        parts = urlsplit(self.url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


class PulledTool(TracingTool):
    @abstractmethod
    def listed(self, source: Source, since: datetime, until: datetime) -> Iterator[tuple[datetime, str]]:
        """The start and the id of each finished trace in the window, in any order."""

    @abstractmethod
    def records(self, trace_ids: Sequence[str]) -> Iterator[Record]:
        """These traces and their scores, as the importer of the same name reads them."""


def hexadecimal_id(trace_id: str) -> str | None:
    """As OpenTelemetry has it. MLflow puts tr- before that."""
    found = re.fullmatch(r"(?:tr-)?([0-9a-f]{32})", trace_id.lower())
    return found[1] if found else None


def tool_named(name: str, url: str | None) -> Any:
    return resolve_name(f"judgeflow.exchange.tracing.{_TOOLS[name]}")(url)

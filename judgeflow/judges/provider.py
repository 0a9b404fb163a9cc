"""The seam between a judge and whatever answers it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from judgeflow.project.plugins import Registry
from judgeflow.project.sources import Sources
from judgeflow.schemas.judges import JudgeConfig
from judgeflow.schemas.records import Attachment, Call, Failure

PROVIDERS = Registry(
    "judgeflow.providers",
    {
        "anthropic": "judgeflow.judges.anthropic_provider:AnthropicProvider",
        "python": "judgeflow.judges.python_provider:PythonProvider",
    },
)


@dataclass(frozen=True)
class JudgeRequest:
    """One turn: the system prompt, the message that holds the trace, and the schema to answer in."""

    system: str
    message: str
    schema: dict[str, Any]
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True)
class Reply:
    text: str
    call: Call


Ask = Callable[[JudgeRequest], Reply | Failure]


class Provider(ABC):
    """Building one is cheap and imports no SDK, because `status` builds every judge."""

    def __init__(self, config: JudgeConfig, sources: Sources) -> None:
        self.config = config
        self.sources = sources

    @abstractmethod
    def identity(self) -> object:
        """The settings that can change a reply, as a JSON value."""

    @abstractmethod
    def open(self) -> AbstractContextManager[Ask]:
        """A function that many threads may call. It raises `RunStopped` for a fault that no trace will escape."""

"""Measure LLM judges against human labels, and know when they can no longer be trusted.

The public API is the names here, in `judgeflow.engine`, `judgeflow.flows` and `judgeflow.tasks`, and the
models in `judgeflow.schemas.results`. Every other module is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from judgeflow.errors import JudgeflowError, NotTrusted, RunStopped

if TYPE_CHECKING:
    from judgeflow.api.check import check
    from judgeflow.api.demo import demo
    from judgeflow.api.project import Project, connect, init
    from judgeflow.live.evaluator import Evaluator
    from judgeflow.providers.base import JudgeRequest
    from judgeflow.schemas.records import Trace

__all__ = [
    "Evaluator",
    "JudgeRequest",
    "JudgeflowError",
    "NotTrusted",
    "Project",
    "RunStopped",
    "Trace",
    "check",
    "connect",
    "demo",
    "init",
]

# Imported on first use, so that `judgeflow --help` loads no database.
_HOMES = {
    "Evaluator": "judgeflow.live.evaluator",
    "JudgeRequest": "judgeflow.providers.base",
    "Project": "judgeflow.api.project",
    "Trace": "judgeflow.schemas.records",
    "check": "judgeflow.api.check",
    "connect": "judgeflow.api.project",
    "demo": "judgeflow.api.demo",
    "init": "judgeflow.api.project",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _HOMES:
            return getattr(import_module(_HOMES[name]), name)
        raise AttributeError(f"module 'judgeflow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)

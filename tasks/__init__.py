"""Prefect tasks, for use in your own flows. Each is one step, and takes paths and names."""

from typing import Any

from judgeflow.tasks import by_name as _by_name
from judgeflow.tasks.recording import as_task as _as_task

__all__ = ["assign_splits", "check_leaks", "grade_traces", "measure_agreement", "pin_version"]


def __getattr__(name: str) -> Any:
    # Built on first use, because importing Prefect takes seconds.
    if name in __all__:
        return _as_task(getattr(_by_name, name))
    raise AttributeError(name)


def __dir__() -> list[str]:
    return list(__all__)

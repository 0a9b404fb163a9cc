"""Giving verdicts. A run is `plan`, then `evaluation`, then `commit`, and only the first and last know the store.
A `batch` is the exception: it outlives the process, so it keeps its progress in the store.

`evaluate`, `Limits` and `load` are public. The modules are not.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from judgeflow.engine.in_memory import Limits, evaluate, load

__all__ = ["Limits", "evaluate", "load"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # On first use, since commands that grade nothing import parts of this package too.
        if name in __all__:
            return getattr(import_module("judgeflow.engine.in_memory"), name)
        raise AttributeError(f"module 'judgeflow.engine' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)

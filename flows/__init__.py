"""Prefect flows to run, serve and deploy. Each takes the project's folder first."""

from typing import Any

from judgeflow.flows import decisions as _decisions
from judgeflow.flows import pipelines as _pipelines
from judgeflow.flows import unattended as _unattended
from judgeflow.flows.launch import as_flow as _as_flow

__all__ = [
    "audit",
    "calibrate",
    "certify",
    "drift",
    "estimate",
    "grade",
    "ingest",
    "maintain",
    "on_change",
    "report", "revalidate",
    "sample",
    "scheduled",
    "split",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    # Built on first use, because importing Prefect takes seconds.
    if name in __all__:
        return _as_flow(
            getattr(_pipelines, name, None) or getattr(_decisions, name, None) or getattr(_unattended, name)
        )
    raise AttributeError(name)

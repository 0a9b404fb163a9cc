"""Prefect flows to run, serve and deploy. Each takes the project's folder or URL, and its command's options."""

from importlib import import_module
from typing import Any

_HOMES = {
    "audit": "deciding",
    "calibrate": "validating",
    "certify": "validating",
    "drift": "watching",
    "estimate": "deciding",
    "failures": "improving",
    "grade": "validating",
    "improve": "improving",
    "ingest": "watching",
    "maintain": "watching",
    "on_change": "unattended",
    "push": "watching",
    "report": "deciding",
    "revalidate": "validating",
    "sample": "watching",
    "scheduled": "unattended",
    "split": "validating",
    "themes": "improving",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Built on first use, because importing Prefect takes seconds.
    if name in _HOMES:
        pipeline = getattr(import_module(f"judgeflow.flows.{_HOMES[name]}"), name)
        return import_module("judgeflow.flows.launch").as_flow(pipeline)
    raise AttributeError(name)


def __dir__() -> list[str]:
    return list(__all__)

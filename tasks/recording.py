"""The one place that chooses between a recorded Prefect task and a plain call."""

import os
import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

if TYPE_CHECKING:
    from prefect import Task

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

_PREFECT_DEFAULTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    # The first start of a temporary server takes longer than Prefect's own limit of 20 s.
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
}


def prepare_prefect() -> None:
    """Call before importing Prefect, which reads its settings then."""
    for name, value in _PREFECT_DEFAULTS.items():
        os.environ.setdefault(name, value)


def is_recording() -> bool:
    if "prefect.context" not in sys.modules:
        return False
    from prefect.context import FlowRunContext

    return FlowRunContext.get() is not None


@cache
def as_task(function: Callable[..., Any]) -> "Task[..., Any]":
    prepare_prefect()
    from prefect import task
    from prefect.cache_policies import NO_CACHE

    # The store is the cache.
    return task(name=function.__name__.replace("_", "-"), cache_policy=NO_CACHE, persist_result=False)(function)


def step(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """A Prefect task inside a flow run, and anywhere else a plain call that imports no Prefect."""

    @wraps(function)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned:
        return cast(Returned, as_task(function)(*args, **kwargs)) if is_recording() else function(*args, **kwargs)

    return run

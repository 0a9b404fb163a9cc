"""Running a pipeline in process, or as a flow that Prefect records."""

import os
from collections.abc import Callable
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.tasks.recording import prepare_prefect

if TYPE_CHECKING:
    from prefect import Flow

Returned = TypeVar("Returned")
ADDRESS_FILE = "served-at"


@cache
def as_flow(pipeline: Callable[..., Any]) -> "Flow[..., Any]":
    prepare_prefect()
    from prefect import flow

    @wraps(pipeline)
    def body(*args: Any, **kwargs: Any) -> Any:
        return pipeline(*args, **kwargs)

    # A deployment finds its flow by this path, and there it is the Flow, not the bare function.
    body.__module__ = "judgeflow.flows"
    return flow(name=f"judgeflow-{pipeline.__name__.replace('_', '-')}", persist_result=False)(body)


def launch(pipeline: Callable[..., Returned], workspace: Workspace, *, prefect: bool, **parameters: Any) -> Returned:
    """In process unless asked or given a server, because a temporary one costs 12 to 30 seconds."""
    workspace.config  # noqa: B018 - a bad judgeflow.yaml is refused before any work
    server = os.environ.get("PREFECT_API_URL") or _served_at(workspace)
    on_cluster = pipeline.__name__ == "grade" and workspace.config.dask_scheduler
    if not (server or prefect or on_cluster):
        return pipeline(str(workspace.root), **parameters)
    if not os.environ.get("PREFECT_API_URL"):
        os.environ.setdefault("PREFECT_HOME", str(workspace.store.subfolder("prefect")))
    if not server:
        warn("starting a temporary Prefect server, which can take 30 seconds.")
    flow = as_flow(pipeline)
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with temporary_settings({PREFECT_API_URL: server} if server else {}):
        if server:
            check_server(server)
        return cast(Returned, flow(str(workspace.root), **parameters))


def _served_at(workspace: Workspace) -> str | None:
    address = workspace.store.folder / ADDRESS_FILE
    return address.read_text() if address.exists() and workspace.store.is_locked("serve") else None


def check_server(url: str) -> None:
    from prefect import get_client

    client = get_client(sync_client=True)
    try:
        with client:
            problem = client.api_healthcheck()
    except Exception as error:  # a bad address fails in many ways, and all have the same remedy
        problem = error
    if problem:
        raise JudgeflowError(
            f"PREFECT_API_URL is {url}, and no Prefect server answers there ({shorten(str(problem), 100)}). "
            "Start it, or unset the variable to run without one."
        )

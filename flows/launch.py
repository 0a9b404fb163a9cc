"""Running a pipeline in process, or as a flow that Prefect records."""

import os
from collections.abc import Callable
from functools import cache
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_type_hints

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.progress import warn
from judgeflow.project.bundle import opened_project
from judgeflow.project.machine import Machine
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.declaring import Options, parameters_of
from judgeflow.tasks.recording import prepare_prefect

if TYPE_CHECKING:
    from prefect import Flow

Returned = TypeVar("Returned")
Chosen = TypeVar("Chosen", bound=Options)


def options_of(pipeline: Callable[[Workspace, Chosen], Any]) -> type[Chosen]:
    return cast(type[Chosen], get_type_hints(pipeline)["options"])


@cache
def as_flow(pipeline: Callable[[Workspace, Any], Any]) -> "Flow[..., Any]":
    """Its parameters are the project's folder or URL, and the pipeline's options, checked as a command's are."""
    prepare_prefect()
    from prefect import flow

    options, either_way = options_of(pipeline), Parameter.POSITIONAL_OR_KEYWORD
    parameters = [Parameter("project", either_way, annotation=str)]
    parameters += [parameter.replace(kind=either_way) for parameter in parameters_of(options)]
    signature = Signature(parameters, return_annotation=get_type_hints(pipeline)["return"])

    def body(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        with opened_project(given.pop("project")) as workspace:
            return _run(pipeline, workspace, options(**given))

    # A deployment finds its flow by this module and name, and there it is the Flow, not the bare function.
    body.__module__, body.__doc__ = "judgeflow.flows", pipeline.__doc__
    body.__name__ = body.__qualname__ = pipeline.__name__
    body.__signature__ = signature  # type: ignore[attr-defined]
    body.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flow(name=f"judgeflow-{pipeline.__name__.replace('_', '-')}", persist_result=False)(body)


def launch(
    pipeline: Callable[[Workspace, Chosen], Returned], workspace: Workspace, options: Chosen, *, prefect: bool = False
) -> Returned:
    """In process unless asked or given a server, because a temporary one costs 12 to 30 seconds."""
    machine = Machine(workspace)
    server = os.environ.get("PREFECT_API_URL") or machine.served_at()
    if not (server or prefect):
        return _run(pipeline, workspace, options)
    workspace.check_config()
    if not os.environ.get("PREFECT_API_URL"):
        os.environ.setdefault("PREFECT_HOME", str(machine.prefect_home()))
    if not server:
        warn("starting a temporary Prefect server, which can take 30 seconds.")
    flow = as_flow(pipeline)
    from prefect.settings import PREFECT_API_URL, temporary_settings

    with temporary_settings({PREFECT_API_URL: server} if server else {}):
        if server:
            check_server(server)
        return cast(Returned, flow(workspace.address, **vars(options)))


def _run(pipeline: Callable[[Workspace, Chosen], Returned], workspace: Workspace, options: Chosen) -> Returned:
    workspace.check_config()
    return pipeline(workspace, options)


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

"""What every command shares: its signature comes from its options, and it works on a fresh reading of the project."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from inspect import Signature, signature
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from judgeflow.interrupts import interruptible
from judgeflow.schemas.declaring import Options, parameters_of
from judgeflow.schemas.options import PathLike

if TYPE_CHECKING:
    from judgeflow.project.workspace import Workspace

Given = ParamSpec("Given")
Chosen = TypeVar("Chosen", bound=Options)
Owner = TypeVar("Owner")
Returned = TypeVar("Returned")


def function_taking(
    options: Callable[Given, Chosen],
) -> Callable[[Callable[[Chosen], Returned]], Callable[Given, Returned]]:
    """The function is written to take one value, and is called with that value's fields."""
    return partial(_taking, options)


def taking(
    options: Callable[Given, Chosen],
) -> Callable[[Callable[[Owner, Chosen], Returned]], Callable[Concatenate[Owner, Given], Returned]]:
    """The same for a method."""
    return partial(_taking, options)


def taking_many(options: type[Chosen]) -> Callable[[Callable[[Owner, Chosen], Returned]], Callable[..., Returned]]:
    """The same where the first field gathers the positional arguments, which a type checker cannot follow."""
    return partial(_taking, options)


def _taking(options: Any, function: Callable[..., Any]) -> Any:
    written = signature(function)
    *leading, _ = written.parameters.values()
    called = Signature([*leading, *parameters_of(options)], return_annotation=written.return_annotation)

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        bound = called.bind(*args, **kwargs)
        bound.apply_defaults()
        owner = [bound.arguments.pop(parameter.name) for parameter in leading]
        with interruptible():
            return function(*owner, options(**bound.arguments))

    call.__dict__.update(__signature__=called, options=options)
    return call


class Base:
    def __init__(self, path: PathLike = ".", *, prefect: bool = False) -> None:
        from judgeflow.project.folder import ProjectFolder

        self.path = ProjectFolder(path).root
        self._prefect = prefect

    def __repr__(self) -> str:
        return f"Project({str(self.path)!r})"

    def _open(self) -> "Workspace":
        from judgeflow.project.workspace import Workspace

        return Workspace(self.path)

    @contextmanager
    def _writing(self) -> Iterator["Workspace"]:
        from judgeflow.trust.publishing import publish

        workspace = self._open()
        with workspace.store.turn():
            yield workspace
        publish(workspace.reread())

    def _launch(
        self, pipeline: Callable[["Workspace", Chosen], Returned], options: Chosen, *, needs_prefect: bool = False
    ) -> Returned:
        from judgeflow.flows.launch import launch

        return launch(pipeline, self._open(), options, prefect=self._prefect or needs_prefect)

"""A function of the Python API as a command: its flags from its options, and its result as text or JSON."""

import inspect
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, fields
from inspect import Parameter, Signature, getdoc
from pathlib import Path
from typing import Annotated, Any

import typer

from judgeflow.api.project import Project
from judgeflow.cli.flags import parameters_for, value_of
from judgeflow.schemas.declaring import Option, Options


@dataclass(frozen=True)
class Printing(Options):
    json: Annotated[bool, Option("Print one JSON document.")] = False


@dataclass(frozen=True)
class WithPrefect(Printing):
    prefect: Annotated[bool, Option("Run as a Prefect flow, even with no server set.")] = False


@dataclass(frozen=True)
class Invocation:
    """`options` are the function's, and `flags` the command line's own."""

    command: "Command"
    folder: Path
    options: Any
    flags: Any

    def call(self, function: Callable[..., Any] | None = None, **changes: Any) -> Any:
        """The command's function, or another that takes some of the same options."""
        function, given = function or self.command.function, vars(self.options) | changes
        many, named = [], {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name == "self":
                many.append(Project(self.folder, prefect=getattr(self.flags, "prefect", False)))
            elif parameter.kind is Parameter.VAR_POSITIONAL:
                many += given[name]
            else:
                named[name] = given[name]
        return function(*many, **named)

    def print(self, result: object) -> None:
        """Text and JSON come from the same result."""
        from pydantic_core import to_json

        from judgeflow.render.by_type import renderer_of
        from judgeflow.render.terminal import print_blocks

        if self.flags.json:
            text = to_json(result, indent=2, inf_nan_mode="null", bytes_mode="base64", fallback=str, ensure_ascii=True)
            print(text.decode(), flush=True)
        else:
            render = renderer_of(result, self.command.render)
            assert render, f"render/by_type.py lacks {type(result).__name__}"
            print_blocks(render(result))

    def answer(self, function: Callable[..., Any] | None = None, **changes: Any) -> Any:
        with redirect_stdout(sys.stderr):  # a `print` in a user's function must not break the JSON
            result = self.call(function, **changes)
        self.print(result)
        return result


@dataclass(frozen=True)
class Command:
    """`render` is the `module:function` in `render` that words its result, if its type does not tell."""

    name: str
    function: Callable[..., Any]
    flags: type[Printing] = Printing
    run: Callable[[Invocation], object] = Invocation.answer
    render: str | None = None

    def for_typer(self) -> Callable[..., None]:
        options = getattr(self.function, "options", Options)

        def callback(context: typer.Context, **typed: Any) -> None:
            chosen, flags = (
                kind(**{one.name: value_of(one, typed) for one in fields(kind)}) for kind in (options, self.flags)
            )
            self.run(Invocation(self, context.obj, chosen, flags))

        declared = [*fields(options), *reversed(fields(self.flags))]
        parameters = [Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context)]
        parameters += [parameter for one in declared for parameter in parameters_for(one)]
        callback.__dict__["__signature__"] = Signature(parameters)
        callback.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        callback.__doc__ = getdoc(self.function)
        return callback

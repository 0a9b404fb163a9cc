"""Options that commands share, and the printing of a result."""

import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

import judgeflow

if TYPE_CHECKING:
    from judgeflow.render.terminal import Block

Result = TypeVar("Result")

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Prefect = Annotated[bool, typer.Option("--prefect", help="Run as a Prefect flow, even with no server set.")]
Grader = Annotated[str, typer.Argument(metavar="GRADER", help="A name, or NAME@VERSION.")]
Criterion = Annotated[str, typer.Option(metavar="NAME", help="The criterion that the labels answer.")]
Concurrency = Annotated[int | None, typer.Option(min=1, max=512, metavar="N", help="Calls at once.")]
Budget = Annotated[float | None, typer.Option(metavar="USD", help="Spend no more than this, then exit 3.")]
Dataset = Annotated[str, typer.Option(metavar="NAME", help="The dataset.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Only traces from then on: 2026-03-31, or 7d.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Only traces before then.")]
By = Annotated[str | None, typer.Option(metavar="COLUMN", help="Break it down by a column, or by day, week or month.")]
Where = Annotated[str | None, typer.Option(metavar="SQL", help="A condition on the traces view.")]
Passing = Annotated[str, typer.Option("--pass", metavar="VALUES", help="Your own values that pass, such as 4,5.")]
Failing = Annotated[str, typer.Option("--fail", metavar="VALUES", help="Those that fail, such as 1,2,3.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")]
Markdown = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a summary for a pull request.")]
Map = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="FIELD=COLUMN", help="The column that holds a field. Repeat for each field."),
]


def project(context: typer.Context, prefect: bool = False) -> "judgeflow.Project":
    return judgeflow.Project(context.obj, prefect=prefect)


def mapping(pairs: list[str] | None) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs or ():
        field, equals, column = pair.partition("=")
        if not equals:
            raise judgeflow.JudgeflowError(f"--map {pair}: write it as FIELD=COLUMN, such as trace_id=id.")
        if columns.setdefault(field.strip(), column.strip()) != column.strip():
            raise judgeflow.JudgeflowError(f"--map names {field} twice. Give it one column.")
    return columns


def values(passing: str, failing: str) -> dict[str, str]:
    good, bad = ({value.strip() for value in text.split(",")} - {""} for text in (passing, failing))
    if good & bad:
        raise judgeflow.JudgeflowError(f"{min(good & bad)} is in both --pass and --fail. Keep it in one.")
    return dict.fromkeys(sorted(good), "pass") | dict.fromkeys(sorted(bad), "fail")


def run(work: Callable[[], Result], render: Callable[[Result], Iterable["Block"]], as_json: bool) -> Result:
    """Text and JSON come from the same result."""
    with redirect_stdout(sys.stderr):  # a `print` in a user's function must not break the JSON
        result = work()
    show(result, render, as_json)
    return result


def show(result: Result, render: Callable[[Result], Iterable["Block"]], as_json: bool) -> None:
    from pydantic_core import to_json

    from judgeflow.render.terminal import print_blocks

    if as_json:
        document = to_json(result, indent=2, inf_nan_mode="null", bytes_mode="base64", fallback=str, ensure_ascii=True)
        print(document.decode(), flush=True)
    else:
        print_blocks(render(result))

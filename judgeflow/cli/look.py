"""Commands for looking at traces and results."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from judgeflow.cli.common import Json, Where, project, run
from judgeflow.cli.common import show as show_result

app = typer.Typer()
_PANEL = "Look"


@app.command(rich_help_panel=_PANEL)
def sql(
    context: typer.Context,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="DuckDB SQL. `show tables` lists the views.")],
    as_json: Json = False,
) -> None:
    """Query traces, labels, verdicts and trust."""
    from judgeflow.render.query import MOST_ROWS_SHOWN, query_result

    run(
        partial(project(context).sql, query, limit=None if as_json else MOST_ROWS_SHOWN + 1),
        query_result,
        as_json,
    )


@app.command(rich_help_panel=_PANEL)
def show(
    context: typer.Context,
    trace_id: Annotated[str, typer.Argument(metavar="TRACE_ID", help="The trace to show.")],
    grader: Annotated[str | None, typer.Option(metavar="NAME", help="Only this grader's verdicts.")] = None,
    as_json: Json = False,
) -> None:
    """Show a trace in the numbered lines that evidence cites, with its labels and verdicts."""
    from judgeflow.render.trace import shown

    run(partial(project(context).show, trace_id, grader=grader), shown, as_json)


@app.command(rich_help_panel=_PANEL)
def review(
    context: typer.Context,
    sample: Annotated[str | None, typer.Option(metavar="NAME", help="Start at this drawn sample.")] = None,
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="Start at its unlabelled traces.")] = None,
    where: Where = None,
    criterion: Annotated[str | None, typer.Option(metavar="NAME", help="What to answer, or RUBRIC.ITEM.")] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="The annotator. Default: the page asks.")] = None,
    fields: Annotated[
        list[str] | None, typer.Option("--show", metavar="COLUMN", help="A metadata column to show.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="On 127.0.0.1.")] = 4210,
    as_json: Json = False,
) -> None:
    """Label traces blind, and settle disagreements, in a browser."""
    from judgeflow.render.watching import reviewing

    work = partial(project(context).review, criterion=criterion, sample=sample, dataset=dataset, where=where)
    work(port=port, by=by, show=fields or (), on_ready=lambda result: show_result(result, reviewing, as_json))


@app.command(rich_help_panel=_PANEL)
def report(
    context: typer.Context,
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")] = Path("report.html"),
    traces: Annotated[bool, typer.Option("--traces", help="Include the disagreements' text and evidence.")] = False,
    as_json: Json = False,
) -> None:
    """Write one HTML file that says which graders can be believed."""
    from judgeflow.render.watching import reported

    run(partial(project(context).report, output, traces=traces), reported, as_json)

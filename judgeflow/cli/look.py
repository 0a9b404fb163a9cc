"""Commands that only read."""

from functools import partial
from typing import Annotated

import typer

from judgeflow.cli.common import Json, project, run

app = typer.Typer()
_PANEL = "Look"


@app.command(rich_help_panel=_PANEL)
def sql(
    context: typer.Context,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="DuckDB SQL. `show tables` lists the views.")],
    as_json: Json = False,
) -> None:
    """Query traces, labels, verdicts and trust."""
    from judgeflow.report.query import MOST_ROWS_SHOWN, query_result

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
    from judgeflow.report.trace import shown

    run(partial(project(context).show, trace_id, grader=grader), shown, as_json)

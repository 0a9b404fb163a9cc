"""Commands that a decision or a release rests on."""

from functools import partial
from typing import Annotated

import typer

from judgeflow.cli.common import Json, Markdown, project, run

app = typer.Typer()
gate = typer.Typer(no_args_is_help=True, help="Exit 1 unless a release may go ahead.")
_PANEL = "Decide"
app.add_typer(gate, name="gate", rich_help_panel=_PANEL)

_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


@gate.command("judges")
def gate_judges(
    context: typer.Context,
    graders: Annotated[
        list[str] | None, typer.Argument(metavar="GRADER...", help="Default: all that need trust.")
    ] = None,
    markdown: Markdown = None,
    as_json: Json = False,
) -> None:
    """Exit 1 unless every grader that needs trust has it. With no store, it reads judgeflow.lock."""
    from judgeflow.report.watching import judges_gate

    result = run(partial(project(context).gate_judges, *(graders or ()), markdown=markdown), judges_gate, as_json)
    raise typer.Exit(_EXIT_CODES[result.gate])

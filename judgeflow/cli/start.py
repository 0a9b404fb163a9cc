"""Commands that start a project."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import judgeflow
from judgeflow.cli.common import Encoding, Failing, Json, Map, Passing, mapping, project, run, values

app = typer.Typer()
_PANEL = "Start"


@app.command(rich_help_panel=_PANEL)
def check(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A table with a row for each trace.")],
    human: Annotated[str, typer.Option(metavar="COLUMN", help="People's labels.")],
    judge: Annotated[str, typer.Option(metavar="COLUMN", help="The judge's verdicts. An empty one is an error.")],
    passing: Passing = "",
    failing: Failing = "",
    pairwise: Annotated[bool, typer.Option("--pairwise", help="The answers are 1, 2 or tie.")] = False,
    encoding: Encoding = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")] = None,
    as_json: Json = False,
) -> None:
    """Measure a judge from one table of labels and verdicts. Needs no project."""
    from judgeflow.render.calibration import checked

    work = partial(judgeflow.check, file, human=human, judge=judge, values=values(passing, failing))
    run(partial(work, pairwise=pairwise, encoding=encoding, report=report), checked, as_json)


@app.command(rich_help_panel=_PANEL)
def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to start it.")] = Path(),
    template: Annotated[str, typer.Option(metavar="NAME", help="blank, coding-agent or support-agent.")] = "blank",
    as_json: Json = False,
) -> None:
    """Start a project."""
    from judgeflow.render.summaries import created

    run(lambda: judgeflow.init(context.obj / folder, template=template), created, as_json)


@app.command(rich_help_panel=_PANEL)
def demo(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Argument(metavar="DIR", help="Default: judgeflow-demo.")] = None,
    as_json: Json = False,
) -> None:
    """See the whole job on synthetic data. Needs no key and no network."""
    from judgeflow.api.demo import free_folder
    from judgeflow.render.demo import story

    run(lambda: judgeflow.demo(context.obj / folder if folder else free_folder(context.obj)), story, as_json)


@app.command(rich_help_panel=_PANEL)
def convert(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="JSON: an eval, its testing_criteria or one grader.")],
    columns: Map = None,
    as_json: Json = False,
) -> None:
    """Turn the criteria of OpenAI's Evals API into grader files. Pass the --map that ingest was given."""
    from judgeflow.render.summaries import converted

    run(lambda: project(context).convert(file, map=mapping(columns)), converted, as_json)


@app.command(rich_help_panel=_PANEL)
def schemas(context: typer.Context, as_json: Json = False) -> None:
    """Write the JSON Schemas that let an editor complete the project's files."""
    from judgeflow.render import summaries

    run(project(context).schemas, summaries.schemas, as_json)

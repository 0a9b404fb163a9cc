"""Commands that keep trust true."""

from functools import partial
from typing import Annotated

import typer

from judgeflow.cli.common import Budget, Dataset, Grader, Json, Prefect, Since, Until, project, run, show

app = typer.Typer()
_PANEL = "Watch"


@app.command(rich_help_panel=_PANEL)
def sample(
    context: typer.Context,
    dataset: Dataset,
    size: Annotated[int, typer.Option(min=1, metavar="N", help="How many traces.")],
    since: Since = None,
    until: Until = None,
    criterion: Annotated[str | None, typer.Option(metavar="NAME", help="What people will answer.")] = None,
    by_verdict: Annotated[str | None, typer.Option(metavar="GRADER", help="Half its passes, half its fails.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, max=2**62, help="Default: a new one.")] = None,
    prefect: Prefect = False,
    as_json: Json = False,
) -> None:
    """Draw unlabelled traces at random, for people to label."""
    from judgeflow.render.watching import sampled

    work = partial(project(context, prefect).sample, dataset=dataset, size=size, since=since, until=until)
    run(partial(work, criterion=criterion, by_verdict=by_verdict, seed=seed), sampled, as_json)


@app.command(rich_help_panel=_PANEL)
def drift(
    context: typer.Context,
    grader: Grader,
    dataset: Dataset,
    since: Since = None,
    size: Annotated[int, typer.Option(min=1, metavar="N", help="Most traces to grade in each window.")] = 1000,
    budget: Budget = None,
    prefect: Prefect = False,
    as_json: Json = False,
) -> None:
    """Check whether the judge, the traffic or its agreement with fresh labels has changed."""
    from judgeflow.render import watching

    work = partial(project(context, prefect).drift, grader, dataset=dataset, since=since, size=size, budget=budget)
    run(work, watching.drift, as_json)


@app.command(rich_help_panel=_PANEL)
def serve(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="For its own Prefect server.")] = 4200,
    as_json: Json = False,
) -> None:
    """Run the schedules, and revalidate graders as they change."""
    from judgeflow.render.watching import serving

    project(context).serve(port=port, on_ready=lambda result: show(result, serving, as_json))

"""Commands that grade, and that decide trust."""

from functools import partial
from typing import Annotated, Any

import typer

from judgeflow.cli.common import Budget, By, Concurrency, Grader, Json, Prefect, Since, Where, project, run

app = typer.Typer()
_PANEL = "Grade and validate"


@app.command(rich_help_panel=_PANEL)
def grade(
    context: typer.Context,
    grader: Grader,
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="Default: every dataset.")] = None,
    where: Where = None,
    sample: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only N traces, the same each time.")] = None,
    concurrency: Concurrency = None,
    retry_errors: Annotated[bool, typer.Option("--retry-errors", help="Also retry refusals and bad replies.")] = False,
    since: Since = None,
    budget: Budget = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the calls and their cost, and make none.")] = False,
    batch: Annotated[bool, typer.Option("--batch", help="Use the Batches API: half price, within a day.")] = False,
    prefect: Prefect = False,
    as_json: Json = False,
) -> None:
    """Grade the traces that have no verdict from this version."""
    from judgeflow.render.grading import graded, planned

    options: dict[str, Any] = {
        "dataset": dataset,
        "where": where,
        "sample": sample,
        "since": since,
        "retry_errors": retry_errors,
        "batch": batch,
    }
    if dry_run:
        run(partial(project(context).dry_run, grader, **options), planned, as_json)
    else:
        run(
            partial(project(context, prefect).grade, grader, **options, concurrency=concurrency, budget=budget),
            graded,
            as_json,
        )


@app.command(rich_help_panel=_PANEL)
def split(context: typer.Context, prefect: Prefect = False, as_json: Json = False) -> None:
    """Give newly labelled traces a split: train, dev or test."""
    from judgeflow.render.summaries import splits

    run(project(context, prefect).split, splits, as_json)


@app.command(rich_help_panel=_PANEL)
def calibrate(
    context: typer.Context,
    grader: Grader,
    split: Annotated[str, typer.Option(metavar="NAME", help="dev, train, or all, which is a test look.")] = "dev",
    by: By = None,
    concurrency: Concurrency = None,
    budget: Budget = None,
    prefect: Prefect = False,
    as_json: Json = False,
) -> None:
    """Measure a grader against labels, and list where they disagree."""
    from judgeflow.render.calibration import calibration

    work = partial(
        project(context, prefect).calibrate, grader, split=split, by=by, concurrency=concurrency, budget=budget
    )
    run(work, calibration, as_json)


@app.command(rich_help_panel=_PANEL)
def certify(
    context: typer.Context,
    grader: Grader,
    renew: Annotated[
        bool, typer.Option("--renew", help="Before expiry, use only labels given since the last certificate.")
    ] = False,
    concurrency: Concurrency = None,
    budget: Budget = None,
    prefect: Prefect = False,
    as_json: Json = False,
) -> None:
    """Measure a grader on the test split. Only this grants trust."""
    from judgeflow.render.calibration import calibration

    run(
        partial(project(context, prefect).certify, grader, renew=renew, concurrency=concurrency, budget=budget),
        calibration,
        as_json,
    )


@app.command(rich_help_panel=_PANEL)
def revalidate(
    context: typer.Context,
    grader: Annotated[str | None, typer.Argument(metavar="GRADER", help="Default: every lapsed grader.")] = None,
    concurrency: Concurrency = None,
    budget: Budget = None,
    prefect: Prefect = False,
    as_json: Json = False,
) -> None:
    """Calibrate on dev, and certify only if that passes."""
    from judgeflow.render.calibration import revalidation

    run(
        partial(project(context, prefect).revalidate, grader, concurrency=concurrency, budget=budget),
        revalidation,
        as_json,
    )


@app.command(rich_help_panel=_PANEL)
def audit(
    context: typer.Context,
    grader: Grader,
    size: Annotated[int, typer.Option(min=1, metavar="N", help="Most dev traces to probe.")] = 60,
    budget: Budget = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the calls and their cost, and make none.")] = False,
    model_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Names each run's model. Default: model.")
    ] = None,
    own: Annotated[
        str | None, typer.Option(metavar="TEXT", help="In the name of the judge's own model. Default: its family.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Probe a judge for biases: order, padding, false claims, planted instructions and more."""
    from judgeflow.render.deciding import audited

    work = partial(project(context).audit, grader, size=size, budget=budget, dry_run=dry_run)
    run(partial(work, model_column=model_column, own=own), audited, as_json)


@app.command(rich_help_panel=_PANEL)
def status(context: typer.Context, as_json: Json = False) -> None:
    """Say which graders are trusted, why, and what to do next."""
    from judgeflow.render import calibration

    run(project(context).status, calibration.status, as_json)

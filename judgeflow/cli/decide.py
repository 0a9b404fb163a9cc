"""Commands that a decision or a release rests on."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from judgeflow.cli.common import Budget, By, Dataset, Grader, Json, Markdown, Since, Until, Where, project, run

app = typer.Typer()
gate = typer.Typer(no_args_is_help=True, help="Exit 1 unless a release may go ahead.")
_PANEL = "Decide"
compare = typer.Typer(no_args_is_help=True, help="Tell a real difference from noise.")
app.add_typer(compare, name="compare", rich_help_panel=_PANEL)
app.add_typer(gate, name="gate", rich_help_panel=_PANEL)

_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


Task = Annotated[str | None, typer.Option(metavar="COLUMN", help="Names the task that a trace tries. Default: group.")]
Under = Annotated[str | None, typer.Option("--grader", metavar="GRADER", help="Default: the project's only one.")]
Among = Annotated[
    str | None, typer.Option("--by", metavar="COLUMN", help="The runs are values of this column, not datasets.")
]
Within = Annotated[str | None, typer.Option("--dataset", metavar="NAME", help="Only this dataset's traces.")]


@app.command(rich_help_panel=_PANEL)
def estimate(
    context: typer.Context,
    grader: Grader,
    dataset: Dataset = "default",
    since: Since = None,
    until: Until = None,
    where: Where = None,
    by: By = None,
    task: Task = None,
    as_json: Json = False,
) -> None:
    """Give the pass rate corrected for the grader's errors, with its interval."""
    from judgeflow.render.deciding import estimated

    work = partial(project(context).estimate, grader, dataset=dataset, since=since, until=until, where=where)
    run(partial(work, by=by, task=task), estimated, as_json)


@compare.command("judges")
def compare_judges(
    context: typer.Context,
    a: Annotated[str, typer.Argument(metavar="A", help="The old grader, as NAME or NAME@VERSION.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The new one.")],
    budget: Budget = None,
    as_json: Json = False,
) -> None:
    """Compare two graders on the same dev labels."""
    from judgeflow.render.deciding import judges_compared

    run(partial(project(context).compare_judges, a, b, budget=budget), judges_compared, as_json)


@compare.command("runs")
def compare_runs(
    context: typer.Context,
    a: Annotated[str, typer.Argument(metavar="A", help="The baseline: a dataset or a system.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The candidate.")],
    grader: Under = None,
    by: Among = None,
    dataset: Within = None,
    task: Task = None,
    as_json: Json = False,
) -> None:
    """Compare two datasets or systems under one version of a grader."""
    from judgeflow.render.deciding import runs_compared

    run(
        partial(project(context).compare_runs, a, b, grader=grader, by=by, dataset=dataset, task=task),
        runs_compared,
        as_json,
    )


@app.command(rich_help_panel=_PANEL)
def rank(
    context: typer.Context,
    grader: Annotated[str | None, typer.Argument(metavar="GRADER", help="Default: people's labels.")] = None,
    criterion: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the only pairwise one.")] = None,
    dataset: Within = None,
    ties: Annotated[str, typer.Option(metavar="HOW", help="half a win each, or drop.")] = "half",
    as_json: Json = False,
) -> None:
    """Rank systems from pairwise verdicts or labels, on the Elo scale."""
    from judgeflow.render.deciding import ranking

    run(partial(project(context).rank, grader, criterion=criterion, dataset=dataset, ties=ties), ranking, as_json)


@gate.command("runs")
def gate_runs(
    context: typer.Context,
    runs: Annotated[list[str], typer.Argument(metavar="[BASELINE] CANDIDATE", help="Datasets or systems.")],
    grader: Under = None,
    min_rate: Annotated[float | None, typer.Option(metavar="RATE", help="The least pass rate.")] = None,
    margin: Annotated[
        float | None, typer.Option(metavar="RATE", help="The largest fall allowed. Default: 0.05.")
    ] = None,
    max_errors: Annotated[float, typer.Option(metavar="RATE", help="With more errors it does not decide.")] = 0.05,
    by: Among = None,
    dataset: Within = None,
    task: Task = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    markdown: Markdown = None,
    as_json: Json = False,
) -> None:
    """Exit 0 if a run clears a minimum rate and has not regressed, 1 if not, and 3 if the data cannot tell."""
    from judgeflow.render.deciding import runs_gate

    work = partial(project(context).gate_runs, *runs, grader=grader, by=by, dataset=dataset, task=task)
    work = partial(work, min_rate=min_rate, margin=margin, max_errors=max_errors, junit=junit, markdown=markdown)
    raise typer.Exit(_EXIT_CODES[run(work, runs_gate, as_json).gate])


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
    from judgeflow.render.watching import judges_gate

    result = run(partial(project(context).gate_judges, *(graders or ()), markdown=markdown), judges_gate, as_json)
    raise typer.Exit(_EXIT_CODES[result.gate])

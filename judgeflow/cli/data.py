"""Commands that bring data in and out."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from judgeflow.cli.common import Criterion, Encoding, Failing, Json, Map, Passing, mapping, project, run, values
from judgeflow.errors import JudgeflowError

app = typer.Typer()
labels = typer.Typer(no_args_is_help=True, help="Import, export and carry people's labels.")
verdicts = typer.Typer(no_args_is_help=True, help="Import the verdicts of a judge that ran elsewhere, or export any.")
_PANEL = "Bring data"
app.add_typer(labels, name="labels", rich_help_panel=_PANEL)
app.add_typer(verdicts, name="verdicts", rich_help_panel=_PANEL)

File = Annotated[Path, typer.Argument(metavar="FILE", help="xlsx, CSV, JSON Lines, JSON or Parquet.")]


@app.command(rich_help_panel=_PANEL)
def ingest(
    context: typer.Context,
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE...", help="Tables or logs: files, folders, globs, or - for standard input."),
    ] = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Instead, a saved source's new files.")] = None,
    dataset: Annotated[str, typer.Option(metavar="NAME", help="The dataset that they join.")] = "default",
    columns: Map = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="NAME", help="table, inspect, scout, promptfoo, otel, langfuse, claude-code or atif."
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show how they would be read, and store nothing.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Replace known traces that differ.")] = False,
    allow_files: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Read the images, PDFs and SQLite files named in here.")
    ] = None,
    human: Annotated[str | None, typer.Option(metavar="COLUMN", help="Import this column as labels.")] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Import this column as a recorded grader.")
    ] = None,
    threshold: Annotated[
        list[str] | None, typer.Option(metavar="SCORE=NUMBER", help="The least value of a log's score that passes.")
    ] = None,
    passing: Passing = "",
    failing: Failing = "",
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Add traces, from a table or another tool's log.

    Fields: trace_id, time, group, input, output, reference, messages, system, state and attachments.
    Pairs have output_1, output_2, system_1 and system_2. Every other column is metadata.
    """
    from judgeflow.render.summaries import ingested

    options: dict[str, Any] = {
        "map": mapping(columns),
        "format": kind,
        "dry_run": dry_run,
        "replace": replace,
        "allow_files": allow_files or (),
    }
    options |= {"human": human, "judge": judge, "values": values(passing, failing), "encoding": encoding}
    try:
        options["thresholds"] = {
            name: float(least) for name, _, least in (one.rpartition("=") for one in threshold or ())
        }
    except ValueError:
        raise JudgeflowError("Write --threshold as SCORE=NUMBER, such as helpfulness=0.7.") from None
    if source and (files or any(options.values()) or dataset != "default"):
        raise JudgeflowError("A saved source has its files and settings in judgeflow.yaml. Give --source alone.")
    if source:
        run(partial(project(context).ingest_source, source), ingested, as_json)
    else:
        run(partial(project(context).ingest, *(files or ()), dataset=dataset, **options), ingested, as_json)


@app.command(rich_help_panel=_PANEL)
def forget(
    context: typer.Context,
    trace_ids: Annotated[list[str], typer.Argument(metavar="TRACE_ID...", help="The traces to remove.")],
    as_json: Json = False,
) -> None:
    """Remove traces, and all text about them, from every file of the store. It cannot be undone."""
    from judgeflow.render.summaries import forgotten

    run(partial(project(context).forget, *trace_ids), forgotten, as_json)


@labels.command("import")
def import_labels(
    context: typer.Context,
    file: File,
    criterion: Criterion = "overall",
    columns: Map = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="The annotator of rows that name none.")] = None,
    sampling: Annotated[
        str | None,
        typer.Option(metavar="HOW", help="How the traces were chosen: random, by-verdict, by-label or handpicked."),
    ] = None,
    adjudicate: Annotated[bool, typer.Option("--adjudicate", help="These labels overrule other people's.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Store every row as newly given.")] = False,
    passing: Passing = "",
    failing: Failing = "",
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Add labels, or correct them.

    Fields: trace_id, outcome, category, note, annotator and adjudicated.
    """
    from judgeflow.render.summaries import labels_imported

    work = partial(project(context).import_labels, file, criterion=criterion, map=mapping(columns), by=by)
    work = partial(work, values=values(passing, failing), encoding=encoding)
    run(partial(work, sampling=sampling, adjudicate=adjudicate, again=again), labels_imported, as_json)


@labels.command("export")
def export_labels(
    context: typer.Context,
    file: File = Path("labels-export.csv"),
    criterion: Criterion = "overall",
    history: Annotated[bool, typer.Option("--history", help="Every label ever given.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file.")] = False,
    sample: Annotated[str | None, typer.Option(metavar="NAME", help="Instead, a blank sheet for this sample.")] = None,
    as_json: Json = False,
) -> None:
    """Write each annotator's present labels to a file."""
    from judgeflow.render.summaries import labels_exported

    work = partial(
        project(context).export_labels, file, criterion=criterion, history=history, force=force, sample=sample
    )
    run(work, labels_exported, as_json)


@labels.command("carry")
def carry_labels(
    context: typer.Context,
    criterion: Criterion = "overall",
    from_rule: Annotated[
        str | None, typer.Option("--from", metavar="RULE_HASH", help="Default: the latest earlier rule.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Declare an edit of the rule to be wording only, so that its labels count again."""
    from judgeflow.render.summaries import labels_carried

    run(
        partial(project(context).carry_labels, criterion=criterion, from_rule=from_rule),
        labels_carried,
        as_json,
    )


@labels.command("agreement")
def label_agreement(context: typer.Context, criterion: Criterion = "overall", as_json: Json = False) -> None:
    """Say how well annotators agree with each other."""
    from judgeflow.render.calibration import people

    run(partial(project(context).label_agreement, criterion=criterion), people, as_json)


@verdicts.command("import")
def import_verdicts(
    context: typer.Context,
    file: File,
    grader: Annotated[str, typer.Option(metavar="NAME", help="What to call the judge.")],
    revision: Annotated[str | None, typer.Option(metavar="TEXT", help="A new revision is a new version.")] = None,
    criterion: Annotated[str | None, typer.Option(metavar="NAME", help="The criterion that it answers.")] = None,
    columns: Map = None,
    passing: Passing = "",
    failing: Failing = "",
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Add recorded verdicts. An empty outcome is an error verdict.

    Fields: trace_id, outcome, category, evidence, score and, for pairs, shown_first.
    """
    from judgeflow.render.summaries import verdicts_imported

    work = partial(project(context).import_verdicts, file, grader=grader, revision=revision, criterion=criterion)
    run(
        partial(work, map=mapping(columns), values=values(passing, failing), encoding=encoding),
        verdicts_imported,
        as_json,
    )


@verdicts.command("export")
def export_verdicts(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Parquet, CSV, JSON Lines or JSON.")],
    grader: Annotated[str | None, typer.Option(metavar="NAME", help="Default: every grader's present version.")] = None,
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="Default: every dataset.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite the file.")] = False,
    as_json: Json = False,
) -> None:
    """Write verdicts to a file."""
    from judgeflow.render.summaries import verdicts_exported

    run(
        partial(project(context).export_verdicts, file, grader=grader, dataset=dataset, force=force),
        verdicts_exported,
        as_json,
    )


@app.command(rich_help_panel=_PANEL)
def maintain(context: typer.Context, as_json: Json = False) -> None:
    """Apply retention, merge the store's small files, and delete those that nothing reads any more."""
    from judgeflow.render.watching import maintained

    run(project(context).maintain, maintained, as_json)

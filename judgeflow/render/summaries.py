"""What the commands that change the store print."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from judgeflow.errors import counted, shorten
from judgeflow.render.categories import unlisted
from judgeflow.render.terminal import Block, bold, next_step, table, tally
from judgeflow.render.wording import command
from judgeflow.schemas.decisions import Action, NextStep
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.results import (
    Converted,
    Created,
    Forgotten,
    Ingested,
    LabelsCarried,
    LabelsExported,
    LabelsImported,
    Splits,
    VerdictsExported,
    VerdictsImported,
)

_PREVIEWED = 3000


def change_folder(project: str) -> list[str]:
    """The `cd` that the commands after it need, if any."""
    path, here = Path(project), Path.cwd()
    return (
        []
        if path == here
        else [f"cd {shlex.quote(str(path.relative_to(here) if path.is_relative_to(here) else path))}"]
    )


def created(result: Created) -> list[Block]:
    return [
        bold(f"Started a project in {result.project}."),
        *(f"  {name}" for name in result.files),
        "",
        "Labels are tied to the rule in criteria/overall.yaml, so settle its wording before you import them.",
        bold("Next:"),
        *(f"  {line}" for line in [*change_folder(result.project), *result.next]),
    ]


def converted(result: Converted) -> list[Block]:
    blocks: list[Block] = [
        bold(f"Wrote {counted(len(result.graders), 'grader')}."),
        *(f"  {name}" for name in result.files),
    ]
    if result.not_carried:
        blocks += ["", bold("Not carried over:", like="error"), *(f"  {note}" for note in result.not_carried)]
    return [*blocks, *next_step(f"judgeflow grade {result.graders[-1]}" if result.graders else "judgeflow status")]


def schemas(paths: Sequence[Path]) -> list[Block]:
    return [bold("Wrote the JSON Schemas that editors use:"), *(f"  {path}" for path in paths)]


def ingested(result: Ingested) -> list[Block]:
    if not result.formats:
        return [bold("The source has nothing new.")]
    fields = [field if field == column else f"{field} (from {column})" for field, column in result.columns.items()]
    blocks: list[Block] = [
        bold(
            f"{'Would add' if result.dry_run else 'Added'} {counted(result.added, 'trace')} to dataset "
            f"{result.dataset}."
        ),
        *tally({"Already stored": result.unchanged, "Replaced": result.replaced, "Files opened": result.files_opened}),
        *tally({"Left out, having been forgotten": result.forgotten, "Labels added": result.labels}),
        *tally({f"Verdicts added to the recorded grader {name}": added for name, added in result.graders.items()}),
        f"Format: {', '.join(result.formats)}. Fields: {', '.join(fields) or 'none'}.",
    ]
    if result.derived_ids:
        blocks.append(
            "There is no id column, so each id is derived from the trace's content, and is the same each time."
        )
    if result.metadata:
        blocks.append(f"Metadata, which no judge sees unless its prompt names it: {', '.join(result.metadata)}.")
    if fields and not result.columns.keys() & {"output", "messages", "output_1", "state"}:
        blocks.append(
            "There is no output or messages column. If one holds the answer, add --map output=COLUMN --replace."
        )
    blocks += [bold(note, like="error") for note in result.notes]
    if result.dry_run:
        blocks += [f"Scores: {', '.join(result.scores)}."] if result.scores else []
        for trace_id, text in result.preview.items():
            cut = f"\n… and {len(text) - _PREVIEWED:,} more characters" if len(text) > _PREVIEWED else ""
            blocks += ["", bold(f"Trace {trace_id}, as a judge would see it:"), text[:_PREVIEWED] + cut]
        return [*blocks, "", "Nothing was stored."]
    if not result.labels:
        step = NextStep(Action.IMPORT_LABELS)
    elif result.graders:
        step = NextStep(Action.CALIBRATE, next(iter(result.graders)))
    else:
        step = NextStep(Action.STATUS)
    return [*blocks, *next_step(command(step))]


def forgotten(result: Forgotten) -> list[Block]:
    marked = (
        [f"Certificates that used them, now marked: {', '.join(result.certificates)}."] if result.certificates else []
    )
    return [
        bold(f"Forgot {counted(result.traces, 'trace')}."),
        "Your own files, exports and backups are as they were.",
        *marked,
        *(f"Deleted {name}, which held one. Commit that; git's history keeps the text." for name in result.unpinned),
        *next_step("judgeflow status"),
    ]


def labels_imported(result: LabelsImported) -> list[Block]:
    blocks: list[Block] = [
        bold(f"Added {counted(result.added, 'label')} for criterion {result.criterion}."),
        *tally(
            {
                "Corrected": result.corrected,
                "Already stored": result.unchanged,
                "Rows left blank": result.blank,
                "Traces that keep the file's split": result.splits,
                "Calibrations made elsewhere, which now count here": result.looks,
            }
        ),
    ]
    if result.superseded:
        blocks.append(
            f"This sheet was imported before, and {result.superseded:,} of its labels were corrected since. "
            "The corrections stand; pass --again to go back to the sheet."
        )
    if result.ties:
        blocks.append(
            f"Annotators are tied on {counted(len(result.ties), 'trace')}, left out until an import with "
            f"--adjudicate settles them: {shorten(', '.join(result.ties), 200)}"
        )
    return [*blocks, *result.notes, *next_step("judgeflow status")]


def labels_exported(result: LabelsExported) -> list[Block]:
    if result.sample:
        option = "" if result.criterion == DEFAULT_CRITERION else f" --criterion {result.criterion}"
        wrote = bold(f"Wrote {counted(result.labels, 'trace')} to {result.file}, with no verdicts.")
        return [
            wrote,
            *next_step(f"judgeflow labels import {shlex.quote(result.file)}{option}", "Have the outcomes filled in."),
        ]
    return [bold(f"Wrote {counted(result.labels, 'label')} to {result.file}.")]


def verdicts_exported(result: VerdictsExported) -> list[Block]:
    return [bold(f"Wrote {counted(result.verdicts, 'verdict')} to {result.file}.")]


def labels_carried(result: LabelsCarried) -> list[Block]:
    if not result.carried:
        return [
            bold(f"No label of criterion {result.criterion} needed carrying."),
            *next_step("judgeflow status"),
        ]
    sentence = f"Carried {counted(result.carried, 'label')} from rule {result.from_rule} to rule {result.to_rule}."
    return [bold(sentence), *unlisted(result.unlisted), *next_step("judgeflow status")]


def verdicts_imported(result: VerdictsImported) -> list[Block]:
    return [
        bold(
            f"Added {counted(result.added, 'verdict')} to {result.grader}@{result.version}, revision {result.revision}."
        ),
        *tally({"Already stored": result.unchanged, "Rows with no usable outcome, kept as errors": result.errors}),
        *next_step(f"judgeflow calibrate {result.grader}"),
    ]


def splits(result: Splits) -> list[Block]:
    if not result.counts:
        return [bold("There are no labels to split."), *next_step("judgeflow labels import FILE")]
    counts = [(c.criterion, c.split, f"{c.passes:,}", f"{c.fails:,}", f"{c.labels:,}") for c in result.counts]
    return [
        bold(f"Gave {counted(result.assigned, 'newly labelled trace')} a split. A trace never moves once it has one."),
        "",
        table(("criterion", "split", "pass", "fail", "labels"), counts, numeric=(2, 3, 4)),
        *next_step("judgeflow status"),
    ]

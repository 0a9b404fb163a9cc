"""Every command, under its section of the help. Most need nothing but the function that they call."""

from dataclasses import dataclass
from typing import Annotated

import typer

from judgeflow.api.check import check
from judgeflow.api.demo import demo, free_folder
from judgeflow.api.project import Project, init
from judgeflow.cli.command import Command, Invocation, WithPrefect
from judgeflow.errors import JudgeflowError
from judgeflow.schemas.declaring import Option
from judgeflow.schemas.options import IngestOptions

_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


@dataclass(frozen=True)
class _IngestFlags(WithPrefect):
    source: Annotated[str | None, Option("Instead, a saved source's new traces.", "NAME")] = None


@dataclass(frozen=True)
class _GradeFlags(WithPrefect):
    dry_run: Annotated[bool, Option("Show the calls and their cost, and make none.")] = False


def _init(typed: Invocation) -> None:
    typed.answer(path=typed.folder / typed.options.path)


def _demo(typed: Invocation) -> None:
    typed.answer(path=typed.folder / typed.options.path if typed.options.path else free_folder(typed.folder))


def _ingest(typed: Invocation) -> None:
    if not typed.flags.source:
        typed.answer()
    elif typed.options == IngestOptions():
        typed.answer(Project.ingest_source, source=typed.flags.source)
    else:
        raise JudgeflowError("A saved source has its files and settings in judgeflow.yaml. Give --source alone.")


def _grade(typed: Invocation) -> None:
    if typed.flags.dry_run:
        typed.answer(Project.dry_run)
    else:
        typed.answer()


def _sql(typed: Invocation) -> None:
    from judgeflow.render.query import MOST_ROWS_SHOWN

    typed.answer(limit=None if typed.flags.json else MOST_ROWS_SHOWN + 1)


def _until_interrupted(typed: Invocation) -> None:
    typed.call(on_ready=typed.print)


def _gate(typed: Invocation) -> None:
    raise typer.Exit(_EXIT_CODES[typed.answer().gate])


def _doctor(typed: Invocation) -> None:
    result = typed.answer()
    raise typer.Exit(0 if result.status == "ok" else JudgeflowError.exit_code)


GROUPS = {
    "labels": "Import, export, carry and recode people's labels.",
    "verdicts": "Import the verdicts of a judge that ran elsewhere, export any, or push them to a tracing tool.",
    "examples": "Pin a judge's examples to a file, for checkouts that have no store.",
    "store": "Share the store with a team, or bring it back.",
    "compare": "Tell a real difference from noise.",
    "gate": "Give CI an exit code: 0 only if a release may go ahead.",
}

SECTIONS = {
    "Start": [
        Command("check", check),
        Command("init", init, run=_init),
        Command("demo", demo, run=_demo),
        Command("convert", Project.convert),
        Command("schemas", Project.schemas),
    ],
    "Bring data": [
        Command("ingest", Project.ingest, _IngestFlags, _ingest),
        Command("labels import", Project.import_labels),
        Command("labels export", Project.export_labels),
        Command("labels carry", Project.carry_labels),
        Command("labels recode", Project.recode_labels),
        Command("labels agreement", Project.label_agreement),
        Command("verdicts import", Project.import_verdicts),
        Command("verdicts export", Project.export_verdicts),
        Command("verdicts push", Project.push_verdicts, WithPrefect),
    ],
    "Grade and validate": [
        Command("grade", Project.grade, _GradeFlags, _grade),
        Command("split", Project.split, WithPrefect),
        Command("calibrate", Project.calibrate, WithPrefect),
        Command("certify", Project.certify, WithPrefect),
        Command("revalidate", Project.revalidate, WithPrefect),
        Command("audit", Project.audit, WithPrefect),
        Command("examples pin", Project.pin_examples),
        Command("status", Project.status),
    ],
    "Improve": [
        Command("explore", Project.explore),
        Command("themes", Project.themes, WithPrefect),
        Command("failures", Project.failures, WithPrefect),
        Command("improve", Project.improve, WithPrefect),
        Command("accept", Project.accept),
        Command("history", Project.history),
        Command("note", Project.note),
        Command("diff", Project.diff),
        Command("restore", Project.restore),
    ],
    "Watch": [
        Command("sample", Project.sample, WithPrefect),
        Command("drift", Project.drift, WithPrefect),
        Command("serve", Project.serve, run=_until_interrupted),
    ],
    "Decide": [
        Command("estimate", Project.estimate, WithPrefect),
        Command("rank", Project.rank),
        Command("compare judges", Project.compare_judges, WithPrefect),
        Command("compare runs", Project.compare_runs, WithPrefect),
        Command("gate runs", Project.gate_runs, WithPrefect, run=_gate),
        Command("gate judges", Project.gate_judges, run=_gate),
    ],
    "Look": [
        Command("sql", Project.sql, run=_sql),
        Command("show", Project.show),
        Command("review", Project.review, run=_until_interrupted),
        Command("report", Project.report, WithPrefect),
    ],
    "Work with colleagues": [
        Command("invite", Project.invite),
        Command("invitations", Project.invitations),
        Command("revoke", Project.revoke, render="inviting:revoked"),
    ],
    "Keep the store": [
        Command("doctor", Project.doctor, run=_doctor),
        Command("maintain", Project.maintain, WithPrefect),
        Command("forget", Project.forget),
        Command("store move", Project.move_store),
        Command("store publish", Project.publish_files),
        Command("store fetch", Project.fetch_store),
        Command("store reopen", Project.reopen_store),
    ],
}

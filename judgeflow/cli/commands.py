"""Every command, under its section of the help. Most need nothing but the function that they call."""

from dataclasses import dataclass
from typing import Annotated

import typer

from judgeflow.api.check import check
from judgeflow.api.demo import demo, free_folder
from judgeflow.api.project import Project, init
from judgeflow.cli.command import Command, Invocation, Printing, Recording
from judgeflow.errors import JudgeflowError
from judgeflow.schemas.declaring import Option
from judgeflow.schemas.options import IngestOptions

_EXIT_CODES = {"pass": 0, "fail": 1, "inconclusive": 3}


@dataclass(frozen=True)
class _IngestFlags(Printing):
    source: Annotated[str | None, Option("Instead, a saved source's new files.", "NAME")] = None


@dataclass(frozen=True)
class _GradeFlags(Recording):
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
        typed.answer(Project.dry_run, "grading:planned")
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
    result = typed.answer(render="doctor:judge_checkup" if typed.options.grader else None)
    raise typer.Exit(0 if result.status == "ok" else JudgeflowError.exit_code)


GROUPS = {
    "labels": "Import, export, carry and recode people's labels.",
    "verdicts": "Import the verdicts of a judge that ran elsewhere, or export any.",
    "examples": "Pin a judge's examples to a file, for checkouts that have no store.",
    "store": "Share the store with a team, or bring it back.",
    "compare": "Tell a real difference from noise.",
    "gate": "Exit 1 unless a release may go ahead.",
}

SECTIONS = {
    "Start": [
        Command("check", check, "calibration:checked"),
        Command("init", init, "summaries:created", run=_init),
        Command("demo", demo, "demo:story", run=_demo),
        Command("convert", Project.convert, "summaries:converted"),
        Command("schemas", Project.schemas, "summaries:schemas"),
    ],
    "Bring data": [
        Command("ingest", Project.ingest, "summaries:ingested", _IngestFlags, _ingest),
        Command("labels import", Project.import_labels, "summaries:labels_imported"),
        Command("labels export", Project.export_labels, "summaries:labels_exported"),
        Command("labels carry", Project.carry_labels, "summaries:labels_carried"),
        Command("labels recode", Project.recode_labels, "categories:recoded"),
        Command("labels agreement", Project.label_agreement, "calibration:people"),
        Command("verdicts import", Project.import_verdicts, "summaries:verdicts_imported"),
        Command("verdicts export", Project.export_verdicts, "summaries:verdicts_exported"),
    ],
    "Grade and validate": [
        Command("grade", Project.grade, "grading:graded", _GradeFlags, _grade),
        Command("split", Project.split, "summaries:splits", Recording),
        Command("calibrate", Project.calibrate, "calibration:calibration", Recording),
        Command("certify", Project.certify, "calibration:calibration", Recording),
        Command("revalidate", Project.revalidate, "calibration:revalidation", Recording),
        Command("audit", Project.audit, "deciding:audited"),
        Command("examples pin", Project.pin_examples, "sharing:pinned"),
        Command("status", Project.status, "calibration:status"),
    ],
    "Improve": [
        Command("explore", Project.explore, "categories:explored"),
        Command("themes", Project.themes, "categories:themes", Recording),
        Command("failures", Project.failures, "failures:failures"),
        Command("improve", Project.improve, "improving:improved", Recording),
        Command("accept", Project.accept, "improving:accepted"),
        Command("history", Project.history, "versions:history"),
        Command("note", Project.note, "versions:noted"),
        Command("diff", Project.diff, "versions:diffed"),
        Command("restore", Project.restore, "versions:restored"),
    ],
    "Watch": [
        Command("sample", Project.sample, "watching:sampled", Recording),
        Command("drift", Project.drift, "watching:drift", Recording),
        Command("serve", Project.serve, "watching:serving", run=_until_interrupted),
    ],
    "Decide": [
        Command("estimate", Project.estimate, "deciding:estimated"),
        Command("rank", Project.rank, "deciding:ranking"),
        Command("compare judges", Project.compare_judges, "deciding:judges_compared"),
        Command("compare runs", Project.compare_runs, "deciding:runs_compared"),
        Command("gate runs", Project.gate_runs, "deciding:runs_gate", run=_gate),
        Command("gate judges", Project.gate_judges, "watching:judges_gate", run=_gate),
    ],
    "Look": [
        Command("sql", Project.sql, "query:query_result", run=_sql),
        Command("show", Project.show, "trace:shown"),
        Command("review", Project.review, "watching:reviewing", run=_until_interrupted),
        Command("report", Project.report, "watching:reported"),
    ],
    "Work with colleagues": [
        Command("invite", Project.invite, "inviting:invited"),
        Command("invitations", Project.invitations, "inviting:invitations"),
        Command("revoke", Project.revoke, "inviting:revoked"),
    ],
    "Keep the store": [
        Command("doctor", Project.doctor, "store:checkup", run=_doctor),
        Command("maintain", Project.maintain, "store:maintained"),
        Command("forget", Project.forget, "summaries:forgotten"),
        Command("store move", Project.move_store, "sharing:moved"),
        Command("store publish", Project.publish_files, "sharing:published"),
        Command("store fetch", Project.fetch_store, "sharing:ready"),
        Command("store reopen", Project.reopen_store, "sharing:ready"),
    ],
}

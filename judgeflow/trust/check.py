"""Measuring judges from one table, with no project."""

import shlex
from os import PathLike

from judgeflow.clock import now
from judgeflow.exchange.labelled_table import LabelledTable
from judgeflow.exchange.reading.mapping import column_named, likely, map_columns
from judgeflow.exchange.reading.table import Table
from judgeflow.exchange.sheet import Answers
from judgeflow.exchange.staging import TRACE_FIELDS
from judgeflow.labels.annotators import agreement_among, majorities
from judgeflow.render.wording import sentences
from judgeflow.schemas.config import Criterion, TrustPolicy
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.options import CheckOptions
from judgeflow.schemas.results import Calibration, CheckedJudges, Disagreement
from judgeflow.schemas.rows import Item
from judgeflow.trust.gate import compare
from judgeflow.trust.measure import measure


def check(answers: Answers, options: CheckOptions) -> CheckedJudges:
    criterion = Criterion(rule="As labelled.", pairwise=options.pairwise)
    found = LabelledTable(answers, options, criterion)
    first, *others = (_measured(found, judge, options.humans, criterion) for judge in options.judges)
    return CheckedJudges(**dict(first) | {"next": _as_a_project(found.first_table, options), "other_judges": others})


def _measured(found: LabelledTable, judge: str, humans: list[str], criterion: Criterion) -> Calibration:
    labels, verdicts = majorities(found.by_person, found.traces), found.verdicts[judge]
    grader = column_named(found.first_table, judge)
    question = ", ".join(column_named(found.first_table, human) for human in humans)
    items = [
        Item(
            label_outcome=label,
            outcome=verdicts[name],
            error_cause=None if verdicts[name] else "no_outcome",
            trace_id=name,
        )
        for name, label in labels.items()
        if label
    ]
    ties = [name for name, label in labels.items() if not label]
    notes = [Reason(Why.ROWS_UNLABELLED, rows=found.unlabelled)] if found.unlabelled else []
    notes += [Reason(Why.TRACES_TIED, traces=len(ties))] if ties else []
    wrong = sorted(
        (item for item in items if item.outcome not in (None, item.label_outcome)),
        key=lambda item: item.outcome == "fail",
    )
    people = agreement_among(found.by_person, question, TrustPolicy(), grader, items)
    return Calibration(
        **dict(measure(compare(items, criterion, TrustPolicy()))),
        calibration_id="",
        grader=grader,
        version="",
        criterion=question,
        split="all",
        created_at=now(),
        max_looks=0,
        notes=sentences([*notes, Reason(Why.MAY_BE_TUNED)]),
        disagreements=[Disagreement(**vars(item), note=None, evidence=None) for item in wrong],
        annotators=people.model_copy(update={"ties": ties}) if people.traces else None,
    )


def _as_a_project(table: Table, options: CheckOptions) -> str:
    known, answers = map_columns(table, TRACE_FIELDS, {}), options.answer_columns
    guesses = {
        field: likely(table, field) for field in ("trace_id", "input", "output", "reference") if field not in known
    }
    guesses = {field: name for field, name in guesses.items() if name and name not in answers}
    if not {*known, *guesses} & {"input", "output", "messages", "output_1"}:
        guesses["output"] = "COLUMN"
    typed = ["ingest", str(options.file) if isinstance(options.file, str | PathLike) else "FILE"]
    typed += ["--query", options.query] if options.query else []
    typed += [word for field, name in guesses.items() for word in ("--map", f"{field}={name}")]
    typed += [word for column in options.humans for word in ("--human", column)]
    typed += [word for column in options.judges for word in ("--judge", column)]
    values = options.values or {}
    for outcome in sorted(set(values.values())):
        typed += [f"--{outcome}", ",".join(str(given) for given, said in values.items() if said == outcome)]
    return f"judgeflow init && judgeflow {shlex.join(typed)}"

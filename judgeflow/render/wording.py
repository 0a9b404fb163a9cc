"""Reasons as sentences, and next steps as commands."""

import shlex
from collections.abc import Iterable
from datetime import UTC, datetime
from string import Formatter
from typing import Any

from judgeflow.errors import counted
from judgeflow.render.sentences import SENTENCES
from judgeflow.schemas.decisions import Action, NextStep, Reason
from judgeflow.schemas.names import DEFAULT_CRITERION


def words(*reasons: Reason | None) -> str:
    return " ".join(_sentence(reason) for reason in reasons if reason)


def sentences(reasons: Iterable[Reason]) -> list[str]:
    return [_sentence(reason) for reason in reasons]


def command(step: NextStep) -> str:
    criterion = "" if step.criterion == DEFAULT_CRITERION else f" --criterion {step.criterion}"
    errors = f"select error, count(*) from verdicts where version = '{step.subject}' and status = 'error' group by 1"
    arguments = {
        Action.STATUS: "status",
        Action.INGEST: f"ingest FILE --dataset {shlex.quote(step.subject)}",
        Action.SPLIT: "split",
        Action.IMPORT_LABELS: f"labels import FILE{criterion}",
        Action.CARRY_LABELS: f"labels carry{criterion}",
        Action.SAMPLE: f"sample {shlex.join(_sample_options(step))}{criterion}",
        Action.REVIEW: f"review --sample {step.subject}",
        Action.GRADE: f"grade {step.grader}",
        Action.IMPORT_VERDICTS: f"verdicts import FILE --grader {step.grader}",
        Action.IMPORT_REVISION: f"verdicts import FILE --grader {step.grader} --revision NEW",
        Action.CALIBRATE: f"calibrate {step.grader}",
        Action.CERTIFY: f"certify {step.grader}",
        Action.RENEW: f"certify {step.grader} --renew",
        Action.REVALIDATE: f"revalidate {step.grader}",
        Action.SHOW: f"show {shlex.quote(step.subject)} --grader {step.grader}",
        Action.DRIFT: f"drift {step.grader} --dataset {shlex.quote(step.subject)}",
        Action.THEMES: f"themes {step.grader}",
        Action.IMPROVE: f"improve {step.grader} --dry-run",
        Action.ACCEPT: f"accept {step.subject}",
        Action.LIST_ERRORS: f'sql "{errors}"',
    }
    return f"judgeflow {arguments[step.action]}"


def _sample_options(step: NextStep) -> list[str]:
    draw = step.draw
    typed = ["--compare", *draw.runs, "--grader", step.grader] if draw.runs else []
    options = {
        "--dataset": step.subject,
        "--size": str(draw.size),
        "--since": _moment(draw.since),
        "--until": _moment(draw.until),
        "--only": "=".join(draw.only or ()),
        "--by-verdict": step.grader if draw.by_verdict else "",
        "--by": draw.by,
        "--task": draw.task,
    }
    typed += [word for flag, value in options.items() if value for word in (flag, value)]
    return [*typed, "--for-certificate"] if draw.for_certificate else typed


def _moment(time: datetime | None) -> str:
    """In full, since the traces on either side of it may have been ingested a moment apart."""
    return time.astimezone(UTC).replace(tzinfo=None).isoformat().removesuffix("T00:00:00") if time else ""


def _sentence(reason: Reason) -> str:
    sentence = SENTENCES[reason.why]
    return _Facts().format(sentence, **reason.facts).rstrip() if isinstance(sentence, str) else sentence(**reason.facts)


class _Facts(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Reason):
            return _sentence(value)
        if isinstance(value, NextStep):
            return command(value)
        if format_spec.startswith("count "):
            return counted(value, *format_spec.removeprefix("count ").split("/"))
        if format_spec == "and":
            *first, last = value or [""]
            return f"{', '.join(first)} and {last}" if first else str(last)
        if format_spec == "each":
            return " ".join(value)
        return format(value, format_spec)

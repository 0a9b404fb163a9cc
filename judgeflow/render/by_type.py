"""Which function words each type of result, for a terminal and a notebook alike."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from judgeflow.render.terminal import Block
from judgeflow.schemas.results import ResultList

# By name, so that a command imports only its own.
_RENDERERS = {
    "Calibration": "calibration:calibration",
    "CheckedJudges": "calibration:checked",
    "GraderStatus": "calibration:grader_status",
    "Annotators": "calibration:people",
    "list[Revalidation]": "calibration:revalidation",
    "list[GraderStatus]": "calibration:status",
    "Explored": "categories:explored",
    "LabelsRecoded": "categories:recoded",
    "Themes": "categories:themes",
    "Audit": "deciding:audited",
    "Estimated": "deciding:estimated",
    "JudgesCompared": "deciding:judges_compared",
    "Ranking": "deciding:ranking",
    "RunsCompared": "deciding:runs_compared",
    "RunsGate": "deciding:runs_gate",
    "Demo": "demo:story",
    "JudgeCheckup": "doctor:judge_checkup",
    "FailureModes": "failures:failures",
    "Graded": "grading:graded",
    "Planned": "grading:planned",
    "Accepted": "improving:accepted",
    "Improved": "improving:improved",
    "list[Invited]": "inviting:invitations",
    "Invited": "inviting:invited",
    "list[dict]": "query:query_result",
    "StoreMoved": "sharing:moved",
    "ExamplesPinned": "sharing:pinned",
    "FilesPublished": "sharing:published",
    "StoreReady": "sharing:ready",
    "Checkup": "store:checkup",
    "Maintained": "store:maintained",
    "Converted": "summaries:converted",
    "Created": "summaries:created",
    "Forgotten": "summaries:forgotten",
    "Ingested": "summaries:ingested",
    "LabelsCarried": "summaries:labels_carried",
    "LabelsExported": "summaries:labels_exported",
    "LabelsImported": "summaries:labels_imported",
    "list[Path]": "summaries:schemas",
    "Splits": "summaries:splits",
    "VerdictsExported": "summaries:verdicts_exported",
    "VerdictsImported": "summaries:verdicts_imported",
    "ShownTrace": "trace:shown",
    "VerdictsPushed": "verdicts:pushed",
    "TraceVerdict": "verdicts:verdict",
    "list[TraceVerdict]": "verdicts:verdicts",
    "VersionsDiffed": "versions:diffed",
    "VersionHistory": "versions:history",
    "VersionNoted": "versions:noted",
    "Restored": "versions:restored",
    "Drift": "watching:drift",
    "JudgesGate": "watching:judges_gate",
    "Reported": "watching:reported",
    "Reviewing": "watching:reviewing",
    "Sampled": "watching:sampled",
    "Serving": "watching:serving",
}


def renderer_of(result: object, chosen: str | None = None) -> Callable[[Any], list[Block]] | None:
    """None for what is only ever part of a result. `chosen` is a `module:function` to use instead."""
    kind = f"list[{result.of.__name__}]" if isinstance(result, ResultList) else type(result).__name__
    name = chosen or _RENDERERS.get(kind)
    return resolve_name(f"judgeflow.render.{name}") if name else None

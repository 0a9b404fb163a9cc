"""Langfuse, through its SDK's API client, which starts no tracing of its own."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, extra_needed, shorten
from judgeflow.exchange.importers.base import Record
from judgeflow.exchange.tracing.base import Outgoing, PulledTool
from judgeflow.schemas.project import Source

with extra_needed("langfuse", "Langfuse"):
    from langfuse.api import CreateScoreRequest, LangfuseAPI, NotFoundError
    from langfuse.api.core import ApiError

_KEYS = ("LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY")
_PATIENT = {"max_retries": 6}  # its rate limits are by the minute
_WHOLE = "core,basic,io,metadata,model,trace_context"
_IDS_IN_A_REQUEST = 50
_LONGEST_TEXT, _LONGEST_COMMENT = 500, 3000


class LangfuseTool(PulledTool):
    name = "langfuse"
    url_variables = ("LANGFUSE_BASE_URL", "LANGFUSE_HOST")

    def __init__(self, url: str | None) -> None:
        super().__init__(url)
        self._public, secret = map(os.environ.get, _KEYS)
        if not (self._public and secret):
            raise JudgeflowError(f"Langfuse needs its project's keys. Set {' and '.join(_KEYS)}.")
        self._api = LangfuseAPI(base_url=self.url, username=self._public, password=secret)

    @property
    def target(self) -> str:
        return digest([super().target, self._public])  # the key names the project

    def listed(self, source: Source, since: datetime, until: datetime) -> Iterator[tuple[datetime, str]]:
        window = {"from_start_time": since, "to_start_time": until, "environment": source.environment}
        for root in self._observations(fields="core", is_root_observation=True, limit=1000, **window):
            if root.trace_id and (root.end_time or root.type == "EVENT"):
                yield root.start_time, root.trace_id

    def records(self, trace_ids: Sequence[str]) -> Iterator[Record]:
        for some in _in_requests(trace_ids):
            # Without its whole attributes, a tool's span may lack its name and its call's id.
            for one in self._observations(fields=_WHOLE, expand_metadata="attributes", limit=200, filter=_among(some)):
                yield json.loads(one.json())
            asked = {"trace_id": ",".join(some), "fields": "details,subject,annotation", "limit": 100}
            for score in _paged(self._api.scores.get_many, **asked):
                yield _as_exported(json.loads(score.json()))

    def found(self, trace_ids: Sequence[str]) -> dict[str, Any]:
        """Each one's root. Langfuse would take a score for a trace that it does not have."""
        roots = (
            root
            for some in _in_requests(trace_ids)
            for root in self._observations(
                fields="core,basic", is_root_observation=True, limit=1000, filter=_among(some)
            )
        )
        return {root.trace_id: root for root in sorted(roots, key=lambda root: root.start_time, reverse=True)}

    def push(self, verdicts: Sequence[Outgoing], found: dict[str, Any]) -> None:
        if scores := [_as_score(one, found[one.trace_id]) for one in verdicts if one.status != "not_applicable"]:
            answer = self._api.scores.create(request=scores, request_options=_PATIENT)
            if getattr(answer, "rejected", 0):
                raise ValueError(f"{answer.rejected} of {len(scores)} scores were rejected: {answer.errors[0].message}")
        for one in verdicts:
            if one.replaces in ("ok", "error") and one.replaces != one.status:
                with suppress(NotFoundError):
                    self._api.scores.delete(_score_id(one, one.replaces), request_options=_PATIENT)

    def complaint(self, error: Exception) -> str:
        return f"{error.status_code} {error.body}" if isinstance(error, ApiError) else super().complaint(error)

    def _observations(self, **asked: Any) -> Iterator[Any]:
        return _paged(self._api.observations.get_many, **asked)


def _paged(get: Callable[..., Any], **asked: Any) -> Iterator[Any]:
    """A page may be empty and still not be the last."""
    cursor = None
    while True:
        page = get(cursor=cursor, request_options=_PATIENT, **asked)
        yield from page.data
        if not (cursor := page.meta.cursor):
            return


def _in_requests(trace_ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (trace_ids[start : start + _IDS_IN_A_REQUEST] for start in range(0, len(trace_ids), _IDS_IN_A_REQUEST))


def _among(trace_ids: Sequence[str]) -> str:
    return json.dumps([{"type": "stringOptions", "column": "traceId", "operator": "any of", "value": list(trace_ids)}])


def _as_exported(score: Record) -> Record:
    subject = score.pop("subject", None) or {}
    if subject.get("kind") == "observation":
        return {**score, "traceId": subject.get("traceId"), "observationId": subject["id"]}
    return {**score, "traceId": subject["id"] if subject.get("kind") == "trace" else None}


def _score_id(verdict: Outgoing, status: str) -> str:
    return digest([verdict.trace_id, verdict.grader, status], 32)


def _as_score(verdict: Outgoing, root: Any) -> Any:
    """An error is text under a name of its own, so that no average counts it."""
    if verdict.status == "ok":
        said = {"name": verdict.grader, "data_type": "BOOLEAN", "value": float(verdict.outcome == "pass")}
    else:
        # It counts UTF-16's units, of which a character may take two.
        text = shorten(verdict.error or "It gave no answer.", _LONGEST_TEXT // 2)
        said = {"name": f"{verdict.grader}.error", "data_type": "TEXT", "value": text}
    return CreateScoreRequest(
        id=_score_id(verdict, verdict.status),
        timestamp=root.start_time,  # a score is replaced only by one with the same id and time
        trace_id=verdict.trace_id,
        environment=root.environment,
        comment=(verdict.evidence or "")[:_LONGEST_COMMENT] or None,
        metadata=verdict.about,
        **said,
    )

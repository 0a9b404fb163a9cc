"""MLflow, through its SDK."""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from judgeflow.errors import JudgeflowError, extra_needed
from judgeflow.exchange.importers.base import PUSHED_VERSION, Record
from judgeflow.exchange.tracing.base import Outgoing, PulledTool, hexadecimal_id
from judgeflow.json_text import parse_json
from judgeflow.progress import warn
from judgeflow.schemas.project import Source

# Its own seven retries take four minutes to say that a server is down.
for _name, _value in {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3"}.items():
    os.environ.setdefault(_name, _value)

with extra_needed("mlflow", "MLflow"):
    from mlflow import MlflowClient
    from mlflow.entities import AssessmentError, AssessmentSource, Feedback
    from mlflow.exceptions import MlflowException
    from mlflow.tracing.client import TracingClient

_PAGE = 500
_ABSENT = ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND")


class MlflowTool(PulledTool):
    name = "mlflow"
    url_variables = ("MLFLOW_TRACKING_URI",)

    def __init__(self, url: str | None) -> None:
        super().__init__(url)
        self._client = TracingClient(self.url)

    def listed(self, source: Source, since: datetime, until: datetime) -> Iterator[tuple[datetime, str]]:
        start, end = (int(moment.timestamp() * 1000) for moment in (since, until))
        asked = {
            "locations": [self._experiment_id(str(source.experiment))],
            "filter_string": f"attributes.timestamp_ms >= {start} AND attributes.timestamp_ms < {end}",
            "order_by": ["timestamp_ms ASC"],  # its pages go by offset, so new traces must come last
        }
        token = None
        while True:
            page = self._client.search_traces(max_results=_PAGE, page_token=token, include_spans=False, **asked)
            for info in (trace.info for trace in page if trace.info.state != "IN_PROGRESS"):
                yield datetime.fromtimestamp(info.request_time / 1000, UTC), info.trace_id
            if not (token := page.token):
                return

    def records(self, trace_ids: Sequence[str]) -> Iterator[Record]:
        traces = self._client.batch_get_traces(list(trace_ids))
        if lacking := sorted(set(trace_ids) - {trace.info.trace_id for trace in traces}):
            warn(f"MLflow lists {len(lacking):,} traces whose spans it does not give, such as {lacking[0]}.")
        return (parse_json(trace.to_json()) for trace in traces)

    def found(self, trace_ids: Sequence[str]) -> dict[str, Any]:
        """Each one's info."""
        infos = {}
        for trace_id in trace_ids:
            if hexadecimal := hexadecimal_id(trace_id):
                try:
                    infos[trace_id] = self._client.get_trace_info(f"tr-{hexadecimal}")
                except MlflowException as error:
                    if error.error_code not in _ABSENT:
                        raise
        return infos

    def push(self, verdicts: Sequence[Outgoing], found: dict[str, Any]) -> None:
        """The new one first, so that a push which is cut short leaves no trace with none."""
        for verdict in verdicts:
            info = found[verdict.trace_id]
            ours = [one for one in info.assessments if one.name == _name_of(verdict) and _is_pushed(one)]
            same = next((one for one in ours if one.metadata.get("judgeflow.id") == verdict.sent), None)
            if same is None and verdict.status != "not_applicable":
                self._client.log_assessment(info.trace_id, _as_feedback(verdict))
            for one in ours:
                # An edit keeps its source, so only its time shows that a person has corrected it.
                if one is not same and one.last_update_time_ms <= one.create_time_ms:
                    self._client.delete_assessment(info.trace_id, one.assessment_id)

    def _experiment_id(self, name: str) -> str:
        if experiment := MlflowClient(self.url).get_experiment_by_name(name):
            return str(experiment.experiment_id)
        if not name.isdecimal():
            raise JudgeflowError(f'MLflow has no experiment "{name}". Correct the source in judgeflow.yaml.')
        return str(MlflowClient(self.url).get_experiment(name).experiment_id)


def _is_pushed(assessment: Any) -> bool:
    """A person who overrides one may copy its metadata."""
    return PUSHED_VERSION in (assessment.metadata or ()) and assessment.source.source_type != "HUMAN"


def _name_of(verdict: Outgoing) -> str:
    return verdict.grader.replace(".", "_")  # MLflow refuses a dot


def _as_feedback(verdict: Outgoing) -> Any:
    if verdict.status == "ok":
        said = {"value": verdict.outcome == "pass", "rationale": verdict.evidence}
    else:
        said = {"error": AssessmentError(verdict.error_cause or "error", verdict.error)}
    source = AssessmentSource("CODE", f"judgeflow {verdict.grader}@{verdict.version}")
    metadata = {key: str(value) for key, value in verdict.about.items()}
    return Feedback(name=_name_of(verdict), source=source, metadata=metadata, **said)

"""The next command to run."""

import shlex
from collections.abc import Sequence

from judgeflow.graders.base import AnyGrader
from judgeflow.graders.recorded import Recorded
from judgeflow.schemas.config import DEFAULT_CRITERION
from judgeflow.schemas.results import Calibration, GraderStatus
from judgeflow.sql import Connection, count, snapshot_rows


def labels_under_other_rules(connection: Connection, criterion: str) -> int:
    return _labels(connection, criterion, rule_is_current=False)


def _labels(connection: Connection, criterion: str, *, rule_is_current: bool) -> int:
    if not snapshot_rows(connection, "SELECT 1 FROM stored.labels LIMIT 1"):
        return 0
    counts = snapshot_rows(connection, "SELECT criterion, rule_is_current, count(*) AS n FROM labels GROUP BY ALL")
    return sum(row["n"] for row in counts if (row["criterion"], row["rule_is_current"]) == (criterion, rule_is_current))


def get_labels(connection: Connection, criterion: str) -> str:
    option = "" if criterion == DEFAULT_CRITERION else f" --criterion {criterion}"
    action = "carry" if labels_under_other_rules(connection, criterion) else "import FILE"
    return f"judgeflow labels {action}{option}"


def once_labelled(connection: Connection, criterion: str, command: str) -> str:
    """The command, unless there are no labels for it to use."""
    if _labels(connection, criterion, rule_is_current=True):
        return command
    return get_labels(connection, criterion)


def draw_sample(dataset: str | None, criterion: str) -> str:
    option = "" if criterion == DEFAULT_CRITERION else f" --criterion {criterion}"
    return f"judgeflow sample --dataset {dataset} --size 100{option}"


def retryable_errors(connection: Connection, grader: AnyGrader, trace_ids: Sequence[str]) -> int:
    errors = """resolved.verdicts
        WHERE grader = $name AND version = $version AND retryable AND trace_id IN (SELECT unnest($ids::VARCHAR[]))"""
    return count(connection, errors, name=grader.name, version=grader.version, ids=trace_ids)


def improve(grader: AnyGrader) -> str:
    """An outside judge is improved outside, so calibrating it again would show nothing new."""
    if isinstance(grader, Recorded):
        return f"judgeflow verdicts import FILE --grader {grader.name} --revision NEW"
    return f"judgeflow calibrate {grader.reference}"


def after_calibration(connection: Connection, grader: AnyGrader, result: Calibration, status: GraderStatus) -> str:
    if result.gate == "insufficient" and "agreement" not in status.changed:
        return get_labels(connection, result.criterion)
    if result.split == "test" or result.gate == "insufficient":
        return status.next
    if result.gate == "pass":
        return status.next if status.trust == "trusted" else f"judgeflow certify {grader.reference}"
    if result.errors > result.wrong or not result.disagreements:
        errors = (
            f"select error, count(*) from verdicts where version = '{result.version}' and status = 'error' group by 1"
        )
        return f'judgeflow sql "{errors}"' if result.errors else improve(grader)
    return f"judgeflow show {shlex.quote(result.disagreements[0].trace_id)} --grader {grader.reference}"


def after_drift(status: GraderStatus, dataset: str) -> str:
    """A trusted grader stays so only while fresh labels keep coming."""
    return draw_sample(dataset, status.criterion) if status.trust == "trusted" else status.next

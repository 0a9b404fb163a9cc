"""The synthetic data files that come with a template: its traces, its labels, and then any recordings."""

import csv
import io
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from judgeflow.data import coding_agent, support_agent, voice_agent

Record = dict[str, Any]


def as_files(runs: Sequence[tuple[Record, Record]], prefix: str = "data/") -> dict[str, str]:
    sheet = io.StringIO()
    writer = csv.DictWriter(sheet, ["trace_id", *runs[0][1], "annotator"], lineterminator="\n")
    writer.writeheader()
    writer.writerows({"trace_id": trace["trace_id"], **label, "annotator": "synthetic"} for trace, label in runs)
    traces = "".join(json.dumps(trace) + "\n" for trace, _ in runs)
    return {f"{prefix}traces.jsonl": traces, f"{prefix}labels.csv": sheet.getvalue()}


def _calls() -> Mapping[str, str | bytes]:
    runs, recordings = voice_agent.generate()
    return {**as_files(runs), **{f"data/{path}": content for path, content in recordings.items()}}


SAMPLE_DATA: dict[str, Callable[[], Mapping[str, str | bytes]]] = {
    "coding-agent": lambda: as_files(coding_agent.generate()),
    "support-agent": lambda: as_files(support_agent.generate()),
    "voice-agent": _calls,
}

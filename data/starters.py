"""The synthetic data files that come with a template, and the commands that put them to use."""

import csv
import io
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Starter:
    files: Callable[[], Mapping[str, str | bytes]]
    next_steps: tuple[str, ...]


_INGEST, _IMPORT = "judgeflow ingest data/traces.jsonl", "judgeflow labels import data/labels.csv"

STARTERS = {
    "blank": Starter(dict, ("judgeflow ingest TRACES_FILE", "judgeflow labels import LABELS_FILE", "judgeflow status")),
    "coding-agent": Starter(
        lambda: as_files(coding_agent.generate()), (_INGEST, f"{_IMPORT} --sampling by-label", "judgeflow status")
    ),
    "support-agent": Starter(lambda: as_files(support_agent.generate()), (_INGEST, _IMPORT, "judgeflow grade support")),
    "voice-agent": Starter(_calls, (f"{_INGEST} --allow-files data", _IMPORT, "judgeflow grade voice")),
}

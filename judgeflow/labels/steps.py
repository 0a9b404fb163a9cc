"""The first wrong step that a label names, as a line of the numbered transcript."""

import re
from collections.abc import Sequence

from judgeflow.errors import shorten
from judgeflow.exchange.reading.problems import BadRow
from judgeflow.exchange.sheet import Entry, Sheet, unless_missing
from judgeflow.labels.sheet_identity import Vote
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import stream_traces
from judgeflow.traces.transcript import line_count

_LINE = re.compile(r"(?:line|step|l|#)?\s*\[?(\d{1,9})(?:[.,]0+)?\]?", re.IGNORECASE)
_AS_SHOWN = "Give the number in brackets that `judgeflow show` prints before the line."


def parse_step(text: str | None, outcome: str) -> int | None:
    if (text := unless_missing(text, {})) is None or text.lower() in ("-", "n/a", "none"):
        return None
    if not (found := _LINE.fullmatch(text)) or not int(found[1]):
        raise BadRow(f'first_wrong_step "{shorten(text)}" is not one line number, from 1')
    if outcome != "fail":
        raise BadRow(f"it names a first wrong step, but its outcome is {outcome}")
    return int(found[1])


def check_steps(snapshot: Snapshot, sheet: Sheet, entries: Sequence[Entry[Vote]]) -> None:
    """Add a problem for each line that its trace does not have."""
    if not (naming := [entry for entry in entries if entry.value.first_wrong_step]):
        return
    traces = stream_traces(snapshot, {entry.trace_id for entry in naming})
    lines = {trace.trace_id: line_count(trace) for trace in traces}
    for entry in (entry for entry in naming if entry.trace_id in lines):
        if (step := entry.value.first_wrong_step or 0) > (last := lines[entry.trace_id]):
            problem = f"first_wrong_step is {step}, and trace {entry.trace_id} ends at line {last}"
            sheet.problems.add(*entry.place, problem, _AS_SHOWN)

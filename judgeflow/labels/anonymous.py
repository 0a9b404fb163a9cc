"""Labels that were stored with no name, when their file comes again and says whose they are.

That person goes on as `anonymous`. Under their own name they would have two votes.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from judgeflow.exchange.sheet import Entry
from judgeflow.labels.sheet_identity import Vote
from judgeflow.schemas.rows import LabelRow

NO_NAME = "anonymous"


def still_anonymous(entries: Sequence[Entry[Vote]], votes: Sequence[LabelRow], source: str) -> list[Entry[Vote]]:
    """For a sheet with a column such as `rater`, which the first release passed over."""
    standing = {(vote.trace_id, vote.annotator): vote for vote in votes}
    by_trace = defaultdict(list)
    for entry in entries:
        by_trace[entry.trace_id].append(entry)
    has_one_row_each, theirs = len(by_trace) == len(entries), set()
    for trace_id, own in by_trace.items():
        old = standing.get((trace_id, NO_NAME))
        if old is None or any(entry.value.annotator == NO_NAME for entry in own):
            continue
        newcomers = [entry for entry in own if (trace_id, entry.value.annotator) not in standing]
        if newcomers and (has_one_row_each or old.source == source):
            theirs.add(next((entry for entry in newcomers if entry.value.outcome == old.outcome), newcomers[0]))
    return [replace(one, value=replace(one.value, annotator=NO_NAME)) if one in theirs else one for one in entries]


def anonymous_column(columns: Mapping[str, Sequence[Entry[Vote]]], earlier: Sequence[LabelRow]) -> str | None:
    """Of a file's columns of labels, the one that was its only one before. `earlier` came from that file."""
    given = {(vote.trace_id, vote.outcome) for vote in earlier if vote.annotator == NO_NAME}
    named = {vote.annotator for vote in earlier}
    matches = {
        name: sum((entry.trace_id, entry.value.outcome) in given for entry in entries)
        for name, entries in columns.items()
        if name not in named
    }
    best = max(matches, key=matches.__getitem__, default=None)
    return best if best is not None and 2 * matches[best] > len(given) else None

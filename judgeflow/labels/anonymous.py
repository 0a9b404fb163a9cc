"""Labels that were stored with no name, when their file comes again and says whose they are.

That person goes on as `anonymous`. Under their own name they would have two votes.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from judgeflow.exchange.sheet import Entry
from judgeflow.labels.sheet_identity import Vote
from judgeflow.schemas.rows import LabelRow
from judgeflow.sql import ids_table
from judgeflow.store.labels import present_votes
from judgeflow.store.snapshot import Snapshot

NO_NAME = "anonymous"
_NEARLY_ALL = 0.95


class EarlierVotes:
    """A criterion's stored votes, read at most once however many files ask for them."""

    def __init__(self, snapshot: Snapshot, criterion: str) -> None:
        self._snapshot, self._criterion = snapshot, criterion

    @cached_property
    def present(self) -> Sequence[LabelRow]:
        return present_votes(self._snapshot, self._criterion)

    def from_their_files(self, source: str) -> list[LabelRow]:
        """Those that came from this file or, since a sheet that grows gets renamed, from their traces' own."""
        return [vote for vote in self.present if vote.source in (source, self._trace_sources.get(vote.trace_id))]

    @cached_property
    def _trace_sources(self) -> dict[str, str]:
        self._snapshot.register("voted_on", ids_table(vote.trace_id for vote in self.present))
        found = self._snapshot.rows("SELECT trace_id, source FROM traces SEMI JOIN voted_on USING (trace_id)")
        return {row["trace_id"]: row["source"] for row in found}


def still_anonymous(entries: Sequence[Entry[Vote]], votes: EarlierVotes, source: str) -> list[Entry[Vote]]:
    """For a sheet with a column such as `rater`, which the first release passed over."""
    standing = {(vote.trace_id, vote.annotator): vote for vote in votes.present}
    by_trace = defaultdict(list)
    for entry in entries:
        by_trace[entry.trace_id].append(entry)
    has_one_row_each = len(by_trace) == len(entries)
    candidates = []
    for old in votes.present if has_one_row_each else votes.from_their_files(source):
        own = by_trace[old.trace_id]
        if old.annotator != NO_NAME or any(entry.value.annotator == NO_NAME for entry in own):
            continue
        if newcomers := [entry for entry in own if (old.trace_id, entry.value.annotator) not in standing]:
            candidates.append((old, newcomers, [entry for entry in newcomers if entry.value.outcome == old.outcome]))
    repeated = sum(bool(agreeing) for _, _, agreeing in candidates)
    if not has_one_row_each and not _is_same_sheet([old for old, _, _ in candidates], repeated, source):
        return list(entries)
    agreed = Counter(entry.value.annotator for _, _, agreeing in candidates for entry in agreeing)
    theirs = {
        max(agreeing or newcomers, key=lambda entry: agreed[entry.value.annotator])
        for _, newcomers, agreeing in candidates
    }
    return [replace(one, value=replace(one.value, annotator=NO_NAME)) if one in theirs else one for one in entries]


def anonymous_column(
    columns: Mapping[str, Sequence[Entry[Vote]]], earlier: Sequence[LabelRow], source: str
) -> str | None:
    """Of a file's columns of labels, the one that was its only one before."""
    labelled = {entry.trace_id for entries in columns.values() for entry in entries}
    unnamed = [vote for vote in earlier if vote.annotator == NO_NAME and vote.trace_id in labelled]
    given, named = {(vote.trace_id, vote.outcome) for vote in unnamed}, {vote.annotator for vote in earlier}
    matches = {
        name: sum((entry.trace_id, entry.value.outcome) in given for entry in entries)
        for name, entries in columns.items()
        if name not in named
    }
    if not given or not matches:
        return None
    best = max(matches, key=matches.__getitem__)
    return best if _is_same_sheet(unnamed, matches[best], source) else None


def _is_same_sheet(unnamed: Sequence[LabelRow], repeated: int, source: str) -> bool:
    """A file of another name may be other people's, so it must repeat nearly all of the labels."""
    return any(vote.source == source for vote in unnamed) or repeated >= _NEARLY_ALL * len(unnamed)

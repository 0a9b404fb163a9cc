"""Which files of traces and verdicts some work can do without."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate

import pyarrow as pa

from judgeflow.sql import Connection
from judgeflow.store.log import TableLog
from judgeflow.store.summaries import FileSummary, summary_in
from judgeflow.store.tables import TRACES, VERDICTS

INDEXED_FROM_BYTES = 2**18  # a smaller file is as quick to read as its index


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The traces and verdicts that a query is about. It still sees some others, so it must filter as before.

    `trace_ids` keeps every revision and verdict of those traces. It may be a function, which is called only if there
    are large files to choose from. `with_irregular` adds the traces that `FileSummary` calls so. `not_in` names files
    of verdicts to leave out. `newest_bytes` keeps only the files of the latest traces, for a first answer.
    """

    dataset: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    versions: Collection[str] | None = None
    trace_ids: pa.Table | Callable[[], pa.Table] | None = None
    with_irregular: bool = False
    not_in: Collection[str] = ()
    newest_bytes: int | None = None

    def files(self, log: TableLog, sizes: Mapping[str, int], connection: Connection) -> list[str]:
        """Of these, the ones that may hold a row within it."""
        always, to_look_up = [], []
        for name, size in sizes.items():
            summary = summary_in(name)
            if name in self.not_in or (summary and not self._may_match(log, summary)):
                continue
            is_irregular = log.table is TRACES and (summary is None or summary.is_irregular)
            if self.trace_ids is None or size < INDEXED_FROM_BYTES or (self.with_irregular and is_irregular):
                always.append(name)
            else:
                to_look_up.append(name)
        if self.newest_bytes and log.table is TRACES:
            always = _newest({name: sizes[name] for name in always}, self.newest_bytes)
        if not to_look_up:
            return always
        from judgeflow.store.id_index import files_holding

        trace_ids = self.trace_ids() if callable(self.trace_ids) else self.trace_ids
        return always + (files_holding(log, to_look_up, trace_ids, connection) if trace_ids else [])

    def _may_match(self, log: TableLog, summary: FileSummary) -> bool:
        if log.table is VERDICTS:
            return self.versions is None or summary.may_hold(self.versions)
        is_of_dataset = self.dataset is None or summary.may_hold([self.dataset])
        return is_of_dataset and summary.may_be_within(self.since, self.until)


def _newest(sizes: Mapping[str, int], most_bytes: int) -> list[str]:
    names = sorted(sizes, key=lambda name: -summary.last_hour if (summary := summary_in(name)) else 0)
    totals = accumulate(sizes[name] for name in names)
    return [name for name, total in zip(names, totals, strict=True) if total <= most_bytes] or names[:1]

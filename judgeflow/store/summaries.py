"""What a file of traces or verdicts holds, written in its name, so that a run can pass it over unopened."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from judgeflow.store.tables import TRACES, VERDICTS, StoredTable
from judgeflow.traces.messages.columns import READER

_IN_A_NAME = re.compile(r"-has([0-9a-f]+)_(-?\d+)_(-?\d+)_(\d+)_([01])([01])-")
_BITS, _BITS_EACH = 128, 3
_SECONDS_AN_HOUR = 3600


@dataclass(frozen=True)
class FileSummary:
    """`groups` is a Bloom filter of its datasets, or of its versions. The rest is for traces alone.

    `reader` is the earliest that read any of their messages.
    """

    groups: int
    first_hour: int = 0
    last_hour: int = 0
    reader: int = 0
    has_replacements: bool = False
    has_float_ids: bool = False

    @property
    def is_irregular(self) -> bool:
        """Some were read by an earlier release, or have an id like `1.0`. Either can match a trace of another id."""
        return self.reader != READER or self.has_float_ids

    def may_hold(self, groups: Iterable[str]) -> bool:
        return any(self.groups & (bits := _bits(group)) == bits for group in groups)

    def may_be_within(self, since: datetime | None, until: datetime | None) -> bool:
        is_late_enough = since is None or _hour(since.timestamp()) <= self.last_hour
        return is_late_enough and (until is None or self.first_hour <= _hour(until.timestamp()))

    def __str__(self) -> str:
        flags = f"{self.has_replacements:d}{self.has_float_ids:d}"
        return f"has{self.groups:x}_{self.first_hour}_{self.last_hour}_{self.reader}_{flags}"


def is_summarised(table: StoredTable) -> bool:
    return table in (TRACES, VERDICTS)


def summary_in(name: str) -> FileSummary | None:
    """None for a file from before format 5, which may hold anything."""
    if not (found := _IN_A_NAME.search(name)):
        return None
    return FileSummary(int(found[1], 16), int(found[2]), int(found[3]), int(found[4]), found[5] == "1", found[6] == "1")


def summarise_file(table: StoredTable, path: Path) -> FileSummary:
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    group = "version" if table is VERDICTS else "dataset"
    of_traces = [] if table is VERDICTS else ["trace_id", "revision", "time", "ingested_at", "reader"]
    with pq.ParquetFile(path, read_dictionary=[group]) as file:
        rows = file.read([group, *of_traces])
    groups = 0
    for name in {name for chunk in rows[group].chunks for name in chunk.dictionary.to_pylist()}:
        groups |= _bits(name)
    if table is VERDICTS or not rows:
        return FileSummary(groups)
    microseconds = pc.min_max(pc.coalesce(*(rows[name].cast("int64") for name in ("time", "ingested_at")), 0))
    return FileSummary(
        groups,
        _hour(microseconds["min"].as_py() // 10**6),
        _hour(microseconds["max"].as_py() // 10**6),
        reader=pc.min(rows["reader"].fill_null(0)).as_py(),
        has_replacements=pc.max(rows["revision"]).as_py() > 0,
        has_float_ids=pc.any(pc.ends_with(rows["trace_id"], ".0")).as_py(),
    )


def _hour(seconds: float) -> int:
    return int(seconds // _SECONDS_AN_HOUR)


def _bits(group: str) -> int:
    checksum = zlib.crc32(group.encode(errors="replace"))
    return sum({1 << (checksum // _BITS**place % _BITS) for place in range(_BITS_EACH)})

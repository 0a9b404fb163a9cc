"""Verdicts in files, by the grader's version and what it read. Several processes may share the folder."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from judgeflow.clock import now
from judgeflow.digest import digest
from judgeflow.engine.verdicts import requests_for
from judgeflow.graders.base import RowGrader
from judgeflow.live.watching import TrustReading
from judgeflow.schemas.layout import storable
from judgeflow.schemas.rows import VerdictRow
from judgeflow.sql import Row
from judgeflow.store.atomic import replace_file
from judgeflow.store.redaction import Redactor

# A recalled verdict cost nothing this time.
_OF_ITS_CALLS: Row = dict.fromkeys(("calls", "cost_usd", "input_tokens", "output_tokens", "latency_ms", "request_id"))


class VerdictCache:
    """An error is not kept, so a rerun tries again."""

    def __init__(self, folder: Path, reading: TrustReading) -> None:
        self._folder, self._resets, self._redactor = folder, reading.resets, Redactor(reading.workspace)

    def recall(self, grader: RowGrader[Any], row: Row) -> VerdictRow | None:
        with suppress(OSError, msgspec.DecodeError):
            verdict = msgspec.json.decode(self._path(grader, row).read_bytes(), type=VerdictRow)
            return replace(verdict, grader=grader.name, graded_at=now(), **_OF_ITS_CALLS)
        return None

    def keep(self, grader: RowGrader[Any], row: Row, verdict: VerdictRow) -> None:
        if verdict.status == "ok" and not grader.is_quick:
            with suppress(OSError):
                replace_file(self._path(grader, row), msgspec.json.encode(storable(self._redactor.row(verdict))))

    def _path(self, grader: RowGrader[Any], row: Row) -> Path:
        read: object = {name: value for name, value in row.items() if name not in ("trace_id", "content_hash")}
        if grader.judge:
            # Its requests, so that a time or a run's id in the metadata costs no new call.
            read = [row["early_state"], *map(repr, requests_for(grader.judge, row).values())]
        return self._folder / f"{digest([grader.version, self._resets, read], 40)}.json"

"""The recordings of staged traces. They wait in a folder until their traces have been checked."""

import json
from pathlib import Path

import pyarrow as pa

from judgeflow.media.kinds import TOO_LONG_A_RECORDING
from judgeflow.progress import progress
from judgeflow.sql import Connection, in_python
from judgeflow.store.atomic import replace_file
from judgeflow.store.media import RECORDINGS_NAMED
from judgeflow.store.snapshot import Snapshot
from judgeflow.traces.recordings import MAY_HOLD_RECORDINGS, Holding, stored_name, without_recordings

_MOVED_OUT = pa.struct(
    {"messages": pa.string(), "attachments": pa.list_(pa.string()), "files": pa.string(), "problem": pa.string()}
)


class PastLimit(Exception):
    """Its text follows the recording's name in a row's problem."""


class StagedRecordings:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: set[str] = set()
        self.failed_write: OSError | None = None  # DuckDB would report it as a fault of the user's file

    def keep(self, content: bytes) -> str:
        from judgeflow.media.container import is_too_long

        if (name := stored_name(content)) not in self._names:
            if is_too_long(content):
                raise PastLimit(TOO_LONG_A_RECORDING)
            try:
                replace_file(self._path(name), content)
            except OSError as error:
                self.failed_write = error
            self._names.add(name)
        return name

    def moved_out(self, connection: Connection, query: str) -> str:
        """The staged rows with no inline recording. Their hashes are made before this, and so are as they were."""

        def move(messages: str | None, listed: str | None, files: str | None) -> dict[str, object]:
            trace = Holding(messages, json.loads(listed or "null"), files)
            problems = (one["problem"] for one in json.loads(files or "{}").values() if "problem" in one)
            try:
                return {**vars(without_recordings(trace, self.keep)), "problem": next(problems, None)}
            except PastLimit as limit:
                return {**vars(trace), "problem": f"an inline recording {limit}"}

        moved = in_python(connection, move, _MOVED_OUT, "messages", "to_json(attachments)::VARCHAR", "files")
        columns = ", ".join(f"coalesce(_moved.{name}, {name}) AS {name}" for name in _MOVED_OUT.names)
        return f"""
            SELECT * EXCLUDE (_moved) REPLACE ({columns}) FROM (
                SELECT *, CASE WHEN problem IS NULL AND ({MAY_HOLD_RECORDINGS}) THEN {moved} END
                    AS _moved
                FROM ({query})
            )
        """

    def store(self, snapshot: Snapshot, traces: str) -> None:
        """Those that the traces in this FROM clause name."""
        if not self._names:
            return
        names = self._names & {*snapshot.column(f"SELECT DISTINCT unnest({RECORDINGS_NAMED}) FROM {traces}")}
        with progress("Storing the recordings", len(names)) as advance:
            for name in names:
                snapshot.add_recording(name, self._path(name).read_bytes())
                advance(1)

    def _path(self, name: str) -> Path:
        return self._folder / name.replace(":", "-")

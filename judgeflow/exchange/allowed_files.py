"""Reading the files that traces name, from the folders that the user allowed and from nowhere else."""

import base64
import json
import mimetypes
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from judgeflow.errors import JudgeflowError, counted, shorten
from judgeflow.exchange.recordings import PastLimit, StagedRecordings
from judgeflow.media.kinds import BYTES_THAT_TELL, LARGEST_RECORDING, TOO_LARGE_A_RECORDING, type_by_name, type_by_start
from judgeflow.progress import warn
from judgeflow.project.sqlite_dump import dump_sqlite, is_sqlite_name
from judgeflow.sql import Connection, in_python
from judgeflow.traces.attachments import attachments_in
from judgeflow.traces.messages.columns import parse_messages

_LARGEST_FILE = 32 * 2**20


class AllowedFiles:
    def __init__(self, folders: Sequence[Path], recordings: StagedRecordings) -> None:
        for folder in folders:
            if not folder.is_dir():
                raise JudgeflowError(f"--allow-files {folder}: there is no such folder.")
        self._folders = [folder.resolve() for folder in folders]
        self._recordings = recordings
        self.opened: set[str] = set()
        self._unopened: set[str] = set()

    def sql(self, connection: Connection, beside: Path) -> str:
        """Over a staged row: JSON with the content of each file that it names. Paths start `beside` its file."""
        if not self._folders:
            return "NULL::VARCHAR"

        def contents(text: str | None, *texts: str | None) -> str | None:
            messages, (listed, state, references, metadata) = parse_messages(text), map(_parsed, texts)
            names = [one.name for one in attachments_in(messages, listed, {}) if one.data is None]
            values = [state, *(references or ()), *(metadata or {}).values()]
            names += [value for value in values if isinstance(value, str) and is_sqlite_name(value)]
            found = {name: content for name in names if (content := self._read(name, beside))}
            return json.dumps(found) if found else None

        columns = ("messages", "to_json(attachments)", "CASE WHEN NOT json_valid(state) THEN to_json(state) END")
        texts = (f"({column})::VARCHAR" for column in (*columns, "to_json(reference)", "metadata"))
        return in_python(connection, contents, pa.string(), *texts)

    def warn_of_unopened(self) -> None:
        if self._unopened:
            warn(
                f"{counted(len(self._unopened), 'file')} not opened, being outside --allow-files, missing, unreadable "
                f"or too large (32 MB, unless it is a recording), such as {shorten(min(self._unopened), 100)}"
            )

    def _read(self, name: str, beside: Path) -> dict[str, Any] | None:
        written = unquote(name.removeprefix("file://")) if name.startswith("file://") else name
        for start in (beside, *self._folders):
            with suppress(OSError, ValueError, RuntimeError, sqlite3.Error):
                path = (start / written).resolve()  # through links and "..", before the folder is checked
                if any(map(path.is_relative_to, self._folders)) and path.is_file():
                    content = self._recording(name, path) or _content(path)
                    self.opened.add(name)
                    return content
        self._unopened.add(name)
        return None

    def _recording(self, name: str, path: Path) -> dict[str, Any] | None:
        """None for any other file. One that is past a limit has only a `problem`, which refuses its row."""
        with path.open("rb") as file:
            media_type = type_by_name(path.name) or type_by_start(file.read(BYTES_THAT_TELL))
        if media_type is None:
            return None
        try:
            if path.stat().st_size > LARGEST_RECORDING:
                raise PastLimit(TOO_LARGE_A_RECORDING)
            return {"media_type": media_type, "stored_as": self._recordings.keep(path.read_bytes())}
        except PastLimit as limit:
            return {"problem": f"{shorten(name, 100)} {limit}"}


def _content(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _LARGEST_FILE:
        raise ValueError("too large")
    if is_sqlite_name(path.name):
        return {"tables": dump_sqlite(path)}
    media_type = "image/webp" if path.suffix.lower() == ".webp" else mimetypes.guess_type(path)[0]
    return {"media_type": media_type, "data": base64.b64encode(path.read_bytes()).decode()}


def _parsed(text: str | None) -> Any:
    with suppress(ValueError, RecursionError):  # staging reports such a row
        return json.loads(text or "null")
    return None

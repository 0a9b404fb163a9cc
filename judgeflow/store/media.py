"""Recordings, kept beside the tables: one file for each content, named by its hash."""

from contextlib import suppress

from judgeflow.progress import progress
from judgeflow.schemas.records import STORED_AS, CannotGrade
from judgeflow.sql import Connection, rows
from judgeflow.store.folder import StoreFolder
from judgeflow.traces.recordings import stored_name

MEDIA = "media"
# Over a trace's row: the list of its recordings' names.
RECORDINGS_NAMED = f"regexp_extract_all(files, '{STORED_AS.pattern}')"


def save_recording(folder: StoreFolder, name: str, content: bytes) -> None:
    """Before the trace that names it is committed."""
    folder.create()
    folder.check_writable(folder.move())
    folder.bucket.write(_key(name), content)


def read_recording(folder: StoreFolder, name: str) -> bytes:
    if (content := _whole(folder, name)) is None:
        raise CannotGrade(
            "damaged_media",
            f"A recording of this trace, {_key(name)}, is missing from the store or damaged. Ingest the trace again, "
            "with --replace.",
            retryable=True,
        )
    return content


def delete_unnamed_recordings(folder: StoreFolder, connection: Connection) -> None:
    """No other command may be running: it could have saved a recording, and not yet its trace."""
    if stored := _keys(folder):
        named = rows(connection, f"SELECT DISTINCT unnest({RECORDINGS_NAMED}) AS name FROM stored.traces")
        folder.bucket.delete(stored - {_key(row["name"]) for row in named})


def traces_with_lost_recordings(folder: StoreFolder, connection: Connection) -> list[str]:
    named = f"(SELECT trace_id, unnest({RECORDINGS_NAMED}) AS name FROM resolved.traces)"
    found, lost = rows(connection, f"SELECT name, list(trace_id) AS ids FROM {named} GROUP BY 1"), set()
    with progress("Checking the recordings", len(found)) as advance:
        for row in found:
            if _whole(folder, row["name"]) is None:
                lost.update(row["ids"])
            advance(1)
    return sorted(lost)


def copy_recordings(old: StoreFolder, new: StoreFolder) -> str | None:
    """Make the new store's recordings the old one's. It stops at one whose copy differs, and returns that."""
    wanted, present = _keys(old), _keys(new)
    new.bucket.delete(present - wanted)
    with progress("Copying the recordings", len(wanted - present)) as advance:
        for key in sorted(wanted - present):
            with suppress(FileNotFoundError):  # it was forgotten meanwhile
                new.bucket.write(key, content := old.bucket.read(key))
                if new.bucket.read(key) != content:
                    new.bucket.delete([key])
                    return key
            advance(1)
    return None


def _whole(folder: StoreFolder, name: str) -> bytes | None:
    try:
        content = folder.bucket.read(_key(name))
    except FileNotFoundError:
        return None
    return content if stored_name(content) == name else None


def _keys(folder: StoreFolder) -> set[str]:
    return {f"{MEDIA}/{name}" for name in folder.bucket.listing(MEDIA)}


def _key(name: str) -> str:
    return f"{MEDIA}/{name.partition(':')[2]}"

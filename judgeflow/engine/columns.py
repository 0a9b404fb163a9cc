"""A column of the traces, as a user names it in --by, --task or --only."""

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.project.workspace import Workspace
from judgeflow.sql import literal
from judgeflow.store.snapshot import Snapshot

_FIELDS = ("dataset", "group", "source", "input", "system_1", "system_2", "trace_id")


def column_sql(snapshot: Snapshot, name: str) -> str:
    """Text SQL over the traces view for a field or a metadata column, with dots into nested values."""
    if name in _FIELDS:
        return f'"{name}"::VARCHAR'
    if name in ("day", "week", "month") and not _has_metadata(snapshot, literal(name)):
        return f"""date_trunc('{name}', coalesce("time", ingested_at))::DATE::VARCHAR"""
    key = name.removeprefix("metadata.")
    for pointer in dict.fromkeys(("/" + key.replace("/", "~1"), "/" + key.replace(".", "/"))):
        if _has_metadata(snapshot, literal(pointer)):
            return f"(metadata ->> {literal(pointer)})"
    if name.casefold() in ("category", "check", "mode"):
        raise JudgeflowError(
            f'The traces have no column "{name}": it belongs to a verdict, and has no pass rate of its own. '
            "For how often each kind of failure happens, run `judgeflow failures GRADER`."
        )
    keys = snapshot.rows("SELECT DISTINCT unnest(json_keys(metadata)) AS key FROM (FROM traces LIMIT 100000)")
    raise JudgeflowError(f'The traces have no column "{name}". {suggest(key, [*_FIELDS, *(k["key"] for k in keys)])}')


def check_columns(workspace: Workspace, *names: str | None) -> None:
    """Refuse a misspelt column before any call is paid for, or any test look spent."""
    if given := [name for name in names if name]:
        with workspace.snapshot() as snapshot:
            for name in given:
                column_sql(snapshot, name)


def _has_metadata(snapshot: Snapshot, path: str) -> bool:
    return bool(snapshot.rows(f"SELECT 1 FROM traces WHERE json_exists(metadata, {path}) LIMIT 1"))

"""Picking up a saved source's new files, each once."""

import glob
from pathlib import Path

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.exchange.traces import Options, ingest_traces
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import Ingested
from judgeflow.sql import rows
from judgeflow.store.tables import now


def ingest_source(workspace: Workspace, name: str) -> Ingested:
    """A file that has grown is read again. A bad file holds up no other, and is tried again next time."""
    source = workspace.config.sources.get(name)
    if source is None:
        raise JudgeflowError(f'judgeflow.yaml has no source "{name}". {suggest(name, workspace.config.sources)}')
    matches = glob.glob(str(Path(source.path).expanduser()), root_dir=workspace.root, recursive=True)  # noqa: PTH207
    stamps = {match: _stamp(path) for match in sorted(matches) if (path := workspace.root / match).is_file()}
    if not stamps:
        warn(f"no file matches {source.path}.")
    with workspace.connect() as connection:
        done = {
            (row["path"], row["stamp"])
            for row in rows(connection, "FROM stored.source_files WHERE source = $name", name=name)
        }
    folders = [workspace.root / folder for folder in source.allow_files]
    results, problems = [], []
    for match, stamp in (entry for entry in stamps.items() if entry not in done):
        try:
            paths = [workspace.root / match]
            results.append(
                ingest_traces(workspace, paths, Options(source.dataset, source.map, source.format, allow_files=folders))
            )
        except JudgeflowError as error:
            problems.append(str(error))
        else:
            workspace.store.append(
                "source_files", [{"source": name, "path": match, "stamp": stamp, "ingested_at": now()}]
            )
    if problems:
        raise JudgeflowError("\n".join([*problems, f"The other new files of {name} were ingested: {len(results)}."]))
    return Ingested(
        dataset=source.dataset,
        **{
            key: sum(getattr(result, key) for result in results)
            for key in ("added", "unchanged", "replaced", "files_opened")
        },
        formats=sorted({name for result in results for name in result.formats}),
        notes=[note for result in results for note in result.notes],
        columns={field: column for result in results for field, column in result.columns.items()},
        metadata=sorted({column for result in results for column in result.metadata}),
    )


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"

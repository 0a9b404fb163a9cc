"""Picking up what is new in a saved source: files, each once, or a tracing tool's traces."""

import glob
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from judgeflow.errors import CannotWrite, JudgeflowError, StoreDamaged, suggest
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.options import IngestOptions
from judgeflow.schemas.project import Source
from judgeflow.schemas.results import Ingested
from judgeflow.schemas.rows import SourceFileRow
from judgeflow.tasks.ingesting import ingest_files
from judgeflow.tasks.pulling import pull


def ingest_source(workspace: Workspace, name: str) -> Ingested:
    source = workspace.config.sources.get(name)
    if source is None:
        raise JudgeflowError(f'judgeflow.yaml has no source "{name}". {suggest(name, workspace.config.sources)}')
    results = _ingest_new_files(workspace, name, source, source.path) if source.path else pull(workspace, name, source)
    return _summed(source.dataset, results)


def _ingest_new_files(workspace: Workspace, name: str, source: Source, pattern: str) -> list[Ingested]:
    """A file that has grown is read again. A bad file holds up no other, and is tried again next time."""
    matches = glob.glob(str(Path(pattern).expanduser()), root_dir=workspace.root, recursive=True)  # noqa: PTH207
    stamps = {match: _stamp(path) for match in sorted(matches) if (path := workspace.root / match).is_file()}
    if not stamps:
        warn(f"no file matches {pattern}.")
    with workspace.snapshot() as snapshot:
        done = {(row.path, row.stamp) for row in snapshot.read(SourceFileRow, source=name)}
    folders = [workspace.root / folder for folder in source.allow_files]
    results, problems = [], []
    for match, stamp in (entry for entry in stamps.items() if entry not in done):
        options = IngestOptions(
            [workspace.root / match],
            dataset=source.dataset,
            map=source.map,
            format=source.format,
            allow_files=folders,
            query=source.query,
        )
        try:
            results.append(ingest_files(workspace, options))
        except (CannotWrite, StoreDamaged):
            raise  # which is no fault of this file, and would stop the next too
        except JudgeflowError as error:
            problems.append(str(error))
        else:
            workspace.store.add([SourceFileRow(source=name, path=match, stamp=stamp)])
    if problems:
        raise JudgeflowError("\n".join([*problems, f"The other new files of {name} were ingested: {len(results)}."]))
    return results


def _summed(dataset: str, results: Sequence[Ingested]) -> Ingested:
    counts = (
        "added",
        "unchanged",
        "replaced",
        "forgotten",
        "labels",
        "files_opened",
        "partly_unread",
        "reads_differently",
    )
    return Ingested(
        dataset=dataset,
        graders=sum((Counter(result.graders) for result in results), Counter()),
        **{key: sum(getattr(result, key) for result in results) for key in counts},
        derived_ids=any(result.derived_ids for result in results),
        formats=sorted({name for result in results for name in result.formats}),
        not_understood=[one for result in results for one in result.not_understood],
        notes=[note for result in results for note in result.notes],
        columns={field: column for result in results for field, column in result.columns.items()},
        metadata=sorted({column for result in results for column in result.metadata}),
    )


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"
